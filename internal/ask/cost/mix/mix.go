// Package mix finds a cheap set of nodes that holds a scenario's workloads, and a price that no such set is below.
//
// An offer is a kind of node that may be bought, and a demand is some like replicas. The rows of a cover.Problem say what
// any good mix has enough of. They give the lower bound, and a first guess. A mix counts only once it has been tried:
// everything is placed on it afresh, in every trial, by the real scheduler's ranking. What is left waiting becomes a new row.
// The best mix must then hold with seeds that the search has not seen. Pools that share no replica are searched one at a time.
package mix

import (
	"context"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Options say what a mix costs, and what it must withstand.
type Options struct {
	// Scenario is the plan's, but with the pools that may grow.
	Scenario *model.Scenario
	// PriceOf gives what is minimised. A node whose price is unknown is never bought.
	PriceOf func(*model.Node) model.Price
	// Survive has an attribute for each kind of failure: the nodes with each value die in turn.
	Survive []model.Attribute
	// Obstacles are those of the plan's nodes.
	Obstacles []guard.Obstacle
	// Known, if set, is some of the plan's nodes that are thought to hold everything. The search tries their like too.
	Known   []*model.Node
	Wording model.Wording
	// Progress, if set, is told of each mix that is tried.
	Progress func(tried int)
}

// Result is the cheapest mix that was found.
type Result struct {
	// Pools is empty, and Planned nil, if none was found.
	Pools   []Pool
	Planned *sim.Result
	// Trials counts those in which it held, with all seeds.
	Trials int
	// Unhelped is what is short on it, and on any other. If none was found, it is what the last try left short.
	Unhelped []api.Unserved
	// Bound is in millionths, as a price is.
	Bound int64
	// Exhaustive is set if every cheaper mix has been ruled out.
	Exhaustive bool
	// Foreign is set if it has a type that the nodes it stands in for do not have.
	Foreign bool
	// Settled holds the running workloads with an affinity whose peers are taken to stay in their zones.
	Settled []*model.Workload
}

// Find searches for the cheapest mix.
func Find(ctx context.Context, planned *sim.Result, options Options) (*Result, error) {
	s := newSearch(ctx, newMarket(planned, options, false))
	if err := s.run(); err != nil {
		return nil, err
	}
	result := &Result{Bound: s.fixedPrice() + s.bound, Exhaustive: s.exhaustive, Settled: s.settled}
	if s.best == nil {
		result.Unhelped = s.last.unhelped
		return result, nil
	}
	result.Pools, result.Planned, result.Unhelped = s.best.pools, s.best.planned, s.best.unhelped
	result.Trials = s.best.trials
	for _, bought := range s.best.purchase {
		result.Foreign = result.Foreign || !s.offers[bought.Item].own
	}
	return result, nil
}

// BoundOnKeeping returns a price that no subset of the plan's own nodes which holds its running replicas is below.
// A failure counts only if the whole cluster survives it now, so the caller leaves any other out of the options.
func BoundOnKeeping(planned *sim.Result, options Options) int64 {
	m := newMarket(planned, options, true)
	short := map[*model.Workload]bool{}
	for _, o := range planned.Outcomes {
		short[o.Workload] = o.Unplaced()
	}
	return m.fixedPrice() + m.problem(m.necessaryRows(func(d *demand) bool { return short[d.original] })).Relax().Bound
}
