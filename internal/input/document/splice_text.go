package document

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// replaceScalar keeps a value's anchor and its kind of quotes. It fails if either text is not one line.
func (s *splicer) replaceScalar(have, want *yaml.Node, inFlow bool) bool {
	styled := *want
	if want.Style == 0 && want.Tag == "!!str" {
		styled.Style = have.Style & quotedStyles
	}
	text := strings.TrimSuffix(render(&styled, s.step), "\n")
	if inFlow {
		text = s.inline(&styled)
	}
	from, to := s.body(have), s.end(have)
	if from == to || have.Style&(blockStyles|yaml.TaggedStyle) != 0 || strings.Contains(text, "\n") {
		return false
	}
	s.splice(from, to, text)
	return true
}

// isJSON is true of JSON that follows a --- line too.
func (s *splicer) isJSON() bool {
	node := s.root
	for node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		node = node.Content[0]
	}
	return isFlow(s.root) && len(node.Content) > 0 && node.Content[0].Style == yaml.DoubleQuotedStyle
}

// inline writes a value on one line, fit to stand between brackets.
func (s *splicer) inline(node *yaml.Node) string {
	if s.isJSON() {
		return asJSON(node, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	}
	return unbracketed(render(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{node}}, s.step))
}

func unbracketed(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[1 : len(text)-1])
}

func asJSON(node *yaml.Node, options ...jsontext.Options) string {
	c := converter{place: func(int) model.Source { return model.Source{} }, warn: func(IgnoredKey) {}}
	// Text that is wrong is caught when it is parsed again.
	encoded, _ := c.convert(node)
	value := jsontext.Value(encoded)
	_ = value.Format(options...)
	return string(value)
}

// flowIndents returns the margin of a flow collection's entries and how far that is
// from its own, if they are on lines of their own.
func (s *splicer) flowIndents(parent *yaml.Node) (margin, step string, ownLines bool) {
	if parent.Content[0].Line == parent.Line {
		return "", "", false
	}
	margin = s.margin(s.starts[parent.Content[0]])
	return margin, strings.TrimPrefix(margin, s.margin(s.starts[parent])), true
}

// flowValue writes a value for a place in a flow collection.
func (s *splicer) flowValue(parent, value *yaml.Node) string {
	if margin, step, ownLines := s.flowIndents(parent); ownLines && s.isJSON() {
		return asJSON(value, jsontext.WithIndentPrefix(margin), jsontext.WithIndent(step))
	}
	return s.inline(value)
}

// block writes a node for a place at a column: every line but the first is indented.
func (s *splicer) block(node *yaml.Node, column int) string {
	var text strings.Builder
	for line := range strings.Lines(render(node, s.step)) {
		if text.Len() > 0 && line != "\n" {
			text.WriteString(strings.Repeat(" ", column))
		}
		text.WriteString(line)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (s *splicer) replaceRoot(want *yaml.Node) {
	start := s.body(s.root)
	text := s.block(want, len(s.lead(start)))
	if isFlow(s.root) {
		text = s.inline(want)
	}
	s.splice(start, s.end(s.root), text)
}

func (s *splicer) replaceValue(parent *yaml.Node, e entry) {
	end := s.end(e.value)
	if isFlow(parent) {
		s.splice(s.starts[e.value], end, s.flowValue(parent, e.want))
		return
	}
	whole := &yaml.Node{Kind: parent.Kind, Content: []*yaml.Node{e.want}}
	if e.key != nil {
		whole.Content = []*yaml.Node{expanded(e.key), e.want}
	}
	// A comment at the end of the line stays on the entry's first line.
	first, rest, more := strings.Cut(s.block(whole, len(s.lead(e.start))), "\n")
	first += s.text[end:s.endOfLine(end)]
	if more {
		first += "\n" + rest
	}
	s.splice(e.start, s.endOfLine(end), first)
}

// removeLines takes an entry out of a block collection.
func (s *splicer) removeLines(e entry) {
	lead, to := s.lead(e.start), s.nextLine(s.end(e.value))
	pulledUp := len(s.splices) > 0 && s.splices[len(s.splices)-1].to > e.start-len(lead)
	if strings.TrimSpace(lead) == "" && !pulledUp {
		s.splice(e.start-len(lead), to, "")
		return
	}
	// It shares its line with a dash, which whatever comes next takes over.
	s.splice(e.start, len(s.text)-len(strings.TrimLeft(s.text[to:], " \r\n")), "")
}

// appendEntries adds those of a collection after another's last.
func (s *splicer) appendEntries(parent *yaml.Node, last entry, added *yaml.Node) {
	end := s.end(last.value)
	if !isFlow(parent) {
		column := len(s.lead(last.start))
		s.splice(s.nextLine(end), s.nextLine(end), strings.Repeat(" ", column)+s.block(added, column)+"\n")
		return
	}
	separator, size := ", ", 1
	if margin, _, ownLines := s.flowIndents(parent); ownLines {
		separator = ",\n" + margin
	}
	if added.Kind == yaml.MappingNode {
		size = 2
	}
	for nodes := range slices.Chunk(added.Content, size) {
		text := s.flowValue(parent, nodes[size-1])
		if size == 2 {
			text = s.inline(nodes[0]) + ": " + text
		}
		s.splice(end, end, separator+text)
	}
}
