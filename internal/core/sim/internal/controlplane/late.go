package controlplane

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// This file plays what may happen only after the rest of a deploy has settled. One trial in three has it so.

// chooseLate returns the form in which each workload starts, where that is not its final one.
//
// An autoscaler looks every 15 seconds, and until then a workload has the count in its file. And priority orders only
// the replicas that wait at the same time: a new workload that does not preempt can find that those before it have the room.
func (t *Trial) chooseLate() map[*model.Workload]*model.Workload {
	if t.options.Number%3 != 2 || t.options.Step {
		return nil
	}
	early := map[*model.Workload]*model.Workload{}
	lowestBefore := int32(math.MaxInt32)
	for _, w := range t.Scenario.Workloads {
		if w.Template == nil || w.Template.RejectedWhole {
			continue
		}
		shape := w.Template.Shape
		switch {
		case w.RaisedBy != "":
			unscaled := *w
			unscaled.Desired = w.RaisedFrom
			early[w] = &unscaled
		case w.Intended && len(w.Replicas) == 0 && !shape.Preempts && shape.Priority > lowestBefore:
			early[w] = w
		}
		if w.Intended {
			lowestBefore = min(lowestBefore, shape.Priority)
		}
	}
	return early
}

// startEarly starts a workload in an early form. If that is its own, its controller has yet to act.
func (ws *WorkloadState) startEarly(t *Trial, w, early *model.Workload, position int) {
	ws.start(t, early, position)
	ws.Original, ws.dirty = w, early != w
	t.late = append(t.late, ws)
}

// playLate gives the workloads that started in an early form their final one, and says whether there were any.
func (t *Trial) playLate() (moved bool) {
	for _, ws := range t.late {
		if ws.Workload != ws.Original {
			next := *ws.Original
			toCreate := ws.controller.handOver(&next)
			ws.Workload = &next
			ws.ByRevision = append(ws.ByRevision, make([]replicaCounts, len(next.Revisions)+1-len(ws.ByRevision))...)
			ws.living()
			ws.controller = ws.newController(toCreate)
		}
		ws.dirty, moved = true, true
	}
	t.late = nil
	return moved
}
