package sim

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Growth is how far a workload can be scaled up.
type Growth struct {
	More int
	// Unbounded is set if nothing ran out before model.MaxReplicas.
	Unbounded bool
	// Rejection is set if what stops it is that the next replica may not be created, or cannot have its volumes.
	Rejection string
}

// Grow adds replicas to a workload, evicting nothing, until one is refused or finds
// no node, and shows the one with no node to a function. Then it takes them away.
func (s *WhatIf) Grow(o *Outcome, examine func(Attempt)) (growth Growth) {
	f, w, lowest := s.fork(0), o.Workload, s.lowestPriority
	s.lowestPriority = math.MaxInt32
	defer func() {
		f.undo()
		s.lowestPriority = lowest
	}()
	ws, most := f.shadow(w), model.MaxReplicas-o.Desired
	next := func(extra int) *model.Template {
		if template := w.TemplateFor(w.FirstOrdinal + o.Desired + extra); template != nil {
			return template
		}
		return o.Template()
	}
	// They come in ever larger batches, since Swarm pays for each with a pass over the nodes.
	// The first is big enough to start a gang.
	first := max(16, next(0).Shape.Gang)
	for growth.More < most && ws.refused == nil {
		for batch := min(2*growth.More+first, most); len(ws.replicas) < batch; {
			if !ws.createOn(noNode, next(len(ws.replicas))) {
				break
			}
		}
		inTurns([]*workloadState{ws}, func(ws *workloadState) bool { return ws.queue.restart() && ws.place() })
		growth.More = len(ws.replicas) - len(ws.queue.waiting)
		if at := slices.IndexFunc(ws.replicas, (*replica).lacksVolume); at >= 0 {
			return Growth{More: at, Rejection: ws.replicas[at].volumeFault().Cause}
		}
		if len(ws.queue.waiting) > 0 {
			ws.queue.waiting[0].examine(examine)
			return growth
		}
	}
	growth.Unbounded = ws.refused == nil
	if !growth.Unbounded {
		growth.Rejection = ws.rejection()
	}
	return growth
}
