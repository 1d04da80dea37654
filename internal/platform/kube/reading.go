package kube

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// placed is an object together with where it came from.
type placed[T any] struct {
	object *T
	at     model.Source
	origin Origin
	// live is the cluster's version of an object that a file replaces.
	live *T
}

// apiObject is a pointer to a Kubernetes API type.
type apiObject[T any] interface {
	*T
	metav1.Object
}

// reading is one document being added.
type reading struct {
	*Inputs
	doc        *document.Document
	origin     Origin
	namespaced bool
}

// read decodes the document, and gives the object its namespace. One from a file is merged into the cluster's.
func read[T any, P apiObject[T]](r reading) (P, error) {
	value := P(new(T))
	if err := r.decode(value, func() bool { return serverWritten(value) }); err != nil {
		return nil, err
	}
	if value.GetName() == "" && value.GetGenerateName() != "" {
		// The count stands in for the random suffix that the server would choose.
		value.SetName(value.GetGenerateName() + strconv.Itoa(r.added))
	}
	switch {
	case value.GetName() == "":
		return nil, document.Errorf(r.doc.At("/metadata"), "this %s has no metadata.name", r.doc.Kind)
	case !r.namespaced:
		value.SetNamespace("")
	default:
		value.SetNamespace(r.namespaceOf(value))
	}
	if err := r.checkApplyMethod(value); err != nil {
		return nil, err
	}
	return value, mergeInto(r, value)
}

// namespaceOf applies -n only to files, since it says where they are deployed.
func (r reading) namespaceOf(object metav1.Object) string {
	if r.origin == FromFile {
		return cmp.Or(object.GetNamespace(), r.defaultNamespace)
	}
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
}

// serverWritten tells an object that was read back from a cluster from one that a
// person wrote.
func serverWritten(object metav1.Object) bool {
	return object.GetResourceVersion() != "" || object.GetUID() != "" && !object.GetCreationTimestamp().Time.IsZero()
}

func refOf(object metav1.Object) ref { return ref{object.GetNamespace(), object.GetName()} }

// keep stores an object whole, less the metadata that can be large or secret.
func keep[T any, P apiObject[T]](r reading, in *store[ref, placed[T]]) error {
	value, err := read[T, P](r)
	if err != nil {
		return err
	}
	value.SetManagedFields(nil)
	delete(value.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	entry := placed[T]{object: value, at: r.doc.Start, origin: r.origin}
	if earlier, found := in.get(refOf(value)); found && r.origin == FromFile {
		entry.live = earlier.live
		if earlier.origin == FromCluster {
			entry.live = earlier.object
		}
	}
	in.put(refOf(value), entry)
	return nil
}

func (r reading) addNamespace() error {
	namespace, err := read[corev1.Namespace](r)
	if err == nil {
		r.namespaces[namespace.Name] = withLabel(namespace.Labels, corev1.LabelMetadataName, namespace.Name)
		r.keepNamespace(namespace)
		// Applying a file over it does not bring it back.
		if r.origin == FromCluster {
			r.endingNamespaces[namespace.Name] = namespace.DeletionTimestamp != nil || namespace.Status.Phase == corev1.NamespaceTerminating
		}
	}
	return err
}

func byName[T any, P apiObject[T]](s store[ref, placed[T]]) []placed[T] {
	return slices.SortedStableFunc(slices.Values(s.values), func(a, b placed[T]) int {
		return cmp.Compare(P(a.object).GetName(), P(b.object).GetName())
	})
}

// decode fills target, a pointer, from the document. Fields that the target lacks
// are judged once it is filled, when fromServer can be asked.
func (r reading) decode(target any, fromServer func() bool) error {
	unknown, err := manifest.Decode(r.doc, target)
	if unknown == nil {
		return err
	}
	return r.judgeUnknownFields(unknown, reflect.TypeOf(target), fromServer())
}

// within narrows a reading to one value of its document.
func (r reading) within(pointer string, value []byte) reading {
	r.doc = manifest.Part(r.doc, pointer, value)
	return r
}

func (r reading) errorAt(pointer, format string, args ...any) error {
	return manifest.ErrorAt(r.doc, pointer, format, args...)
}
