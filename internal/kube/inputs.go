// Package kube turns Kubernetes objects into the model, and words the engine's
// refusals as kube-scheduler does.
package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/policy"
	"github.com/berth-scheduler/berth/internal/snapshot"
	"github.com/berth-scheduler/berth/internal/source"
)

// Origin says whether an object is what exists or what is wanted.
type Origin uint8

// The origins. The cluster's objects must be added first.
const (
	FromCluster Origin = iota
	FromFile
)

// Inputs gathers objects. A later one replaces an earlier one of the same kind and name.
type Inputs struct {
	// defaultNamespace is given to objects from files that name none.
	defaultNamespace string

	nodes       map[string]nodeEntry
	nodeSizes   map[string]model.Resources // by their text
	pods        store[ref, podEntry]
	variants    map[string]*variant
	controllers store[ownerRef, *controller]
	events      map[ref][]podEvent // by pod

	namespaces        map[string]map[string]string // labels, by name
	services          store[ref, service]
	limitRanges       store[ref, placed[corev1.LimitRange]]
	quotas            store[ref, placed[corev1.ResourceQuota]]
	claims            store[ref, placed[corev1.PersistentVolumeClaim]]
	volumes           store[ref, placed[corev1.PersistentVolume]]
	storageClasses    store[ref, placed[storagev1.StorageClass]]
	priorityClasses   store[ref, placed[schedulingv1.PriorityClass]]
	runtimeClasses    store[ref, placed[nodev1.RuntimeClass]]
	csiNodes          store[ref, placed[storagev1.CSINode]]
	csiDrivers        store[ref, placed[storagev1.CSIDriver]]
	disruptionBudgets store[ref, placed[policyv1.PodDisruptionBudget]]
	poolDocs          store[string, *source.Document]
	revisions         store[ref, *controller]
	pools             store[string, model.Pool]
	autoscalers       []autoscaler
	scheduler         *schedulerConfig
	policies          store[string, policy.Document]
	policy            *model.Policy

	// added counts the objects so far, which gives workloads the order of the inputs.
	added       int
	firstObject model.Source
	// lastSpelled is the last apiVersion and kind found to be no misspelling. Dumps list each kind together.
	lastSpelled [2]string
	// newestMinor is the N of the newest kubelet's 1.N, or 0 if no node says.
	newestMinor uint
	// describedNodes and describedLabels count what NodePools have made.
	describedNodes, describedLabels int
	// selectedKeys holds every pod label that some selector tests.
	selectedKeys map[string]bool
	// clusterKinds holds the kinds that the cluster's side of the inputs lists.
	// An object of such a kind that is absent does not exist; of any other, it may.
	clusterKinds map[string]bool
	// limitRangesUnseen is set if a live read could not list them.
	limitRangesUnseen bool
	// savedFingerprints holds those of the templates in snapshots.
	savedFingerprints snapshot.Fingerprints

	notModelled, warnings model.Notes
}

// NewInputs returns an empty set. An empty namespace means "default".
func NewInputs(namespace string) *Inputs {
	return &Inputs{
		defaultNamespace: cmp.Or(namespace, metav1.NamespaceDefault),
		nodes:            map[string]nodeEntry{},
		nodeSizes:        map[string]model.Resources{},
		variants:         map[string]*variant{},
		namespaces:       map[string]map[string]string{},
		selectedKeys:     map[string]bool{},
		clusterKinds:     map[string]bool{},
	}
}

// FirstObject returns the place of the first object that only Kubernetes can use.
// NodePools and Policies, which serve Swarm too, do not count.
func (in *Inputs) FirstObject() (at model.Source, found bool) {
	return in.firstObject, in.firstObject.File != ""
}

// Notes returns what reading has found that is not modelled, and its warnings.
func (in *Inputs) Notes() (notModelled, warnings []string) {
	return in.notModelled.List, in.warnings.List
}

// ref names an object of a known kind.
type ref struct{ namespace, name string }

func (r ref) String() string {
	if r.namespace == "" {
		return r.name
	}
	return r.namespace + "/" + r.name
}

// store keeps values in the order in which their keys first came.
type store[K comparable, V any] struct {
	position map[K]int
	values   []V
}

func (s *store[K, V]) get(key K) (value V, found bool) {
	i, found := s.position[key]
	if found {
		value = s.values[i]
	}
	return value, found
}

func (s *store[K, V]) put(key K, value V) {
	if i, found := s.position[key]; found {
		s.values[i] = value
		return
	}
	if s.position == nil {
		s.position = map[K]int{}
	}
	s.position[key] = len(s.values)
	s.values = append(s.values, value)
}

// placed is an object together with where it came from.
type placed[T any] struct {
	object *T
	at     model.Source
	origin Origin
	// live is the cluster's version of an object that a file replaces.
	live *T
}

// object is a pointer to a Kubernetes API type.
type object[T any] interface {
	*T
	metav1.Object
}

// reading is one document being added.
type reading struct {
	*Inputs
	doc        *source.Document
	origin     Origin
	namespaced bool
}

// read decodes the document, and gives the object its namespace.
func read[T any, P object[T]](r reading) (P, error) {
	value := P(new(T))
	if err := r.decode(value, func() bool { return serverWritten(value) }); err != nil {
		return nil, err
	}
	if value.GetName() == "" && value.GetGenerateName() != "" {
		value.SetName(r.generatedName(value.GetGenerateName()))
	}
	switch {
	case value.GetName() == "":
		return nil, source.Errorf(r.doc.At("/metadata"), "this %s has no metadata.name", r.doc.Kind)
	case !r.namespaced:
		value.SetNamespace("")
	case value.GetNamespace() != "":
	case r.origin == FromFile:
		value.SetNamespace(r.defaultNamespace)
	default:
		value.SetNamespace(metav1.NamespaceDefault)
	}
	return value, nil
}

// serverWritten tells an object that was read back from a cluster from one that a
// person wrote.
func serverWritten(object metav1.Object) bool {
	return object.GetResourceVersion() != "" || object.GetUID() != "" && !object.GetCreationTimestamp().Time.IsZero()
}

func refOf(object metav1.Object) ref { return ref{object.GetNamespace(), object.GetName()} }

// keep stores an object whole, less the metadata that can be large or secret.
func keep[T any, P object[T]](r reading, in *store[ref, placed[T]]) error {
	value, err := read[T, P](r)
	if err != nil {
		return err
	}
	value.SetManagedFields(nil)
	delete(value.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	entry := placed[T]{object: value, at: r.doc.Start, origin: r.origin}
	if earlier, found := in.get(refOf(value)); found && r.origin == FromFile {
		if entry.live = earlier.live; earlier.origin == FromCluster {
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
	}
	return err
}

func byName[T any, P object[T]](s store[ref, placed[T]]) []placed[T] {
	return slices.SortedStableFunc(slices.Values(s.values), func(a, b placed[T]) int {
		return cmp.Compare(P(a.object).GetName(), P(b.object).GetName())
	})
}
