package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// reconcile asks the planner for the next step, and takes it.
func (h *host) reconcile() {
	h.expireConditions()
	for _, r := range slices.Clone(h.replicas) {
		h.checkPlacement(r)
	}
	holds, stuck, err := h.findHolds()
	var step *sim.Result
	if err == nil {
		h.replaceBlockingOrdinal(holds)
		step, err = sim.Run(context.TODO(), scenarioBuilder{host: h, holds: holds}.scenario(), sim.Options{Trials: 1, Step: true})
	}
	if err != nil {
		h.warnOnce(err.Error())
		return
	}
	// All that goes comes first, so that what starts can wait for its room.
	for i, w := range h.desired.workloads {
		h.stopDeleted(w, step, step.Outcomes[i])
	}
	for i, w := range h.desired.workloads {
		o := step.Outcomes[i]
		h.startPlaced(w, step.Placements(o), holds[w].reason != "")
		h.logStatus(w, step, o, holds[w])
		if !stuck[w] && holds[w].reason == "" && o.Pending+o.Rejected == 0 {
			o.Rollout = nil // it is under way, which a plan would call stuck
		}
	}
	h.handOverPorts()
	h.latest = newView(step, h.desired, holds)
}

// checkPlacement stops a replica that no longer belongs where it is. The planner assumes that every replica does.
func (h *host) checkPlacement(r *replica) {
	w, node := h.desired.byOwner[r.Owner], h.desired.nodes[r.Node]
	if w == nil {
		h.stop(r, "it is no longer in the files")
		return
	}
	if r.Revision == w.revision && r.pod == nil {
		r.pod, r.shape = w.pod, w.TemplateFor(r.Ordinal).Shape
		if r.cancel != nil && r.Phase == state.Running && !r.ready() {
			h.stop(r, "it was adopted without its probes, and so can never be ready")
		}
	}
	// Swarm keeps a task whose node meets its new constraints, and removes one whose node stops meeting them.
	meets := !h.desired.Scenario.Behaviour.EnforcesConstraints || node != nil && node.Meets(w.Eligible.Rules)
	if meets && node != nil {
		r.Placement = w.pod.Placement
	}
	switch outdated := h.outdated(r, w); {
	case r.Phase == state.Pending && (outdated || r.Pin != "" && h.desired.nodes[r.Pin] == nil), r.finished() && outdated:
		h.forget(r)
	case r.finished() && node == nil && !w.pod.IsJob():
		h.forget(r)
	case r.Phase != state.Running:
	case node == nil:
		h.stop(r, "its node is no longer in the files")
	case !meets && r.Placement == w.pod.Placement && node.State == model.NodeActive:
		h.stop(r, "its node no longer meets its constraints")
	case node.State.Evicts():
		h.stop(r, "its node is "+string(node.State))
	default:
		tolerations := h.templateOf(r, w).Shape.Tolerations
		for _, taint := range node.Taints {
			if taint.Effect == model.NoExecute && !tolerations.TolerateForever(taint) {
				h.stop(r, "it does not tolerate the taint "+taint.String())
			}
		}
	}
}

func (h *host) stopDeleted(w *workload, step *sim.Result, o *sim.Outcome) {
	kept := map[string]bool{}
	for _, s := range step.Placements(o) {
		kept[s.Name] = true
	}
	for _, r := range h.replicasOf(w) {
		if kept[r.Name] || r.Phase == state.Terminating || r.finished() && w.pod.Job != nil {
			continue
		}
		why := "it is no longer wanted"
		at := slices.IndexFunc(o.Displaced, func(d sim.Displacement) bool { return d.Name == r.Name && d.By != nil })
		r.replaced = at < 0 && h.outdated(r, w)
		switch {
		case at >= 0:
			why = "preempted by " + o.Displaced[at].By.String()
		case r.replaced:
			why = "its spec has changed"
		case w.pod.Job != nil && h.jobOf(w).failed:
			// Its restarts are what failed the Job, so they must stay on record.
			why, r.KeepAsFailed = "its Job has failed", r.Phase == state.Running
		}
		h.stop(r, why)
	}
}

func (h *host) startPlaced(w *workload, placements []sim.Placement, held bool) {
	byName := map[string]*replica{}
	for _, r := range h.replicasOf(w) {
		if r.Phase == state.Pending {
			byName[r.Name] = r
		}
	}
	for _, s := range placements {
		r := byName[s.Name]
		// A replica is made only from the files as they are. One that a held update leaves
		// waiting is not made at all, or it would be in the way once the hold ends.
		if s.Name == "" && (!s.Outdated || w.Mode == model.Numbered) && (!held || s.Node != "") {
			r = h.create(w, s)
		}
		if r == nil || s.Node == "" {
			continue
		}
		r.blocked = h.whyBlocked(r, w, s.Node)
		if r.blocked == "" {
			r.Node, r.Nominated = s.Node, ""
			r.enter(state.Running)
			h.claimPorts(r)
			h.say("starting %s on %s", r.title(), r.Node)
		}
	}
}

// whyBlocked says why a replica cannot yet start on the node that it was given.
func (h *host) whyBlocked(r *replica, w *workload, node string) string {
	if w.pod.Job != nil {
		if due := h.jobOf(w).notBefore; time.Now().Before(due) {
			h.retry(due)
			return "its Job is backing off"
		}
	}
	if condition := h.refusingCondition(r, node); condition != "" {
		return "node " + node + " has " + condition
	}
	// The planner assumes that a stopping replica has gone, where its controller would wait for that.
	used := maps.Clone(r.Reservation.Requests)
	var terminating *replica
	for _, other := range h.holdingRoom() {
		if other.Node == node {
			for resource := range used {
				used[resource] += other.Reservation.Requests[resource]
			}
		}
		if other.Phase != state.Terminating {
			continue
		}
		if other.Node == node {
			terminating = other
		}
		if other.Owner == r.Owner && mustEndFirst(other, r, w, node) ||
			other.Node == node && len(other.Reservation.Ports) > 0 && len(r.Reservation.Ports) > 0 ||
			slices.ContainsFunc(h.wantedPorts(r), func(port string) bool { return slices.Contains(other.Published, port) }) {
			return other.Name + " has yet to stop"
		}
	}
	for resource, amount := range used {
		if terminating != nil && r.Reservation.Requests[resource] > 0 && amount > h.desired.nodes[node].Allocatable.Of(resource) {
			return terminating.Name + " has yet to stop"
		}
	}
	return ""
}

// mustEndFirst reports whether a workload's old replica must have ended before a new one starts.
func mustEndFirst(old, successor *replica, w *workload, node string) bool {
	strategy := w.Rollout.Strategy
	switch {
	case old.Name == successor.Name:
		return true
	case w.Mode == model.PerNode:
		return old.Node == node && strategy != model.StartFirst && w.Rollout.Surge.Value == 0
	case strategy == model.StopFirst:
		return old.Ordinal == successor.Ordinal && old.replaced
	}
	return strategy == model.Recreate && old.Revision != successor.Revision
}

// logStatus says what is wrong with a workload, when that changes.
func (h *host) logStatus(w *workload, step *sim.Result, o *sim.Outcome, held updateHold) {
	status := ""
	blocked := h.where(func(r *replica) bool { return r.Owner == w.owner && r.Phase == state.Pending && r.blocked != "" })
	switch stopping := slices.ContainsFunc(h.replicas, func(r *replica) bool { return r.Phase == state.Terminating }); {
	case held.reason != "":
		status = held.message()
	case o.Rejection != "":
		status = "is refused: " + o.Rejection
	case o.Pending > 0 && stopping:
		return // it may only be waiting for their room
	case o.Pending > 0:
		status = fmt.Sprintf("has %s waiting: %s", english.Count(o.Pending, "replica"), explain.Message(step, o, h.desired.Wording))
	case len(blocked) > 0 && !stopping:
		status = fmt.Sprintf("has %s waiting: %s", english.Count(len(blocked), "replica"), blocked[0].blocked)
	case w.pod.Job != nil:
		status = h.jobOf(w).outcome
	}
	if status != "" && status != h.lastStatus[w.owner] {
		h.say("%s %s", w.Workload, status)
	}
	h.lastStatus[w.owner] = status
}
