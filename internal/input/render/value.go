package render

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// value is decoded JSON. The zero value stands for one that is absent.
type value struct {
	kind jsontext.Kind
	// text is a string's own, and the JSON of any other scalar.
	text string
	// children are an object's members or a list's items, and keys their names or indexes.
	keys     []string
	children []value
}

// decode takes the JSON of a document, which is known to be valid.
func decode(text []byte) value {
	return readValue(jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}

func readValue(decoder *jsontext.Decoder) value {
	token, err := decoder.ReadToken()
	if err != nil {
		return value{}
	}
	v := value{kind: token.Kind()}
	if !v.isNested() {
		v.text = token.String()
		return v
	}
	for !slices.Contains([]jsontext.Kind{'}', ']', 0}, decoder.PeekKind()) {
		key := strconv.Itoa(len(v.keys))
		if v.kind == '{' {
			key = readValue(decoder).text
		}
		v.keys, v.children = append(v.keys, key), append(v.children, readValue(decoder))
	}
	_, _ = decoder.ReadToken() // the closing bracket
	return v
}

func (v value) isNested() bool { return v.kind == '{' || v.kind == '[' }

func (v value) isAbsent() bool { return v.kind == 0 || v.kind == 'n' }

// child takes the last of a repeated key, as kubectl does.
func (v value) child(key string) value {
	for i, name := range slices.Backward(v.keys) {
		if name == key {
			return v.children[i]
		}
	}
	return value{}
}

func (v value) at(path []string) value {
	for _, key := range path {
		v = v.child(key)
	}
	return v
}

func (v value) equals(other value) bool {
	if v.kind != other.kind || v.text != other.text || len(v.keys) != len(other.keys) {
		return false
	}
	for i, key := range v.keys {
		match := other.children[i]
		if other.keys[i] != key {
			match = other.child(key)
		}
		if !v.children[i].equals(match) {
			return false
		}
	}
	return true
}

// String returns JSON on one line, which is YAML too.
func (v value) String() string {
	switch v.kind {
	case '"':
		return strconv.Quote(v.text)
	case '[', '{':
		parts := make([]string, len(v.children))
		for i, child := range v.children {
			parts[i] = child.String()
			if v.kind == '{' {
				parts[i] = strconv.Quote(v.keys[i]) + ": " + parts[i]
			}
		}
		if v.kind == '[' {
			return "[" + strings.Join(parts, ", ") + "]"
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return v.text
}

func pointerTo(path []string) string {
	var pointer jsontext.Pointer
	for _, key := range path {
		pointer = pointer.AppendToken(key)
	}
	return string(pointer)
}

func textAt(doc *document.Document, pointer string) (text string) {
	_ = json.Unmarshal(doc.Value(pointer), &text) // what is absent or no string is ""
	return text
}

func groupOf(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}

// readDocuments returns the documents in a text, which errors call name.
func readDocuments(name string, text []byte) (docs []*document.Document, err error) {
	reader := document.Reader{Visit: func(doc *document.Document) error {
		docs = append(docs, doc.Clone())
		return nil
	}}
	err = reader.Read(name, bytes.NewReader(text))
	return docs, err
}

// toUTF8 goes by a byte order mark, and drops it.
func toUTF8(content []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // what it cannot decode it replaces
	return text
}
