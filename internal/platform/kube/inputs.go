// Package kube turns Kubernetes objects into the model, and words the engine's
// refusals as kube-scheduler does.
package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
)

// Origin says whether an object is what exists or what is wanted.
type Origin uint8

// The origins. The cluster's objects must be added first.
const (
	FromCluster Origin = iota
	FromFile
)

// Inputs gathers objects. One from a file is merged into the cluster's of the same kind and name.
// Otherwise a later one replaces an earlier one.
type Inputs struct {
	// defaultNamespace is given to objects from files that name none.
	defaultNamespace string
	// own holds the NodePools and the Policy. Each must be added there before it is added here.
	own *config.Set

	nodes       map[string]*model.Node
	nodeSizes   map[string]model.Resources // by their text
	pods        store[ref, podEntry]
	variants    map[listedVariant]*variant
	controllers store[ownerRef, *controller]
	events      map[ref][]podEvent // by pod

	namespaces        map[string]map[string]string // labels, by name
	endingNamespaces  map[string]bool
	namespacesBefore  map[string]inject.Namespace
	namespacesAfter   map[string]inject.Namespace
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
	storageCapacities store[ref, placed[storagev1.CSIStorageCapacity]]
	disruptionBudgets store[ref, placed[policyv1.PodDisruptionBudget]]
	revisions         store[ref, *controller]
	autoscalers       []autoscaler
	forResizing       []keptDocument
	scheduler         *schedulerConfig
	podSecurity       podsecurity.Config

	// added counts the objects so far, which gives workloads the order of the inputs.
	added       int
	firstObject model.Source
	// lastSpelled is the last apiVersion and kind found to be no misspelling. Dumps list each kind together.
	lastSpelled [2]string
	// judged holds the unknown fields that were let through. In a newer cluster's dump every pod may have one.
	judged map[judgedField]bool
	// now is the latest time that the inputs show to have passed, in Unix seconds.
	now      int64
	versions versionEvidence
	// selectedKeys holds every pod label that some selector tests.
	selectedKeys map[string]bool
	// clusterKinds holds the kinds that the cluster's side of the inputs lists.
	// An object of such a kind that is absent does not exist; of any other, it may.
	clusterKinds map[string]bool
	// limitRangesUnseen is set if a live read could not list them.
	limitRangesUnseen bool
	// savedFingerprints holds those of the templates in snapshots.
	savedFingerprints snapshot.Fingerprints

	// unread holds a note for each kind that a live read could not list, and that matters only to new pods.
	unread []unreadKind
	// readAt is when a live cluster was read, in Unix seconds.
	readAt int64
	// covered is set if the inputs say which kinds they hold in full.
	covered bool
	// withoutAPIServer is set if the pods are to run on this machine, where nothing injects into them or judges their security.
	withoutAPIServer bool
	// nodesHaveRun is set once a node of the cluster lists images.
	nodesHaveRun bool

	// existing holds, by name, the cluster's objects that are kept nowhere else. dumpedKinds holds their kinds.
	existing    map[kindIn]map[string]countedObject
	dumpedKinds map[string]bool
	// filed holds every object of the files, whatever its kind.
	filed store[ownerRef, filedObject]
	// fixed holds the values of some immutable fields in the cluster.
	fixed map[fixedField]jsontext.Value
	// ownerEvents holds the latest event of each controller that failed to create a pod.
	ownerEvents map[ownerRef]clusterEvent
	// startEvents holds, by pod, the events that tell why it does not start.
	startEvents map[ref][]clusterEvent
	surroundings
	applying

	notes note.List
}

// NewInputs returns an empty set. An empty namespace means "default".
func NewInputs(namespace string, own *config.Set) *Inputs {
	return &Inputs{
		own:              own,
		defaultNamespace: cmp.Or(namespace, metav1.NamespaceDefault),
		nodes:            map[string]*model.Node{},
		nodeSizes:        map[string]model.Resources{},
		variants:         map[listedVariant]*variant{},
		namespaces:       map[string]map[string]string{},
		endingNamespaces: map[string]bool{},
		namespacesBefore: map[string]inject.Namespace{},
		namespacesAfter:  map[string]inject.Namespace{},
		selectedKeys:     map[string]bool{},
		judged:           map[judgedField]bool{},
		existing:         map[kindIn]map[string]countedObject{},
		dumpedKinds:      map[string]bool{},
		clusterKinds:     map[string]bool{},
		fixed:            map[fixedField]jsontext.Value{},
		ownerEvents:      map[ownerRef]clusterEvent{},
		startEvents:      map[ref][]clusterEvent{},
	}
}

// Clone returns inputs that files can be added to without changing these, which must not change again.
func (in *Inputs) Clone(own *config.Set) *Inputs {
	clone := *in
	clone.own = own
	clone.autoscalers = slices.Clip(in.autoscalers)
	clone.forResizing = slices.Clip(in.forResizing)
	clone.nodes = maps.Clone(in.nodes)
	clone.variants = maps.Clone(in.variants)
	clone.selectedKeys = maps.Clone(in.selectedKeys)
	clone.pods, clone.controllers = in.pods.clone(), in.controllers.clone()
	clone.judged = maps.Clone(in.judged)
	clone.notes, clone.filed, clone.surroundings = in.notes.Clone(), in.filed.clone(), in.cloneSurroundings()
	// Cover writes to these.
	clone.unread, clone.clusterKinds = slices.Clip(in.unread), maps.Clone(in.clusterKinds)
	clone.priorityClasses, clone.runtimeClasses = in.priorityClasses.clone(), in.runtimeClasses.clone()
	clone.namespaces = maps.Clone(in.namespaces)
	clone.namespacesAfter = maps.Clone(in.namespacesAfter)
	clone.nodeSizes = maps.Clone(in.nodeSizes)
	clone.services = in.services.clone()
	clone.limitRanges = in.limitRanges.clone()
	clone.quotas = in.quotas.clone()
	clone.claims = in.claims.clone()
	clone.volumes = in.volumes.clone()
	clone.storageClasses = in.storageClasses.clone()
	clone.csiNodes = in.csiNodes.clone()
	clone.csiDrivers = in.csiDrivers.clone()
	clone.disruptionBudgets = in.disruptionBudgets.clone()
	clone.revisions = in.revisions.clone()
	clone.applying = in.cloneApplying()
	return &clone
}

// FirstObject returns the place of the first object that only Kubernetes can use.
// NodePools and Policies, which serve Swarm too, do not count.
func (in *Inputs) FirstObject() (at model.Source, found bool) {
	return in.firstObject, in.firstObject.File != ""
}

// Notes returns those that reading has raised.
func (in *Inputs) Notes() []note.Note { return in.notes.All }

// ref names an object of a known kind.
type ref struct{ namespace, name string }

func (r ref) String() string {
	if r.namespace == "" {
		return r.name
	}
	return r.namespace + "/" + r.name
}
