package document

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// layout is one parsed document, and where in its text each node is.
type layout struct {
	text string
	root *yaml.Node
	// starts is nil if only the tree is wanted.
	starts map[*yaml.Node]int
}

func layoutOf(text string) (*layout, error) {
	l := &layout{text: text, starts: map[*yaml.Node]int{}}
	var err error
	// Not all JSON is YAML to this parser: it refuses surrogate pairs, for one.
	if jsontext.Value(text).IsValid(scanning) {
		l.root, err = l.readJSON(jsontext.NewDecoder(strings.NewReader(text), scanning), &cursor{line: 1})
		return l, err
	}
	l.root, err = parse(text)
	if err != nil {
		return nil, err
	}
	lineStarts := []int{0}
	for _, line := range linesOf(text) {
		lineStarts = append(lineStarts, lineStarts[len(lineStarts)-1]+len(line))
	}
	var at cursor
	visitAll(l.root, func(node *yaml.Node) {
		if node.Line != at.line || node.Column < at.column {
			at = cursor{line: node.Line, column: 1, offset: lineStarts[min(node.Line, len(lineStarts))-1]}
		}
		// The parser's columns count characters.
		for ; at.column < node.Column; at.column++ {
			_, size := utf8.DecodeRuneInString(text[at.offset:])
			at.offset += size
		}
		l.starts[node] = at.offset
	})
	return l, nil
}

type cursor struct{ line, column, offset int }

var jsonTags = map[jsontext.Kind]string{'"': "!!str", 'n': "!!null", 't': "!!bool", 'f': "!!bool", '{': "!!map", '[': "!!seq"}

func (l *layout) readJSON(decoder *jsontext.Decoder, at *cursor) (*yaml.Node, error) {
	start := len(l.text) - len(strings.TrimLeft(l.text[decoder.InputOffset():], separators+":"))
	at.line, at.offset = at.line+strings.Count(l.text[at.offset:start], "\n"), start
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: jsonTags[token.Kind()], Line: at.line, Column: start + 1}
	if l.starts != nil {
		l.starts[node] = start
	}
	switch token.Kind() {
	case '{':
		node.Kind, node.Style = yaml.MappingNode, yaml.FlowStyle
	case '[':
		node.Kind, node.Style = yaml.SequenceNode, yaml.FlowStyle
	default:
		node.Value = token.String()
		if token.Kind() == '"' {
			node.Style = yaml.DoubleQuotedStyle
		} else if token.Kind() == '0' {
			node.Tag = node.ShortTag()
		}
		return node, nil
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child, err := l.readJSON(decoder, at)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}

const (
	quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
	blockStyles  = yaml.LiteralStyle | yaml.FoldedStyle
)

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

// skip returns the first offset from this one that is not in a comment, white space or one of these bytes.
func (l *layout) skip(offset int, also string) int {
	for offset < len(l.text) {
		switch c := l.text[offset]; {
		case c == '#':
			offset = l.endOfLine(offset)
		case strings.IndexByte(" \t\r\n"+also, c) >= 0:
			offset++
		default:
			return offset
		}
	}
	return offset
}

// body returns where a node starts, after its anchor and its tag.
func (l *layout) body(node *yaml.Node) int {
	offset := l.starts[node]
	for _, present := range []bool{node.Anchor != "", node.Style&yaml.TaggedStyle != 0} {
		if present {
			offset = l.skip(offset, "")
			offset += max(0, strings.IndexAny(l.text[offset:], " \t\r\n"))
		}
	}
	if node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&(quotedStyles|blockStyles) == 0 {
		return offset
	}
	return l.skip(offset, "")
}

// end returns the offset just after a node's last character.
func (l *layout) end(node *yaml.Node) int {
	offset := l.body(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return offset + len("*") + len(node.Value)
	case node.Style&quotedStyles != 0:
		return l.endOfQuoted(offset)
	case node.Kind == yaml.ScalarNode:
		if node.Style&blockStyles != 0 {
			offset = l.endOfLine(offset)
		}
		// Only white space differs between such a value and its text.
		for word := range strings.FieldsSeq(node.Value) {
			offset += max(0, strings.Index(l.text[offset:], word)) + len(word)
		}
		return min(offset, len(l.text))
	}
	// A pair in a flow list is a map with no braces.
	bracketed := isFlow(node) && (node.Kind == yaml.SequenceNode || l.text[offset] == '{')
	offset++
	if len(node.Content) > 0 {
		offset = l.end(node.Content[len(node.Content)-1])
	}
	if bracketed {
		return min(l.skip(offset, ",:")+1, len(l.text))
	}
	return offset
}

func (l *layout) endOfQuoted(open int) int {
	quote := l.text[open]
	for i := open + 1; i < len(l.text); i++ {
		switch {
		case quote == '"' && l.text[i] == '\\', quote == '\'' && strings.HasPrefix(l.text[i:], "''"):
			i++
		case l.text[i] == quote:
			return i + 1
		}
	}
	return len(l.text)
}

const lineBreakRunes = "\r\n\u0085\u2028\u2029"

// endOfLine returns the offset of the next line break.
func (l *layout) endOfLine(offset int) int {
	if i := strings.IndexAny(l.text[offset:], lineBreakRunes); i >= 0 {
		return offset + i
	}
	return len(l.text)
}

func (l *layout) nextLine(offset int) int {
	offset = l.endOfLine(offset)
	for _, end := range lineBreaks {
		if strings.HasPrefix(l.text[offset:], end) {
			return offset + len(end)
		}
	}
	return offset
}

// lead returns what precedes an offset on its line.
func (l *layout) lead(offset int) string {
	i := strings.LastIndexAny(l.text[:offset], lineBreakRunes)
	if i < 0 {
		return l.text[:offset]
	}
	_, size := utf8.DecodeRuneInString(l.text[i:])
	return l.text[i+size : offset]
}

// margin returns the indentation of the line that holds an offset.
func (l *layout) margin(offset int) string {
	lead := l.lead(offset)
	return lead[:len(lead)-len(strings.TrimLeft(lead, " \t"))]
}

// lineEnd returns the line break that is in use around an offset.
func lineEnd(text string, offset int) string {
	i := strings.IndexByte(text[offset:], '\n')
	if i < 0 {
		offset, i = 0, strings.LastIndexByte(text, '\n')
	}
	switch {
	case i < 0 && strings.Contains(text, "\r"):
		return "\r"
	case i >= 0 && strings.HasSuffix(text[:offset+i], "\r"):
		return "\r\n"
	}
	return "\n"
}

// indentStep returns how far the document indents a map within a map.
func (l *layout) indentStep() (step int) {
	visitAll(l.root, func(node *yaml.Node) {
		for i := 1; step == 0 && node.Kind == yaml.MappingNode && !isFlow(node) && i < len(node.Content); i += 2 {
			if child := node.Content[i]; child.Kind == yaml.MappingNode && !isFlow(child) {
				step = child.Content[0].Column - node.Content[0].Column
			}
		}
	})
	return max(step, defaultIndent)
}
