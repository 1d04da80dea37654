package host

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// replica is the stored record of a pod or task, with the state that lasts only as long as this process.
type replica struct {
	*state.Replica
	// pod and shape are nil for an adopted replica whose spec is no longer in the files.
	pod     *spec.Pod
	shape   *model.Shape
	adopted bool
	// awaitsAdoption is set until its worker has looked for the containers that an earlier berth started.
	awaitsAdoption bool
	// replaced is set if it is stopping to make way for a newer revision.
	replaced bool
	// blocked is why it waits, though the planner has found it a node.
	blocked string
	// cancel ends its worker, and cutShort ends its grace period. They are nil until it has a worker.
	cancel, cutShort context.CancelFunc
	running          map[string]*containerRun
	// waiting says, by container, why it is not running.
	waiting map[string]string

	// These rank it for eviction. sample is taken only during a shortage.
	sample cgroup.Sample
	disk   driver.DiskUsage
}

// containerRun is one run of a container, from a start to its exit.
type containerRun struct {
	driver.Container
	sample    cgroup.Sample
	sampledAt time.Time
	// cores is its use between the last two samples.
	cores float64
}

func newReplica(record *state.Replica) *replica {
	return &replica{Replica: record, running: map[string]*containerRun{}, waiting: map[string]string{}}
}

func (r *replica) holdsRoom() bool { return r.Phase == state.Running || r.Phase == state.Terminating }
func (r *replica) finished() bool  { return r.Phase == state.Succeeded || r.Phase == state.Failed }

// staysOnRecord is true of a replica that will be kept as finished, from the moment that its end is certain.
// leaving is true of one that will be forgotten.
func (r *replica) staysOnRecord() bool { return r.finished() || r.KeepAsFailed }
func (r *replica) leaving() bool       { return r.Phase == state.Terminating && !r.KeepAsFailed }

func (r *replica) ready() bool {
	return r.Phase == state.Running &&
		!slices.ContainsFunc(r.Containers, func(c *state.Container) bool { return c.Role != spec.Init && !c.Ready })
}

func (r *replica) enter(phase state.Phase) { r.Phase, r.Since = phase, time.Now() }

// title tells apart replicas of one name in different namespaces.
func (r *replica) title() string {
	if namespace := r.Owner.Namespace; namespace != "" && namespace != "default" {
		return namespace + "/" + r.Name
	}
	return r.Name
}

func (h *host) where(keep func(*replica) bool) []*replica {
	return slices.DeleteFunc(slices.Clone(h.replicas), func(r *replica) bool { return !keep(r) })
}

func (h *host) holdingRoom() []*replica { return h.where((*replica).holdsRoom) }

func (h *host) replicasOf(w *workload) []*replica {
	return h.where(func(r *replica) bool { return r.Owner == w.owner })
}

func (h *host) adopt() {
	for _, record := range h.state.Replicas {
		r := newReplica(record)
		r.adopted, r.awaitsAdoption = true, r.holdsRoom()
		h.replicas = append(h.replicas, r)
	}
	if count := len(h.holdingRoom()); count > 0 {
		h.say("adopted %s from an earlier berth up", english.Count(count, "replica"))
	}
}

// create makes a replica of the present revision. It has no node yet.
func (h *host) create(w *workload, s sim.Placement) *replica {
	r := newReplica(&state.Replica{
		ID: state.NewID(), Owner: w.owner, Revision: w.revision, Placement: w.pod.Placement, Ordinal: h.ordinalFor(w, s), Pin: s.Pin,
		Created: time.Now(), QoS: w.pod.QoS, Resources: w.pod.Resources, GraceSeconds: w.pod.Grace.Seconds(),
	})
	template := w.TemplateFor(r.Ordinal)
	r.pod = w.pod
	r.shape = template.Shape
	r.Reservation = reservationOf(template, h.desired.Scenario.Quotas)
	for _, c := range w.pod.Containers {
		r.Containers = append(r.Containers, &state.Container{
			Name: c.Name, Image: c.Image, Role: c.Role, Resources: c.Resources, StopSignal: c.StopSignal,
		})
	}
	switch suffix := rand.String(5); {
	case w.Kind == "Pod":
		r.Name = w.Name
	case w.Mode == model.Numbered:
		r.Name = fmt.Sprintf("%s-%d", w.Name, r.Ordinal)
	case h.desired.Scenario.Behaviour.Slots && w.Mode == model.PerNode:
		r.Name = fmt.Sprintf("%s.%s.%s", w.Name, r.Pin, r.ID)
	case h.desired.Scenario.Behaviour.Slots:
		r.Name = fmt.Sprintf("%s.%d.%s", w.Name, r.Ordinal, r.ID)
	case w.Kind == "Deployment":
		r.Name = fmt.Sprintf("%s-%s-%s", w.Name, rand.SafeEncodeString(w.revision[:10]), suffix)
	case w.pod.Job != nil && w.pod.Job.Indexed:
		r.Name = fmt.Sprintf("%s-%d-%s", w.Name, r.Ordinal, suffix)
	default:
		r.Name = w.Name + "-" + suffix
	}
	r.enter(state.Pending)
	h.replicas = append(h.replicas, r)
	return r
}

// ordinalFor gives a task in a new slot, or a pod of an indexed Job, the lowest number that is free.
func (h *host) ordinalFor(w *workload, s sim.Placement) int {
	indexed, taken := w.pod.Job != nil && w.pod.Job.Indexed, map[int]bool{}
	for _, r := range h.replicasOf(w) {
		switch leaving := r.Phase == state.Terminating; {
		case h.desired.Scenario.Behaviour.Slots && r.Ordinal == s.Ordinal && (!leaving || r.replaced):
			return s.Ordinal
		case !leaving && (!indexed || r.Phase != state.Failed):
			taken[r.Ordinal] = true
		}
	}
	free := 0
	switch {
	case h.desired.Scenario.Behaviour.Slots && w.Mode != model.PerNode:
		free = 1
	case !indexed:
		return s.Ordinal
	}
	for taken[free] {
		free++
	}
	return free
}

// stop begins the end of a replica. One that holds no room is gone at once.
func (h *host) stop(r *replica, why string) {
	switch r.Phase {
	case state.Running:
		r.enter(state.Terminating)
		if why != "" {
			h.say("stopping %s on %s: %s", r.title(), r.Node, why)
		}
		if r.cancel != nil {
			r.cancel()
		}
	case state.Terminating:
	default:
		h.forget(r)
	}
}

func (h *host) forget(r *replica) {
	h.replicas = slices.DeleteFunc(h.replicas, func(other *replica) bool { return other == r })
}

const keptFailures = 200

// recordFailure puts a failure in the history and in the log.
func (h *host) recordFailure(r *replica, f state.Failure) {
	f.At = time.Now()
	f.Owner = r.Owner
	f.Revision = r.Revision
	f.Replica = r.Name
	f.Node = r.Node
	h.state.History = append(h.state.History[max(0, len(h.state.History)-keptFailures+1):], f)
	h.say("%s: %s", r.titleOf(f.Container), f.Message)
}

// titleOf names a container only where there is more than one.
func (r *replica) titleOf(container string) string {
	if len(r.Containers) == 1 || container == "" {
		return r.title()
	}
	return r.title() + "/" + container
}
