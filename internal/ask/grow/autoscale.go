package grow

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// ScaleUp is nodes that an autoscaled pool would have to add.
type ScaleUp struct {
	Pool string
	Add  int
	// Left is the shortfall that remains once every pool has added its nodes.
	Left int
}

// Autoscale finds few nodes that place as many of a plan's waiting replicas as growing every pool to its maximum would.
func Autoscale(ctx context.Context, planned *sim.Result) ([]ScaleUp, error) {
	scenario := planned.Scenario()
	if len(scenario.Pools) == 0 || !slices.ContainsFunc(planned.Outcomes, func(o *sim.Outcome) bool { return o.Pending > 0 }) {
		return nil, nil
	}
	problem := Problem{Waiting: WaitingIn(planned), Short: planned.Shortfall(), Capped: true}
	// An autoscaler chooses the zones itself, so a pool has one kind, and its new nodes come in a given order.
	spares := map[*model.Node][]*model.Node{}
	outage := OutageOf(planned)
	for _, pool := range scenario.Pools {
		spare := pool.Spare
		if slices.ContainsFunc(spare, outage.Takes) {
			spare = inLiveZones(scenario, pool, outage)
		}
		if len(spare) == 0 {
			continue
		}
		// No pool needs more new nodes than there are replicas without one, in each zone.
		zones := max(1, len(model.ValuesOf(model.Label(scenario.Keys.Zone), spare)))
		problem.Pools = append(problem.Pools, Pool{Name: pool.Name, Kinds: spare[:1], Most: min(len(spare), problem.Short*zones)})
		spares[spare[0]] = spare
	}
	problem.Try = func(additions []Addition, _ int) (int, error) {
		grown := *scenario
		for _, add := range additions {
			grown.Nodes = slices.Concat(grown.Nodes, spares[add.Like][:add.Nodes])
		}
		result, err := planned.ReplanWith(ctx, &grown, sim.Variation{Trials: planned.Trials})
		if err != nil {
			return 0, err
		}
		return result.Shortfall(), nil
	}
	answer, err := Search(problem)
	if err != nil {
		return nil, err
	}
	var scaleUps []ScaleUp
	for _, add := range answer.Add {
		scaleUps = append(scaleUps, ScaleUp{Pool: add.Pool, Add: add.Nodes, Left: answer.Short})
	}
	return scaleUps, nil
}

// inLiveZones moves a pool's spare nodes to those of its zones that are up, since maxCount bounds only the total.
func inLiveZones(scenario *model.Scenario, pool model.Pool, outage Outage) (spares []*model.Node) {
	var oneByZone []*model.Node
	seen := map[string]bool{}
	for _, node := range slices.Concat(pool.Spare, scenario.Nodes) {
		zone := node.Labels[scenario.Keys.Zone]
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
