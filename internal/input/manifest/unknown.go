package manifest

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// UnknownField is a member of a document that its type does not have.
type UnknownField struct {
	Pointer jsontext.Pointer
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
func unknownFields(document []byte, t reflect.Type) []UnknownField {
	walk := fieldWalk{decoder: jsontext.NewDecoder(bytes.NewBuffer(document))}
	walk.value(t)
	return walk.found
}

type fieldWalk struct {
	decoder *jsontext.Decoder
	parents []map[string]reflect.Type
	depths  []int
	found   []UnknownField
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
	field := UnknownField{Pointer: w.decoder.StackPointer()}
	tokens := slices.Collect(field.Pointer.Tokens())
	for i, fields := range w.parents {
		var pointer jsontext.Pointer
		for _, token := range tokens[:w.depths[i]] {
			pointer = pointer.AppendToken(token)
		}
		field.parents = append(field.parents, structAt{fields, pointer})
	}
	w.found = append(w.found, field)
}

func (f UnknownField) siblings() []string {
	return slices.Sorted(maps.Keys(f.parents[len(f.parents)-1].fields))
}

// home returns the nearest place where a field of this name does belong.
func (f UnknownField) home() (jsontext.Pointer, bool) {
	const reach = 3
	name := f.Pointer.LastToken()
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

// placementTrees bear on placement in every part, and placementFields as a whole.
var (
	placementTrees = strings.Fields(`affinity nodeAffinity podAffinity podAntiAffinity tolerations
		topologySpreadConstraints resources selector taints limits scopeSelector overhead scheduling
		schedulingGates strategy updateStrategy ordinals allowedTopologies persistentVolumeClaim`)
	placementFields = strings.Fields(`metadata name namespace labels ownerReferences spec template jobTemplate
		replicas parallelism completions suspend podManagementPolicy volumeClaimTemplates containers
		initContainers restartPolicy requests ports hostPort hostIP containerPort protocol hostNetwork nodeName
		nodeSelector priority priorityClassName preemptionPolicy runtimeClassName schedulerName volumes
		activeDeadlineSeconds unschedulable status allocatable capacity hard scopes value globalDefault
		volumeName storageClassName volumeBindingMode accessModes`)
)

func bearsOnPlacement(name string) bool {
	return slices.Contains(placementFields, name) || slices.Contains(placementTrees, name)
}

// Guess words what was probably meant, or returns "", and says whether the field could bear on placement.
// In settings, such as a Policy, every field does. What an API server wrote is never in the wrong place.
func (f UnknownField) Guess(inSettings, fromServer bool) (hint string, bearsOnPlan bool) {
	inTree := inSettings || slices.ContainsFunc(slices.Collect(f.Pointer.Parent().Tokens()), func(token string) bool {
		return slices.Contains(placementTrees, token)
	})
	name, siblings := f.Pointer.LastToken(), f.siblings()
	meant := spelling.Nearest(name, siblings)
	if meant == "" && !fromServer && (inTree || bearsOnPlacement(name)) {
		if home, found := f.home(); found {
			return "; it belongs at " + document.FieldPath(home), true
		}
	}
	return spelling.Hint(name, siblings), inTree || bearsOnPlacement(meant)
}

// ErrorIn reports the field as a mistake in its document, with a hint from Guess.
func (f UnknownField) ErrorIn(doc *document.Document, hint string) error {
	return ErrorAt(doc, string(f.Pointer), "unknown field %q%s", f.Pointer.LastToken(), hint)
}
