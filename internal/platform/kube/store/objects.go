package store

import (
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// Manifest is an object of the files, of any kind.
type Manifest struct {
	object.ID
	At model.Source
	// Type is as the document has it.
	Type metav1.TypeMeta
	// JSON is the document's, for telling whether two differ. Like any manifest, it may hold secrets.
	JSON []byte
	// Refusal is why the API server would not take it, if reading it has shown that.
	Refusal string
	// Removal and Gated hold what only some versions of Kubernetes take: its API version, and some of its fields.
	Removal *object.Removal
	Gated   []GatedField
	// PullSecret is set for a Secret that holds a registry's credentials.
	PullSecret bool
	// AppliedFirst is set if it says that it is applied before the other files.
	AppliedFirst bool
	// Hook is set if Helm or Argo CD creates it at a time of its own, whatever its place in the files.
	Hook bool
	// PreSync is set for a hook that Argo CD runs to its end before it creates the other objects.
	PreSync bool
	Helm    object.HelmMarks
	// Doc is kept for the kinds that a fix may edit, other than workloads.
	Doc *document.Document
	CountedObject
}

// GatedField is a field of a file's object that only some releases keep. What becomes of it is settled when the
// scenario is built, since the NodePool that states the version may be read later.
type GatedField struct {
	Feature release.Feature
	Path    string
	At      model.Source
}

// HasManifest reports whether the files hold an object.
func (s *Store) HasManifest(kind string, name object.Ref) bool {
	_, found := s.Manifests.Get(object.ID{Kind: kind, Ref: name})
	return found
}

// CountedObject is what a quota needs to know of an object besides its kind.
type CountedObject struct {
	Group string
	// Extra is what a Service takes besides its count.
	Extra admit.Usage
}

// Usage returns what the object takes of a quota.
func (o CountedObject) Usage(kind string) admit.Usage {
	usage := admit.CountUsage(schema.GroupKind{Group: o.Group, Kind: kind})
	usage.Add(o.Extra, 1)
	return usage
}

// KindIn is the objects of one kind in one namespace.
type KindIn struct{ Kind, Namespace string }

// ImmutableField names a field of one of the cluster's objects that a file may not change.
type ImmutableField struct {
	object.ID
	Pointer string
}

// Service is a Service's selector, which shapes the default spread of its pods.
type Service struct {
	Namespace string
	Selector  model.Term
}

// Webhook is a configuration or a policy that may change new pods.
type Webhook struct {
	Note note.Note
	// Hooks are those of its own that are called for a new pod.
	Hooks []inject.Webhook
}

// OperatorObject is a custom resource of the files that makes pods. berth cannot add rules to it, only look for them.
type OperatorObject struct {
	object.ID
	At   model.Source
	Spec jsontext.Value
	// PodNamespace is where its pods run.
	PodNamespace string
}

// PodAutoscaler is a HorizontalPodAutoscaler, a ScaledObject or a VerticalPodAutoscaler.
type PodAutoscaler struct {
	object.ID
	Target object.ID
	At     model.Source
	// Both are set for one of the cluster's that a file changes.
	FromFile, InCluster bool
	// Bounds is nil if it holds its target's count within none.
	Bounds *object.ReplicaBounds
	// Paused is set for a ScaledObject that follows no load for now.
	Paused bool
}

// MetricAutoscaler is the part of an autoscaler that depends on its target's requests.
type MetricAutoscaler struct {
	object.ID
	Target  object.ID
	Metrics []sizing.Autoscaler
}

// KeptDocument is an object that only rightsize reads, and that is decoded only then.
type KeptDocument struct {
	Doc    *document.Document
	Origin Origin
}

// ClassOf returns a claim's class, or the default one if it names none.
func (s *Storage) ClassOf(claim *corev1.PersistentVolumeClaim) (name string, class *storagev1.StorageClass) {
	name, named := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !named && claim.Spec.StorageClassName != nil {
		name, named = *claim.Spec.StorageClassName, true
	}
	if named {
		entry, _ := s.StorageClasses.Get(object.Ref{Name: name})
		return name, entry.Object
	}
	for _, entry := range ByName(s.StorageClasses.Values) {
		isDefault := entry.Object.Annotations[object.DefaultClassAnnotation] == "true" ||
			entry.Object.Annotations[object.BetaDefaultClassAnnotation] == "true"
		if isDefault && (class == nil || class.CreationTimestamp.Before(&entry.Object.CreationTimestamp)) {
			name, class = entry.Object.Name, entry.Object
		}
	}
	return name, class
}
