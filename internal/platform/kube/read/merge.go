package read

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// keepLive keeps the JSON of one of the cluster's objects, for a file to be merged into.
func (r documentReader) keepLive(name object.ID) {
	r.store.LiveObjects.Put(name, r.packer.Pack(&document.Document{JSON: r.doc.JSON}))
}

func (r documentReader) dropMerge(name object.ID) {
	r.store.Merges.Remove(name)
}

// applied returns the JSON of the object as the cluster will hold it, or nil if that is the document's own.
func (r documentReader) applied(name object.Ref, goType reflect.Type) []byte {
	own := object.ID{Kind: object.KindOf(r.doc), Ref: name}
	if !object.IsMerged(own.Kind) {
		return nil
	}
	if r.origin == store.FromCluster {
		if !object.IsWorkload(own.Kind) {
			r.keepLive(own)
		}
		return nil
	}
	// A later file replaces an earlier one, so each is merged with the cluster's version alone.
	r.dropMerge(own)
	live := &document.Document{JSON: r.store.LiveJSON(own)}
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
	m := &store.Merge{Result: result, ID: own, At: r.doc.Start, Guessed: result.Record.Method == apply.Unknown && live.Has("/metadata/uid")}
	after := sync.OnceValue(func() []byte { return plannedFields(own.Kind, result.JSON) })
	if !result.AsInFile {
		m.Kept = apply.Added(plannedFields(own.Kind, r.doc.JSON), after(), goType)
	}
	if m.Guessed {
		m.Removed = apply.Added(after(), plannedFields(own.Kind, live.JSON), goType)
	}
	r.store.Merges.Put(own, m)
	return result.JSON
}

// mergeInto replaces an object that was decoded from a file with what applying it gives.
func mergeInto[T any, P object.Pointer[T]](r documentReader, value P) error {
	name := object.RefOf(value)
	if r.origin == store.FromFile && r.doc.Kind == object.Job && object.IsRecreated(value) {
		r.dropMerge(object.ID{Kind: object.Job, Ref: name})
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
	value.SetNamespace(name.Namespace)
	return nil
}

func (r documentReader) checkApplyMethod(obj metav1.Object) error {
	method := obj.GetAnnotations()[apply.MethodAnnotation]
	if r.origin == store.FromFile && !slices.Contains([]string{"", apply.AskClientSide, apply.AskForceConflicts}, method) {
		return r.errorAt(object.AnnotationPointer(apply.MethodAnnotation), "must be %s or %s", apply.AskClientSide, apply.AskForceConflicts)
	}
	return nil
}

func conflictRefusal(conflicts []apply.Conflict) string {
	var fields []string
	for _, conflict := range conflicts {
		fields = append(fields, fmt.Sprintf("%s (set by %q)", conflict.Field, conflict.Manager))
	}
	return fmt.Sprintf("it is applied server-side, and that stops at a conflict over %s; to keep the cluster's value, take the field "+
		"out of the file; to overwrite it, apply with --force-conflicts and tell berth so with the annotation %s: %s",
		english.Abridge(fields, 3), apply.MethodAnnotation, apply.AskForceConflicts)
}

// KeptManagers returns what a live read keeps of an object's managedFields, which are half of most objects' bytes.
func KeptManagers(kind string, live metav1.Object) []metav1.ManagedFieldsEntry {
	barePod := kind == object.Pod && object.OwnerOf(live).Kind == ""
	if !barePod && !object.IsMerged(kind) {
		return nil
	}
	entries := live.GetManagedFields()
	needed := apply.NeededManagers(entries)
	if needed == nil && len(entries) > 0 && live.GetAnnotations()[corev1.LastAppliedConfigAnnotation] == "" {
		// One name shows that the object was not applied server-side.
		return []metav1.ManagedFieldsEntry{{Manager: entries[0].Manager, Operation: entries[0].Operation}}
	}
	return needed
}
