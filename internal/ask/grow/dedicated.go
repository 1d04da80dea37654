package grow

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// RaiseDedicated goes on raising each small pool that is growing and shares no workload with another, by planning that pool alone.
// Such a pool can take several tries, and each would otherwise cost a plan of the whole cluster.
// This proves nothing: that plan must follow.
func (t *TopUp) RaiseDedicated(ctx context.Context, planned *sim.Result, wanted func(*model.Workload) bool) {
	const mostTries, smallOneIn = 12, 4
	scenario := planned.Scenario()
	if scenario.Autoscales() {
		return
	}
	pools := nodepool.Group(scenario.Nodes, scenario.Keys.Zone)
	for _, kinds := range t.pools {
		pool := pools[slices.IndexFunc(pools, func(pool model.NodeGroup) bool { return pool.Name == kinds[0].pool })]
		if t.addedOf(kinds) == 0 || len(pool.Members) > len(scenario.Nodes)/smallOneIn || hasDevices(kinds[0].like) {
			continue
		}
		part := partFor(scenario, pool)
		if part == nil {
			continue
		}
		replanner := planned.NewReplannerNear(part)
		for range mostTries {
			own := slices.DeleteFunc(t.Additions(), func(add Addition) bool { return add.Pool != pool.Name })
			result, err := replanner.PlanWith(ctx, WithNodes(part, NewNodes(own)), sim.Variation{Trials: planned.Trials})
			if err != nil || !t.Raise(result.End(), wanted) {
				break
			}
		}
	}
}

// partFor returns a scenario of one pool's nodes and their workloads. It is nil if any but a daemon may use both the pool and other nodes.
func partFor(scenario *model.Scenario, pool model.NodeGroup) *model.Scenario {
	part := *scenario
	part.Nodes, part.Workloads, part.Notes = nil, nil, nil
	inPool := map[string]bool{}
	for _, id := range pool.Members {
		part.Nodes, inPool[scenario.Nodes[id].Name] = append(part.Nodes, scenario.Nodes[id]), true
	}
	isOnPool := func(replica model.Replica) bool { return inPool[replica.Node] || inPool[replica.Pin] }
	finder := reachFinder{nodes: scenario.Nodes, inPool: inPool, known: map[string]reach{}}
	for _, w := range scenario.Workloads {
		template := w.Template
		if template == nil && len(w.Replicas) > 0 {
			template = w.Replicas[0].Template
		}
		if template == nil {
			continue
		}
		if w.Mode == model.PerNode || template.Shape.Binding != model.Scheduled {
			own := *w
			own.Replicas = slices.DeleteFunc(slices.Clone(w.Replicas), func(replica model.Replica) bool { return !isOnPool(replica) })
			if w.Mode == model.PerNode || len(own.Replicas) > 0 {
				part.Workloads = append(part.Workloads, &own)
			}
			continue
		}
		switch r := finder.of(template.Shape); {
		case r.pool && !r.others:
			part.Workloads = append(part.Workloads, w)
		case r.pool || slices.ContainsFunc(w.Replicas, isOnPool):
			return nil
		}
	}
	return &part
}

// reach is where a replica's rules about nodes let it go.
type reach struct{ pool, others bool }

// reachFinder goes through the nodes once for each set of rules, since most workloads have the same.
type reachFinder struct {
	nodes  []*model.Node
	inPool map[string]bool
	known  map[string]reach
	// rules and key are memory for one shape at a time.
	rules []model.NodeRule
	key   mapkey.Key
}

func (f *reachFinder) of(shape *model.Shape) reach {
	f.rules = shape.AppendWorkloadRules(f.rules[:0])
	f.key = f.key[:0].NodeRules(f.rules).Tolerations(shape.Tolerations)
	found, known := f.known[string(f.key)]
	if known {
		return found
	}
	eligibility := model.Eligibility{Rules: f.rules, Tolerations: shape.Tolerations}
	for _, node := range f.nodes {
		if allowed, _ := eligibility.Suits(node); allowed {
			found.pool, found.others = found.pool || f.inPool[node.Name], found.others || !f.inPool[node.Name]
		}
	}
	f.known[string(f.key)] = found
	return found
}
