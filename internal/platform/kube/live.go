package kube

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
)

// LiveSource is where every watched object comes from.
var LiveSource = model.Source{File: document.LiveName}

// Live turns a running cluster's pods into templates, with the builder that plans use,
// and follows changes in the objects that they depend on. It is not safe for concurrent use.
type Live struct {
	builder  builder
	services map[ref]service
	// Each count rises with a change that can alter some templates.
	changes                     liveChanges
	servicesStale, volumesStale bool
}

type liveChanges struct{ selectors, namespaces, storage int }

// CheckSettings says why the scheduler of this name cannot work with the inputs' configuration.
func (in *Inputs) CheckSettings(schedulerName string) error {
	profile, err := in.ownProfile(schedulerName)
	if err == nil && len(profile.notes) > 0 {
		return fmt.Errorf("berth would not schedule as configured: %s", strings.Join(note.Messages(profile.notes), "; "))
	}
	return err
}

// ownProfile returns the profile of this name, or else the only one.
func (in *Inputs) ownProfile(name string) (*schedulerProfile, error) {
	if in.scheduler == nil {
		return defaultSchedulerProfile(), nil
	}
	names := slices.Sorted(maps.Keys(in.scheduler.profiles))
	if len(names) == 1 {
		name = names[0]
	}
	if profile := in.scheduler.profiles[name]; profile != nil {
		return profile, nil
	}
	return nil, document.Errorf(in.scheduler.profiles[names[0]].at, "there are profiles for %s, and none for %s", strings.Join(names, ", "), name)
}

// NewLive knows only the policy and scheduler configuration among the inputs, which have passed CheckSettings.
func NewLive(settings *Inputs, schedulerName string) *Live {
	in := NewInputs("", settings.own)
	in.clusterKinds = map[string]bool{kindClaim: true, kindVolume: true, kindStorageClass: true, kindCSIDriver: true, kindStorageCapacity: true}
	config := defaultSchedulerConfig()
	if settings.scheduler != nil {
		maps.Copy(config.profiles, settings.scheduler.profiles)
	}
	config.profiles[OwnScheduler], _ = settings.ownProfile(schedulerName)
	l := &Live{services: map[ref]service{}, servicesStale: true, volumesStale: true}
	l.builder = builder{Inputs: in, config: config, templates: map[*variant]*model.Template{}, namespaceLabels: in.namespaces}
	return l
}

// Scenario returns one with the policy in force, and nothing in it.
func (l *Live) Scenario() *model.Scenario {
	return &model.Scenario{Keys: l.builder.labelKeys(), Policy: l.builder.own.Policy(), ListsNodes: true}
}

// Template returns the variant as things stand now. It is the same pointer for as
// long as nothing that it depends on has changed.
func (l *Live) Template(v *Variant) *model.Template {
	now := liveChanges{selectors: l.changes.selectors}
	if v.SelectsNamespaces {
		now.namespaces = l.changes.namespaces
	}
	if v.Claims != nil {
		now.storage = l.changes.storage
	}
	if v.template != nil && v.builtAt == now {
		return v.template
	}
	if l.servicesStale {
		l.builder.services.values = slices.Collect(maps.Values(l.services))
		l.builder.indexServices()
		l.servicesStale = false
	}
	if l.volumesStale && v.Claims != nil {
		l.indexVolumes()
	}
	v.template = l.builder.podTemplate(&podEntry{variant: &v.variant, name: v.name})
	v.builtAt = now
	l.awaitClaims(v)
	clear(l.builder.templates)
	clear(l.builder.resolvedClaims)
	return v.template
}

// Workload names the top owner of one of the variant's pods.
func (l *Live) Workload(v *Variant, pod string) (kind, name string) {
	owner := l.builder.topOwner(&podEntry{variant: &v.variant, name: pod}, nil)
	return owner.kind, owner.name
}

// SetNamespace takes a namespace, or nil once it has gone, and reports whether its labels changed.
func (l *Live) SetNamespace(name string, namespace *corev1.Namespace) bool {
	before := l.builder.namespaces[name]
	delete(l.builder.namespaces, name)
	if namespace != nil {
		l.builder.namespaces[name] = withLabel(namespace.Labels, corev1.LabelMetadataName, name)
	}
	changed := !maps.Equal(before, l.builder.namespaces[name])
	if changed {
		l.changes.namespaces++
	}
	return changed
}

// Selection is a Service or a controller, of which a scheduler needs only the selector, and its page the status.
type Selection struct {
	selector *metav1.LabelSelector
	owner    ownerRef
	// Controller is nil for a Service, and for a controller that wants no pods.
	Controller *LiveController
}

// SelectionOfService digests a Service.
func SelectionOfService(s *corev1.Service) *Selection {
	return &Selection{selector: &metav1.LabelSelector{MatchLabels: s.Spec.Selector}}
}

// SelectionOfReplicaSet digests a ReplicaSet.
func SelectionOfReplicaSet(s *appsv1.ReplicaSet) *Selection {
	c := &controller{replicas: s.Spec.Replicas, hasStatus: s.Status.ObservedGeneration > 0}
	for _, condition := range s.Status.Conditions {
		c.noteCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return &Selection{selector: s.Spec.Selector, owner: ownerOf(s), Controller: liveController(s, c)}
}

// SelectionOfStatefulSet digests a StatefulSet.
func SelectionOfStatefulSet(s *appsv1.StatefulSet) *Selection {
	return &Selection{selector: s.Spec.Selector, Controller: liveController(s, &controller{replicas: s.Spec.Replicas})}
}

// SelectionOfReplicationController digests a ReplicationController.
func SelectionOfReplicationController(rc *corev1.ReplicationController) *Selection {
	c := &controller{replicas: rc.Spec.Replicas, hasStatus: rc.Status.ObservedGeneration > 0}
	for _, condition := range rc.Status.Conditions {
		c.noteCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return &Selection{selector: &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, Controller: liveController(rc, c)}
}

// SetSelection takes an object of this kind, or nil once it has gone, and reports whether its selector changed.
func (l *Live) SetSelection(kind string, name types.NamespacedName, s *Selection) (changed bool) {
	in, key, term := l.builder.Inputs, ownerRef{kind, ref{name.Namespace, name.Name}}, selectorTerm(cmp.Or(s, &Selection{}).selector)
	var before model.Term
	if kind == "Service" {
		before = l.services[key.ref].selector
		delete(l.services, key.ref)
		if s != nil {
			l.services[key.ref] = service{name.Namespace, term}
		}
	} else {
		before = selectorTerm(cmp.Or(in.controllers.remove(key, func(c *controller) ownerRef { return c.ownerRef }), &controller{}).selector)
		if s != nil {
			in.controllers.put(key, &controller{ownerRef: key, owner: s.owner, selector: s.selector})
		}
	}
	changed = before.String() != term.String()
	if changed {
		l.changes.selectors++
		l.servicesStale = l.servicesStale || kind == "Service"
	}
	return changed
}

// LiveNode converts a node just as one in a file is. It returns nil for one that no file could hold.
func LiveNode(node *corev1.Node) *model.Node {
	node.Annotations = nil
	text, err := Encode(node)
	in := NewInputs("", &config.Set{})
	if err != nil || (reading{Inputs: in, doc: &document.Document{Start: LiveSource, JSON: text, Kind: kindNode}}).addNode() != nil {
		return nil
	}
	converted := in.nodes[node.Name]
	// A kubelet may list the same images in another order.
	slices.SortFunc(converted.Images, func(a, b model.Image) int { return strings.Compare(a.Name, b.Name) })
	return converted
}

// Policy returns what the Policies among the inputs ask together, or nil if there are none.
func (in *Inputs) Policy() *model.Policy { return in.own.Policy() }
