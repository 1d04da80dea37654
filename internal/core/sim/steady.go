package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// isSteady reports whether an outcome would be the same in any plan that leaves the workload and its nodes alone.
func isSteady(o *Outcome, record *trialStats) bool {
	w := o.Workload
	inDoubt := func(rep *controlplane.Replica) bool { return rep.Node < 0 || rep.FacesEviction() }
	return !record.touched && record.fitsUntouched && !o.HasProblem() && o.Worst == Deficit{} && !w.Removed &&
		len(o.previous)+len(w.Apart)+len(w.PolicyFaults) == 0 && !slices.ContainsFunc(o.placed, inDoubt)
}

// steadyIn returns, by position in another scenario, those of the result's outcomes that hold there too
// if no trial touches their workloads. The others are nil.
func (r *Result) steadyIn(scenario *model.Scenario) []*Outcome {
	own := r.Scenario()
	if len(scenario.Workloads) != len(own.Workloads) || len(scenario.Nodes) < len(own.Nodes) {
		return nil
	}
	changed := map[engine.NodeID]bool{}
	for id, node := range own.Nodes {
		switch {
		case scenario.Nodes[id] == node:
		case scenario.Nodes[id].Name != node.Name:
			return nil
		default:
			changed[engine.NodeID(id)] = true
		}
	}
	onChangedNode := func(rep *controlplane.Replica) bool { return changed[rep.Node] }
	steady, rest := make([]*Outcome, len(own.Workloads)), r.Outcomes
	for i, w := range own.Workloads {
		// A workload that the files remove has no outcome.
		if len(rest) == 0 || rest[0].Workload != w {
			continue
		}
		if o := rest[0]; o.steady && scenario.Workloads[i] == w && (len(changed) == 0 || !slices.ContainsFunc(o.placed, onChangedNode)) {
			steady[i] = o
		}
		rest = rest[1:]
	}
	return steady
}
