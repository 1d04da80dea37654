package rebalance

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// replay is one play of a step: the cordons, an eviction or a restart, and the uncordons. It is a sim.Observer.
type replay struct {
	workload *workload
	// onArrival, if set, sees the cluster just after one of the workload's replicas has got its node.
	onArrival func(sim.Arrival)

	arrivals []sim.Arrival
	// obstacle is the first thing that went wrong.
	obstacle string
}

func (p *replay) fail(obstacle string) { p.obstacle = cmp.Or(p.obstacle, obstacle) }

func (p *replay) Refused(refusal sim.RefusedEviction) { p.fail(refusalWords(refusal)) }

func (p *replay) Departed(departure sim.Departure) {
	if departure.Cause != sim.Evicted {
		p.fail("its replacement would preempt " + departure.Workload.Object().Path())
	}
}

func (p *replay) Arrived(arrival sim.Arrival) {
	if arrival.Workload != p.workload.Workload {
		p.fail(arrival.Workload.Object().Path() + ", which waits for a node, would race it for the room")
		return
	}
	p.arrivals = append(p.arrivals, arrival)
	if p.onArrival != nil {
		p.onArrival(arrival)
	}
}

// play leaves the what-if at the end of the step, which should replace so many replicas.
func (s *search) play(p *replay, trial int, cordons []engine.NodeID, event sim.Event, replaces int) {
	play := func(event sim.Event) {
		if s.err == nil {
			s.err = s.whatIf.Play(sim.Conditions{Trial: trial, Observer: p}, event)
		}
	}
	if len(cordons) > 0 {
		play(sim.Cordon(cordons))
	}
	play(event)
	w := p.workload
	if len(p.arrivals) != replaces || s.whatIf.Ready(w.Workload) != len(w.replicas) {
		if rejection := s.whatIf.Outcome(w.Workload).Rejection; rejection != "" {
			p.fail("its replacement would be refused: " + rejection)
		}
		p.fail("its replacement would find no node, or would not start there")
	}
	if len(cordons) > 0 && p.obstacle == "" {
		play(sim.Uncordon(cordons))
	}
	if s.err != nil {
		p.fail(s.err.Error())
	}
}

// canCordon reports whether cordoning a node keeps a replica off it, does nothing else, and may be undone.
func (s *search) canCordon(id engine.NodeID, shape *model.Shape) bool {
	return s.nodes[id].open && !s.uncordonable[id] && !shape.Tolerations.Tolerate(model.CordonTaint)
}

// union adds the nodes that a list lacks.
func union(nodes []engine.NodeID, more ...engine.NodeID) []engine.NodeID {
	all := slices.Concat(nodes, more)
	slices.Sort(all)
	return slices.Compact(all)
}
