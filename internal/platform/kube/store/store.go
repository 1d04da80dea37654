// Package store holds what berth keeps of the Kubernetes objects that it has read, and answers questions about them.
package store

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
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
)

// Origin says whether an object is what exists or what is wanted.
type Origin uint8

// The origins. The cluster's objects must be added first.
const (
	FromCluster Origin = iota
	FromFile
)

// Store holds the objects that were read. One from a file is merged into the cluster's of the same kind and name.
// Otherwise a later one replaces an earlier one.
//
// Package read fills it, and every other package only reads it. A value that has been stored is never changed in place:
// it is replaced, which is what makes Clone cheap.
type Store struct {
	// DefaultNamespace is given to objects from files that name none.
	DefaultNamespace string
	// Config holds the NodePools and the Policy.
	Config *config.Set
	// WithoutAPIServer is set if the pods are to run on this machine, where nothing injects into them or judges their security.
	WithoutAPIServer bool
	// AtPeak is set if autoscalers are taken to ask for their maximum, and CronJobs to be due.
	AtPeak bool

	// NodeObjects holds the Node objects by name. Nodes adds those of the NodePools.
	NodeObjects map[string]*model.Node
	Pods        Ordered[object.Ref, *Pod]
	SharedPods  Ordered[SharedPodKey, *SharedPod]
	Controllers Ordered[object.ID, *Controller]
	// Revisions holds the template of each ControllerRevision.
	Revisions Ordered[object.Ref, *Controller]
	// SelectedKeys holds every pod label that some selector tests.
	SelectedKeys map[string]bool

	// Namespaces holds each namespace's labels, and NamespacesAfter what sidecar injectors read of it, with the files applied.
	Namespaces        map[string]map[string]string
	NamespacesAfter   map[string]inject.Namespace
	Services          Ordered[object.Ref, Service]
	LimitRanges       Ordered[object.Ref, Entry[corev1.LimitRange]]
	Quotas            Ordered[object.Ref, Entry[corev1.ResourceQuota]]
	PriorityClasses   Ordered[object.Ref, Entry[schedulingv1.PriorityClass]]
	RuntimeClasses    Ordered[object.Ref, Entry[nodev1.RuntimeClass]]
	DisruptionBudgets Ordered[object.Ref, Entry[policyv1.PodDisruptionBudget]]
	// Scheduler is nil if the inputs hold no KubeSchedulerConfiguration.
	Scheduler   *schedconfig.Config
	PodSecurity podsecurity.Config

	Storage
	Devices
	AddOns
	Events
	Coverage
	ClusterState

	// Manifests holds every object of the files, whatever its kind, and Merges those that are applied over one of the cluster's.
	Manifests Ordered[object.ID, Manifest]
	Merges    Ordered[object.ID, *Merge]
	// Deleted lists the objects that a change deletes.
	Deleted []object.ID
	// RefusedOverBase says why a change cannot be applied over each of some objects that only its base files have.
	RefusedOverBase map[object.ID]string

	// Added counts the objects so far, which gives workloads the order of the inputs.
	Added int
	// OtherDocuments has the JSON of the files' documents that are neither controllers nor nodes.
	OtherDocuments [][]byte
	// FirstObject is the place of the first object that only Kubernetes can use. It is zero if there is none.
	FirstObject model.Source
	// Now is the latest time that the inputs show to have passed, in Unix seconds.
	Now      int64
	Versions versionEvidence
	// Notes are those that reading has raised.
	Notes note.List
}

// Storage holds the objects that decide where a volume can be used.
type Storage struct {
	Claims            Ordered[object.Ref, Entry[corev1.PersistentVolumeClaim]]
	Volumes           Ordered[object.Ref, Entry[corev1.PersistentVolume]]
	StorageClasses    Ordered[object.Ref, Entry[storagev1.StorageClass]]
	CSINodes          Ordered[object.Ref, Entry[storagev1.CSINode]]
	CSIDrivers        Ordered[object.Ref, Entry[storagev1.CSIDriver]]
	StorageCapacities Ordered[object.Ref, Entry[storagev1.CSIStorageCapacity]]
}

// AddOns holds the objects that can add pods, change them or add nodes, and that berth does not simulate.
type AddOns struct {
	PodAutoscalers Ordered[object.ID, PodAutoscaler]
	Webhooks       Ordered[object.ID, Webhook]
	KarpenterPools Ordered[object.ID, nodescaler.Pool]
	NodeClasses    Ordered[object.ID, nodescaler.Class]
	// NodeClaims are those of Karpenter's whose node is on its way.
	NodeClaims Ordered[object.ID, nodescaler.Claim]
	// Resources holds the custom resources that may make pods. Package operate gives controllers to those that it can,
	// and lists in UsedByResources the controllers whose templates they take.
	Resources       Ordered[custom.Key, *custom.Resource]
	UsedByResources map[object.ID]bool
	// OperatorObjects holds those of the files into which compile cannot write rules.
	OperatorObjects   Ordered[object.ID, OperatorObject]
	ClusterAutoscaler nodescaler.Report
	// Only package resize reads these.
	MetricAutoscalers []MetricAutoscaler
	ForResizing       []KeptDocument
}

// Events holds what is kept of the cluster's events.
type Events struct {
	// PodEvents holds, by pod, those that tell of a failed probe or an eviction.
	PodEvents map[object.Ref][]podstatus.PodEvent
	// StartEvents holds, by pod, those that tell why it does not start.
	StartEvents map[object.Ref][]podstatus.Warning
	// OwnerEvents holds the latest one of each controller that failed to create a pod.
	OwnerEvents map[object.ID]podstatus.Warning
}

// Coverage says how much of the cluster the inputs show.
type Coverage struct {
	// ListedKinds holds the kinds that the cluster's side of the inputs lists.
	// An object of such a kind that is absent does not exist; of any other, it may.
	ListedKinds map[string]bool
	// HasCoverage is set if a live read or a snapshot says which kinds it holds in full.
	HasCoverage bool
	// UnreadKinds holds a note for each kind that a live read could not list, and that matters only to new pods.
	UnreadKinds []unreadKind
	// OnlyNamespace is set if a live read could list the pods of no other. ListedThere holds the kinds that it listed there.
	OnlyNamespace string
	ListedThere   map[string]bool
	// NodesUnread is set if a live read could not list them, and no other input has any.
	NodesUnread bool
	// UnservedKinds holds, as KIND.GROUP, the kinds in package custom's table that a live read found the cluster to lack.
	UnservedKinds []string
	// ServedAPIs holds what a live read found outside the core group, as in policy/v1/PodDisruptionBudget. It is empty if that is unknown.
	ServedAPIs []string
	// LimitRangesUnread is set if a live read could not list them.
	LimitRangesUnread bool
	// NodesHaveRun is set once a node of the cluster lists images.
	NodesHaveRun bool
	// ReadAt is when a live cluster was read, in Unix seconds.
	ReadAt int64
}

// ClusterState is what files are compared with. Only the cluster's own objects write to it, so clones share it.
type ClusterState struct {
	// LiveObjects holds the objects of the kinds that files are merged into.
	LiveObjects Ordered[object.ID, *document.Kept]
	// Existing holds, by name, the objects that are kept nowhere else. DumpedKinds holds their kinds.
	Existing    map[KindIn]map[string]CountedObject
	DumpedKinds map[string]bool
	// ImmutableFields holds the values of some fields that a file may not change.
	ImmutableFields       map[ImmutableField]jsontext.Value
	NamespacesBefore      map[string]inject.Namespace
	TerminatingNamespaces map[string]bool
	// SavedFingerprints holds those of the templates in snapshots.
	SavedFingerprints savedFingerprints
}

// LiveJSON returns one of the LiveObjects, or nil.
func (s *ClusterState) LiveJSON(id object.ID) []byte {
	kept, _ := s.LiveObjects.Get(id)
	doc := kept.Open()
	if doc == nil {
		return nil
	}
	text := jsontext.Value(doc.JSON)
	if !object.IsWorkload(id.Kind) && id.Kind != object.Pod {
		_ = text.Compact() // what is not valid fails when it is decoded
	}
	return text
}

// IsLive reports whether an object is one of the LiveObjects.
func (s *ClusterState) IsLive(id object.ID) bool {
	_, found := s.LiveObjects.Get(id)
	return found
}

// New returns an empty store. An empty namespace means "default".
func New(namespace string, own *config.Set) *Store {
	return &Store{
		DefaultNamespace: cmp.Or(namespace, metav1.NamespaceDefault),
		Config:           own,
		NodeObjects:      map[string]*model.Node{},
		SelectedKeys:     map[string]bool{},
		Namespaces:       map[string]map[string]string{},
		NamespacesAfter:  map[string]inject.Namespace{},
		Events: Events{
			PodEvents:   map[object.Ref][]podstatus.PodEvent{},
			StartEvents: map[object.Ref][]podstatus.Warning{},
			OwnerEvents: map[object.ID]podstatus.Warning{},
		},
		Coverage: Coverage{ListedKinds: map[string]bool{}},
		ClusterState: ClusterState{
			Existing:              map[KindIn]map[string]CountedObject{},
			DumpedKinds:           map[string]bool{},
			ImmutableFields:       map[ImmutableField]jsontext.Value{},
			NamespacesBefore:      map[string]inject.Namespace{},
			TerminatingNamespaces: map[string]bool{},
		},
	}
}

// Clone returns a store to which files of any kind can be added without changing this one, which must not change again.
// It takes no more of the cluster's objects. own is a clone of Config, or Config itself if none of its kinds will be added.
func (s *Store) Clone(own *config.Set) *Store {
	clone := *s
	clone.Config = own
	clone.Notes = s.Notes.Clone()

	clone.NodeObjects = maps.Clone(s.NodeObjects)
	clone.SelectedKeys = maps.Clone(s.SelectedKeys)
	clone.Namespaces = maps.Clone(s.Namespaces)
	clone.NamespacesAfter = maps.Clone(s.NamespacesAfter)
	clone.ListedKinds = maps.Clone(s.ListedKinds)
	clone.Events = Events{maps.Clone(s.PodEvents), maps.Clone(s.StartEvents), maps.Clone(s.OwnerEvents)}

	clone.MetricAutoscalers = slices.Clip(s.MetricAutoscalers)
	clone.OtherDocuments = slices.Clip(s.OtherDocuments)
	clone.ForResizing = slices.Clip(s.ForResizing)
	clone.UnreadDeviceKinds = slices.Clip(s.UnreadDeviceKinds)
	clone.UnreadKinds = slices.Clip(s.UnreadKinds)

	for _, ordered := range []interface{ copyOnWrite() }{
		&clone.Pods, &clone.SharedPods, &clone.Controllers, &clone.Revisions, &clone.Manifests, &clone.Merges,
		&clone.Services, &clone.LimitRanges, &clone.Quotas, &clone.PriorityClasses, &clone.RuntimeClasses, &clone.DisruptionBudgets,
		&clone.Claims, &clone.Volumes, &clone.StorageClasses, &clone.CSINodes, &clone.CSIDrivers, &clone.StorageCapacities,
		&clone.DeviceClasses, &clone.ResourceSlices, &clone.ResourceClaims, &clone.ResourceClaimTemplates, &clone.DeviceTaintRules,
		&clone.PodAutoscalers, &clone.Webhooks, &clone.KarpenterPools, &clone.NodeClaims, &clone.Resources, &clone.OperatorObjects,
		&clone.NodeClasses,
	} {
		ordered.copyOnWrite()
	}
	return &clone
}

// WithControllers returns a store in which these controllers replace those with their IDs. Nothing may be added to it.
func (s *Store) WithControllers(replacements []*Controller) *Store {
	if len(replacements) == 0 {
		return s
	}
	view := *s
	view.Controllers.copyOnWrite()
	for _, c := range replacements {
		view.Controllers.Put(c.ID, c)
	}
	return &view
}

// NamespaceOf returns the namespace that an object lands in. -n applies only to files, since it says where they are deployed.
func (s *Store) NamespaceOf(written string, origin Origin) string {
	if origin == FromFile {
		return cmp.Or(written, s.DefaultNamespace)
	}
	return cmp.Or(written, metav1.NamespaceDefault)
}

// ObserveTime takes a time that the inputs hold. The latest stands for the present.
func (s *Store) ObserveTime(at int64) { s.Now = max(s.Now, at) }

// LabelKeys returns the node labels that stand for zone, region, country and tenant.
func (s *Store) LabelKeys() model.LabelKeys { return s.Config.Policy().Keys(model.KubernetesLabels) }

// AdmissionServer returns the API server of a release with these objects in it, and the quotas that its charges refer to.
func (s *Store) AdmissionServer(r release.Release) (server admit.Server, quotas []model.Quota) {
	server = admit.Server{
		Release:         r,
		PriorityClasses: map[string]*schedulingv1.PriorityClass{},
		RuntimeClasses:  map[string]*nodev1.RuntimeClass{},
		LimitRanges:     map[string][]admit.LimitRange{},
	}
	for _, class := range s.PriorityClasses.Values {
		server.PriorityClasses[class.Object.Name] = class.Object
	}
	for _, class := range s.RuntimeClasses.Values {
		server.RuntimeClasses[class.Object.Name] = class.Object
	}
	for _, lr := range ByName(s.LimitRanges.Values) {
		namespace := lr.Object.Namespace
		server.LimitRanges[namespace] = append(server.LimitRanges[namespace], admit.NewLimitRange(lr.Object, lr.At))
	}
	for _, entry := range ByName(s.Quotas.Values) {
		quota := *entry.Object
		if live := entry.Live; live != nil && slices.Equal(live.Spec.Scopes, quota.Spec.Scopes) &&
			equality.Semantic.DeepEqual(live.Spec.ScopeSelector, quota.Spec.ScopeSelector) {
			quota.Status = live.Status
		}
		quotas = append(quotas, server.AddQuota(&quota, entry.At))
	}
	return server, quotas
}
