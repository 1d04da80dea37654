package swarm

import (
	"cmp"
	"slices"
	"time"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// sameSpec reports whether a deploy leaves a service as it is, so that Swarm lets the update
// under way carry on. Any change ends that update and begins another. Labels are not known.
func sameSpec(s, live *service) bool {
	replicas := func(s *service) uint64 {
		return *cmp.Or(cmp.Or(s.mode.Replicated, &api.ReplicatedService{}).Replicas, new(uint64(1)))
	}
	return sameTasks(s.task, live.task) && samePlacement(s.task, live.task) && slices.Equal(s.ports, live.ports) &&
		s.dnsOnly == live.dnsOnly &&
		replicas(s) == replicas(live) && withDefaults(s.update) == withDefaults(live.update) &&
		withDefaults(s.rollback) == withDefaults(live.rollback)
}

func withDefaults(config api.UpdateConfig) api.UpdateConfig {
	config.Monitor = cmp.Or(config.Monitor, 5*time.Second)
	config.FailureAction = cmp.Or(config.FailureAction, api.UpdateFailureActionPause)
	config.Order = cmp.Or(config.Order, api.UpdateOrderStopFirst)
	return config
}

// lastRevised returns when a service's spec was last written, changed or not. It is zero if
// that is unknown, or if a rollback has put the spec's version back.
func lastRevised(given *api.Service) time.Time {
	switch status := given.UpdateStatus; {
	case given.PreviousSpec == nil:
	case status == nil || status.State == "":
		return given.UpdatedAt
	case status.StartedAt != nil &&
		slices.Contains([]api.UpdateState{api.UpdateStateUpdating, api.UpdateStatePaused, api.UpdateStateCompleted}, status.State):
		return *status.StartedAt
	}
	return time.Time{}
}

// sameMoment covers the writing of a spec, the record of its update and the first tasks made from it, which come in any order.
const sameMoment = time.Second

// predates reports whether a task is of an earlier version of the spec, which the API does not tell.
func (t *task) predates(live *service) bool {
	return !t.created.IsZero() && t.created.Add(sameMoment).Before(live.revised)
}

// hasWaitingReplacement reports whether a task waits beside the one that it is to replace, as under start-first.
func (s slot) hasWaitingReplacement() bool {
	return s.last().waits() && slices.ContainsFunc(s, func(t *task) bool { return t.active() && t.assigned() })
}

// useActiveUpdate gives a workload the settings of the update that will be at work, which need not be its own.
func (b *builder) useActiveUpdate(w *model.Workload, s, live *service, slots []slot) {
	if !sameSpec(s, live) {
		return
	}
	if live.rollingBack {
		w.Rollout = rolloutOf(s, live.rollback)
	}
	if slices.ContainsFunc(slots, func(tasks slot) bool { return tasks.hasWaitingReplacement() && !tasks.last().predatesUpdate(live) }) {
		// A deploy that changes nothing erases the record of a rollback, but does not end it.
		w.Rollout.Strategy = model.StartFirst
	}
	if w.Intended && slices.ContainsFunc(slots, func(tasks slot) bool { return tasks.last().waits() }) &&
		slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return r.Outdated }) {
		b.note(w, note.UpdateContinues, "berth assumes that this deploy does not change the service, so the update in progress continues; "+
			"if it changes the service's labels, Swarm begins another, which can stop more old tasks")
	}
}

// predatesUpdate reports whether a task is older than the update under way.
func (t *task) predatesUpdate(live *service) bool { return live.updating && t.predates(live) }

// blockDroppedTasks blocks the waiting tasks that Swarm's scheduler will not try again. One of an earlier version
// of the spec is dropped from the queue the next time that it finds no node, though it stays pending.
// Any new task sets off such a pass. Global tasks are not in that queue.
func (b *builder) blockDroppedTasks(w *model.Workload, s, live *service, slots []slot, replicaOf map[*task]int) {
	if live.global() || w.Template.RejectedWhole {
		return
	}
	replacesSeveral := !sameSpec(s, live) && w.Outdated() > 1
	// A service's time stamp also moves for other reasons, so the revision must have left a task to show for it.
	passed := b.lastPass.After(live.revised) &&
		slices.ContainsFunc(b.tasksOf[live.id], func(t *task) bool { return t.created.Sub(live.revised).Abs() < sameMoment })
	var dropped *model.Template
	for _, tasks := range slots {
		t := tasks.last()
		if !t.waits() || w.Replicas[replicaOf[t]].Outdated || !w.Intended && !t.predates(live) {
			continue
		}
		tried := passed && t.predates(live)
		// The next slot's task is created before this one's predecessor has given up its room.
		tooSoon := tasks.hasWaitingReplacement() && replacesSeveral
		if !tried {
			b.note(w, note.LastTry,
				"after an update Swarm tries a task that was waiting only once more; if no node suits it at that moment, "+
					"it stays pending until "+forceCommand(w))
		}
		if tried || tooSoon {
			if dropped == nil {
				dropped = droppedTemplate(w)
			}
			w.Replicas[replicaOf[t]].Template = dropped
		}
		if tried {
			b.notes.Add(note.TaskGivenUp.New("%s has a task that Swarm no longer tries, whatever the nodes become; %s replaces it",
				w, forceCommand(w)).On(w.Subject()))
		}
	}
}

func droppedTemplate(w *model.Workload) *model.Template {
	return blockedTemplate(w.Template, &model.Blocker{
		Reason: "Swarm stops trying a task that goes on waiting after its service is updated; " + forceCommand(w) + " replaces it",
		Source: w.Source,
	})
}

// blockedTemplate returns a copy of a template whose tasks get no node.
func blockedTemplate(original *model.Template, block *model.Blocker) *model.Template {
	template, shape := *original, *original.Shape
	template.Shape = &shape
	shape.Blocked, shape.Enforced = block, nil
	return &template
}

// forceCommand has Swarm replace all of a service's tasks.
func forceCommand(w *model.Workload) string {
	return shell.CommandLine("docker", "service", "update", "--force", w.Name)
}
