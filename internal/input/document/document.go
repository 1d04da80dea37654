// Package document turns files into documents that know where they came from.
//
// Every document is handed on as JSON, whatever it was written in. JSON made
// from YAML keeps each value on its original line, so one search finds a field's
// line in both. Lists are streamed an item at a time.
package document

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Document is one object from a file.
type Document struct {
	Start model.Source
	// JSON is valid only until the visitor returns. Clone keeps it.
	JSON []byte
	// APIVersion and Kind are the object's own, or those that its list implies.
	APIVersion, Kind string
	// Found is set when the file came from searching a folder rather than by name.
	Found bool
	// Folder is the one that was searched, if Found is set.
	Folder string
	// YAML is the parsed text of a whole YAML document, for readers whose dialect is not kubectl's.
	// IgnoredKeys are those whose values kubectl would drop without a word.
	YAML        *yaml.Node
	IgnoredKeys []IgnoredKey
	// Text is a YAML document as it was written, for editing.
	Text []byte

	// parts holds the values that Index has found, by their pointers.
	parts map[string]*Document
}

// IgnoredKey is a key of a YAML map whose value kubectl ignores, since a later one replaces it.
type IgnoredKey struct {
	Source     model.Source
	Key, Cause string
	// ByMerge is set if a << replaces the value.
	ByMerge bool
}

// Note warns the user of the key.
func (k IgnoredKey) Note() note.Note {
	return note.KeyRepeated.New("%q %s", k.Key, k.Cause).At(k.Source)
}

// Clone returns a copy that owns its bytes, and lets go of the YAML.
func (d *Document) Clone() *Document {
	clone := *d
	clone.JSON = bytes.Clone(d.JSON)
	clone.YAML = nil
	clone.parts = nil
	return &clone
}

// LooksLikeInput reports whether the document could be a manifest, a stack or one of Docker's objects.
func (d *Document) LooksLikeInput() bool {
	return d.Kind != "" || d.Has("/services") || d.Has("/Spec")
}

// scanning leaves duplicate names to whoever decodes the document.
var scanning = jsontext.AllowDuplicateNames(true)

// At returns the place of the field with this JSON pointer or, if it is absent,
// that of its nearest ancestor.
func (d *Document) At(pointer string) model.Source {
	d, pointer = d.narrow(pointer)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.JSON), scanning)
	offset := 0
	for token := range jsontext.Pointer(pointer).Tokens() {
		if !descend(decoder, token) {
			break
		}
		offset = int(decoder.InputOffset())
		if kind, _ := decoder.StackIndex(decoder.StackDepth()); kind == '[' {
			offset = len(d.JSON) - len(bytes.TrimLeft(d.JSON[offset:], separators))
		}
	}
	return d.AtOffset(offset)
}

const separators = ", \t\r\n"

// descend moves to just before the child with this name or index.
func descend(decoder *jsontext.Decoder, child string) bool {
	open, err := decoder.ReadToken()
	if err != nil {
		return false
	}
	switch open.Kind() {
	case '{':
		for decoder.PeekKind() == '"' {
			if name, err := decoder.ReadToken(); err == nil && name.String() == child {
				return true
			}
			if decoder.SkipValue() != nil {
				return false
			}
		}
	case '[':
		index, err := strconv.Atoi(child)
		for ; err == nil && decoder.PeekKind() != ']'; index-- {
			if index == 0 {
				return true
			}
			err = decoder.SkipValue()
		}
	}
	return false
}

// AtOffset returns the place of a byte of the JSON.
func (d *Document) AtOffset(offset int) model.Source {
	lines := bytes.Count(d.JSON[:min(offset, len(d.JSON))], []byte{'\n'})
	return model.Source{File: d.Start.File, Line: d.Start.Line + lines}
}

// before returns a decoder that is about to read the value at a JSON pointer, or nil if there is none.
func (d *Document) before(pointer string) *jsontext.Decoder {
	d, pointer = d.narrow(pointer)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.JSON), scanning)
	for token := range jsontext.Pointer(pointer).Tokens() {
		if !descend(decoder, token) {
			return nil
		}
	}
	return decoder
}

// Has reports whether there is a value at a JSON pointer.
func (d *Document) Has(pointer string) bool { return d.before(pointer) != nil }

// Value returns the JSON at a pointer, or nil.
func (d *Document) Value(pointer string) (value jsontext.Value) {
	if decoder := d.before(pointer); decoder != nil {
		value, _ = decoder.ReadValue()
	}
	return value
}

// Members returns the names of the members of the object at a JSON pointer.
func (d *Document) Members(pointer string) (names []string) {
	decoder := d.before(pointer)
	if decoder == nil {
		return nil
	}
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		name, _ := decoder.ReadToken()
		names = append(names, name.String())
		if decoder.SkipValue() != nil {
			break
		}
	}
	return names
}

// FieldPath writes a JSON pointer as people write a field: spec.containers[0].name.
func FieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		_, notIndex := strconv.Atoi(token)
		switch {
		case notIndex == nil || strings.ContainsAny(token, "./"):
			path.WriteString("[" + token + "]")
		case path.Len() > 0:
			path.WriteString("." + token)
		default:
			path.WriteString(token)
		}
	}
	return path.String()
}

// Error is bad input, with its place.
type Error struct {
	Source model.Source
	Cause  string
}

// Errorf returns an *Error.
func Errorf(at model.Source, format string, args ...any) error {
	return &Error{at, fmt.Sprintf(format, args...)}
}

// Rejection words the error as the reason for which a workload is refused, with its place last.
func (e *Error) Rejection() string { return fmt.Sprintf("%s (%s)", e.Cause, e.Source) }

func (e *Error) Error() string { return e.Source.String() + ": " + e.Cause }
