package custom

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// reader reads one resource into an Expansion. It records what it reads: a snapshot keeps that, and what is left may be a gap.
type reader struct {
	*Expansion
	*Resource
	doc *document.Document
	// spec and status are parts of doc and of the cluster's version, which can be mostly metadata.
	spec, status *document.Document
	// used is nil unless the caller has found what Uses names.
	used *Group
	// followed holds the fields that are accounted for, with all that is in them.
	followed map[string]bool
}

func newReader(r *Resource, doc *document.Document, used *Group) *reader {
	return &reader{
		Expansion: &Expansion{}, Resource: r, doc: doc, used: used, followed: map[string]bool{},
		spec:   &document.Document{JSON: doc.Value("/spec")},
		status: &document.Document{JSON: r.InCluster().Doc.Value("/status")},
	}
}

// raw returns nil for a field that is absent or null.
func (r *reader) raw(pointer string) (value jsontext.Value) {
	if within, found := strings.CutPrefix(pointer, "/spec/"); found {
		value = r.spec.Value("/" + within)
	} else if within, found := strings.CutPrefix(pointer, "/status/"); found {
		value = r.status.Value("/" + within)
	} else {
		value = r.doc.Value(pointer)
	}
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

// get decodes a field. One that is absent gives the zero value.
func get[T any](r *reader, pointer string) (value T) {
	r.followed[pointer] = true
	text := r.raw(pointer)
	if text == nil {
		return value
	}
	unknown, err := manifest.Decode(&document.Document{JSON: text}, &value)
	if err != nil {
		_, err = manifest.Decode(manifest.Part(r.doc, pointer, text), new(T))
		if bad, placed := errors.AsType[*document.Error](err); placed {
			err = document.Errorf(bad.Source, "%s: %s", pathOf(pointer), bad.Cause)
		}
		r.Err = cmp.Or(r.Err, err)
		return *new(T)
	}
	for _, field := range unknown {
		if hint, matters := field.Guess(false, !r.FromFile); matters {
			r.gap(pointer+string(field.Pointer), Always, "is no field of a pod"+hint)
		}
	}
	// The caller may change its copy.
	var kept T
	_ = json.Unmarshal(text, &kept, manifest.Lenient) // it has just been decoded
	r.Fields = append(r.Fields, Field{pointer, kept})
	return value
}

func pathOf(pointer string) string { return document.FieldPath(jsontext.Pointer(pointer)) }

func (r *reader) text(pointer string) string { return get[string](r, pointer) }

func (r *reader) flag(pointer string) bool { return get[bool](r, pointer) }

// count reads a number of pods.
func (r *reader) count(pointer string, byDefault int) int {
	if r.raw(pointer) == nil {
		r.followed[pointer] = true
		return byDefault
	}
	return r.withinLimit(pointer, int(get[int32](r, pointer)))
}

func (r *reader) withinLimit(pointer string, count int) int {
	if count < 0 || count > model.MaxReplicas {
		r.refuse(pointer, fmt.Sprintf("must give from 0 to %d pods, which is berth's limit", model.MaxReplicas))
		return 0
	}
	return count
}

// share reads a number or a percentage of pods.
func (r *reader) share(pointer string, byDefault model.Share) model.Share {
	var given *intstr.IntOrString
	if r.raw(pointer) != nil {
		given = new(get[intstr.IntOrString](r, pointer))
	}
	share, valid := convert.Share(given, byDefault)
	if !valid {
		r.refuse(pointer, `must be a whole number or a percentage, as in 1 or "25%"`)
	}
	return share
}

func (r *reader) refuse(pointer, cause string) {
	r.Err = cmp.Or(r.Err, manifest.BadValue(r.doc, pointer, cause))
}

// Present is the value of a Field of which it matters only that it is there.
type Present struct{}

// has reports whether a field is there. It does not account for what is in it.
func (r *reader) has(pointer string) bool {
	switch r.raw(pointer).Kind() {
	case jsontext.KindInvalid:
		return false
	case '"':
		r.Fields = append(r.Fields, Field{pointer, "not saved"})
	case '[':
		r.Fields = append(r.Fields, Field{pointer, []Present{{}}})
	default:
		r.Fields = append(r.Fields, Field{pointer, Present{}})
	}
	return true
}

// maxItems bounds the lists that give a group of pods, or a volume, for each item.
const maxItems = 1000

// items returns the pointer of each item of a list of maps.
func (r *reader) items(pointer string) (pointers []string) {
	text := r.raw(pointer)
	var list []map[string]jsontext.Value
	switch {
	case text == nil:
		return nil
	case json.Unmarshal(text, &list) != nil:
		r.refuse(pointer, "expected a list of maps")
		return nil
	case len(list) > maxItems:
		r.refuse(pointer, fmt.Sprintf("has more than %d items, which is berth's limit", maxItems))
		return nil
	}
	r.Fields = append(r.Fields, Field{pointer, make([]Present, len(list))})
	for i := range list {
		pointers = append(pointers, pointer+"/"+strconv.Itoa(i))
	}
	return pointers
}

// ignore accounts for fields that look as if they bore on placement, and do not.
func (r *reader) ignore(pointers ...string) {
	for _, pointer := range pointers {
		r.followed[pointer] = true
	}
}

func (r *reader) gap(pointer string, when Occasion, effect string) {
	r.followed[pointer] = true
	if gap := (Gap{pointer, effect, when}); !slices.Contains(r.Gaps, gap) {
		r.Gaps = append(r.Gaps, gap)
	}
}

// gapIfSet is for a field that matters unless it is absent or an empty list.
func (r *reader) gapIfSet(pointer string, when Occasion, effect string) {
	var list []jsontext.Value
	if isEmpty := json.Unmarshal(r.raw(pointer), &list) == nil && len(list) == 0; !isEmpty && r.has(pointer) {
		r.gap(pointer, when, effect)
	}
}

// owner names an object of the resource's namespace.
func (r *reader) owner(kind, name string) object.ID { return object.NewID(kind, r.Namespace, name) }

// placementFields are the names under which custom resources ask for pods, or say where they go.
var placementFields = strings.Fields(`replicas instances containers initContainers podTemplate resources nodeName nodeSelector
	affinity nodeAffinity podAffinity podAntiAffinity tolerations topologySpreadConstraints priorityClassName runtimeClassName
	schedulerName hostNetwork volumeClaimTemplate volumeClaimTemplates resourceClaims`)

// findUnreadFields makes a gap of each such field that the row has not accounted for. It may be misplaced, misspelt or new.
func (r *reader) findUnreadFields() {
	// looked holds the maps in which the row has read something.
	looked := map[string]bool{}
	for pointer := range r.followed {
		for parent := jsontext.Pointer(pointer).Parent(); parent != ""; parent = parent.Parent() {
			looked[string(parent)] = true
		}
	}
	var visit func(pointer jsontext.Pointer, value jsontext.Value)
	visit = func(pointer jsontext.Pointer, value jsontext.Value) {
		var items []jsontext.Value
		var fields map[string]jsontext.Value
		if value.Kind() == '[' && json.Unmarshal(value, &items) == nil {
			for i, item := range items {
				visit(pointer.AppendToken(strconv.Itoa(i)), item)
			}
		}
		if value.Kind() != '{' || json.Unmarshal(value, &fields) != nil {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			switch field := pointer.AppendToken(name); {
			case r.followed[string(field)] || name == "matchLabels" || name == "labels":
			case looked[string(field)]:
				visit(field, fields[name])
			case slices.Contains(placementFields, name):
				r.gapIfSet(string(field), Always, "may add pods or change where they go")
			case looked[string(pointer)] && spelling.Nearest(name, placementFields) != "":
				r.gapIfSet(string(field), Always, "may be misspelt"+spelling.Hint(name, placementFields))
			default:
				visit(field, fields[name])
			}
		}
	}
	if len(r.Groups) > 0 {
		visit("/spec", r.spec.JSON)
	}
}
