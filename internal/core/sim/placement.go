package sim

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Placement is where a plan leaves one replica, for whoever carries the plan out.
type Placement struct {
	// Name is empty for a replica that the plan created.
	Name     string
	Template *model.Template
	Ordinal  int
	Outdated bool
	// Node is empty while it waits. Pin is the only node that it may get.
	Node, Pin string
}

// Placements returns the workload's replicas at the end of the plan. A listed one
// that is not among them was deleted or preempted.
func (r *Result) Placements(o *Outcome) (all []Placement) {
	nodes := r.planner.scenario.Nodes
	for _, rep := range slices.Concat(o.previous, o.placed, o.waiting) {
		s := Placement{Template: rep.Template, Ordinal: int(rep.Ordinal), Outdated: rep.Outdated}
		if rep.Listed != nil {
			s.Name, s.Node, s.Pin = rep.Listed.Name, rep.Listed.Node, rep.Listed.Pin
		}
		if rep.Node >= 0 {
			s.Node = nodes[rep.Node].Name
		}
		if rep.Pin >= 0 {
			s.Pin = nodes[rep.Pin].Name
		}
		all = append(all, s)
	}
	return all
}

// PlacedReplica is a replica that holds room on a node at the end of the plan.
type PlacedReplica struct {
	// Name is empty for one that the plan itself created.
	Name     string
	Workload *model.Workload
	Shape    *model.Shape
	Node     engine.NodeID
	Outdated bool
	// Devices are the allocations that it holds.
	Devices []*model.DeviceAllocation
}

// PlacedReplicas yields every replica that holds room.
func (r *Result) PlacedReplicas() iter.Seq[PlacedReplica] {
	return func(yield func(PlacedReplica) bool) {
		for _, run := range r.final.Order {
			for _, replicas := range [...][]*controlplane.Replica{run.Replicas, run.Terminating} {
				for _, rep := range replicas {
					if rep.Occupies == nil {
						continue
					}
					if !yield(PlacedReplica{rep.Name(), run.Workload, rep.Occupies, rep.Node, rep.Outdated, rep.Devices()}) {
						return
					}
				}
			}
		}
	}
}
