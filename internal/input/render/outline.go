package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// field is a key or a list's item in a source file. Neither Helm nor kustomize says which line a rendered value came
// from, so it is found by its path in an outline of the file. That goes by indentation alone, since a template is not YAML.
type field struct {
	// key is itemKey for an item. text is what follows on its line.
	key, text string
	at        model.Source
	indent    int
	children  []*field
	// before is the template's action on the line before, if there is one. inside holds those that come before any child.
	before string
	inside []string
}

const itemKey = "-"

var keyAndText = regexp.MustCompile(`^("[^"]*"|'[^']*'|[^\s{"'#][^#]*?):(?:\s+(.*))?$`)

// outline returns a field for each document of a file, whose children are the document's keys.
// hasLines is false if the file that they are to point at is an archive.
func outline(file string, content []byte, hasLines bool) (documents []*field) {
	var open []*field
	number, action := 0, ""
	add := func(f *field) {
		for len(open) > 1 && open[len(open)-1].indent >= f.indent {
			open = open[:len(open)-1]
		}
		f.at, f.before = model.Source{File: file, Line: number}, action
		if open == nil {
			open = []*field{{at: f.at}}
			documents = append(documents, open[0])
		}
		parent := open[len(open)-1]
		parent.children = append(parent.children, f)
		open, action = append(open, f), ""
	}
	for line := range strings.Lines(string(toUTF8(content))) {
		if hasLines {
			number++
		}
		text := strings.TrimSpace(line)
		// An item may stand in line with its list's key, so it counts as half a column further in.
		indent := 2 * (len(line) - len(strings.TrimLeft(line, " ")))
		switch {
		case strings.HasPrefix(line, "---"):
			open = nil
			continue
		case strings.HasPrefix(text, "{{"):
			action = text
			if last := len(open) - 1; last > 0 {
				open[last].inside = append(open[last].inside, text)
			}
			continue
		}
		for text == "-" || strings.HasPrefix(text, "- ") {
			rest := strings.TrimSpace(text[1:])
			add(&field{key: itemKey, text: rest, indent: indent + 1})
			indent, text = indent+2*(len(text)-len(rest)), rest
		}
		if parts := keyAndText.FindStringSubmatch(text); parts != nil {
			add(&field{key: strings.Trim(parts[1], `"'`), text: parts[2], indent: indent})
		}
	}
	return documents
}

// literal returns a scalar as it is written, if no action has a part in it.
func (f *field) literal() (text string, ok bool) {
	text, _, _ = strings.Cut(f.text, " #")
	return strings.Trim(strings.TrimSuffix(text, ","), `"' `), text != "" && !strings.Contains(text, "{{")
}

func (f *field) holds(v value) bool {
	text, ok := f.literal()
	return ok && !v.isNested() && text == v.text
}

func childrenOf(parents []*field, key string) (children []*field) {
	for _, parent := range parents {
		for _, child := range parent.children {
			if child.key == key {
				children = append(children, child)
			}
		}
	}
	return children
}

// literalAt returns the first scalar that is written at a path beneath a field.
func (f *field) literalAt(path ...string) (text string, ok bool) {
	fields := []*field{f}
	for _, key := range path {
		fields = childrenOf(fields, key)
	}
	if fields == nil {
		return "", false
	}
	return fields[0].literal()
}

// likeness counts the scalars of a value that a field has too, less those that it has otherwise.
func (f *field) likeness(v value) (score int) {
	if _, isLiteral := f.literal(); !v.isNested() && isLiteral {
		if f.holds(v) {
			return 1
		}
		return -1
	}
	for _, child := range f.children {
		switch {
		case v.kind == '{' && !v.child(child.key).isAbsent():
			score += child.likeness(v.child(child.key))
		case v.kind == '[' && slices.ContainsFunc(v.children, func(item value) bool { return child.likeness(item) > 0 }):
			score++
		}
	}
	return score
}

// mostLike returns the first of the fields that are most like a value, or nil if there are none.
func mostLike(fields []*field, v value) (best *field) {
	most := 0
	for _, f := range fields {
		if score := f.likeness(v); best == nil || score > most {
			best, most = f, score
		}
	}
	return best
}

// itemsFor returns the items of some lists that a rendered one came from: those of its name, or else the one most like it.
func itemsFor(lists []*field, item value) []*field {
	var named, unnamed []*field
	for _, f := range childrenOf(lists, itemKey) {
		switch name, isLiteral := f.literalAt("name"); {
		case !isLiteral:
			unnamed = append(unnamed, f)
		case name == item.child("name").text:
			named = append(named, f)
		}
	}
	if named != nil {
		return named
	}
	if best := mostLike(unnamed, item); best != nil && best.likeness(item) >= 0 {
		return []*field{best}
	}
	return nil
}

// objectsIn returns the fields that are Kubernetes objects of a kind, or may be. Those include a list's items and inline patches.
func objectsIn(fields []*field, kind string) (objects []*field) {
	for _, f := range fields {
		// A template may have a kind in each branch, or get it from an action.
		kinds := childrenOf([]*field{f}, "kind")
		mayBe := func(written *field) bool {
			text, isLiteral := written.literal()
			return text == kind || !isLiteral
		}
		isDocument := f.key == ""
		if childrenOf([]*field{f}, "metadata") != nil && (slices.ContainsFunc(kinds, mayBe) || kinds == nil && isDocument) {
			objects = append(objects, f)
		} else {
			objects = append(objects, objectsIn(f.children, kind)...)
		}
	}
	return objects
}
