package kube

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// applying is what merging files into the cluster's objects needs, and what came of it.
type applying struct {
	// liveObjects holds the JSON of the cluster's objects of the kinds that are merged. A controller's shares the memory of its doc.
	liveObjects map[ownerRef][]byte
	merges      store[ownerRef, *merge]
}

// merge is an object of the files, applied over the cluster's.
type merge struct {
	*apply.Result
	ownerRef
	at model.Source
	// kept names the fields that bear on a plan and stay though the file lacks them. removed names those that go.
	kept, removed []string
	// guessed is set if the object is from a real cluster, and does not show which of its fields came from files.
	guessed bool
}

// clone shares the live objects, since only files are added to a clone.
func (a applying) cloneApplying() applying { return applying{a.liveObjects, a.merges.clone()} }

// document returns the merged object, whose lines mean nothing.
func (m *merge) document() *document.Document { return &document.Document{Start: m.at, JSON: m.JSON} }

func (a *applying) keepLive(name ownerRef, text []byte) {
	if a.liveObjects == nil {
		a.liveObjects = map[ownerRef][]byte{}
	}
	a.liveObjects[name] = text
}

func (a *applying) dropMerge(name ownerRef) {
	a.merges.remove(name, func(m *merge) ownerRef { return m.ownerRef })
}

// applied returns the JSON of the object as the cluster will hold it, or nil if that is the document's own.
func (r reading) applied(name ref, goType reflect.Type) []byte {
	own := ownerRef{kindOf(r.doc), name}
	if !object.IsMerged(own.kind) {
		return nil
	}
	if r.origin == FromCluster {
		if !object.IsWorkload(own.kind) {
			compact := jsontext.Value(bytes.Clone(r.doc.JSON))
			_ = compact.Compact() // what is not valid fails when it is decoded
			r.keepLive(own, bytes.Clone(compact))
		}
		return nil
	}
	// A later file replaces an earlier one, so each is merged with the cluster's version alone.
	r.dropMerge(own)
	live := &document.Document{JSON: r.liveObjects[own]}
	if live.JSON == nil {
		return nil
	}
	result, err := apply.Merge(live.JSON, r.doc.JSON, goType)
	if err != nil {
		r.refuse(err.Error())
		return nil
	}
	if len(result.Conflicts) > 0 {
		r.refuse(conflictRefusal(result.Conflicts))
	}
	m := &merge{Result: result, ownerRef: own, at: r.doc.Start, guessed: result.Record.Method == apply.Unknown && live.Has("/metadata/uid")}
	after := plannedFields(own.kind, result.JSON)
	m.kept = apply.Added(plannedFields(own.kind, r.doc.JSON), after, goType)
	if m.guessed {
		m.removed = apply.Added(after, plannedFields(own.kind, live.JSON), goType)
	}
	r.merges.put(own, m)
	return result.JSON
}

// mergeInto replaces an object that was decoded from a file with what applying it gives.
func mergeInto[T any, P apiObject[T]](r reading, value P) error {
	name := refOf(value)
	if r.origin == FromFile && r.doc.Kind == kindJob && isRecreated(value) {
		r.dropMerge(ownerRef{kindJob, name})
		return nil
	}
	text := r.applied(name, reflect.TypeFor[T]())
	if text == nil {
		return nil
	}
	*value = *new(T)
	if json.Unmarshal(text, value, manifest.Lenient) != nil {
		return document.Errorf(r.doc.Start, "merged with the cluster's version, this is not a valid %s", r.doc.Kind)
	}
	value.SetNamespace(name.namespace)
	return nil
}

func (r reading) checkApplyMethod(object metav1.Object) error {
	method := object.GetAnnotations()[apply.MethodAnnotation]
	if r.origin == FromFile && !slices.Contains([]string{"", apply.AskClientSide, apply.AskForceConflicts}, method) {
		return r.errorAt(annotationPointer(apply.MethodAnnotation), "must be %s or %s", apply.AskClientSide, apply.AskForceConflicts)
	}
	return nil
}

func conflictRefusal(conflicts []apply.Conflict) string {
	var fields []string
	for _, conflict := range conflicts {
		fields = append(fields, fmt.Sprintf("%s (set by %q)", conflict.Field, conflict.Manager))
	}
	return fmt.Sprintf("it is applied server-side, and that stops at a conflict over %s; take the field out of the file, "+
		"or apply with --force-conflicts and tell berth so with the annotation %s: %s",
		english.Abridge(fields, 3), apply.MethodAnnotation, apply.AskForceConflicts)
}

// KeptManagers returns what a live read keeps of an object's managedFields, which are half of most objects' bytes.
func KeptManagers(kind string, live metav1.Object) []metav1.ManagedFieldsEntry {
	barePod := kind == kindPod && ownerOf(live).kind == ""
	if !barePod && !object.IsMerged(kind) {
		return nil
	}
	return apply.NeededManagers(live.GetManagedFields())
}

// applied returns a controller's document as the cluster will hold it.
func (c *controller) applied() *document.Document {
	if c.merge == nil {
		return c.doc
	}
	return c.merge.document()
}

// editMerged has the changes made to the object that applying the file gives, since a rule at fault may
// have been set by hand. The function that it returns carries them into the file, and returns a caution or "".
func (e *templateEditor) editMerged(c *controller) (finish func() string) {
	if c == nil || c.merge == nil {
		return func() string { return "" }
	}
	file := e.Editor
	e.Editor = document.Edit(c.merge.document())
	return func() string {
		wanted := e.Get("")
		e.Editor = file
		if c.merge.Carry(wanted, file) {
			return "apply this with plain kubectl apply: it changes a field that the file did not set, which server-side apply does not allow"
		}
		return ""
	}
}

// forClientSideApply makes an edited copy of the cluster's object do under `kubectl apply` what its patch command does.
func (e *templateEditor) forClientSideApply(c *controller) {
	e.nullRemovedFields()
	if apply.RecordOf(c.doc.JSON, nil).Method == apply.ServerSide {
		e.Set(annotationPointer(apply.MethodAnnotation), apply.AskClientSide)
	}
}
