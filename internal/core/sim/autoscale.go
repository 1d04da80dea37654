package sim

import (
	"context"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// ScaleUp is nodes that an autoscaled pool would have to add.
type ScaleUp struct {
	Pool string
	Add  int
	// Left is the shortfall that remains once every pool has added its nodes.
	Left int
}

// Autoscale finds few nodes that place as many waiting replicas as growing every
// pool to its maximum would. Each count is proved by planning again, so the new
// nodes run their daemons too.
func (r *Result) Autoscale(ctx context.Context) error {
	scenario, options := r.planner.scenario, r.planner.options
	if len(scenario.Pools) == 0 || !slices.ContainsFunc(r.Outcomes, func(o *Outcome) bool { return o.Pending > 0 }) {
		return nil
	}
	options.Trials, options.Progress, options.forComparison = r.Trials, nil, true
	var failure error
	pools := r.poolsOutsideOutage()
	added := make([]int, len(pools))
	shortfall := func() int {
		grown := *scenario
		for i, pool := range pools {
			grown.Nodes = slices.Concat(grown.Nodes, pool.Spare[:added[i]])
		}
		result, err := Run(ctx, &grown, options)
		if err != nil {
			failure = err
			return 0
		}
		return result.Shortfall()
	}
	// No pool needs more new nodes than there are replicas without one, in each zone.
	for i, pool := range pools {
		zones := max(1, len(model.ValuesOf(model.Label(scenario.Keys.Zone), pool.Spare)))
		added[i] = min(len(pool.Spare), r.Shortfall()*zones)
	}
	best := shortfall()
	if best >= r.Shortfall() {
		return failure
	}
	for i := range slices.Backward(added) {
		added[i] = sort.Search(added[i], func(count int) bool {
			added[i] = count
			return shortfall() <= best
		})
	}
	for i, pool := range pools {
		if added[i] > 0 {
			r.ScaleUps = append(r.ScaleUps, ScaleUp{Pool: pool.Name, Add: added[i], Left: best})
		}
	}
	return failure
}

// poolsOutsideOutage returns the pools that may grow. A node that would be dead on arrival
// goes to one of its pool's live zones instead, since maxCount bounds only the total.
func (r *Result) poolsOutsideOutage() (pools []model.Pool) {
	outage := r.Outage()
	for _, pool := range r.Scenario().Pools {
		if slices.ContainsFunc(pool.Spare, outage.Takes) {
			pool.Spare = r.dealToLiveZones(pool, outage)
		}
		pools = append(pools, pool)
	}
	return pools
}

func (r *Result) dealToLiveZones(pool model.Pool, outage Outage) (spares []*model.Node) {
	var oneByZone []*model.Node
	seen := map[string]bool{}
	for _, node := range slices.Concat(pool.Spare, r.Scenario().Nodes) {
		zone := node.Labels[r.Scenario().Keys.Zone]
		if node.Labels[model.PoolLabel] == pool.Name && !seen[zone] && !outage.Takes(node) {
			seen[zone] = true
			oneByZone = append(oneByZone, node)
		}
	}
	if len(oneByZone) == 0 {
		return nil
	}
	for i, spare := range pool.Spare {
		spares = append(spares, nodepool.NewNodeLike(oneByZone[i%len(oneByZone)], spare.Name))
	}
	return spares
}
