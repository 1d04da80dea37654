package plan

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// scaleUps describes the nodes that autoscalers add, by pool.
func scaleUps(result *sim.Result) (all []api.ScaleUp) {
	added := result.NewNodes()
	if len(added) == 0 {
		return nil
	}
	scenario, replicasOn := result.Scenario(), map[engine.NodeID]int{}
	for _, o := range result.Outcomes {
		for replica := range o.PlacedReplicas() {
			if replica.Shape.Binding == model.Scheduled {
				replicasOn[replica.Node]++
			}
		}
	}
	for _, node := range added {
		arrival := node.Arrival
		pool := api.ScaledPool{Autoscaler: string(arrival.Pool.Autoscaler), Pool: arrival.Pool.Name}
		at := slices.IndexFunc(all, func(up api.ScaleUp) bool { return up.ScaledPool == pool })
		if at < 0 {
			at, all = len(all), append(all, api.ScaleUp{ScaledPool: pool, Left: result.Shortfall(), Currency: scenario.Prices.Currency})
		}
		id, _ := result.Cluster.Lookup(node.Name)
		all[at].Add++
		all[at].Nodes = append(all[at].Nodes, api.NewNode{
			Name: node.Name, Type: node.InstanceType(), Zone: node.Labels[scenario.Keys.Zone], CapacityType: node.Labels[model.CapacityTypeLabel],
			Price: scenario.Prices.PriceOf(node).Optional(), Round: arrival.Round, Launching: arrival.Launching,
			Allocatable: node.Allocatable.Quantities(), Daemons: arrival.Daemons.Quantities(), Replicas: replicasOn[id],
		})
	}
	return all
}

func awaitingNodes(nodes []sim.NodeCount) (replicas int) {
	for _, on := range nodes {
		if on.Node != nil && on.Node.Arrival != nil {
			replicas += on.Replicas
		}
	}
	return replicas
}

// notScaled puts first the pools that come nearest to serving.
func notScaled(o *sim.Outcome) (all []api.NotScaled) {
	for _, near := range []bool{true, false} {
		for _, obstacle := range o.Obstacles {
			if near == (obstacle.Limits != nil || obstacle.Unsure) {
				all = append(all, api.NotScaled{
					ScaledPool: api.ScaledPool{Autoscaler: string(obstacle.Pool.Autoscaler), Pool: obstacle.Pool.Name},
					Message:    english.Sentence("no node comes from %s: %s", obstacle.Pool, obstacle.Reason), Unsure: obstacle.Unsure,
				})
			}
		}
	}
	return all
}
