package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Surge is the extra replicas that rolling updates run.
type Surge struct {
	// Placed counts those that have a node.
	Workloads, Placed int
	// Stranded are those with no room, and any replicas that the others evicted for good.
	Stranded []Shortfall
}

// HoldSurge has every workload that starts new replicas before it stops old ones
// hold as many extra as it may, from now until Close.
func (s *WhatIf) HoldSurge(outcomes []*Outcome, describe Describe) (surge Surge) {
	f := s.fork(0)
	var extras []*replica
	for _, o := range outcomes {
		pins := o.surgePins()
		if len(pins) == 0 {
			continue
		}
		surge.Workloads++
		ws := f.shadow(o.Workload)
		for _, pin := range pins {
			extras = append(extras, ws.extraReplica(pin, o.Workload.Template))
		}
		ws.controller = &replacer{workloadState: ws, toCreate: slices.Clone(extras[len(extras)-len(pins):])}
		ws.dirty = true
	}
	f.settle()
	for _, rep := range extras {
		if rep.occupies != nil {
			surge.Placed++
		}
	}
	surge.Stranded = f.stranded(engine.NodeID(len(s.scenario.Nodes)), describe)
	f.keep()
	return surge
}

// surgePins has an entry for each surge replica that the workload does not hold
// yet: the node that it is made for, or noNode.
func (o *Outcome) surgePins() []engine.NodeID {
	w, surge := o.Workload, 0
	switch {
	case w.Template == nil || w.Template.RejectedWhole || w.Rollout.Paused:
	case w.Rollout.Strategy == model.Rolling:
		surge = w.Rollout.Surge.Up(o.Desired)
	case w.Rollout.Strategy == model.StartFirst:
		surge = cmp.Or(w.Rollout.Parallelism, o.Desired)
	}
	held := max(0, o.Placed+o.Pending+len(o.previous)-o.Desired)
	surge = max(0, min(surge, o.Desired)-held)
	if w.Mode != model.PerNode {
		return slices.Repeat([]engine.NodeID{noNode}, surge)
	}
	var pins []engine.NodeID
	for _, rep := range o.placed {
		if len(pins) < surge && rep.node >= 0 {
			pins = append(pins, rep.node)
		}
	}
	return pins
}
