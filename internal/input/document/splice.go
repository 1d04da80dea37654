package document

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// segment is the text of one YAML document or JSON value, and the tree that it should parse to once edited.
type segment struct {
	text string
	// want has no aliases or merges, so a change to it is a change in one place. It is nil until needed.
	want *yaml.Node
}

// edited rewrites as little of the text as it can so that it reads as wanted. It fails
// unless the result, parsed again, needs no more changes.
func (p *segment) edited() (text string, ok bool) {
	// An alias is judged in the round after its anchor has changed.
	const mostRounds = 32
	text, padding := p.text, ""
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		padding = lineEnd(text, 0)
	}
	for range mostRounds {
		l, err := layoutOf(validUTF8(text))
		if err != nil {
			return "", false
		}
		// Whole lines are added and removed, so the last needs an end like the others.
		l.text += padding
		s := &splicer{layout: l, step: l.indentStep(), changed: map[*yaml.Node]bool{}, gone: map[*yaml.Node]bool{}}
		if !s.patch(l.root, p.want, false) {
			s.replaceRoot(p.want)
		}
		if len(s.splices) == 0 {
			return text, true
		}
		text, ok = s.apply(text + padding)
		if !ok {
			return "", false
		}
		text = strings.TrimSuffix(text, padding)
	}
	return "", false
}

// invalidByteMark takes the place of a byte that is not UTF-8. It is plain text to YAML, and seldom written.
const invalidByteMark = '^'

// validUTF8 keeps every offset, which strings.ToValidUTF8 does not.
func validUTF8(text string) string {
	valid := []byte(text)
	for i, r := range text {
		if r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD") {
			valid[i] = invalidByteMark
		}
	}
	return string(valid)
}

// splicer finds, in one pass over a document, where its text departs from what is wanted.
type splicer struct {
	*layout
	step    int
	splices []splice
	// changed and gone hold the anchors that this pass alters and takes out.
	changed, gone map[*yaml.Node]bool
	// postponed counts the aliases that cannot be judged until the next pass.
	postponed int
}

type splice struct {
	from, to int
	with     string
}

func (s *splicer) splice(from, to int, with string) {
	if strings.Contains(with, "\n") {
		with = strings.ReplaceAll(with, "\n", lineEnd(s.text, max(from-1, 0)))
	}
	s.splices = append(s.splices, splice{from, to, with})
}

func (s *splicer) apply(text string) (string, bool) {
	slices.SortStableFunc(s.splices, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done, hasStrayBytes := 0, text != s.text
	for _, next := range s.splices {
		// An invalid byte can stay where it is, but a copy of it would be an invalidByteMark.
		if next.from < done || next.to < next.from || hasStrayBytes && strings.ContainsRune(next.with, invalidByteMark) {
			return "", false
		}
		out.WriteString(text[done:next.from] + next.with)
		done = next.to
	}
	return out.String() + text[done:], true
}

// patch makes a node read as wanted. It does nothing, and returns false, if the node has to be replaced whole.
func (s *splicer) patch(have, want *yaml.Node, inFlow bool) (patched bool) {
	before := len(s.splices) + s.postponed
	switch {
	case s.changed[have.Alias] && !s.gone[have.Alias]:
		s.postponed++
		return true
	case have.Kind == yaml.AliasNode:
		return !s.gone[have.Alias] && same(expanded(have), want)
	case have.Kind != want.Kind:
		return false
	case have.Kind == yaml.ScalarNode:
		patched = same(have, want) || s.replaceScalar(have, want, inFlow)
	case len(have.Content) == 0 || len(want.Content) == 0:
		return len(have.Content) == len(want.Content)
	case have.Kind == yaml.MappingNode:
		patched = s.patchMapping(have, want)
	default:
		patched = s.patchEntries(have, s.pairItems(have, want), want.Content[min(len(have.Content), len(want.Content)):])
	}
	if have.Anchor != "" && len(s.splices)+s.postponed > before {
		s.changed[have] = true
	}
	return patched
}

// entry is a member of a map or an item of a list, with what it should become, or nil if it should go.
type entry struct {
	key, value, want *yaml.Node
	// start is that of the key, or of the dash.
	start int
}

func (s *splicer) patchMapping(have, want *yaml.Node) bool {
	own := valuesOf(have)
	wanted := valuesOf(want)
	merged := valuesOf(inherited(have))
	var merges yaml.Node
	for pair := range slices.Chunk(have.Content, 2) {
		if pair[0].Tag == mergeTag {
			merges.Content = append(merges.Content, pair[1])
		}
	}
	// A key that << brings in can be overridden, but to be rid of one the << must go.
	dissolve := refersTo(&merges, s.gone)
	postpone := !dissolve && refersTo(&merges, s.changed)
	for key := range merged {
		dissolve = dissolve || !postpone && wanted[key] == nil
	}
	var entries []entry
	for pair := range slices.Chunk(have.Content, 2) {
		e, key := entry{key: pair[0], value: pair[1], start: s.starts[pair[0]]}, keyOf(pair[0])
		switch isMerge := pair[0].Tag == mergeTag; {
		case isMerge && !dissolve, !isMerge && wanted[key] != nil && own[key] != pair[1]:
			e.want = e.value // left as it is
		case !isMerge:
			e.want = wanted[key]
		}
		entries = append(entries, e)
	}
	if postpone {
		s.postponed++
		return s.patchEntries(have, entries, nil)
	}
	var added []*yaml.Node
	for pair := range slices.Chunk(want.Content, 2) {
		if key := pair[0].Value; own[key] == nil && (dissolve || merged[key] == nil || !same(merged[key], pair[1])) {
			added = append(added, pair...)
		}
	}
	return s.patchEntries(have, entries, added)
}

// pairItems tells which items of a list stay. One that was edited is known by where it came from.
func (s *splicer) pairItems(have, want *yaml.Node) (entries []entry) {
	rest, offset := want.Content, s.body(have)
	for i, item := range have.Content {
		e := entry{value: item, start: s.starts[item]}
		if !isFlow(have) {
			e.start, offset = s.skip(offset, ""), s.end(item)
		}
		surplus := len(have.Content)-i > len(rest)
		if !surplus || len(rest) > 0 && (rest[0].Line == item.Line && rest[0].Column == item.Column || same(expanded(item), rest[0])) {
			e.want, rest = rest[0], rest[1:]
		}
		entries = append(entries, e)
	}
	return entries
}

func (s *splicer) patchEntries(parent *yaml.Node, entries []entry, added []*yaml.Node) bool {
	lastKept := len(entries) - 1
	for lastKept >= 0 && entries[lastKept].want == nil {
		lastKept--
	}
	if lastKept < 0 {
		return false
	}
	for i, e := range entries {
		switch {
		case e.want == e.value, e.want != nil && s.patch(e.value, e.want, isFlow(parent)):
			continue
		case e.want != nil:
			s.replaceValue(parent, e)
		case !isFlow(parent):
			s.removeLines(e)
		case i < lastKept:
			s.splice(e.start, entries[i+1].start, "")
		default:
			s.splice(s.end(entries[i-1].value), s.end(e.value), "")
		}
		visitAll(e.value, func(node *yaml.Node) { s.gone[node] = true })
	}
	if len(added) > 0 {
		s.appendEntries(parent, entries[len(entries)-1], &yaml.Node{Kind: parent.Kind, Content: added})
	}
	return true
}
