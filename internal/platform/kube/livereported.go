package kube

import (
	"cmp"
	"iter"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Reported follows what a running cluster says of the pods that it cannot create or start, and
// judges that as a plan of its saved state would. It is not safe for concurrent use.
type Reported struct {
	controllers map[ownerRef]*LiveController
	events      map[types.NamespacedName]*LiveEvent
	// eventsAbout holds the same events, by the pod or the controller that they are about.
	eventsAbout map[ownerRef][]*LiveEvent
}

// NewReported returns one that knows of nothing yet.
func NewReported() *Reported {
	return &Reported{
		controllers: map[ownerRef]*LiveController{}, events: map[types.NamespacedName]*LiveEvent{}, eventsAbout: map[ownerRef][]*LiveEvent{},
	}
}

// LiveEvent is a warning that a pod cannot be created or started.
type LiveEvent struct {
	clusterEvent
	about ownerRef
	first int64
}

// DigestEvent returns nil for any other event.
func DigestEvent(event *corev1.Event) *LiveEvent {
	if !tellsOfStart(event) && !tellsOfRefusal(event) {
		return nil
	}
	kept, _ := podEventOf(event)
	subject := event.InvolvedObject
	return &LiveEvent{
		clusterEvent: clusterEvent{kept.uid, event.Reason, quotable(event.Message), kept.last},
		about:        ownerRef{subject.Kind, ref{cmp.Or(subject.Namespace, event.Namespace), subject.Name}}, first: kept.first,
	}
}

// SetEvent takes an event, or nil once it has gone.
func (r *Reported) SetEvent(name types.NamespacedName, event *LiveEvent) {
	if earlier := r.events[name]; earlier != nil {
		others := slices.DeleteFunc(r.eventsAbout[earlier.about], func(e *LiveEvent) bool { return e == earlier })
		r.eventsAbout[earlier.about] = others
		if len(others) == 0 {
			delete(r.eventsAbout, earlier.about)
		}
		delete(r.events, name)
	}
	if event != nil {
		r.events[name] = event
		r.eventsAbout[event.about] = append(r.eventsAbout[event.about], event)
	}
}

// PodFault says what a pod is stuck on, or returns nil. lasting is false while that may well pass. now is in Unix seconds.
func (r *Reported) PodFault(name types.NamespacedName, pod *LivePod, now int64) (fault *model.Fault, lasting bool) {
	if pod.report == nil {
		return nil, false
	}
	var events []clusterEvent
	for _, event := range r.eventsAbout[ownerRef{kindPod, ref{name.Namespace, name.Name}}] {
		events = append(events, event.clusterEvent)
	}
	// An age of 0 would mean that nothing tells the time. Here it has just begun, or the node's clock is ahead.
	return pod.report.fault(events, max(now, pod.report.since+1))
}

// LiveController is how many pods a controller wants, and what its status says of creating them.
type LiveController struct {
	*controller
	// daemons is how many pods a DaemonSet wants.
	daemons int
}

// liveController returns nil for one that wants no pods.
func liveController(object metav1.Object, c *controller) *LiveController {
	if object.GetDeletionTimestamp() != nil || c.desired(1) == 0 {
		return nil
	}
	c.uid, c.owner = object.GetUID(), ownerOf(object)
	return &LiveController{controller: c}
}

// DigestDaemonSet returns nil for one that is being deleted.
func DigestDaemonSet(set *appsv1.DaemonSet) *LiveController {
	live := liveController(set, &controller{lacksDaemons: lacksDaemons(set)})
	if live != nil {
		live.daemons = int(set.Status.DesiredNumberScheduled)
	}
	return live
}

// DigestJob returns nil for one that wants no more pods.
func DigestJob(job *batchv1.Job) *LiveController {
	job.Spec.Template = corev1.PodTemplateSpec{}
	return liveController(job, &controller{job: jobStateOf(job)})
}

// SetController takes a controller of this kind, or nil once it has gone.
func (r *Reported) SetController(kind string, name types.NamespacedName, c *LiveController) {
	key := ownerRef{kind, ref{name.Namespace, name.Name}}
	delete(r.controllers, key)
	if c != nil {
		c.ownerRef = key
		r.controllers[key] = c
	}
}

// Refusal is a controller's word that it cannot create its pods.
type Refusal struct {
	// Kind, Namespace and Name are those of its top owner.
	Kind, Namespace, Name string
	// Missing counts the pods that it lacks.
	Missing int
	// Since is in Unix seconds, and 0 if it is not known.
	Since int64
	// Template stands for the pods that it lacks, of which only the rejection is known.
	Template *model.Template
}

// Refusals goes through the pods only if some controller has reported a failure.
func (r *Reported) Refusals(pods iter.Seq[*LivePod]) (refusals []Refusal) {
	b := &builder{Inputs: &Inputs{ownerEvents: map[ownerRef]clusterEvent{}}}
	families, since := map[ownerRef]*family{}, map[ownerRef]int64{}
	for key, c := range r.controllers {
		if events := r.eventsAbout[key]; len(events) > 0 {
			latest := slices.MaxFunc(events, func(a, b *LiveEvent) int { return cmp.Compare(a.last, b.last) })
			b.ownerEvents[key], since[key], families[key] = latest.clusterEvent, latest.first, &family{}
		}
		if c.cannotCreate != nil {
			since[key], families[key] = c.cannotCreate.last, &family{}
		}
	}
	if len(families) == 0 {
		return nil
	}
	for pod := range pods {
		if f := families[pod.Variant.owner]; f != nil && !pod.Terminating && !pod.Succeeded {
			f.pods = append(f.pods, &podEntry{variant: &variant{VariantKey: pod.Variant}, created: pod.Created.Unix()})
		}
	}
	for key, f := range families {
		c := r.controllers[key]
		refusal := b.reportedRefusal(f, c.controller)
		if refusal == nil {
			continue
		}
		top := key
		if key.kind == kindReplicaSet && c.owner.kind != "" {
			top = c.owner
		}
		refusals = append(refusals, Refusal{
			Kind: top.kind, Namespace: key.namespace, Name: top.name, Since: since[key],
			Missing: max(1, max(c.daemons, c.desired(len(f.pods)))-len(f.pods)),
			Template: &model.Template{
				Shape:     &model.Shape{Namespace: key.namespace, Profile: defaultSchedulerProfile().ranking},
				Rejection: refusedByCluster + refusal.message, RefusedBy: model.ByCluster,
			},
		})
	}
	return refusals
}
