package sim

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Replan plans another scenario just as this one was planned, to compare the two. No outcome has a NodeDeletion.
func (r *Result) Replan(ctx context.Context, scenario *model.Scenario) (*Result, error) {
	options := r.planner.options
	options.Progress, options.forComparison = nil, true
	return Run(ctx, scenario, options)
}

// Variation is how a plan differs from the one that it repeats.
type Variation struct {
	Trials int
	// AlsoLose, in ascending order, die with the nodes that the first plan lost.
	AlsoLose []engine.NodeID
	// NodeDeletion has outcomes say what deleting the dead Nodes does, which may take a second plan.
	NodeDeletion bool
	// Reseed is added to the seed, for other tie-breaks.
	Reseed uint64
}

// ReplanWith plans another scenario as this one was planned, but for a variation. No autoscaler adds any more nodes.
func (r *Result) ReplanWith(ctx context.Context, scenario *model.Scenario, v Variation) (*Result, error) {
	return Run(ctx, scenario, r.optionsWith(v))
}

func (r *Result) optionsWith(v Variation) Options {
	options := r.planner.options
	options.Trials, options.Progress, options.alsoLost, options.forComparison = v.Trials, nil, v.AlsoLose, !v.NodeDeletion
	options.Seed += v.Reseed
	// The caller relies on the numbers of the nodes, or chooses new ones itself.
	options.Autoscale = false
	return options
}

// OnceTerminated plans again, as if the replicas that are terminating had ended.
func (r *Result) OnceTerminated(ctx context.Context) (*Result, error) {
	options := r.planner.options
	options.Progress, options.terminated = nil, true
	return Run(ctx, r.Scenario(), options)
}
