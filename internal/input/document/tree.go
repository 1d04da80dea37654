package document

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

const mergeTag = "!!merge"

// expanded returns a copy of a node with its aliases and merges written out, and each key once.
func expanded(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return expanded(node.Alias)
	}
	out := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, Column: node.Column}
	if node.Kind != yaml.MappingNode {
		for _, child := range node.Content {
			out.Content = append(out.Content, expanded(child))
		}
		return out
	}
	own := valuesOf(node)
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != mergeTag && own[keyOf(pair[0])] == pair[1] {
			out.Content = append(out.Content, expanded(pair[0]), expanded(pair[1]))
		}
	}
	for pair := range slices.Chunk(inherited(node).Content, 2) {
		if own[pair[0].Value] == nil {
			out.Content = append(out.Content, pair...)
		}
	}
	return out
}

// repeatsKey reports whether any map in a tree that was made from JSON has a key twice.
func repeatsKey(node *yaml.Node) bool {
	if node.Kind == yaml.MappingNode {
		keys := make([]string, 0, 32)
		for i := 0; i < len(node.Content); i += 2 {
			keys = append(keys, node.Content[i].Value)
		}
		slices.Sort(keys)
		if len(slices.Compact(keys)) < len(node.Content)/2 {
			return true
		}
	}
	return slices.ContainsFunc(node.Content, repeatsKey)
}

// inherited returns, written out, the map of what << brings into a map.
func inherited(mapping *yaml.Node) *yaml.Node {
	out, seen := &yaml.Node{Kind: yaml.MappingNode}, map[string]bool{}
	for merge := range slices.Chunk(mapping.Content, 2) {
		if merge[0].Tag != mergeTag {
			continue
		}
		sources := []*yaml.Node{expanded(merge[1])}
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for _, from := range sources {
			for pair := range slices.Chunk(from.Content, 2) {
				if from.Kind == yaml.MappingNode && !seen[pair[0].Value] {
					out.Content = append(out.Content, pair...)
					seen[pair[0].Value] = true
				}
			}
		}
	}
	return out
}

func keyOf(key *yaml.Node) string {
	if key.Kind == yaml.AliasNode {
		return key.Alias.Value
	}
	return key.Value
}

// valuesOf returns the last value of each of a map's own keys.
func valuesOf(mapping *yaml.Node) map[string]*yaml.Node {
	values := make(map[string]*yaml.Node, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		values[keyOf(pair[0])] = pair[1]
	}
	return values
}

// same reports whether two expanded nodes hold the same value.
func same(a, b *yaml.Node) bool {
	switch {
	case a.Kind != b.Kind || len(a.Content) != len(b.Content):
		return false
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, same)
	case a.Kind == yaml.MappingNode:
		others := valuesOf(b)
		for key, value := range valuesOf(a) {
			if others[key] == nil || !same(value, others[key]) {
				return false
			}
		}
		return true
	}
	// To Kubernetes, yes and "yes" differ.
	sameSense := blockyaml.Boolean(a.Value) == "" || (a.Style == 0) == (b.Style == 0)
	return a.Tag == b.Tag && (a.Tag == "!!null" || a.Value == b.Value && sameSense)
}

// visitAll calls visit for a node and all beneath it, in the order of the text. It follows no alias.
func visitAll(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		visitAll(child, visit)
	}
}

// refersTo reports whether a node holds an alias of one of the anchors.
func refersTo(node *yaml.Node, anchors map[*yaml.Node]bool) (found bool) {
	visitAll(node, func(n *yaml.Node) { found = found || anchors[n.Alias] })
	return found
}
