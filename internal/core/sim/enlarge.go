package sim

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Enlarged plans the same inputs again with some spare nodes, and with some more nodes lost.
// Unlike Standing.Fail, it lets the replicas that wait already compete for the new room.
func (r *Result) Enlarged(ctx context.Context, spares []AddNode, lose []engine.NodeID, trials int) (*Result, error) {
	scenario, options := *r.Scenario(), r.planner.options
	scenario.Nodes, scenario.Workloads = slices.Clip(scenario.Nodes), slices.Clone(scenario.Workloads)
	for _, spare := range spares {
		scenario.Nodes = append(scenario.Nodes, spare.Node)
	}
	for i, w := range scenario.Workloads {
		if w.Mode == model.Listed {
			scenario.Workloads[i] = withDaemonsOn(spares, w)
		}
	}
	options.Trials, options.Progress, options.alsoLost = trials, nil, lose
	return Run(ctx, &scenario, options)
}

// withDaemonsOn gives a daemon whose owner the inputs leave out a replica on each spare that is like one of its nodes.
func withDaemonsOn(spares []AddNode, w *model.Workload) *model.Workload {
	grown := *w
	grown.Replicas = slices.Clip(w.Replicas)
	for _, listed := range w.Replicas {
		if shape := listed.Template.Shape; shape.Binding != model.Pinned || shape.Terminating {
			continue
		}
		for _, spare := range spares {
			if spare.Like == listed.Node {
				grown.Replicas = append(grown.Replicas, model.Replica{Template: listed.Template, Pin: spare.Node.Name, New: true})
			}
		}
	}
	return &grown
}
