package autoscale

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// PoolUse is how much of its limits a pool takes up.
type PoolUse struct {
	Pool model.PoolID
	// Limits count as in use the nodes that have arrived in the pool. Grew is set if it has bought any.
	Limits []model.PoolLimit
	Grew   bool
}

// LimitedPools returns the pools that have limits, and that are known to add nodes up to those.
func LimitedPools(scenario *model.Scenario) (all []PoolUse) {
	present := *scenario
	present.Nodes = those(scenario.Nodes, func(n *model.Node) bool { return n.Arrival == nil })
	pools := slices.Clone(scenario.ScaledPools)
	for _, described := range scenario.Pools {
		pools = append(pools, *describedPool(described, &present))
	}
	for _, p := range pools {
		if len(p.Limits) > 0 && p.Stopped == "" && p.Unknown == "" {
			limits := limitsWith(&p, scenario.Nodes)
			all = append(all, PoolUse{p.PoolID, limits, !slices.Equal(limits, p.Limits)})
		}
	}
	return all
}

// limitsWith returns a pool's limits, with those of some nodes that it has bought counted as in use.
func limitsWith(p *model.ScaledPool, nodes []*model.Node) []model.PoolLimit {
	limits := slices.Clone(p.Limits)
	for _, node := range nodes {
		if arrival := node.Arrival; arrival == nil || arrival.Pool != p.PoolID || arrival.Launching {
			continue
		}
		for i := range limits {
			limits[i].Used += node.CapacityOf(limits[i].Resource)
		}
	}
	return limits
}
