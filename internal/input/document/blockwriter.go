package document

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// renderFromJSON is render with the default indent, several times quicker, for a tree that was made from JSON.
func renderFromJSON(root *yaml.Node) string {
	var w blockWriter
	if root.Kind == yaml.MappingNode && len(root.Content) > 0 && w.collection(root, 0) {
		return string(w.text)
	}
	return render(root, defaultIndent)
}

// blockWriter writes maps and lists in block style. Its methods give up on a key that is not a plain word, and on a value of several lines.
type blockWriter struct{ text []byte }

// collection writes the entries of a map or a list at some column. The first goes on the line that has been started.
func (w *blockWriter) collection(node *yaml.Node, column int) (ok bool) {
	const longestKey = 128
	size := 1
	if node.Kind == yaml.MappingNode {
		size = 2
	}
	first := true
	for entry := range slices.Chunk(node.Content, size) {
		if !first {
			w.indent(column)
		}
		first = false
		switch key := entry[0]; {
		case size == 1:
			w.text = append(w.text, '-')
		case key.Tag == "!!str" && len(key.Value) <= longestKey && isPlainWord(key):
			w.text = append(append(w.text, key.Value...), ':')
		default:
			return false
		}
		if !w.value(entry[size-1], column+defaultIndent, size == 2) {
			return false
		}
	}
	return node.Style == 0
}

// value writes what follows a dash or, with afterKey, a colon.
func (w *blockWriter) value(node *yaml.Node, column int, afterKey bool) (ok bool) {
	switch {
	case len(node.Content) > 0 && afterKey:
		w.text = append(w.text, '\n')
		w.indent(column)
		return w.collection(node, column)
	case len(node.Content) > 0:
		w.text = append(w.text, ' ')
		return w.collection(node, column)
	case isPlainWord(node):
		w.text = append(append(append(w.text, ' '), node.Value...), '\n')
		return true
	case node.Kind == yaml.MappingNode:
		w.text = append(w.text, " {}\n"...)
		return true
	case node.Tag == "!!str" && hasOnlyWordBytes(node.Value):
		// It would read as a number or the like.
		w.text = append(append(append(w.text, ` "`...), node.Value...), "\"\n"...)
		return true
	}
	item := render(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}, defaultIndent)
	w.text = append(w.text, strings.TrimPrefix(item, "-")...)
	return !strings.ContainsAny(strings.TrimSuffix(item, "\n"), lineBreakRunes)
}

func (w *blockWriter) indent(column int) {
	for range column {
		w.text = append(w.text, ' ')
	}
}

// isPlainWord reports whether a node is a scalar that needs no quotes. It may say no where the answer is yes.
func isPlainWord(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style == 0 && hasOnlyWordBytes(node.Value) &&
		node.Tag == (&yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}).ShortTag()
}

// hasOnlyWordBytes reports whether no character of a text is a mark to YAML, or needs an escape. Spaces may come between words.
func hasOnlyWordBytes(text string) bool {
	if text == "" || strings.HasSuffix(text, ":") || strings.HasSuffix(text, " ") || strings.Contains(text, ": ") {
		return false
	}
	for i := range len(text) {
		c := text[i]
		isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !isLetter && (c < '0' || c > '9') && c != '/' && (i == 0 || strings.IndexByte("-_.:=@ ", c) < 0) {
			return false
		}
	}
	return true
}
