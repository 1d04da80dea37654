package rebalance

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// findObstacles marks the workloads and the nodes that no step may touch.
func (s *search) findObstacles(planned *sim.Result) {
	refusedIn := map[string]bool{}
	for _, w := range s.workloads {
		refusedIn[w.Namespace] = refusedIn[w.Namespace] || w.outcome.Rejected > 0
	}
	quorumLost := planned.QuorumLost || s.whatIf.Since(s.whatIf.Checkpoint()).QuorumLost
	for _, w := range s.workloads {
		switch {
		case len(w.replicas) == 0:
		case quorumLost:
			w.stays = "too few of the swarm's managers are up"
		default:
			w.stays = s.whyStays(w, refusedIn[w.Namespace])
		}
	}
	s.uncordonable = map[engine.NodeID]bool{}
	for i := range s.scenario.Budgets {
		// A database's operator answers a cordon by promoting another instance.
		if b := &s.scenario.Budgets[i]; b.Switchover {
			for _, primary := range s.selectedBy(b.Peers) {
				s.uncordonable[primary.node] = true
			}
		}
	}
}

// whyStays completes "It cannot move, since ...", or returns "".
func (s *search) whyStays(w *workload, othersRefused bool) string {
	noun := w.Words().Replica()
	switch {
	case w.Stays != "":
		return w.Stays
	case len(w.Volumes) > 0:
		return "it would leave the data of its volume " + w.Volumes[0].Name + " behind"
	case w.BindMounts != nil:
		return "it would leave the data of its bind mounts behind"
	case w.Mode == model.Listed || w.Template == nil:
		return "its controller is not in the inputs, or is not one that berth knows"
	case w.Recovery == model.Abandons || w.Halt != nil:
		return "nothing would replace a " + noun + " that stops"
	case w.Template.Shape.Gang > 1:
		return "its " + noun + "s start as a gang"
	case !isSettled(w):
		return "it is being deployed, or not all its " + noun + "s are ready"
	case w.Refused != nil:
		return "the cluster refuses its new " + noun + "s"
	case othersRefused && len(w.Template.Charges) > 0:
		return "a " + noun + " that is being refused could take its share of the quota"
	case len(w.replicas) == 1 && !startsFirst(w) || s.scenario.Behaviour.Batches && stopsAll(w):
		return "it would have no ready " + noun + " for a while"
	}
	return s.whyUnpredictable(w)
}

// isSettled reports whether the cluster has all of a workload's replicas, ready and of its present revision.
func isSettled(w *workload) bool {
	o := w.outcome
	return !o.Changes() && o.Rollout == nil && !w.Rollout.Paused && w.Possible == nil && len(w.replicas) == o.Desired &&
		!slices.ContainsFunc(w.replicas, func(r *replica) bool { return !r.ready }) &&
		!slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return (r.Starting || r.Outdated) && !r.Template.Shape.Terminating })
}

// startsFirst reports whether a restart of a lone replica starts the new one before it stops the old.
func startsFirst(w *workload) bool {
	rollout := w.Rollout
	surges := rollout.Strategy == model.Rolling && rollout.Surge.Up(1) > 0 && rollout.Unavailable.Down(1) == 0
	// The two would need the same disk.
	return rollout.Strategy == model.StartFirst || surges && w.Mode == model.Replicated && len(w.Template.Shape.Claims) == 0
}

// stopsAll reports whether an update stops all of a service's tasks at once.
func stopsAll(w *workload) bool {
	return w.Rollout.Strategy != model.StartFirst && (w.Rollout.Parallelism == 0 || w.Rollout.Parallelism >= len(w.replicas))
}

// whyUnpredictable says why the real scheduler might not do as the replay does, or returns "".
func (s *search) whyUnpredictable(w *workload) string {
	templates := []*model.Template{w.Template}
	for _, ordinal := range slices.Sorted(maps.Keys(w.ByOrdinal)) {
		templates = append(templates, w.ByOrdinal[ordinal])
	}
	for _, template := range templates {
		// No --assume lifts this one, since the scheduler could take a replica across a tenant line.
		if template.Uncompiled || slices.ContainsFunc(template.Notes, func(n note.Note) bool { return n.Kind == note.PolicyNotDeployed }) {
			return "its scheduler ignores its placement block and the policy; deploy the output of berth compile"
		}
		for _, n := range template.Notes {
			if n.Effect == note.Gap && !s.Accepted.Cover(n.Of(w.Subject())) {
				return fmt.Sprintf("berth cannot tell where it would land (%s): %s", n.ID, n.Message)
			}
		}
	}
	return ""
}

// budgetOver names the disruption budget that covers a replica, if one does.
func (s *search) budgetOver(r *replica) string {
	if covering := s.budgets.Of(r.shape).ForEviction; len(covering) > 0 {
		return s.scenario.Budgets[covering[0]].Object().Name
	}
	return ""
}

func refusalWords(refusal sim.RefusedEviction) string {
	b := refusal.Budgets[0]
	if refusal.Answer == budget.SeveralBudgets {
		return fmt.Sprintf("the budgets %s and %s both select it, so it cannot be evicted",
			b.Object().Name, refusal.Budgets[1].Object().Name)
	}
	return fmt.Sprintf("the budget %s (%s) allows no eviction", b.Object().Name, b.Limit())
}
