// Package document turns files into documents that know where they came from.
//
// Every document is handed on as JSON, whatever it was written in. JSON made
// from YAML keeps each value on its original line, so one search finds a field's
// line in both. Lists are streamed an item at a time.
package document

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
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
	// Prepared is what the Reader's Preparer has made of the document, or nil.
	// If it is set, the Document itself is valid only until the visitor returns.
	Prepared any
	// Rendered is nil unless a chart or a kustomization gave it.
	Rendered *Rendering

	// text is a YAML document as it was written. If isItem is set it still has its dash and its indentation,
	// and like JSON is valid only until the visitor returns.
	text   []byte
	isItem bool
	// isClone is set if the JSON stays valid.
	isClone bool
	// parts holds the values that Index has found, by their pointers.
	parts map[string]*Document
	// searches is nil unless the document is an Opener's, and so belongs to one goroutine.
	searches *searches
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

// Clone returns a copy whose bytes stay valid, and lets go of the YAML. Clones share their bytes, so nothing may change those.
func (d *Document) Clone() *Document {
	clone := *d
	clone.JSON, clone.isClone = d.LastingJSON(), true
	clone.YAML, clone.Prepared = nil, nil
	clone.text, clone.isItem = d.Text(), false
	clone.parts, clone.searches = nil, nil
	return &clone
}

// Lasting is Clone for a caller that will not change the result, which may then be the document itself.
func (d *Document) Lasting() *Document {
	if d.isClone && d.YAML == nil {
		return d
	}
	return d.Clone()
}

// LastingJSON returns the JSON in memory that stays valid, and that must not be changed.
func (d *Document) LastingJSON() []byte {
	if d.isClone {
		return d.JSON
	}
	return bytes.Clone(d.JSON)
}

// Text returns a YAML document as it was written, for editing. It is nil for JSON.
func (d *Document) Text() []byte {
	if d.isItem {
		return withoutDash(slices.Collect(bytes.Lines(d.text)))
	}
	return d.text
}

// FromMember returns the document without its YAML, and without the members that come before one of some name.
// The rest keep their lines. Its JSON is in the spare memory, if that is large enough.
func (d *Document) FromMember(name string, spare []byte) Document {
	rest := *d
	rest.text, rest.isItem, rest.isClone = nil, false, false
	label, value := d.find("/" + name)
	if value == rawjson.Invalid {
		rest.JSON = []byte("{}")
		return rest
	}
	spare = append(spare[:0], '{')
	for range bytes.Count(d.JSON[:label], []byte{'\n'}) {
		spare = append(spare, '\n')
	}
	spare, _ = jsontext.AppendQuote(spare, name) // the caller's name is valid UTF-8
	spare = append(spare, d.JSON[label:]...)
	rest.JSON = spare
	return rest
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
	if d.Rendered != nil {
		return d.Rendered.Locate(pointer)
	}
	d, pointer = d.narrow(pointer)
	if bytes.IndexByte(d.JSON, '\n') < 0 {
		return d.AtOffset(0)
	}
	label, _ := d.find(pointer)
	return d.AtOffset(label)
}

const separators = ", \t\r\n"

// AtOffset returns the place of a byte of the JSON.
func (d *Document) AtOffset(offset int) model.Source {
	if d.Rendered != nil {
		return d.Rendered.Locate(d.pointerAt(offset))
	}
	lines := bytes.Count(d.JSON[:min(offset, len(d.JSON))], []byte{'\n'})
	return model.Source{File: d.Start.File, Line: d.Start.Line + lines}
}

// From returns the JSON from the value at a pointer onwards, or nil if there is no such value. It spares finding the end.
func (d *Document) From(pointer string) []byte {
	d, pointer = d.narrow(pointer)
	if _, value := d.find(pointer); value != rawjson.Invalid {
		return d.JSON[value:]
	}
	return nil
}

// Has reports whether there is a value at a JSON pointer.
func (d *Document) Has(pointer string) bool { return d.From(pointer) != nil }

// Value returns the JSON at a pointer, or nil.
func (d *Document) Value(pointer string) jsontext.Value {
	text := d.From(pointer)
	if end := rawjson.ValueEnd(text, 0); end != rawjson.Invalid {
		return text[:end:end]
	}
	return nil
}

// Members returns the names of the members of the object at a JSON pointer.
func (d *Document) Members(pointer string) (names []string) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.From(pointer)), scanning)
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
