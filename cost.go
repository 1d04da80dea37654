package berth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// CostOptions say what the nodes that [Cluster.Cost] proposes must withstand, and whether it may buy any.
type CostOptions struct {
	Options
	// Survive has "node", "zone" or a label: each node, or the nodes with each value, die in turn.
	Survive []string
	// Keep has it only remove nodes.
	Keep bool
}

// Cost says what the nodes cost, which of them can go together, and which set of nodes would hold everything for least.
// Prices come from [Input.Prices] and from NodePools. With none, it minimises allocatable CPU.
func (c *Cluster) Cost(ctx context.Context, o CostOptions) (*api.Cost, error) {
	scenario := cost.Enforcing(c.loaded.Scenario)
	// A pool with no nodes yet is still on offer, and still has its labels.
	onOffer := &model.Scenario{Keys: scenario.Keys, Nodes: slices.Clone(scenario.Nodes)}
	for _, pool := range scenario.Pools {
		onOffer.Nodes = append(onOffer.Nodes, pool.Spare...)
	}
	if len(onOffer.Nodes) == 0 || o.Keep && len(scenario.Nodes) == 0 {
		return nil, cmp.Or(c.requireNodes(), errors.New("--keep needs some nodes to keep"))
	}
	survive, err := lookup.FailureDomains(o.Survive, onOffer)
	if err != nil {
		return nil, err
	}
	q, err := c.run(ctx, cost.Standing(scenario), o.Options, false)
	if err != nil {
		return nil, err
	}
	options := cost.Options{Survive: survive, Keep: o.Keep, Platform: c.loaded.Platform}
	if o.OnProgress != nil {
		options.Progress = func(step string, number int) { o.OnProgress(step, number, 0) }
	}
	result, err := cost.Assess(ctx, scenario, q.result, options)
	if err != nil {
		return nil, err
	}
	document := result.Document
	document.Answer, document.Survive = q.answer("Cost", result.Facts), slices.Clone(o.Survive)
	document.Plan = plan.Describe(q.result, nil, scenario.Refused, q.wording).Plan
	document.Refused = document.Plan.Refused
	if document.Cheapest != nil {
		document.Cheapest.Documents, err = c.loaded.WritePools(result.Pools)
	}
	return document, err
}
