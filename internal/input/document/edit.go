package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// Editor changes a document's values and leaves the rest of its text alone:
// comments, order, indentation and line ends.
type Editor struct {
	// root is the document as it should read. It is a part of segment.want.
	root *yaml.Node
	// segment is nil if the document has no text to keep.
	segment *segment
	// Operations records the changes, as a JSON patch would.
	Operations []Operation
	err        error
}

// ErrNotEditable is for a change that has no place in the documents at hand.
var ErrNotEditable = errors.New("the inputs do not hold the document to change")

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string         `json:"op"`
	Path  string         `json:"path"`
	Value jsontext.Value `json:"value,omitzero"`
}

// Edit starts from a document's own text, or from YAML made from its JSON where it
// has none that stands alone.
func Edit(doc *Document) *Editor {
	e := &Editor{}
	if e.segment = segmentOf(string(doc.Text())); e.segment != nil {
		e.root = e.segment.want
	} else if e.root, e.err = nodeOf(doc.JSON); e.err != nil {
		e.root = &yaml.Node{}
	} else if repeatsKey(e.root) {
		e.root = expanded(e.root)
	}
	if doc.Kind != "" && !doc.Has("/kind") {
		// An item of a typed list has neither of its own.
		e.Set("/apiVersion", doc.APIVersion)
		e.Set("/kind", doc.Kind)
		e.Operations = nil
	}
	return e
}

// segmentOf returns nil unless a text is a YAML map.
func segmentOf(text string) *segment {
	if text == "" {
		return nil
	}
	text = strings.TrimRight(text, "\r\n") + lineEnd(text, 0)
	root, err := parse(text)
	if err != nil || root.Kind != yaml.MappingNode {
		return nil
	}
	return &segment{text: text, want: expanded(root)}
}

// EditText starts from a YAML map that is no document of a file.
func EditText(text string) *Editor { return Edit(&Document{text: []byte(text)}) }

// ToYAML writes JSON as YAML in block style, with its members in their order.
func ToYAML(value []byte) (string, error) {
	root, err := nodeOf(value)
	if err != nil {
		return "", err
	}
	return renderFromJSON(root), nil
}

// Text returns the document as it now stands, or the first error of any change.
func (e *Editor) Text() (string, error) {
	if e.err != nil {
		return "", e.err
	}
	if e.segment == nil {
		return renderFromJSON(e.root), nil
	}
	if text, spliced := e.segment.edited(); spliced {
		return text, nil
	}
	// For a document that is only printed, the values matter more than the layout.
	return render(e.root, defaultIndent), nil
}

func parse(text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return nil, errors.Join(err, errors.New("not one YAML document"))
	}
	return document.Content[0], nil
}

// nodeOf turns JSON into nodes with no style or place of their own.
func nodeOf(value []byte) (*yaml.Node, error) {
	l := &layout{text: string(value)}
	root, err := l.readJSON(jsontext.NewDecoder(bytes.NewBuffer(value), scanning), &cursor{})
	if err != nil {
		return nil, err
	}
	visitAll(root, func(node *yaml.Node) {
		// Text that YAML 1.1 would take for a boolean keeps its quotes.
		if blockyaml.Boolean(node.Value) == "" {
			node.Style = 0
		}
		node.Line, node.Column = 0, 0
	})
	return root, nil
}

const defaultIndent = 2

func render(node *yaml.Node, indent int) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(indent)
	// Nodes that were parsed can be written, and a Builder does not fail.
	_ = errors.Join(encoder.Encode(node), encoder.Close())
	return text.String()
}

// childIndex returns where in Content the value for a name or index is, or -1.
func childIndex(node *yaml.Node, token string) int {
	if index, err := strconv.Atoi(token); node.Kind == yaml.SequenceNode && err == nil && index >= 0 && index < len(node.Content) {
		return index
	}
	for i := len(node.Content) - 2; i >= 0 && node.Kind == yaml.MappingNode; i -= 2 {
		if node.Content[i].Value == token {
			return i + 1
		}
	}
	return -1
}

// find follows tokens as far as they lead, and returns how many it used.
func find(node *yaml.Node, tokens []string) (*yaml.Node, int) {
	for used, token := range tokens {
		i := childIndex(node, token)
		if i < 0 || node.Content[i].Tag == "!!null" {
			return node, used
		}
		node = node.Content[i]
	}
	return node, len(tokens)
}

func tokensOf(pointer string) []string { return slices.Collect(jsontext.Pointer(pointer).Tokens()) }

// Get returns the JSON at a pointer, or nil if there is nothing there.
func (e *Editor) Get(pointer string) jsontext.Value {
	tokens := tokensOf(pointer)
	if node, used := find(e.root, tokens); used == len(tokens) {
		return jsonOf(node)
	}
	return nil
}

// Set puts a value, which is marshalled as JSON, at a pointer, with whatever is
// missing on the way. A last token of "-" appends to a list.
func (e *Editor) Set(pointer string, value any) {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	var node *yaml.Node
	if err == nil {
		node, err = nodeOf(encoded)
	}
	e.err = errors.Join(e.err, err)
	if e.err == nil {
		e.change(tokensOf(pointer), node)
	}
}

// Remove takes away what is at a pointer, and any map or list that this leaves empty.
func (e *Editor) Remove(pointer string) {
	if e.err == nil {
		e.change(tokensOf(pointer), nil)
	}
}

// change sets a value, or with nil removes it.
func (e *Editor) change(tokens []string, value *yaml.Node) {
	want := e.root
	_, used := find(want, tokens)
	if value == nil && used < len(tokens) {
		return
	}
	for ; value == nil && len(tokens) > 1; tokens = tokens[:len(tokens)-1] {
		parent, _ := find(want, tokens[:len(tokens)-1])
		if len(parent.Content) > 2 || len(parent.Content) == 2 && parent.Kind == yaml.SequenceNode {
			break
		}
	}
	for ; len(tokens) > used+1; tokens = tokens[:len(tokens)-1] {
		value = wrap(tokens[len(tokens)-1], value)
	}
	op := Operation{Op: "remove"}
	if parent, _ := find(want, tokens[:len(tokens)-1]); value != nil {
		op = Operation{Op: "add", Value: jsonOf(value)}
		if parent.Kind == yaml.SequenceNode && used == len(tokens) {
			op.Op = "replace"
		}
	}
	for _, token := range tokens {
		op.Path = string(jsontext.Pointer(op.Path).AppendToken(token))
	}
	e.Operations = append(e.Operations, op)
	if !apply(want, tokens, value) {
		e.err = fmt.Errorf("there is no map or list at %s", FieldPath(jsontext.Pointer(op.Path).Parent()))
	}
}

func wrap(token string, value *yaml.Node) *yaml.Node {
	if token == "-" {
		return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{value}}
	}
	key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}
	if blockyaml.Boolean(token) != "" {
		key.Style = yaml.DoubleQuotedStyle
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
}

// apply changes a tree in which all but the last token exist.
func apply(root *yaml.Node, tokens []string, value *yaml.Node) bool {
	parent, _ := find(root, tokens[:len(tokens)-1])
	last := tokens[len(tokens)-1]
	switch i := childIndex(parent, last); {
	case i >= 0 && value != nil:
		parent.Content[i] = value
	case i >= 0 && parent.Kind == yaml.MappingNode:
		parent.Content = slices.Delete(parent.Content, i-1, i+1)
	case i >= 0:
		parent.Content = slices.Delete(parent.Content, i, i+1)
	case wrap(last, value).Kind == parent.Kind:
		if len(parent.Content) == 0 {
			parent.Style = 0 // {} is the only way to write an empty map, and shows no taste for braces
		}
		parent.Content = append(parent.Content, wrap(last, value).Content...)
	default:
		return false
	}
	return true
}
