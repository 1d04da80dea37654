package store

import (
	"cmp"
	"maps"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
)

// Controller is what is kept of an object that makes pods.
type Controller struct {
	object.ID
	// Owner is zero if nothing controls it.
	Owner object.ID
	At    model.Source
	// Order is its position among the inputs.
	Order int32
	// FromFile is set if it is part of the change, and not the cluster's own.
	FromFile bool
	Deleting bool
	// Recreated is set if whoever deploys it deletes the cluster's version when that cannot be changed.
	Recreated bool
	// PastDeadline is set once a Deployment has passed its progress deadline.
	PastDeadline bool
	// WritesHostPath is set if it is a file's, and its pods will keep data on their nodes.
	WritesHostPath bool
	// OnlyVaries is set if its template shows no change from Live's, but in texts that differ on every render.
	OnlyVaries bool
	// Tie is that of the pods that it makes.
	Tie model.Tie
	// HasStatus is set if the inputs show a ReplicaSet's status, and LacksDaemons if a DaemonSet's counts fewer pods than it wants.
	HasStatus, LacksDaemons bool
	// CannotCreate is set while its status says that a pod of its was refused.
	CannotCreate *podstatus.Warning
	UID          types.UID
	// Live is the cluster's version of a controller that a file is applied over, and Merge is how the two combine.
	Live  *Controller
	Merge *Merge

	Replicas *int32
	// GivenSelector is nil for a retired ReplicaSet. Read it through Selector.
	GivenSelector *metav1.LabelSelector
	// Template is pruned. Identity stands for the whole of it.
	Template *podspec.Compact
	Identity
	// HelmRelease is nil unless it is the cluster's own, and Helm has installed it.
	HelmRelease *object.HelmRelease
	// GatedTemplate is the whole template of a file's controller that has fields which only some releases keep.
	GatedTemplate  *corev1.PodTemplateSpec
	RestartPolicy  corev1.RestartPolicy
	ServiceAccount string
	// Kept is the object as it was written. It is nil for a ControllerRevision, and may have only the spec of
	// a ReplicaSet that has an owner. TemplatePointer is where its template is.
	Kept            *document.Kept
	TemplatePointer string

	// Update is how it replaces its pods, and is nil for the kinds that do not. Read it through Rollout.
	Update *model.Rollout
	// UnknownStrategy words an update strategy that berth does not know. Update then holds the default one.
	UnknownStrategy string
	// These order and size a Deployment's ReplicaSets.
	Created                         int64
	Revision, SizedFor, SizedWithin int
	// A StatefulSet's or DaemonSet's pods are up to date if they have this label.
	RevisionKey, RevisionValue string

	// StatefulSet is nil for the other kinds, and Job for all but a Job and a CronJob. Neither holds the pod template.
	StatefulSet *appsv1.StatefulSetSpec
	Job         *JobState

	// Operated is set if it stands in for a group of a custom resource's pods.
	Operated *Operated
}

// Selector is nil for a kind that has none.
func (c *Controller) Selector() *metav1.LabelSelector {
	if c.GivenSelector != nil || c.Kept == nil || !c.Retired() {
		return c.GivenSelector
	}
	var selector *metav1.LabelSelector
	if text := c.Doc().Value("/spec/selector"); text != nil {
		_ = json.Unmarshal(text, &selector) // it has been decoded before
	}
	return selector
}

// Rollout is zero for a kind that replaces no pods.
func (c *Controller) Rollout() model.Rollout { return ptr.Deref(c.Update, model.Rollout{}) }

// Doc returns the object as it was written, or nil if that is not kept. One of the cluster's is unpacked anew by each call.
func (c *Controller) Doc() *document.Document { return c.Kept.Open() }

// InCluster returns the version that holds the controller's status.
func (c *Controller) InCluster() *Controller { return cmp.Or(c.Live, c) }

// Desired returns how many pods the controller wants at once, given how many it has.
func (c *Controller) Desired(active int) int {
	switch {
	case c.Job == nil && c.Merge != nil:
		return int(ptr.Deref(c.Replicas, 1))
	case c.Job == nil:
		return int(*cmp.Or(c.Replicas, c.InCluster().Replicas, new(int32(1))))
	case c.Job.ManagedElsewhere():
		return 0
	}
	spec, status := c.Job.Spec, c.InCluster().Job
	parallelism := int(ptr.Deref(spec.Parallelism, 1))
	switch {
	case status.Outcome != nil || c.Job.Suspended():
		return 0
	case spec.Completions != nil:
		return max(0, min(parallelism, int(*spec.Completions-status.succeeded)-status.FailedIndexes))
	case status.succeeded > 0:
		// With no count of completions, one success means that no more pods start.
		return min(parallelism, active)
	}
	return parallelism
}

// Retired reports whether it is a ReplicaSet of the cluster's that its owner has scaled to 0. Most ReplicaSets are, and little of one
// is ever needed, so its selector and its template are read only on demand.
func (c *Controller) Retired() bool {
	return c.Kind == object.ReplicaSet && !c.FromFile && c.Owner.Kind != "" && c.Replicas != nil && *c.Replicas == 0
}

// IsScalable reports whether an autoscaler can set the controller's count.
func (c *Controller) IsScalable() bool {
	return c.Job == nil && c.ActsAs() != object.DaemonSet && (c.Operated == nil || !c.Operated.Group.FixedCount)
}

// NewPod returns a pod as the controller would send it, before its own additions.
func (c *Controller) NewPod() *corev1.Pod {
	pod := c.Template.WithOwnSpec()
	pod.Labels, pod.Annotations = maps.Clone(pod.Labels), maps.Clone(pod.Annotations)
	pod.Name = c.Name
	return pod
}

// HasBlock reports whether the controller's template has a placement block.
func (c *Controller) HasBlock() bool {
	_, found := c.Template.Annotations[object.BlockAnnotation]
	return found
}

// Locator finds the lines of the fields of the controller's template.
func (c *Controller) Locator() object.Locator {
	if c.Operated != nil {
		l := c.Operated.Source.Locator()
		l.Prefix, l.Places = c.TemplatePointer, c.Operated.Places
		return l
	}
	l := object.Locator{Doc: c.Doc(), Prefix: c.TemplatePointer, Fallback: c.At}
	if c.Merge != nil {
		l.Merge = c.Merge.Result
	}
	return l
}

// LineLocator is Locator for a caller that reads no value from a document of the cluster's. It is valid until the opener's next use.
func (c *Controller) LineLocator(opener *document.Opener) object.Locator {
	if c.Operated != nil || c.Merge != nil {
		return c.Locator()
	}
	return object.Locator{Doc: opener.OpenForLines(c.Kept), Prefix: c.TemplatePointer, Fallback: c.At}
}

// Applied returns a controller's document as the cluster will hold it.
func (c *Controller) Applied() *document.Document {
	if c.Merge == nil {
		return c.Doc()
	}
	return c.Merge.Document()
}

// RootOwner names the root owner of the controller's pods.
func (c *Controller) RootOwner() object.ID {
	if c.Owner.Kind != "" && (c.Kind == object.ReplicaSet || c.Kind == object.Job) {
		return c.Owner
	}
	return c.ID
}

// ClaimName returns the name that a StatefulSet gives to a replica's claim.
func (c *Controller) ClaimName(template, ordinal string) string {
	if c.Operated != nil {
		return c.Operated.claimName(template, ordinal)
	}
	return template + "-" + c.Name + "-" + ordinal
}

// RecordCondition looks for a ReplicaFailure, which has another reason when it is a deletion that fails.
func (c *Controller) RecordCondition(status corev1.ConditionStatus, reason, message string, since metav1.Time) {
	if status == corev1.ConditionTrue && reason == podstatus.ReasonFailedCreate ||
		status == corev1.ConditionFalse && reason == podstatus.ReasonSetNotCreated {
		c.CannotCreate = &podstatus.Warning{Reason: reason, Message: podstatus.SafeMessage(message), Last: podstatus.Seconds(since)}
	}
}

// LacksDaemons holds too for a DaemonSet whose first pod was refused, since that leaves its status empty.
func LacksDaemons(set *appsv1.DaemonSet) bool {
	return set.Status.DesiredNumberScheduled == 0 || set.Status.UpdatedNumberScheduled < set.Status.DesiredNumberScheduled
}

// SecurityNotSaved reports whether a template is from a snapshot that kept no security settings, or is berth's
// own edit of such a one. Later snapshots give every template a securityContext.
func (c *Controller) SecurityNotSaved() bool {
	live := c.InCluster()
	if live.FromFile || !live.IsSealed() || live.Template.HasSecurityContext() || c.Template.HasSecurityContext() {
		return false
	}
	return c == live || c.Kept != nil && (c.Doc().Has("/metadata/uid") || c.Doc().Has(object.AnnotationPointer(object.PlanningOnlyKey)))
}

// TemplateDocument returns the document that a workload's pods come from, or nil, and where in it the pod is.
func (s *Store) TemplateDocument(w *model.Workload) (doc *document.Document, pointer string) {
	name := object.IDOfWorkload(w)
	if c, found := s.Controllers.Get(name); found {
		return c.Doc(), c.TemplatePointer
	}
	if pod, found := s.Pods.Get(name.Ref); found && w.Kind == object.Pod && pod.Shared != nil && pod.Shared.IsNew {
		return pod.Shared.Doc, ""
	}
	return nil, ""
}

// Merge is an object of the files, applied over the cluster's.
type Merge struct {
	*apply.Result
	object.ID
	At model.Source
	// Kept names the fields that bear on a plan and stay though the file lacks them. Removed names those that go.
	Kept, Removed []string
	// Unchecked names the parts of a changed template whose merge may be invalid in a way that a snapshot does not show.
	Unchecked []string
	// Guessed is set if the object is from a real cluster, and does not show which of its fields came from files.
	Guessed bool
}

// Document returns the merged object, whose lines mean nothing.
func (m *Merge) Document() *document.Document { return &document.Document{Start: m.At, JSON: m.JSON} }
