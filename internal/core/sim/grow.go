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
	f, w, lowest := s.fork(0), o.Workload, s.lowest
	s.lowest = math.MaxInt32
	defer func() {
		f.undo()
		s.lowest = lowest
	}()
	r, most := f.shadow(w), model.MaxReplicas-o.Desired
	next := func(extra int) *model.Template {
		if template := w.TemplateFor(w.FirstOrdinal + o.Desired + extra); template != nil {
			return template
		}
		return o.Template()
	}
	// They come in ever larger batches, since Swarm pays for each with a pass over the nodes.
	// The first is big enough to start a gang.
	first := max(16, next(0).Shape.Gang)
	for growth.More < most && r.refused == nil {
		for batch := min(2*growth.More+first, most); len(r.members) < batch; {
			if !r.createOn(noNode, next(len(r.members))) {
				break
			}
		}
		inTurns([]*run{r}, func(r *run) bool { return r.queue.restart() && r.place() })
		growth.More = len(r.members) - len(r.queue.waiting)
		if at := slices.IndexFunc(r.members, (*replica).lacksVolume); at >= 0 {
			return Growth{More: at, Rejection: r.members[at].volumeFault().Cause}
		}
		if len(r.queue.waiting) > 0 {
			r.queue.waiting[0].examine(examine)
			return growth
		}
	}
	growth.Unbounded = r.refused == nil
	if !growth.Unbounded {
		growth.Rejection = r.rejection()
	}
	return growth
}
