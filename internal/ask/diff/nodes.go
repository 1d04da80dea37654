package diff

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// nodesChange returns nil if the nodes are as many, and cost the same, on both sides.
func nodesChange(before, after *model.Scenario) *api.NodesChange {
	was, unpricedBefore := nodepool.Total(before.Nodes, &before.Prices)
	now, unpricedAfter := nodepool.Total(after.Nodes, &after.Prices)
	if after.NodesUnread || len(before.Nodes) == len(after.Nodes) && was == now {
		return nil
	}
	change := &api.NodesChange{Before: totalOf(before, was), After: totalOf(after, now), Currency: after.Prices.Currency}
	if was.Millionths+now.Millionths > 0 || after.Prices.File != "" {
		change.Unpriced = slices.Compact(slices.Sorted(slices.Values(slices.Concat(unpricedBefore, unpricedAfter))))
	}
	return change
}

func totalOf(scenario *model.Scenario, price model.Price) api.NodesTotal {
	total := api.NodesTotal{Nodes: len(scenario.Nodes), Price: price.Optional()}
	for _, node := range scenario.Nodes {
		if !scenario.Prices.PriceOf(node).Known {
			total.Unpriced++
		}
	}
	return total
}
