package object

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Ref names an object of a known kind.
type Ref struct{ Namespace, Name string }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// ID names an object of any kind. The zero value stands for none, as for the owner of a bare pod.
type ID struct {
	Kind string
	Ref
}

// Subject leaves out the group, unless the kind could be taken for a built-in workload's.
func (o ID) Subject() note.Subject {
	kind, _, _ := strings.Cut(o.Kind, ".")
	if IsWorkload(kind) {
		kind = o.Kind
	}
	return note.Subject{Kind: kind, Namespace: o.Namespace, Name: o.Name}
}

// RefOf returns an object's namespace and name.
func RefOf(obj metav1.Object) Ref { return Ref{obj.GetNamespace(), obj.GetName()} }

// OwnerOf returns an object's controller, or the zero ID if it has none.
func OwnerOf(owned metav1.Object) ID {
	owner := metav1.GetControllerOfNoCopy(owned)
	// A static pod's owner is its node, which does not make it one workload with the others there.
	if owner == nil || owner.Kind == Node {
		return ID{}
	}
	return ID{KindName(owner.APIVersion, owner.Kind), Ref{owned.GetNamespace(), owner.Name}}
}

// IDOfWorkload names the object that a workload stands for.
func IDOfWorkload(w *model.Workload) ID { return ID{w.Kind, Ref{w.Namespace, w.Name}} }

// WrittenByServer tells an object that was read back from a cluster from one that a
// person wrote.
func WrittenByServer(obj metav1.Object) bool {
	return obj.GetResourceVersion() != "" || obj.GetUID() != "" && !obj.GetCreationTimestamp().Time.IsZero()
}

// Pointer is a pointer to a Kubernetes API type.
type Pointer[T any] interface {
	*T
	metav1.Object
}

// WithKey sets a key in a map that may be nil.
func WithKey(labels map[string]string, key, value string) map[string]string {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	return labels
}

// LiveSource is where every watched object comes from.
var LiveSource = model.Source{File: document.LiveName}

// NewRef names an object of a known kind. The namespace is empty if the kind has none.
func NewRef(namespace, name string) Ref { return Ref{namespace, name} }

// NewID names an object. The kind is as KindName gives it.
func NewID(kind, namespace, name string) ID { return ID{kind, Ref{namespace, name}} }

// The API server cuts a pod's generateName to MaxPodStem characters, and adds PodSuffixLength random ones.
const (
	MaxPodStem      = 58
	PodSuffixLength = 5
)
