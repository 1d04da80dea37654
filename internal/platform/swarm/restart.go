package swarm

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// slot is the tasks, past and present, of one of a service's numbered places or of one node, oldest first.
type slot []*task

// slotsOf leaves out the tasks that are being removed, and a job's earlier runs.
func (b *builder) slotsOf(live *service) (slots []slot) {
	type key struct {
		number int
		nodeID string
	}
	positions := map[key]int{}
	for _, t := range b.tasksOf[live.id] {
		if t.desired == api.TaskStateRemove || t.iteration != live.iteration {
			continue
		}
		k := key{number: t.slot}
		if live.global() {
			k.nodeID = t.nodeID
		}
		if _, known := positions[k]; !known {
			positions[k] = len(slots)
			slots = append(slots, nil)
		}
		slots[positions[k]] = append(slots[positions[k]], t)
	}
	for _, tasks := range slots {
		slices.SortStableFunc(tasks, func(x, y *task) int { return x.created.Compare(y.created) })
	}
	return slots
}

func (s slot) last() *task { return s[len(s)-1] }

// restarted reports whether the slot's last task took the place of one like it that failed.
func (s slot) restarted() bool {
	return len(s) > 1 && s[len(s)-2].failure != nil && sameTasks(s[len(s)-2].spec, s.last().spec)
}

// attempts counts the restarts that led to the slot's last task, as far as its history shows them. Under a window,
// it counts those that were within it when the last task was made, since the inputs do not say what time it is.
func (s slot) attempts() (count int32) {
	last := s.last()
	for i := len(s) - 1; i > 0 && sameTasks(s[i-1].spec, last.spec) && samePlacement(s[i-1].spec, last.spec); i-- {
		if window := last.spec.restart.window; window > 0 && last.created.Sub(s[i].created) > window {
			break
		}
		count++
	}
	return count
}

// failing reports whether the slot's last task has failed, or follows a failure and does not run yet.
func (s slot) failing() bool {
	last := s.last()
	return last.failure != nil || last.active() && last.assigned() && last.state != api.TaskStateRunning && s.restarted()
}

// whyNoRestart returns the setting under which Swarm makes no successor to a slot's last task, or "".
func whyNoRestart(t *task, global bool) string {
	switch policy := t.spec.restart; {
	case policy.condition == api.RestartPolicyConditionNone,
		policy.condition == api.RestartPolicyConditionOnFailure && t.state == api.TaskStateComplete:
		return "condition: " + string(policy.condition)
	case policy.maxAttempts > 0 && t.stopping() && (!global || t.ending() != model.LostItsNode):
		// Swarm stops a task and creates its successor in one transaction, so it has
		// declined to. Only a global task is ever stopped without the question being put.
		return fmt.Sprint("max_attempts: ", policy.maxAttempts)
	}
	return ""
}

func (t *task) ending() model.Ending {
	switch {
	case t.state == api.TaskStateComplete:
		return model.Completed
	case t.failure != nil:
		return model.Failed
	}
	return model.LostItsNode
}

// addVacated gives a workload the slots that Swarm leaves empty.
func (b *builder) addVacated(w *model.Workload, s, live *service, slots []slot) {
	// A rollback fills every slot, and so does a job that is deployed again or is still at work.
	if live.rollingBack && !w.Intended || s.isJob() && (w.Intended || s.global() || w.Active() > 0) {
		return
	}
	occupied := 0
	for _, tasks := range slots {
		last := tasks.last()
		if slices.ContainsFunc(tasks, func(t *task) bool { return t.active() && (live.global() || !b.evicted(w, s, live, t)) }) {
			occupied++
			if last.spec.restart.maxAttempts > 0 && tasks.restarted() && !b.outdated(w, s, live, last) {
				b.note(w, note.RestartAttempts,
					"some of its tasks have been restarted, and one that has used up max_attempts is not replaced if it loses its node")
			}
			continue
		}
		if setting := whyNoRestart(last, live.global()); setting != "" && (!s.isJob() || last.state != api.TaskStateComplete) {
			w.Vacated = append(w.Vacated, model.VacatedSlot{
				Ordinal: last.slot, Node: b.nodeName(last), Ending: last.ending(), Policy: setting,
				Command: forceCommand(w), Outdated: b.outdated(w, s, live, last),
			})
		}
	}
	if mode := live.mode.Replicated; mode != nil && mode.Replicas != nil {
		// The rest are the history of slots that were scaled away.
		w.Vacated = w.Vacated[:min(len(w.Vacated), max(0, int(min(*mode.Replicas, model.MaxReplicas))-occupied))]
	}
	if s.isJob() && len(w.Vacated) > 0 {
		b.note(w, note.JobTasksEnded,
			"berth assumes that its failed tasks are not run again, though Swarm may run them when it next looks at the job")
	}
}

// noteCompleted says why a service that is no job wants fewer replicas than it asks for.
func (b *builder) noteCompleted(w *model.Workload) {
	completed := slices.DeleteFunc(slices.Clone(w.Vacated),
		func(v model.VacatedSlot) bool { return v.Ending != model.Completed || v.Outdated })
	switch {
	case len(completed) == 0:
	case len(completed) == len(w.Vacated) && w.Active() == 0 && len(completed) == w.Desired:
		w.Halt = &model.Halt{
			State: "completed", Routine: true,
			Cause: fmt.Sprintf("It has run to completion, and its restart policy (%s) does not start it again.", completed[0].Policy),
		}
	default:
		b.note(w, note.TasksCompleted, fmt.Sprintf("tasks that have run to completion are not counted, "+
			"since its restart policy (%s) does not start them again", completed[0].Policy))
	}
}

// predictFailure keeps a rollout from being promised when its new tasks have been seen to fail.
func (b *builder) predictFailure(w *model.Workload, s *service, slots []slot) {
	var failed, failing, runs bool
	for _, tasks := range slots {
		failing = failing || tasks.failing() && sameTasks(tasks.last().spec, s.task)
		for _, t := range tasks {
			if sameTasks(t.spec, s.task) {
				failed = failed || t.failure != nil
				runs = runs || t.active() && t.state == api.TaskStateRunning
			}
		}
	}
	switch {
	case !failed || w.Outdated() == 0 || s.paused || s.isJob():
	case failing && !runs:
		w.Rollout.Failing = true
		if s.update.FailureAction == api.UpdateFailureActionContinue {
			w.Rollout.Parallelism = 0
		}
		b.note(w, note.TasksFailing,
			fmt.Sprintf("berth assumes that its new tasks fail, as those of the same spec do now; how many old ones Swarm stops "+
				"under failure_action: %s depends on how soon they fail", cmp.Or(s.update.FailureAction, api.UpdateFailureActionPause)))
	default:
		b.note(w, note.TasksFailedBefore, "berth assumes that its new tasks start, though tasks of the same spec have failed before")
	}
}
