package read

import (
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// decodeObject decodes the document, and gives the object its namespace. One from a file is merged into the cluster's.
// One of the cluster's shares its maps, slices and pointers with others, so only its own fields may be changed.
func decodeObject[T any, P object.Pointer[T]](r documentReader) (P, error) {
	value, prepared := r.doc.Prepared.(P)
	if r.origin == store.FromFile {
		value, prepared = any(r.newPod).(P)
	}
	if !prepared || value == nil {
		value = new(T)
		if err := r.decode(value, func() bool { return object.WrittenByServer(value) }); err != nil {
			return nil, err
		}
	}
	if value.GetName() == "" && value.GetGenerateName() != "" {
		// The count stands in for the random suffix that the server would choose.
		value.SetName(value.GetGenerateName() + strconv.Itoa(r.store.Added))
	}
	switch {
	case value.GetName() == "":
		return nil, document.Errorf(r.doc.At("/metadata"), "this %s has no metadata.name", r.doc.Kind)
	case !r.namespaced:
		value.SetNamespace("")
	default:
		value.SetNamespace(r.store.NamespaceOf(value.GetNamespace(), r.origin))
	}
	if err := r.checkApplyMethod(value); err != nil {
		return nil, err
	}
	return value, mergeInto(r, value)
}

// decodeNewPodQuickly is a shortcut for files that list many pods. The pod is valid until the next call. It returns nil if it gives up,
// as it does for a pod that the inputs hold already, since applying that may change parts which the decoder shares between pods.
func (r documentReader) decodeNewPodQuickly() *corev1.Pod {
	// A few are not worth the making of a decoder.
	const few = 16
	if r.store.Added < few {
		return nil
	}
	if r.podDecoder == nil {
		r.podDecoder = manifest.NewQuickDecoder(nil).Borrowing()
	}
	pod := &r.filePod
	*pod = corev1.Pod{}
	if length, complete := r.podDecoder.Decode(r.doc.JSON, pod); length == 0 || !complete {
		return nil
	}
	if _, exists := r.store.Pods.Get(r.idWith(pod.Name, pod.Namespace).Ref); exists {
		return nil
	}
	return pod
}

// keepObject stores an object whole, less the metadata that can be large or secret.
func keepObject[T any, P object.Pointer[T]](r documentReader, in *store.Ordered[object.Ref, store.Entry[T]]) error {
	value, err := decodeObject[T, P](r)
	if err == nil {
		keepDecoded(r, in, value)
	}
	return err
}

func keepDecoded[T any, P object.Pointer[T]](r documentReader, in *store.Ordered[object.Ref, store.Entry[T]], value P) {
	value.SetManagedFields(nil)
	if _, applied := value.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; applied {
		value.SetAnnotations(maps.Clone(value.GetAnnotations()))
		delete(value.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	entry := store.Entry[T]{Object: value, At: r.doc.Start, Origin: r.origin}
	if previous, found := in.Get(object.RefOf(value)); found && r.origin == store.FromFile {
		if previous.Origin == store.FromCluster && r.isRefused() {
			return
		}
		entry.Live = previous.Live
		if previous.Origin == store.FromCluster {
			entry.Live = previous.Object
		}
	}
	in.Put(object.RefOf(value), entry)
}

// decode fills target, a pointer, from the document. Fields that the target lacks
// are judged once it is filled, when fromServer can be asked.
func (r documentReader) decode(target any, fromServer func() bool) error {
	unknown, err := manifest.Decode(r.doc, target)
	if unknown == nil {
		return err
	}
	return r.judgeUnknownFields(unknown, reflect.TypeOf(target), fromServer())
}

// within narrows a reading to one value of its document.
func (r documentReader) within(pointer string, value []byte) documentReader {
	r.doc = manifest.Part(r.doc, pointer, value)
	return r
}

func (r documentReader) errorAt(pointer, format string, args ...any) error {
	return manifest.ErrorAt(r.doc, pointer, format, args...)
}

// judgedField is all that the verdict on an unknown field depends on.
type judgedField struct {
	within     reflect.Type
	pointer    jsontext.Pointer
	origin     store.Origin
	fromServer bool
}

// maxNamedFields bounds the unknown fields that are named for one document, as finding each one's line is a search.
const maxNamedFields = 100

// judgeUnknownFields refuses a mistake that would change the answer, and lets the
// fields of newer Kubernetes versions through.
func (r documentReader) judgeUnknownFields(unknown []manifest.UnknownField, t reflect.Type, fromServer bool) error {
	settings := r.doc.Kind == object.SchedulerConfiguration
	named := 0
	for _, field := range unknown {
		name, pointer, key := field.Pointer.LastToken(), string(field.Pointer), judgedField{t, field.Pointer, r.origin, fromServer}
		if r.judged[key] || r.doc.Kind != object.Node && strings.HasPrefix(pointer, "/status/") {
			continue
		}
		hint, matters := field.Guess(settings, fromServer)
		mistake := func() error { return field.ErrorIn(r.doc, hint) }
		switch topic := r.doc.Kind + " " + name; {
		case matters && hint != "" && (r.origin == store.FromFile || settings):
			return mistake()
		case named == maxNamedFields:
			continue
		case r.origin == store.FromFile && !fromServer && !settings && (hint != "" || r.knowsEveryField()):
			r.refuse(fmt.Sprintf("kubectl's strict validation stops at %v", mistake()))
			// Each document that has it is refused.
			named++
			continue
		case matters && hint == "" && (r.origin == store.FromFile && !fromServer || settings):
			r.store.Notes.AddOnce(topic, note.UnknownPlacementField.New("%v, perhaps from a newer Kubernetes; it is ignored", mistake()))
		case matters && hint != "":
			r.store.Notes.AddOnce(topic, note.MisspeltField.New("%v", mistake()))
		case matters || r.origin == store.FromFile && !fromServer:
			r.store.Notes.AddOnce(topic, note.UnknownField.New(
				"%v; it is ignored here, and kubectl refuses it unless the cluster is newer than berth and has it", mistake()))
		}
		r.judged[key], named = true, named+1
	}
	return nil
}

// knowsEveryField reports whether the cluster is no newer than berth's own API types.
func (r documentReader) knowsEveryField() bool {
	version := r.store.Versions.OfCluster()
	return version.Known() && version.Minor <= release.NewestMinor
}
