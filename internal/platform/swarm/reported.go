package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

const (
	// lastingFailures is how many failed starts in a row make berth assume that they will go on. Swarm keeps only
	// a slot's last few tasks, some seconds apart, so their age says little.
	lastingFailures = 3
	// stuckAfter is how long a task may stay in one state before it runs.
	stuckAfter = 10 * time.Minute
)

// addFaults gives replicas the faults that the swarm reports.
func (b *builder) addFaults(w *model.Workload, s, live *service, slots []slot, replicaOf map[*task]int) {
	wantedRuns := slices.ContainsFunc(slots, func(tasks slot) bool {
		last := tasks.last()
		return last.active() && last.state == api.TaskStateRunning && sameTasks(last.spec, s.task)
	})
	for _, tasks := range slots {
		t := tasks.last()
		if !t.active() || t.state == api.TaskStateRunning {
			continue
		}
		replica := &w.Replicas[replicaOf[t]]
		failed := tasks.failedStarts()
		switch {
		case t.waits() && t.reason != "":
			replica.Fault = b.unschedulable(t, replica)
		case len(failed) >= lastingFailures && t.state != api.TaskStateStarting:
			replica.Fault = b.notStarting(failed)
			replica.Fault.IfReplaced = noteOnReplacements(failed.last(), s.task, wantedRuns, replica.Fault)
			replica.Unready = true
			if t.waits() && !b.evicted(w, s, live, failed.last()) {
				// It is between two tries, and is shown where the last one failed.
				replica.Node, replica.Pin = b.nodeName(failed.last()), ""
			}
		case replica.Evicted:
		case b.stuck(t):
			b.addStuck(w, t, replica)
			replica.Fault.IfReplaced = noteOnReplacements(t, s.task, wantedRuns, replica.Fault)
		case len(failed) > 0 && !replica.Outdated:
			b.notes.AddOnce(w.String(), note.JustFailing.New("task %s has failed to start, and Swarm is trying again. %s",
				replica.Name, b.notStarting(failed).Cause).Of(w.Subject()))
		}
	}
}

// failedStarts returns the tasks of the slot's latest spec that have failed to start since one last did.
func (s slot) failedStarts() slot {
	end := len(s)
	if s.last().active() {
		end--
	}
	start := end
	for start > 0 && s[start-1].failedToStart() && sameTasks(s[start-1].spec, s.last().spec) {
		start--
	}
	return s[start:end]
}

// failedToStart is false for a task that was rejected only to take it off its node.
func (t *task) failedToStart() bool {
	return t.failure != nil && t.failure.Kind == model.NotStarted && t.reason != taskspec.ConstraintsNotMet
}

// addReplacements adds the task that Swarm is about to create in each slot whose last one has failed to start.
// It is put on the same node, so that the plan does not show the slot as easily filled.
func (b *builder) addReplacements(live *service, slots []slot) {
	free := len(slots)
	if mode := live.mode.Replicated; mode != nil && mode.Replicas != nil {
		// Any other empty slots were scaled away.
		free = int(min(*mode.Replicas, model.MaxReplicas))
		for _, tasks := range slots {
			if slices.ContainsFunc(tasks, (*task).active) {
				free--
			}
		}
	}
	for i, tasks := range slots {
		last := tasks.last()
		restarts := whyNoRestart(last, live.global()) == "" && (!live.isJob() || !last.stopping())
		if free <= 0 || !last.failedToStart() || !restarts || slices.ContainsFunc(tasks, (*task).active) ||
			b.nodesByID[last.nodeID] == nil {
			continue
		}
		next := *last
		next.state, next.desired = api.TaskStateReady, api.TaskStateReady
		next.failure, next.reason = nil, ""
		slots[i] = append(tasks, &next)
		b.tasksOf[live.id] = append(b.tasksOf[live.id], &next)
		free--
	}
}

func (b *builder) notStarting(failed slot) *model.Fault {
	last := failed.last()
	return &model.Fault{
		Kind: model.NotStarting, Quote: last.reason, Seconds: b.secondsSince(failed[0].created),
		Cause: fmt.Sprintf("No task starts in its slot: %s. docker service ps --no-trunc shows the whole error.",
			cmp.Or(last.failure.StartError, "the node could not start its container")),
	}
}

// stuck reports whether a task that does not run yet has stopped making progress.
func (b *builder) stuck(t *task) bool {
	allowed := stuckAfter
	switch {
	case t.changed.IsZero():
		return false
	case t.state == api.TaskStateReady && t.desired == api.TaskStateReady:
		return false // It waits out a restart delay, which may be of any length.
	case t.state == api.TaskStatePending && t.slot == 0:
		return false // An older snapshot lacks the scheduler's answer for a global task.
	case t.state == api.TaskStateStarting:
		allowed += t.spec.healthyWithin
	}
	return b.latest.Sub(t.changed) > allowed
}

var stuckCauses = map[api.TaskState]string{
	api.TaskStateNew:       "Swarm has not allocated its networks and ports, as when a network has no address left",
	api.TaskStatePending:   "Swarm's scheduler has given it neither a node nor a reason",
	api.TaskStateAssigned:  "its node has not accepted it yet",
	api.TaskStatePreparing: "its node has not finished pulling its image or creating its container",
	api.TaskStateStarting:  "its container has not started, or has not passed its health check",
}

func (b *builder) addStuck(w *model.Workload, t *task, replica *model.Replica) {
	cause := cmp.Or(stuckCauses[t.state], "its node has not started it")
	replica.Fault = &model.Fault{
		Kind: model.NotStarting, Seconds: b.secondsSince(t.changed), Cause: fmt.Sprintf("It stays in the state %s: %s.", t.state, cause),
	}
	switch {
	case t.assigned():
		replica.Unready = true
	case replica.Outdated:
		b.notes.AddOnce(w.String(), mayRecur(replica.Fault).Of(w.Subject()))
	case replica.Template.Shape.Blocked == nil:
		replica.Template = blockedTemplate(replica.Template, &model.Blocker{Reason: cause, Source: w.Source})
	}
}

// noteOnReplacements says whether tasks of the wanted spec are likely to start, where this one does not.
func noteOnReplacements(t *task, wanted *taskSpec, wantedRuns bool, fault *model.Fault) *note.Note {
	cured := wantedRuns && !sameTasks(t.spec, wanted)
	switch {
	case t.reason == taskspec.NoSuchImage || t.state == api.TaskStatePreparing:
		cured = cured || taskspec.ImageName(t.spec.image) != taskspec.ImageName(wanted.image) ||
			taskspec.DigestOf(t.spec.image) != taskspec.DigestOf(wanted.image)
	case t.reason == taskspec.InvalidMount:
		// Nothing tells whether the nodes have another path.
		cured = cured || !sameTasks(t.spec, wanted) &&
			!slices.ContainsFunc(wanted.mounts, func(m mount.Mount) bool { return m.Type == mount.TypeBind })
	}
	if cured {
		return new(note.FailureReplaced.New("berth assumes that the tasks which replace those that fail now will start"))
	}
	return new(mayRecur(fault))
}

func mayRecur(fault *model.Fault) note.Note {
	return note.FailureMayRecur.New("its new tasks may fail as the present ones do. %s", fault.Cause)
}

// secondsSince returns 0 for a time that is not known.
func (b *builder) secondsSince(then time.Time) int64 {
	if then.IsZero() {
		return 0
	}
	return max(0, int64(b.latest.Sub(then).Seconds()))
}

// Swarm accepts a memory limit from smallestAccepted, but Docker creates no container with one under smallestLimit.
const (
	smallestAccepted = 4 << 20
	smallestLimit    = 6 << 20
)

// limitFault returns nil unless Swarm accepts a spec that every node then rejects.
func limitFault(spec *taskSpec) *model.Fault {
	limit := spec.limits.Of(model.Memory)
	if limit < smallestAccepted || limit >= smallestLimit {
		return nil
	}
	return &model.Fault{Kind: model.LimitTooSmall, Cause: fmt.Sprintf(
		"It has a memory limit of %s. Swarm accepts that, but Docker creates no container with less than 6Mi; raise the limit.",
		model.Memory.Format(limit))}
}
