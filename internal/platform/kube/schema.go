package kube

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// unknownField is a member of a document that its type does not have.
type unknownField struct {
	pointer jsontext.Pointer
	// parents are the structs that lead to it, the outermost first.
	parents []structAt
}

type structAt struct {
	fields  map[string]reflect.Type
	pointer jsontext.Pointer
}

var fieldCache sync.Map

// fieldsOf returns a struct's fields by their JSON names, and nil for any other
// type or for one that decodes itself.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	cached, _ := fieldCache.Load(t)
	if fields, known := cached.(map[string]reflect.Type); known {
		return fields
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// element strips pointers and lists from a type.
func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// unknownFields walks a document that is known to decode into the type.
func unknownFields(document []byte, t reflect.Type) []unknownField {
	walk := fieldWalk{decoder: jsontext.NewDecoder(bytes.NewBuffer(document))}
	walk.value(t)
	return walk.found
}

type fieldWalk struct {
	decoder *jsontext.Decoder
	parents []map[string]reflect.Type
	depths  []int
	found   []unknownField
}

func (w *fieldWalk) value(t reflect.Type) {
	fields, kind := fieldsOf(element(t)), w.decoder.PeekKind()
	if fields == nil || kind != '{' && kind != '[' {
		_ = w.decoder.SkipValue()
		return
	}
	w.parents, w.depths = append(w.parents, fields), append(w.depths, w.decoder.StackDepth())
	_, _ = w.decoder.ReadToken()
	for next := w.decoder.PeekKind(); next != '}' && next != ']' && next != 0; next = w.decoder.PeekKind() {
		if kind == '[' {
			w.value(t)
			continue
		}
		name, _ := w.decoder.ReadToken()
		if fieldType, known := fields[name.String()]; known {
			w.value(fieldType)
			continue
		}
		w.record()
		_ = w.decoder.SkipValue()
	}
	_, _ = w.decoder.ReadToken()
	w.parents, w.depths = w.parents[:len(w.parents)-1], w.depths[:len(w.depths)-1]
}

func (w *fieldWalk) record() {
	field := unknownField{pointer: w.decoder.StackPointer()}
	tokens := slices.Collect(field.pointer.Tokens())
	for i, fields := range w.parents {
		var pointer jsontext.Pointer
		for _, token := range tokens[:w.depths[i]] {
			pointer = pointer.AppendToken(token)
		}
		field.parents = append(field.parents, structAt{fields, pointer})
	}
	w.found = append(w.found, field)
}

func (f unknownField) siblings() []string {
	return slices.Sorted(maps.Keys(f.parents[len(f.parents)-1].fields))
}

// home returns the nearest place where a field of this name does belong.
func (f unknownField) home() (jsontext.Pointer, bool) {
	const reach = 3
	name := f.pointer.LastToken()
	for _, parent := range slices.Backward(f.parents) {
		level := []structAt{parent}
		for range reach {
			var below []structAt
			for _, s := range level {
				if s.fields[name] != nil {
					return s.pointer.AppendToken(name), true
				}
				for _, child := range slices.Sorted(maps.Keys(s.fields)) {
					below = append(below, structAt{fieldsOf(element(s.fields[child])), s.pointer.AppendToken(child)})
				}
			}
			level = below
		}
	}
	return "", false
}
