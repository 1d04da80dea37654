// Package watch digests the objects of a running cluster for berth's scheduler, and keeps pods' templates in step with them.
package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Objects turns a running cluster's pods into templates, with the builder that plans use,
// and follows changes in the objects that they depend on. It is not safe for concurrent use.
type Objects struct {
	store     *store.Store
	shapes    *podshape.Builder
	volumes   *storage.Binder
	services  map[object.Ref]store.Service
	inventory inventory
	// Each count rises with a change that can alter some templates.
	changes                     changeCounts
	servicesStale, volumesStale bool
}

type changeCounts struct{ selectors, namespaces, storage, devices int }

// CheckSettings says why the scheduler of this name cannot work with the inputs' configuration.
func CheckSettings(objects *store.Store, schedulerName string) error {
	profile, err := ownProfile(objects, schedulerName)
	if err == nil && len(profile.Notes) > 0 {
		return fmt.Errorf("berth would not schedule as configured: %s", strings.Join(note.Messages(profile.Notes), "; "))
	}
	return err
}

// ownProfile returns the profile of this name, or else the only one.
func ownProfile(objects *store.Store, name string) (*schedconfig.Profile, error) {
	if objects.Scheduler == nil {
		return schedconfig.DefaultProfile(), nil
	}
	names := slices.Sorted(maps.Keys(objects.Scheduler.Profiles))
	if len(names) == 1 {
		name = names[0]
	}
	if profile := objects.Scheduler.Profiles[name]; profile != nil {
		return profile, nil
	}
	return nil, document.Errorf(objects.Scheduler.Profiles[names[0]].At, "there are profiles for %s, and none for %s",
		strings.Join(names, ", "), name)
}

// NewObjects knows only the policy and scheduler configuration among the inputs, which have passed CheckSettings.
func NewObjects(settings *store.Store, schedulerName string) *Objects {
	objects := store.New("", settings.Config)
	objects.ListedKinds = map[string]bool{
		object.PersistentVolumeClaim: true, object.PersistentVolume: true,
		object.StorageClass: true, object.CSIDriver: true, object.CSIStorageCapacity: true,
	}
	config := schedconfig.Default()
	if settings.Scheduler != nil {
		maps.Copy(config.Profiles, settings.Scheduler.Profiles)
	}
	config.Profiles[object.OwnScheduler], _ = ownProfile(settings, schedulerName)
	l := &Objects{store: objects, services: map[object.Ref]store.Service{}}
	l.shapes = podshape.New(podshape.Input{
		Objects: objects, Scheduler: config, NamespaceLabels: objects.Namespaces,
		DryRun: dryrun.Apply(objects, store.Version{}, &note.List{}),
	})
	l.indexVolumes()
	l.inventory = inventory{unread: map[string]string{}, stale: true}
	l.IndexDevices()
	return l
}

// Scenario returns one with the policy in force, and nothing in it.
func (l *Objects) Scenario() *model.Scenario {
	return &model.Scenario{Keys: l.store.LabelKeys(), Policy: l.store.Config.Policy(), ListsNodes: true}
}

// Template returns the template of such pods as things stand now. It is the same pointer for as
// long as nothing that it depends on has changed.
func (l *Objects) Template(v *SharedPod) *model.Template {
	now := changeCounts{selectors: l.changes.selectors}
	if v.SelectsNamespaces {
		now.namespaces = l.changes.namespaces
	}
	if v.Claims != nil {
		now.storage = l.changes.storage
	}
	if v.devices.Possible {
		now.devices = l.changes.devices
	}
	if v.template != nil && v.builtAt == now {
		return v.template
	}
	if l.servicesStale {
		l.shapes.IndexServices(slices.Collect(maps.Values(l.services)))
		l.servicesStale = false
	}
	if l.volumesStale && v.Claims != nil {
		l.indexVolumes()
	}
	v.template = l.shapes.BuildPodTemplate(&store.Pod{Shared: &v.shared, Name: v.name})
	v.builtAt = now
	l.awaitClaims(v)
	if v.devices.Possible {
		l.addDevices(v)
	}
	l.volumes.ForgetClaims()
	return v.template
}

// Workload names the root owner of one of the pods that it stands for.
func (l *Objects) Workload(v *SharedPod, pod string) (kind, name string) {
	owner := l.store.RootOwner(&store.Pod{Shared: &v.shared, Name: pod}, nil)
	return owner.Kind, owner.Name
}

// SetNamespace takes a namespace, or nil once it has gone, and reports whether its labels changed.
func (l *Objects) SetNamespace(name string, namespace *corev1.Namespace) bool {
	before := l.store.Namespaces[name]
	delete(l.store.Namespaces, name)
	if namespace != nil {
		l.store.Namespaces[name] = object.WithKey(namespace.Labels, corev1.LabelMetadataName, name)
	}
	changed := !maps.Equal(before, l.store.Namespaces[name])
	if changed {
		l.changes.namespaces++
	}
	return changed
}

// Selection is a Service or a controller, of which a scheduler needs only the selector, and its page the status.
type Selection struct {
	selector *metav1.LabelSelector
	owner    object.ID
	// Controller is nil for a Service, and for a controller that wants no pods.
	Controller *Controller
}

// SelectionOfService digests a Service.
func SelectionOfService(s *corev1.Service) *Selection {
	return &Selection{selector: &metav1.LabelSelector{MatchLabels: s.Spec.Selector}}
}

// SelectionOfReplicaSet digests a ReplicaSet.
func SelectionOfReplicaSet(s *appsv1.ReplicaSet) *Selection {
	c := &store.Controller{Replicas: s.Spec.Replicas, HasStatus: s.Status.ObservedGeneration > 0}
	for _, condition := range s.Status.Conditions {
		c.RecordCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return &Selection{selector: s.Spec.Selector, owner: object.OwnerOf(s), Controller: newController(s, c)}
}

// SelectionOfStatefulSet digests a StatefulSet.
func SelectionOfStatefulSet(s *appsv1.StatefulSet) *Selection {
	return &Selection{selector: s.Spec.Selector, Controller: newController(s, &store.Controller{Replicas: s.Spec.Replicas})}
}

// SelectionOfReplicationController digests a ReplicationController.
func SelectionOfReplicationController(rc *corev1.ReplicationController) *Selection {
	c := &store.Controller{Replicas: rc.Spec.Replicas, HasStatus: rc.Status.ObservedGeneration > 0}
	for _, condition := range rc.Status.Conditions {
		c.RecordCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return &Selection{selector: &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, Controller: newController(rc, c)}
}

// SetSelection takes an object of this kind, or nil once it has gone, and reports whether its selector changed.
func (l *Objects) SetSelection(kind string, name types.NamespacedName, s *Selection) (changed bool) {
	objects, key, term := l.store, object.NewID(kind, name.Namespace, name.Name), convert.Selector(cmp.Or(s, &Selection{}).selector)
	var before model.Term
	if kind == object.Service {
		before = l.services[key.Ref].Selector
		delete(l.services, key.Ref)
		if s != nil {
			l.services[key.Ref] = store.Service{Namespace: name.Namespace, Selector: term}
		}
	} else {
		if removed := objects.Controllers.Remove(key); removed != nil {
			before = convert.Selector(removed.Selector())
		}
		if s != nil {
			objects.Controllers.Put(key, &store.Controller{ID: key, Owner: s.owner, GivenSelector: s.selector})
		}
	}
	changed = before.String() != term.String()
	if changed {
		l.changes.selectors++
		l.servicesStale = l.servicesStale || kind == object.Service
	}
	return changed
}

// ConvertNode converts a node just as one in a file is. It returns nil for one that no file could hold.
func ConvertNode(node *corev1.Node) *model.Node {
	node.Annotations = nil
	text, err := object.Encode(node)
	doc := &document.Document{Start: object.LiveSource, JSON: text, APIVersion: "v1", Kind: object.Node}
	reader := read.New("", &config.Set{})
	if err != nil || reader.Add(doc, store.FromCluster) != nil {
		return nil
	}
	converted := reader.Store().NodeObjects[node.Name]
	// A kubelet may list the same images in another order.
	slices.SortFunc(converted.Images, func(a, b model.Image) int { return strings.Compare(a.Name, b.Name) })
	return converted
}
