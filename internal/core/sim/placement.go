package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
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
		s := Placement{Template: rep.template, Ordinal: int(rep.ordinal), Outdated: rep.outdated}
		if rep.listed != nil {
			s.Name, s.Node, s.Pin = rep.listed.Name, rep.listed.Node, rep.listed.Pin
		}
		if rep.node >= 0 {
			s.Node = nodes[rep.node].Name
		}
		if rep.pin >= 0 {
			s.Pin = nodes[rep.pin].Name
		}
		all = append(all, s)
	}
	return all
}
