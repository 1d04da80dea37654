package custom

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Group is the pods of a resource that are alike. Each group is one workload.
type Group struct {
	// Name follows the resource's in the workload's name. It is empty for the main group.
	Name string
	// As is the built-in kind whose controller treats its pods most alike: Deployment, StatefulSet or DaemonSet.
	As string
	// Base is set if it has no pods, and only holds what other resources' pods take from it.
	Base  bool
	Count int
	// Scaling is set if the operator itself adds pods under load, in which case Count is the least.
	Scaling *Scaling
	// Unscalable is set if a disruption budget finds no count for its pods, and FixedCount if no autoscaler can set Count.
	Unscalable, FixedCount bool

	// Written is the part of the pods that the resource decides, and Places says where.
	Written corev1.PodTemplateSpec
	Places  object.Places
	// Inherited is set if its pods' node rules are those of the object that the resource uses.
	Inherited bool
	// SharesFields is set if other workloads' pods are made from the same fields.
	SharesFields bool
	// Exact is set if the operator adds no container or rule that it is not told to.
	Exact bool
	// Opaque is set if the operator, or settings that berth does not read, decide how much memory the program takes.
	Opaque bool
	// Defaulted names the containers whose size is a setting of the operator, and so is best learnt from its pods.
	Defaulted []string
	Selector  *metav1.LabelSelector

	Rollout model.Rollout
	// KeepsOld is how many running pods a change leaves as they are.
	KeepsOld model.Share
	// InPlace is set if a change to images and metadata alone replaces no pod.
	InPlace bool

	Numbering
	Claims []Claim
	Matching

	// Pod is Written with the operator's additions, pruned. Doc is Written as a built-in controller.
	Pod *corev1.Pod
	Doc *document.Document
	// Identity stands for all that replaces the pods when it changes, and InPlaceIdentity for what cannot be changed in place.
	Identity, InPlaceIdentity Identity

	// additions are made to a copy of Written.
	additions []func(*corev1.PodSpec)
	// addedLabels go on the pods without replacing any.
	addedLabels map[string]string
	// restarts holds the values, by pointer, that replace the pods when they change and that Written does not show.
	restarts map[string]string
}

// Scaling bounds a count that follows load.
type Scaling struct {
	// Initial is the least that a new revision starts with.
	Initial int
	// Most is nil if there is no limit.
	Most *int
	// Stopped is set if no pod is added for now, whatever the load.
	Stopped bool
}

// Numbering is how the pods of a group that acts as a StatefulSet are named: Stem, a dash and a number.
type Numbering struct {
	Stem  string
	First int
	// Sparse is set if the numbers in use can have holes.
	Sparse  bool
	InOrder bool
}

// Claim is a volume that each numbered pod has for itself. The claim is named after the pod, between Prefix and Suffix.
type Claim struct {
	corev1.PersistentVolumeClaim
	Prefix, Suffix string
}

// Matching is how a group's running pods are found.
type Matching struct {
	// Owners are the objects beneath which they are. Where their names cannot be told, MayOwn picks them out.
	Owners []object.ID
	MayOwn func(object.ID) bool
	// Labels tells them from the owners' other pods.
	Labels model.Term
	// The pods that are up to date have this label. The value is empty unless the resource's status tells it.
	RevisionKey, RevisionValue string
}

// UnknownImage stands for an image that the operator chooses.
const UnknownImage = "chosen-by-its-operator"

// TemplatePointer is where a group's Doc has its template.
const TemplatePointer = "/spec/template"

// add starts a group.
func (r *reader) add(name, as string, count int) *Group {
	g := &Group{Name: name, As: as, Count: count, restarts: map[string]string{}}
	g.Places = object.Places{{InController: "/metadata/annotations", InResource: "/metadata/annotations"}}
	g.Rollout = model.Rollout{Strategy: model.Rolling, Unavailable: model.Share{Value: 1}}
	if as == object.Deployment {
		g.Rollout.Surge, g.Rollout.Unavailable = percent(25), percent(25)
	}
	r.Groups = append(r.Groups, g)
	return g
}

func percent(value int) model.Share { return model.Share{Value: value, Percent: true} }

// blueGreen keeps every old pod until all the new ones are ready.
func blueGreen() model.Rollout {
	return model.Rollout{Strategy: model.Rolling, Surge: percent(100), InBatches: true}
}

// WorkloadID names the group's workload.
func (g *Group) WorkloadID(resource object.ID) object.ID {
	if g.Name != "" {
		resource.Name += "-" + g.Name
	}
	return resource
}

// MadeUpOwner is the owner to give to pods that are made up for a workload, so that they are found to be its group's.
func MadeUpOwner(workload object.ID) object.ID {
	workload.Kind = "PodsOf" + strings.ReplaceAll(workload.Kind, ".", "-")
	return workload
}

// TakesNodeRules reports whether the resource has a place for a node affinity of these pods.
func (g *Group) TakesNodeRules() bool {
	_, found := g.Places.Find(TemplatePointer + "/spec/affinity/nodeAffinity")
	return found
}

// complete works out what follows from the fields that a row has set.
func (g *Group) complete(r *reader) {
	if slices.ContainsFunc(r.Groups, func(other *Group) bool { return other.Name == g.Name && other.Doc != nil }) {
		r.refuse("/spec", "two of its groups of pods have the same name")
	}
	for c := range admit.Containers(&g.Written.Spec) {
		c.Image = cmp.Or(c.Image, UnknownImage)
	}
	g.Written.ObjectMeta = metav1.ObjectMeta{Labels: g.Written.Labels, Annotations: g.Written.Annotations}
	g.Selector = cmp.Or(g.Selector, &metav1.LabelSelector{MatchLabels: maps.Clone(g.Written.Labels)})
	g.Rollout.Source = cmp.Or(g.Rollout.Source, r.Doc.Start)
	g.Owners = append(g.Owners, MadeUpOwner(g.WorkloadID(r.ID)))
	g.Stem = cmp.Or(g.Stem, g.WorkloadID(r.ID).Name)

	whole := g.Written.DeepCopy()
	whole.Namespace = r.Namespace
	for key, value := range g.addedLabels {
		whole.Labels = object.WithKey(whole.Labels, key, cmp.Or(whole.Labels[key], value))
	}
	for _, add := range g.additions {
		add(&whole.Spec)
	}
	g.Pod = podspec.Prune(&whole.ObjectMeta, &whole.Spec)
	// Its absence would mark a template from an early snapshot.
	g.Pod.Spec.SecurityContext = cmp.Or(g.Pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	g.identify()

	controller := appsv1.Deployment{Spec: appsv1.DeploymentSpec{Selector: g.Selector}}
	controller.APIVersion, controller.Kind = "apps/v1", g.As
	controller.Namespace, controller.Name = r.Namespace, g.WorkloadID(r.ID).Name
	controller.Annotations = maps.Clone(r.Meta.Annotations)
	delete(controller.Annotations, corev1.LastAppliedConfigAnnotation)
	// An edit can copy a whole container into the resource.
	controller.Spec.Template = *g.Written.DeepCopy()
	for c := range admit.Containers(&controller.Spec.Template.Spec) {
		if c.Image == UnknownImage {
			c.Image = ""
		}
	}
	text, _ := json.Marshal(controller, object.Sparse) // what has been decoded can be encoded
	g.Doc = &document.Document{Start: r.Doc.Start, JSON: text, APIVersion: controller.APIVersion, Kind: g.As}
}
