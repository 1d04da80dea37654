package document

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// jsonOf returns the JSON of a node, with the members of each object in order of name.
func jsonOf(node *yaml.Node) jsontext.Value {
	if text, ok := appendPlainJSON(nil, node); ok {
		return text
	}
	return decodedJSON(node)
}

// decodedJSON is jsonOf by way of Go values, which is slow.
func decodedJSON(node *yaml.Node) jsontext.Value {
	var value any
	_ = node.Decode(&value)
	encoded, _ := json.Marshal(value, json.Deterministic(true))
	return encoded
}

// appendPlainJSON gives up on aliases, merges, and keys that are repeated or are not strings.
func appendPlainJSON(text []byte, node *yaml.Node) (_ []byte, ok bool) {
	switch {
	case node.Kind == yaml.MappingNode:
		return appendObject(text, node)
	case node.Kind == yaml.SequenceNode:
		text = append(text, '[')
		for i, item := range node.Content {
			if i > 0 {
				text = append(text, ',')
			}
			if text, ok = appendPlainJSON(text, item); !ok {
				return nil, false
			}
		}
		return append(text, ']'), true
	case node.Kind != yaml.ScalarNode:
		return nil, false
	case node.Tag == "!!str":
		text, err := jsontext.AppendQuote(text, node.Value)
		return text, err == nil
	case node.Tag == "!!int" && node.Value != "" && blockyaml.IsPlainInteger([]byte(node.Value)):
		return append(text, node.Value...), true
	}
	scalar := decodedJSON(node)
	return append(text, scalar...), scalar.IsValid()
}

func appendObject(text []byte, node *yaml.Node) (_ []byte, ok bool) {
	pairs := slices.AppendSeq(make([][]*yaml.Node, 0, 16), slices.Chunk(node.Content, 2))
	slices.SortFunc(pairs, func(a, b []*yaml.Node) int { return cmp.Compare(a[0].Value, b[0].Value) })
	text = append(text, '{')
	for i, pair := range pairs {
		if pair[0].Tag != "!!str" || i > 0 && pairs[i-1][0].Value == pair[0].Value {
			return nil, false
		}
		if i > 0 {
			text = append(text, ',')
		}
		if text, ok = appendPlainJSON(text, pair[0]); !ok {
			return nil, false
		}
		if text, ok = appendPlainJSON(append(text, ':'), pair[1]); !ok {
			return nil, false
		}
	}
	return append(text, '}'), true
}
