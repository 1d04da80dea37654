package apply

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Decoded JSON has the form that apimachinery's merge takes.
type (
	object = map[string]any
	list   = []any
)

// parse reads a document that has been decoded once already, and so is an object. It gives what apimachinery's decoder does,
// at a third of the cost: a fix for a lost zone merges thousands of documents.
func parse(text []byte) object {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := parseValue(decoder)
	if _, after := decoder.ReadToken(); err != nil || !errors.Is(after, io.EOF) || asObject(value) == nil {
		return object{}
	}
	return asObject(value)
}

func parseValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return parseMembers(decoder)
	case '[':
		return parseEntries(decoder)
	case '"':
		return token.String(), nil
	case '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func parseMembers(decoder *jsontext.Decoder) (object, error) {
	members := object{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		name := token.String()
		if members[name], err = parseValue(decoder); err != nil {
			return nil, err
		}
	}
}

func parseEntries(decoder *jsontext.Decoder) (list, error) {
	entries := list{}
	for decoder.PeekKind() != ']' {
		entry, err := parseValue(decoder)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	_, err := decoder.ReadToken()
	return entries, err
}

// equal is reflect.DeepEqual for decoded JSON.
func equal(a, b any) bool {
	switch a := a.(type) {
	case object:
		b, isObject := b.(object)
		return isObject && (a == nil) == (b == nil) && maps.EqualFunc(a, b, equal)
	case list:
		b, isList := b.(list)
		return isList && (a == nil) == (b == nil) && slices.EqualFunc(a, b, equal)
	}
	return a == b
}

// likeAPIMachinery has JSON written as apimachinery writes it.
var likeAPIMachinery = json.JoinOptions(json.Deterministic(true), json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true),
	jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))

func encode(value any) []byte {
	text, _ := json.Marshal(value, likeAPIMachinery) // it was decoded from JSON
	return text
}

func asObject(value any) object {
	members, _ := value.(object)
	return members
}

func asList(value any) list {
	entries, _ := value.(list)
	return entries
}

func isCollection(value any) bool { return asObject(value) != nil || asList(value) != nil }

// lookUp follows the names of members, and returns nil where they lead nowhere.
func lookUp(value any, names ...string) any {
	for _, name := range names {
		value = asObject(value)[name]
	}
	return value
}

func annotation(o object, key string) string {
	text, _ := lookUp(o, "metadata", "annotations", key).(string)
	return text
}

// pair gives, for each entry of a list, the position of the other list's entry with the same
// key, or -1. Entries that share a key, as a TCP and a UDP port can, are paired in order.
func pair(entries, others list, key string) []int {
	waiting := map[string][]int{}
	for i, other := range others {
		id := string(encode(lookUp(other, key)))
		waiting[id] = append(waiting[id], i)
	}
	positions := make([]int, len(entries))
	for i, entry := range entries {
		id := string(encode(lookUp(entry, key)))
		positions[i] = -1
		if len(waiting[id]) > 0 {
			positions[i], waiting[id] = waiting[id][0], waiting[id][1:]
		}
	}
	return positions
}

func fieldPath(parent, name string) string {
	switch {
	case strings.ContainsAny(name, "./"):
		return entryPath(parent, name)
	case parent == "":
		return name
	}
	return parent + "." + name
}

func entryPath(parent string, key any) string { return fmt.Sprintf("%s[%v]", parent, key) }

// schema says how the lists of a Go type merge. Unlike apimachinery's own, it lets through the
// fields that the type lacks, which a newer cluster's objects have.
type schema struct{ goType reflect.Type }

func (s schema) LookupPatchMetadataForStruct(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	child, meta := s.lookUp(name)
	return child, meta, nil
}

func (s schema) LookupPatchMetadataForSlice(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.LookupPatchMetadataForStruct(name)
}

func (s schema) Name() string { return fmt.Sprint(s.goType) }

// lookUp returns the schema of a field or, if that is a list, of its entries.
func (s schema) lookUp(name string) (schema, strategicpatch.PatchMeta) {
	if s.goType == nil {
		return schema{}, strategicpatch.PatchMeta{}
	}
	found, meta, err := strategicpatch.PatchMetaFromStruct{T: s.goType}.LookupPatchMetadataForStruct(name)
	if err != nil {
		return schema{}, strategicpatch.PatchMeta{}
	}
	child := found.(strategicpatch.PatchMetaFromStruct).T
	for child.Kind() == reflect.Pointer || child.Kind() == reflect.Slice {
		child = child.Elem()
	}
	return schema{child}, meta
}

// field is lookUp with the member by which a list's entries merge. That is "" for a list that is replaced whole.
func (s schema) field(name string) (child schema, mergeKey string) {
	child, meta := s.lookUp(name)
	return child, meta.GetPatchMergeKey()
}
