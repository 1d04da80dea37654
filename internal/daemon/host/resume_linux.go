package host

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// keptAfterStop reports whether a replica stays on record when up stops, so that the next up does not repeat its work.
func (h *host) keptAfterStop(r *replica) bool {
	w := h.desired.byOwner[r.Owner]
	return w != nil && (r.Phase == state.Succeeded || r.Phase == state.Failed && w.pod.IsJob())
}

// noteVolumeUsers records where the replicas with volumes on their nodes are, as up begins to stop.
func (h *host) noteVolumeUsers() {
	h.state.VolumeUsers = nil
	for _, r := range h.replicas {
		w := h.desired.byOwner[r.Owner]
		if w == nil || w.Mode == model.PerNode || !slices.ContainsFunc(w.pod.Volumes, spec.Volume.OnNode) {
			continue
		}
		switch {
		case r.Phase == state.Running:
			h.state.VolumeUsers = append(h.state.VolumeUsers, state.VolumeUser{Owner: r.Owner, Node: r.Node})
		case r.Phase == state.Pending && r.Nominated != "":
			h.state.VolumeUsers = append(h.state.VolumeUsers, state.VolumeUser{Owner: r.Owner, Node: r.Nominated})
		}
	}
}

// resume carries on from an up that was stopped. It needs the files to have been accepted.
func (h *host) resume() {
	for _, w := range h.desired.workloads {
		h.resumeFinished(w)
	}
	// Placed afresh, a replica could land on another node, and find its volumes empty.
	for _, user := range h.state.VolumeUsers {
		w := h.desired.byOwner[user.Owner]
		if w != nil && w.Mode != model.PerNode && h.desired.nodes[user.Node] != nil {
			h.create(w, sim.Placement{}).Nominated = user.Node
		}
	}
	h.state.VolumeUsers = nil
}

func (h *host) resumeFinished(w *workload) {
	finished := h.where(func(r *replica) bool { return r.Owner == w.owner && h.keptAfterStop(r) && !h.outdated(r, w) })
	if h.RerunJobs {
		for _, r := range finished {
			h.forget(r)
		}
	} else if len(finished) > 0 {
		h.say("%s has %s from an earlier berth up; to run it from the start, change its spec or add --rerun-jobs",
			w.Workload, english.Count(len(finished), "finished replica"))
	}
}

// forgetRun leaves in the state only what the next up needs, once everything has stopped.
func (h *host) forgetRun() {
	h.state.Cgroup = nil
	h.state.History = slices.DeleteFunc(h.state.History, func(f state.Failure) bool {
		return !slices.ContainsFunc(h.replicas, func(r *replica) bool { return r.Owner == f.Owner && r.Name == f.Replica })
	})
}
