package remedy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// mostNewNodes is the most that a higher limit makes room for.
const mostNewNodes = 1000

// RaisedLimits proposes, for a few of the pools that a limit stops, room for some more of the cheapest node that would serve.
func RaisedLimits(result *sim.Result, outcome *sim.Outcome) (proposals []Proposal) {
	const mostPools = 3
	for _, obstacle := range outcome.Obstacles {
		if obstacle.Limits != nil && len(proposals) < mostPools {
			proposals = append(proposals, Proposal{
				// Whatever else waits takes its share of the new nodes.
				Most: min(max(result.Shortfall(), outcome.Whole().Worst.Short), mostNewNodes),
				At:   func(nodes int) Remedy { return raiseLimits(obstacle, nodes) },
				Used: func(planned *model.Scenario) int { return nodesBought(obstacle, planned) },
			})
		}
	}
	return proposals
}

func raiseLimits(obstacle autoscale.Obstacle, nodes int) Remedy {
	return raiseTo(obstacle.Pool, obstacle.Limits, func(limit model.PoolLimit) int64 {
		return limit.Used + int64(nodes)*obstacle.PerNode.Of(limit.Resource)
	})
}

// nodesBought measures, in an obstacle's cheapest node, how much its pool has grown in another plan.
func nodesBought(obstacle autoscale.Obstacle, planned *model.Scenario) (nodes int) {
	for _, limit := range obstacle.Limits {
		if size := obstacle.PerNode.Of(limit.Resource); size > 0 {
			used := inUse(autoscale.LimitedPools(planned), obstacle.Pool, limit.Resource)
			nodes = max(nodes, int((used-limit.Used+size-1)/size))
		}
	}
	return nodes
}

// inUse returns what counts against a pool's limit, or 0 if the pool has bought no node.
func inUse(pools []autoscale.PoolUse, pool model.PoolID, resource model.Resource) int64 {
	for _, use := range pools {
		at := slices.IndexFunc(use.Limits, func(limit model.PoolLimit) bool { return limit.Resource == resource })
		if use.Pool == pool && use.Grew && at >= 0 {
			return use.Limits[at].Used
		}
	}
	return 0
}

// raiseTo raises those of a pool's limits that are below what a function wants of them. It has no edit if none is.
func raiseTo(pool model.PoolID, limits []model.PoolLimit, wanted func(model.PoolLimit) int64) Remedy {
	edit := model.Edit{Kind: model.EditRaiseLimits, Scaled: pool}
	var changes []string
	for _, limit := range limits {
		r, was := limit.Resource, limit.Max
		limit.Max = wanted(limit)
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
		}[pool.Autoscaler]
		of := ""
		if changes == nil {
			of = " of " + pool.String()
		}
		changes = append(changes, fmt.Sprintf("the %s%s from %s to %s", name, of, r.Format(was), r.Format(limit.Max)))
	}
	if changes == nil {
		return Remedy{}
	}
	return oneEdit(edit, english.Sentence("raise %s", strings.Join(changes, ", and ")), api.CostOfNodes)
}

// StoppedByLimit reports whether an autoscaler would add a node for a workload, but for a pool's limit.
func StoppedByLimit(o *sim.Outcome) bool {
	return slices.ContainsFunc(o.Obstacles, func(obstacle autoscale.Obstacle) bool { return obstacle.Limits != nil })
}

// AndNoLimits has a remedy put every pool's limits out of reach as well. That is no advice: its plan shows what the autoscalers would buy.
func AndNoLimits(result *sim.Result, first Remedy) Remedy {
	for _, use := range autoscale.LimitedPools(result.Scenario()) {
		first = first.and(raiseTo(use.Pool, use.Limits, func(limit model.PoolLimit) int64 {
			if limit.Resource == model.NodeCount {
				return limit.Used + mostNewNodes
			}
			return model.MaxAmount / 2
		}))
	}
	return first
}

// AndLimitsFor has a remedy raise the limits as well, to what the autoscalers bought in the plan of AndNoLimits.
// Each rise is larger by a margin, which is a share of itself.
func AndLimitsFor(result, unlimited *sim.Result, first Remedy, margin float64) Remedy {
	bought := autoscale.LimitedPools(unlimited.Scenario())
	for _, use := range autoscale.LimitedPools(result.Scenario()) {
		first = first.and(raiseTo(use.Pool, use.Limits, func(limit model.PoolLimit) int64 {
			used := inUse(bought, use.Pool, limit.Resource)
			rise, unit := max(0, used-limit.Max), max(limit.Resource.PerCore(), 1)
			return limit.Max + rise + int64(math.Ceil(margin*float64(rise/unit)))*unit
		}))
	}
	return first
}

// isAutoscaled reports whether an autoscaler is known to decide how many nodes a node's pool has. Adding one by hand is no fix there.
func (pr *proposer) isAutoscaled(node *model.Node) bool {
	scenario := pr.Result.Scenario()
	return len(pr.Outcome.Obstacles) > 0 && (node.Arrival != nil ||
		slices.ContainsFunc(scenario.Pools, func(p model.Pool) bool { return p.Name == node.Labels[model.PoolLabel] }) ||
		slices.ContainsFunc(scenario.ScaledPools, func(p model.ScaledPool) bool {
			if p.Autoscaler == model.Karpenter {
				return p.Unknown == "" && p.Name == node.Labels[model.KarpenterPoolLabel]
			}
			return pr.lacksOnlyHigherLimit(p) && slices.Contains(p.Members, node)
		}))
}

// lacksOnlyHigherLimit is false of a group in which only some zones suit the replica, since the cloud chooses the zone.
func (pr *proposer) lacksOnlyHigherLimit(group model.ScaledPool) bool {
	atLimit := func(obstacle autoscale.Obstacle) bool { return obstacle.Pool == group.PoolID && obstacle.Limits != nil }
	return slices.ContainsFunc(pr.Outcome.Obstacles, atLimit) &&
		!slices.ContainsFunc(group.Templates, func(template *model.Node) bool { return !template.Meets(pr.Attempt.Shape.NodeRules) })
}
