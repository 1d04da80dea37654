// Package cost says what a cluster's nodes cost, which of them can go, and which set of nodes would hold everything for least.
//
// Package removal answers the second question and package mix the third. Package guard holds what neither may give up,
// and package cover the arithmetic of choosing among offers.
package cost

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/cost/mix"
	"github.com/berth-scheduler/berth/internal/ask/cost/removal"
	"github.com/berth-scheduler/berth/internal/ask/drain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Options say what the nodes must withstand, and whether any may be bought.
type Options struct {
	// Survive has an attribute for each kind of failure: the nodes with each value die in turn.
	Survive []model.Attribute
	// Keep has nodes only removed.
	Keep     bool
	Platform drain.Platform
	// Progress, if set, is told of each proof of a removal and each mix that is tried.
	Progress func(step string, number int)
}

// Result is the answer, less its verdict and the text of its NodePools.
type Result struct {
	Document *api.Cost
	// Pools describe the cheapest mix, and empty the described pools that it has no use for.
	Pools []model.PoolDescription
	// Facts are what the verdict is reached from.
	Facts verdict.Facts
}

// question holds what the parts of an answer share.
type question struct {
	Options
	ctx context.Context
	// scenario has the pools that may grow, which the plan's own lacks.
	scenario  *model.Scenario
	planned   *sim.Result
	prices    pricing
	obstacles []guard.Obstacle
	namer     *mix.Namer
	// onMix is the plan on the cheapest mix. It is nil if that is what remains of today's nodes.
	onMix  *sim.Result
	result Result
}

// Assess answers for a scenario that Enforcing has returned, given a plan of what Standing makes of it.
func Assess(ctx context.Context, scenario *model.Scenario, planned *sim.Result, options Options) (*Result, error) {
	q := &question{
		Options: options, ctx: ctx, scenario: scenario, planned: planned,
		prices: pricingOf(scenario), obstacles: guard.Obstacles(planned), namer: mix.NewNamer(scenario),
	}
	q.result.Document = &api.Cost{Unit: q.prices.unit, Currency: scenario.Prices.Currency, Keep: options.Keep, BeyondHelp: []api.Unserved{}}
	removed, err := q.remove()
	if err != nil {
		return nil, err
	}
	q.describeToday(removed)
	q.describeRemoval(removed)
	if err := q.findCheapest(removed); err != nil {
		return nil, err
	}
	q.addFacts(removed)
	return &q.result, nil
}

func (q *question) progress(step string) func(int) {
	if q.Progress == nil {
		return nil
	}
	return func(number int) { q.Progress(step, number) }
}

// isRunning reports whether the inputs show any replica on a node. If they do not, the cluster is only a description.
func (q *question) isRunning() bool {
	return slices.ContainsFunc(q.scenario.Workloads, func(w *model.Workload) bool {
		return slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return r.Node != "" })
	})
}

func (q *question) remove() (*removal.Result, error) {
	options := removal.Options{
		PriceOf: q.prices.of, Survive: q.Survive, Obstacles: q.obstacles, Platform: q.Platform, Progress: q.progress("Drain"),
		Groups: q.scenario.ScaledPools,
	}
	if !q.isRunning() {
		options.Renumber = func(nodes []*model.Node) []*model.Node { return mix.NodesOf(q.namer.Pools(nodes)) }
	}
	return removal.Find(q.ctx, q.planned, options)
}

func (q *question) findCheapest(removed *removal.Result) error {
	options := mix.Options{
		Scenario: q.scenario, PriceOf: q.prices.of, Survive: q.Survive, Obstacles: q.obstacles, Known: removed.Remaining,
		Wording: q.Platform.Wording(), Progress: q.progress("Mix"),
	}
	if q.Keep {
		if removed.LacksRoom || len(removed.Stranded) > 0 {
			options.Survive = nil
		}
		q.keepRemaining(removed, mix.BoundOnKeeping(q.planned, options))
		return nil
	}
	found, err := mix.Find(q.ctx, q.planned, options)
	if err != nil {
		return err
	}
	if q.remainingIsBetter(removed, found) {
		q.keepRemaining(removed, found.Bound)
		return nil
	}
	d := q.result.Document
	d.BeyondHelp = append(d.BeyondHelp, found.Unhelped...)
	d.LowerBound = amount(found.Bound)
	if found.Planned == nil {
		return nil
	}
	q.onMix = found.Planned
	q.describeMix(found.Pools)
	d.Cheapest.Trials, d.Cheapest.Exhaustive = found.Trials, found.Exhaustive
	q.result.Facts.Notes = slices.Concat(found.Planned.Notes, mixNotes(found))
	return nil
}

// remainingIsBetter is true where replicas run more tightly now than the scheduler would place them afresh.
func (q *question) remainingIsBetter(removed *removal.Result, found *mix.Result) bool {
	price, unpriced := q.prices.total(removed.Remaining)
	if unpriced > 0 || removed.LacksRoom || slices.ContainsFunc(q.planned.Outcomes, (*sim.Outcome).Unplaced) || len(removed.Remaining) == 0 {
		return false
	}
	if found.Planned == nil || slices.ContainsFunc(found.Unhelped, func(u api.Unserved) bool { return u.Lose == "" }) {
		return true
	}
	// A failure that strands something today may strand nothing on the mix, which has nodes in other zones.
	strandsMore := len(removed.Stranded) > len(found.Unhelped)
	mixPrice, _ := q.prices.total(mix.NodesOf(found.Pools))
	return price < mixPrice && !strandsMore
}

// keepRemaining makes today's nodes, less the removable ones, the cheapest mix.
func (q *question) keepRemaining(removed *removal.Result, bound int64) {
	d := q.result.Document
	q.describeMix(q.namer.Pools(removed.Remaining))
	d.Cheapest.Remaining = true
	// Running replicas may break rules that the bound counts on.
	d.LowerBound = min(amount(bound), d.Cheapest.Price)
	for _, o := range q.planned.Outcomes {
		if o.Unplaced() {
			d.BeyondHelp = append(d.BeyondHelp, mix.Unhelped(q.planned, o, q.Platform.Wording()))
		}
	}
	d.BeyondHelp = append(d.BeyondHelp, removed.Stranded...)
}
