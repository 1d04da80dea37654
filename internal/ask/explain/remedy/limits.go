package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// RaisedLimits proposes, for a few of the pools that a limit stops, room for some more of the cheapest node that would serve.
func RaisedLimits(result *sim.Result, outcome *sim.Outcome) (proposals []Proposal) {
	const mostPools, mostNodes = 3, 1000
	for _, obstacle := range outcome.Obstacles {
		if obstacle.Limits != nil && len(proposals) < mostPools {
			proposals = append(proposals, Proposal{
				// Whatever else waits takes its share of the new nodes.
				Most: min(max(result.Shortfall(), outcome.Whole().Worst.Short), mostNodes),
				At:   func(nodes int) Remedy { return raiseLimits(obstacle, nodes) },
			})
		}
	}
	return proposals
}

func raiseLimits(obstacle autoscale.Obstacle, nodes int) Remedy {
	edit := model.Edit{Kind: model.EditRaiseLimits, Scaled: obstacle.Pool}
	var changes []string
	for _, limit := range obstacle.Limits {
		r, was := limit.Resource, limit.Max
		limit.Max = limit.Used + int64(nodes)*obstacle.PerNode.Of(r)
		if limit.Max <= was {
			continue
		}
		if r.InBytes() {
			const gibibyte = 1 << 30
			limit.Max = (limit.Max + gibibyte - 1) / gibibyte * gibibyte
		}
		edit.PoolLimits = append(edit.PoolLimits, limit)
		name := map[model.Autoscaler]string{
			model.Karpenter: string(r) + " limit", model.ClusterAutoscaler: "maximum size", model.ByMaxCount: "maxCount",
		}[obstacle.Pool.Autoscaler]
		of := ""
		if changes == nil {
			of = " of " + obstacle.Pool.String()
		}
		changes = append(changes, fmt.Sprintf("the %s%s from %s to %s", name, of, r.Format(was), r.Format(limit.Max)))
	}
	return oneEdit(edit, english.Sentence("raise %s", strings.Join(changes, ", and ")), api.CostOfNodes)
}

// isAutoscaled reports whether an autoscaler is known to decide how many nodes a node's pool has. Adding one by hand is no fix there.
func (pr *proposer) isAutoscaled(node *model.Node) bool {
	scenario := pr.Result.Scenario()
	return len(pr.Outcome.Obstacles) > 0 && (node.Arrival != nil ||
		slices.ContainsFunc(scenario.Pools, func(p model.Pool) bool { return p.Name == node.Labels[model.PoolLabel] }) ||
		slices.ContainsFunc(scenario.ScaledPools, func(p model.ScaledPool) bool {
			return p.Autoscaler == model.Karpenter && p.Unknown == "" && p.Name == node.Labels[model.KarpenterPoolLabel]
		}))
}
