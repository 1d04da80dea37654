// Package read decodes Kubernetes documents into a store. A file's object is merged into the cluster's as kubectl apply
// would merge it. Pods, which are most of a cluster's bytes, are read in pod.go.
package read

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Reader adds documents to a store.
type Reader struct {
	store *store.Store
	// nodeSizes holds each allocatable or capacity that has been parsed, by its text. Few nodes differ in them.
	nodeSizes  map[string]model.Resources
	imageNames sharedNames
	// lastSpelled is the last apiVersion and kind found to be no misspelling. Dumps list each kind together.
	lastSpelled [2]string
	// judged holds the unknown fields that were let through. In a newer cluster's dump every pod may have one.
	judged map[judgedField]bool

	// lastEncoding is that of lastEncoded.
	lastEncoded  *store.SharedPod
	lastEncoding string
	// view is memory for one pod after another.
	view corev1.Pod
	// lastDetails are those of the last pod.
	lastDetails *store.PodDetails

	// podDecoder decodes the pods of files into filePod. It is nil until there is one.
	podDecoder *manifest.QuickDecoder
	filePod    corev1.Pod

	packer document.Packer
	// revision is memory for what is packed of one ReplicaSet after another.
	revision document.Document
	summarizer
}

// New returns a reader with an empty store. An empty namespace means "default".
// A NodePool or a Policy must be added to own before it is given to the reader.
func New(namespace string, own *config.Set) *Reader {
	return &Reader{store: store.New(namespace, own), nodeSizes: map[string]model.Resources{}, judged: map[judgedField]bool{}}
}

// Store returns the objects so far.
func (r *Reader) Store() *store.Store { return r.store }

// Clone returns a reader that adds files to a clone of the store.
func (r *Reader) Clone(own *config.Set) *Reader {
	return &Reader{store: r.store.Clone(own), nodeSizes: maps.Clone(r.nodeSizes), judged: maps.Clone(r.judged)}
}

// Add takes one document. The cluster's must come before the files'.
// It clears the document's Prepared and reuses that memory. A document that has none is only read, so goroutines may share it.
func (r *Reader) Add(doc *document.Document, origin store.Origin) error {
	reading := documentReader{Reader: r, doc: doc, origin: origin}
	if doc.Prepared == nil {
		return reading.add()
	}
	if pod, isSibling := doc.Prepared.(*sibling); isSibling && reading.addSibling(pod) {
		recyclePrepared(doc)
		return nil
	}
	if prepared, isController := doc.Prepared.(*preparedController); isController {
		doc.Prepared, reading.summary = prepared.object, prepared.summary
	}
	err := reading.add()
	recyclePrepared(doc)
	return err
}

// Decode returns the whole of a file's namespaced object, for a caller that needs more of it than the store keeps.
func Decode[T any, P object.Pointer[T]](r *Reader, doc *document.Document) (P, error) {
	return decodeObject[T, P](documentReader{Reader: r, doc: doc, origin: store.FromFile, namespaced: true})
}

// IDOf returns the ID under which a store holds a file's namespaced object.
func IDOf(objects *store.Store, doc *document.Document) object.ID {
	return documentReader{Reader: &Reader{store: objects}, doc: doc, origin: store.FromFile, namespaced: true}.ownID()
}

// documentReader reads one document.
type documentReader struct {
	*Reader
	doc    *document.Document
	origin store.Origin
	// namespaced is set if the document's kind lives in a namespace.
	namespaced bool
	// summary is set if a preparer has made it, and has left the spec of the controller's template empty.
	summary *specSummary
	// newPod is set if the document is a file's pod that replaces no other, and has been decoded already.
	newPod *corev1.Pod
}

// readers has a function for each kind of the table that is not Partial.
var readers = map[string]func(documentReader) error{
	object.Node:                     documentReader.addNode,
	object.NodePool:                 documentReader.replaceNodesOfPool,
	object.Policy:                   func(documentReader) error { return nil }, // package config has read it
	object.WorkloadKind:             func(documentReader) error { return nil }, // likewise
	object.Pod:                      documentReader.addPod,
	object.Deployment:               documentReader.addDeployment,
	object.ReplicaSet:               documentReader.addReplicaSet,
	object.ReplicationController:    documentReader.addReplicationController,
	object.StatefulSet:              documentReader.addStatefulSet,
	object.DaemonSet:                documentReader.addDaemonSet,
	object.Job:                      documentReader.addJob,
	object.CronJob:                  documentReader.addCronJob,
	object.SchedulerConfiguration:   documentReader.addSchedulerConfig,
	object.PodSecurityConfiguration: documentReader.addSecurityConfig,
	object.PersistentVolumeClaim:    func(r documentReader) error { return keepObject(r, &r.store.Claims) },
	object.PersistentVolume:         func(r documentReader) error { return keepObject(r, &r.store.Volumes) },

	object.Namespace:           documentReader.addNamespace,
	object.Service:             documentReader.addService,
	object.LimitRange:          func(r documentReader) error { return keepObject(r, &r.store.LimitRanges) },
	object.ResourceQuota:       func(r documentReader) error { return keepObject(r, &r.store.Quotas) },
	object.ControllerRevision:  documentReader.addRevision,
	object.PodDisruptionBudget: func(r documentReader) error { return keepObject(r, &r.store.DisruptionBudgets) },
	object.CSINode:             func(r documentReader) error { return keepObject(r, &r.store.CSINodes) },
	object.CSIDriver:           func(r documentReader) error { return keepObject(r, &r.store.CSIDrivers) },
	object.StorageClass:        func(r documentReader) error { return keepObject(r, &r.store.StorageClasses) },
	object.PriorityClass:       func(r documentReader) error { return keepObject(r, &r.store.PriorityClasses) },
	object.RuntimeClass:        func(r documentReader) error { return keepObject(r, &r.store.RuntimeClasses) },
	object.CSIStorageCapacity:  func(r documentReader) error { return keepObject(r, &r.store.StorageCapacities) },

	object.DeviceClass:           documentReader.addDeviceClass,
	object.ResourceSlice:         documentReader.addResourceSlice,
	object.ResourceClaim:         documentReader.addResourceClaim,
	object.ResourceClaimTemplate: documentReader.addResourceClaimTemplate,
	object.DeviceTaintRule:       documentReader.addDeviceTaintRule,
}

// add reads the document. Kinds that do not bear on placement pass unread.
func (r documentReader) add() error {
	doc, origin := r.doc, r.origin
	for _, key := range doc.IgnoredKeys {
		r.store.Notes.Add(key.Note())
	}
	k := object.Find(doc.APIVersion, doc.Kind)
	r.namespaced = k != nil && k.Namespaced
	if origin == store.FromFile && !object.IsNode(doc) && (k == nil || !k.Workload) {
		r.store.OtherDocuments = append(r.store.OtherDocuments, doc.LastingJSON())
	}
	switch {
	case doc.Kind == "" || doc.APIVersion == "":
		return r.untyped()
	case object.IsEvent(doc):
		// An event is not applied and no quota counts it, so it is not recorded as an object.
		partialReaders[k.Name](r)
		return nil
	case k == nil || k.Partial:
		if err := r.checkKindSpelling(); err != nil {
			return err
		}
		if object.IsToolSettings(doc) {
			r.store.Notes.Add(note.FileNotRead.New("skipped, since a %s is not an object that a cluster holds", doc.Kind).At(doc.Start))
			return nil
		}
		r.namespaced = r.namespaced || k == nil && (object.NamespacedElsewhere(doc) || custom.Find(object.GroupKindOf(doc), r.store.Config) != nil)
		r.recordObject()
		r.addUnmodelled()
		r.addMetricAutoscaler()
		r.keepForResizing()
		return nil
	case doc.APIVersion == k.APIVersion:
	case k.HasOlderDeviceForm(doc.APIVersion):
		r.passOverOlderDeviceForm(k.Name)
		return nil
	case k.APIVersion == object.DeviceAPI && strings.HasPrefix(doc.APIVersion, object.DeviceAPI):
	case origin == store.FromCluster && strings.Contains(doc.APIVersion, "beta") && k.APIVersion != api.Version:
		// An old dump is still worth reading.
	case origin == store.FromCluster || object.RemovalOf(doc) == nil:
		return document.Errorf(doc.At("/apiVersion"), "%s is not served as %s; use %s", doc.Kind, doc.APIVersion, k.APIVersion)
	case r.unserved() != "" && !k.Workload:
		// kubectl fails on this object alone, and still creates the workloads beside it.
		r.recordObject()
		return nil
	}
	if origin == store.FromCluster {
		r.store.ListedKinds[k.Name] = true
	}
	r.store.Added++
	if k.APIVersion != api.Version && r.store.FirstObject.File == "" {
		r.store.FirstObject = doc.Start
	}
	if origin == store.FromFile && k.Name == object.Pod {
		r.newPod = r.decodeNewPodQuickly()
	}
	r.recordObject()
	return readers[k.Name](r)
}

func (r documentReader) untyped() error {
	missing := "kind"
	switch {
	case r.doc.Kind == "" && r.doc.APIVersion == "":
		missing = "apiVersion or kind"
	case r.doc.APIVersion == "":
		missing = "apiVersion"
	}
	// A folder often holds other YAML too, which may well share one key with a manifest.
	shared := slices.DeleteFunc(r.doc.Members(""), func(key string) bool {
		return !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, key)
	})
	if r.doc.Found && len(shared) < 2 {
		r.store.Notes.AddOnce(r.doc.Start.File, note.FileNotRead.New("skipped, since it has no %s", missing).At(r.doc.Start))
		return nil
	}
	return document.Errorf(r.doc.Start, "this is not a Kubernetes object: it has no %s", missing)
}

var validKind = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// checkKindSpelling refuses a near miss of a known kind in one of Kubernetes' own
// groups, which would otherwise pass quietly and take its pods with it.
func (r documentReader) checkKindSpelling() error {
	if r.lastSpelled == [2]string{r.doc.APIVersion, r.doc.Kind} && r.doc.APIVersion != api.Version {
		return nil
	}
	meant := spelling.Nearest(r.doc.Kind, modelledKinds())
	switch {
	case meant != "" && meant != r.doc.Kind && object.GroupOf(object.Named(meant).APIVersion) == object.GroupOf(r.doc.APIVersion):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s; did you mean %q?", r.doc.Kind, r.doc.APIVersion, meant)
	case !validKind.MatchString(r.doc.Kind):
		return document.Errorf(r.doc.At("/kind"), "%.40q is not a kind: a kind has only ASCII letters, digits and dashes", r.doc.Kind)
	case r.doc.APIVersion == api.Version && r.doc.Has("/spec"):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s, which has %s, %s and %s",
			r.doc.Kind, api.Version, object.NodePool, object.Policy, object.WorkloadKind)
	}
	r.lastSpelled = [2]string{r.doc.APIVersion, r.doc.Kind}
	return nil
}

func modelledKinds() (names []string) {
	for _, k := range object.Kinds {
		if !k.Partial {
			names = append(names, k.Name)
		}
	}
	slices.Sort(names)
	return names
}
