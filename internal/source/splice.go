package source

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splice rewrites as little of a text as it can so that it reads as want, which
// differs from its root only at the end of the tokens.
func splice(text string, root, want *yaml.Node, tokens []string) string {
	all := linesOf(text)
	node := root
	for depth, token := range tokens {
		if node.Style&yaml.FlowStyle != 0 {
			return all.replaceInline(node, render(want, true))
		}
		have, wanted := childIndex(node, token), childIndex(want, token)
		last := depth == len(tokens)-1
		switch {
		case token == "-":
			return all.insert(node, wrap(token, want.Content[len(want.Content)-1]))
		case have < 0 && wanted < 0:
			return text // it comes from a merge, and cannot be taken out here
		case have < 0:
			return all.insert(node, wrap(token, want.Content[wanted]))
		case last && (wanted < 0 || node.Kind == yaml.SequenceNode && len(want.Content) < len(node.Content)):
			return all.replaceEntry(node, have, "")
		}
		child, value := node.Content[have], want.Content[wanted]
		inline := child.Kind == yaml.ScalarNode && child.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && child.Tag != "!!null"
		switch {
		case last && inline && value.Kind == yaml.ScalarNode, last && child.Style&yaml.FlowStyle != 0:
			return all.replaceInline(child, render(value, true))
		case last || child.Kind == yaml.AliasNode:
			if node.Kind == yaml.SequenceNode {
				token = "-"
			}
			return all.replaceEntry(node, have, render(wrap(token, value), false))
		}
		node, want = child, value
	}
	return text
}

// offset turns a node's column, which counts characters, into bytes.
func (l lines) offset(node *yaml.Node) int {
	return len(string([]rune(l[node.Line-1])[:node.Column-1]))
}

// replaceInline replaces a one-line scalar or a flow collection.
func (l lines) replaceInline(node *yaml.Node, with string) string {
	before := strings.Join(l[:node.Line-1], "") + l[node.Line-1][:l.offset(node)]
	rest := strings.Join(l, "")[len(before):]
	length := len(node.Value)
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		length = closing(rest)
	}
	return before + strings.TrimSuffix(with, "\n") + rest[min(length, len(rest)):]
}

// closing returns the length of the quoted text or bracketed value that text starts with.
func closing(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c != quote {
				continue
			}
			if quote = 0; depth == 0 {
				return i + 1
			}
		case (c == '"' || c == '\'') && (i == 0 || strings.ContainsRune(" [{,:\n", rune(text[i-1]))):
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// extent returns the lines of one entry of a block collection, and the column of its key or dash.
func (l lines) extent(parent *yaml.Node, index int) (from, to, column int) {
	first := parent.Content[index]
	if parent.Kind == yaml.MappingNode {
		first = parent.Content[index-1]
	}
	from, column = first.Line-1, first.Column-1
	if parent.Kind == yaml.SequenceNode {
		column = max(0, strings.LastIndex(l[from][:l.offset(first)], "-"))
	}
	to = from + 1
	for i := to; i < len(l); i++ {
		text := strings.TrimSpace(l[i])
		if text == "" || text[0] == '#' {
			continue
		}
		// A map's value may be a list whose dashes line up with the key.
		ownDash := parent.Kind == yaml.MappingNode && indentOf(l[i]) == column && strings.HasPrefix(text+" ", "- ")
		if indentOf(l[i]) <= column && !ownDash {
			break
		}
		to = i + 1
	}
	return from, to, column
}

func indented(text string, column int) (out lines) {
	for line := range strings.Lines(text) {
		out = append(out, strings.Repeat(" ", column)+line)
	}
	return out
}

// replaceEntry replaces one entry of a block collection, or with no text removes it.
func (l lines) replaceEntry(parent *yaml.Node, index int, with string) string {
	from, to, column := l.extent(parent, index)
	lead := l[from][:column]
	out := slices.Concat(l[:from], indented(with, column), l[to:])
	// The entry may have shared its line with the dash of the list item that it began.
	for i := from; strings.TrimSpace(lead) != "" && i < len(out); i++ {
		if text := strings.TrimSpace(out[i]); text != "" && text[0] != '#' && len(out[i]) > column {
			out[i] = lead + out[i][column:]
			break
		}
	}
	return strings.Join(out, "")
}

// insert adds an entry after the last of a block collection.
func (l lines) insert(parent, entry *yaml.Node) string {
	_, to, column := l.extent(parent, len(parent.Content)-1)
	return strings.Join(slices.Concat(l[:to], indented(render(entry, false), column), l[to:]), "")
}
