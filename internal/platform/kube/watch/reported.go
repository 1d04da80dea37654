package watch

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
	"github.com/berth-scheduler/berth/internal/platform/kube/health"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Reported follows what a running cluster says of the pods that it cannot create or start, and
// judges that as a plan of its saved state would. It is not safe for concurrent use.
type Reported struct {
	controllers map[object.ID]*Controller
	events      map[types.NamespacedName]*Event
	// eventsAbout holds the same events, by the pod or the controller that they are about.
	eventsAbout map[object.ID][]*Event
}

// NewReported returns one that knows of nothing yet.
func NewReported() *Reported {
	return &Reported{
		controllers: map[object.ID]*Controller{}, events: map[types.NamespacedName]*Event{}, eventsAbout: map[object.ID][]*Event{},
	}
}

// Event is a warning that a pod cannot be created or started.
type Event struct {
	podstatus.Warning
	about object.ID
	first int64
}

// DigestEvent returns nil for any other event.
func DigestEvent(event *corev1.Event) *Event {
	if !podstatus.IsStartFailure(event) && !podstatus.IsFailedCreate(event) {
		return nil
	}
	kept, _ := podstatus.PodEventOf(event)
	subject := event.InvolvedObject
	return &Event{
		Warning: podstatus.WarningOf(event),
		about:   object.NewID(subject.Kind, cmp.Or(subject.Namespace, event.Namespace), subject.Name), first: kept.First,
	}
}

// SetEvent takes an event, or nil once it has gone.
func (r *Reported) SetEvent(name types.NamespacedName, event *Event) {
	if previous := r.events[name]; previous != nil {
		others := slices.DeleteFunc(r.eventsAbout[previous.about], func(e *Event) bool { return e == previous })
		r.eventsAbout[previous.about] = others
		if len(others) == 0 {
			delete(r.eventsAbout, previous.about)
		}
		delete(r.events, name)
	}
	if event != nil {
		r.events[name] = event
		r.eventsAbout[event.about] = append(r.eventsAbout[event.about], event)
	}
}

// PodFault says what a pod is stuck on, or returns nil. lasting is false while that may well pass. now is in Unix seconds.
func (r *Reported) PodFault(name types.NamespacedName, pod *Pod, now int64) (fault *model.Fault, lasting bool) {
	if pod.waiting == nil {
		return nil, false
	}
	var events []podstatus.Warning
	for _, event := range r.eventsAbout[object.NewID(object.Pod, name.Namespace, name.Name)] {
		events = append(events, event.Warning)
	}
	// An age of 0 would mean that nothing tells the time. Here it has just begun, or the node's clock is ahead.
	return pod.waiting.Fault(events, max(now, pod.waiting.Since+1))
}

// Controller is how many pods a controller wants, and what its status says of creating them.
type Controller struct {
	*store.Controller
	// daemons is how many pods a DaemonSet wants.
	daemons int
}

// newController returns nil for one that wants no pods.
func newController(obj metav1.Object, c *store.Controller) *Controller {
	if obj.GetDeletionTimestamp() != nil || c.Desired(1) == 0 {
		return nil
	}
	c.UID, c.Owner = obj.GetUID(), object.OwnerOf(obj)
	return &Controller{Controller: c}
}

// DigestDaemonSet returns nil for one that is being deleted.
func DigestDaemonSet(set *appsv1.DaemonSet) *Controller {
	live := newController(set, &store.Controller{LacksDaemons: store.LacksDaemons(set)})
	if live != nil {
		live.daemons = int(set.Status.DesiredNumberScheduled)
	}
	return live
}

// DigestJob returns nil for one that wants no more pods.
func DigestJob(job *batchv1.Job) *Controller {
	job.Spec.Template = corev1.PodTemplateSpec{}
	return newController(job, &store.Controller{Job: store.JobStateOf(job)})
}

// SetController takes a controller of this kind, or nil once it has gone.
func (r *Reported) SetController(kind string, name types.NamespacedName, c *Controller) {
	key := object.NewID(kind, name.Namespace, name.Name)
	delete(r.controllers, key)
	if c != nil {
		c.ID = key
		r.controllers[key] = c
	}
}

// Refusal is a controller's report that it cannot create its pods.
type Refusal struct {
	// Kind, Namespace and Name are those of its root owner.
	Kind, Namespace, Name string
	// Missing counts the pods that it lacks.
	Missing int
	// Since is in Unix seconds, and 0 if it is not known.
	Since int64
	// Template stands for the pods that it lacks, of which only the rejection is known.
	Template *model.Template
}

// Refusals goes through the pods only if some controller has reported a failure.
func (r *Reported) Refusals(pods iter.Seq[*Pod]) (refusals []Refusal) {
	objects := &store.Store{Events: store.Events{OwnerEvents: map[object.ID]podstatus.Warning{}}}
	trees, since := map[object.ID]*store.OwnerTree{}, map[object.ID]int64{}
	for key, c := range r.controllers {
		if events := r.eventsAbout[key]; len(events) > 0 {
			latest := slices.MaxFunc(events, func(a, b *Event) int { return cmp.Compare(a.Last, b.Last) })
			objects.OwnerEvents[key], since[key], trees[key] = latest.Warning, latest.first, &store.OwnerTree{}
		}
		if c.CannotCreate != nil {
			since[key], trees[key] = c.CannotCreate.Last, &store.OwnerTree{}
		}
	}
	if len(trees) == 0 {
		return nil
	}
	for pod := range pods {
		if tree := trees[pod.Signature.Owner]; tree != nil && !pod.Terminating && !pod.Succeeded {
			shared := &store.SharedPod{Owner: pod.Signature.Owner, PodState: pod.Signature.PodState}
			tree.Pods = append(tree.Pods, &store.Pod{Shared: shared, Created: pod.Created.Unix()})
		}
	}
	for key, tree := range trees {
		c := r.controllers[key]
		refusal := objects.FailedCreate(tree, c.Controller)
		if refusal == nil {
			continue
		}
		root := key
		if key.Kind == object.ReplicaSet && c.Owner.Kind != "" {
			root = c.Owner
		}
		refusals = append(refusals, Refusal{
			Kind: root.Kind, Namespace: key.Namespace, Name: root.Name, Since: since[key],
			Missing: max(1, max(c.daemons, c.Desired(len(tree.Pods)))-len(tree.Pods)),
			Template: &model.Template{
				Shape:     &model.Shape{Namespace: key.Namespace, Profile: schedconfig.DefaultProfile().Ranking},
				Rejection: health.RefusedByCluster + refusal.Message, RefusedBy: model.ByCluster,
			},
		})
	}
	return refusals
}
