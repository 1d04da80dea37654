package cost

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/mix"
	"github.com/berth-scheduler/berth/internal/ask/cost/removal"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (q *question) describeToday(removed *removal.Result) {
	nodes, today := q.scenario.Nodes, &q.result.Document.Current
	price, _ := q.prices.total(nodes)
	today.Nodes, today.Price, today.Pools = len(nodes), amount(price), []api.PoolCost{}
	if q.prices.unit == api.PerHour {
		_, today.Unpriced = nodepool.Total(nodes, q.prices.list)
	}
	for _, o := range q.planned.Outcomes {
		today.Waiting += o.Pending
	}
	removable := map[*model.Node]bool{}
	for _, node := range removed.Removable {
		removable[node] = true
	}
	idle := 0.0
	for _, group := range nodepool.Group(nodes, q.scenario.Keys.Zone) {
		pool := q.describePool(group, removable)
		if pool.Price != nil {
			idle += *pool.Price * pool.Idle
		}
		today.Pools = append(today.Pools, pool)
	}
	if today.Price > 0 {
		today.Idle = rounded(idle / today.Price)
	}
	slices.SortStableFunc(today.Pools, func(a, b api.PoolCost) int {
		return cmp.Compare(*cmp.Or(b.Price, new(0.0)), *cmp.Or(a.Price, new(0.0)))
	})
}

func (q *question) describePool(group model.NodeGroup, removable map[*model.Node]bool) api.PoolCost {
	pool := api.PoolCost{Name: group.Name, Nodes: len(group.Members), Types: []string{}, Idle: 1}
	var members []*model.Node
	allocatable, requested := map[model.Resource]float64{}, map[model.Resource]float64{}
	for _, id := range group.Members {
		node := q.scenario.Nodes[id]
		members = append(members, node)
		for _, offered := range node.Allocatable {
			allocatable[offered.Resource] += float64(offered.Value)
			requested[offered.Resource] += float64(q.planned.Cluster.Requested(engine.NodeID(id), offered.Resource))
		}
		if name := node.InstanceType(); name != "" && !slices.Contains(pool.Types, name) {
			pool.Types = append(pool.Types, name)
		}
		if removable[node] {
			pool.Removable++
		}
	}
	slices.Sort(pool.Types)
	idle := func(resource model.Resource) float64 {
		return rounded(max(0, 1-requested[resource]/max(allocatable[resource], 1)))
	}
	for resource := range allocatable {
		pool.Idle = min(pool.Idle, idle(resource))
	}
	pool.IdleCPU, pool.IdleMemory = idle(members[0].Allocatable.CPUResource()), idle(model.Memory)
	price, unpriced := q.prices.total(members)
	if pool.Unpriced = unpriced; unpriced < len(members) {
		pool.Price = new(amount(price))
	}
	return pool
}

func (q *question) describeRemoval(removed *removal.Result) {
	d := q.result.Document
	saving, _ := q.prices.total(removed.Removable)
	d.Removable, d.Moves, d.Disrupted, d.Saving, d.Kept = []string{}, []api.Move{}, []api.Disruption{}, amount(saving), removed.Kept
	if removed.Drain == nil {
		return
	}
	for _, step := range removed.Drain.Steps {
		d.Removable, d.Moves = append(d.Removable, step.Node), append(d.Moves, step.Moves...)
	}
	for _, hit := range removed.Drain.Workloads {
		if hit.GoesDown() || hit.Job || hit.LosesData != "" {
			d.Disrupted = append(d.Disrupted, hit)
		}
	}
	d.Commands = removed.Drain.Commands
}

func (q *question) describeMix(pools []mix.Pool) {
	nodes := mix.NodesOf(pools)
	price, unpriced := q.prices.total(nodes)
	cheapest := &api.Mix{Price: amount(price), Nodes: len(nodes), Unpriced: unpriced, Pools: []api.MixPool{}}
	for _, pool := range pools {
		cheapest.Pools = append(cheapest.Pools, q.rowsOf(pool)...)
		q.result.Pools = append(q.result.Pools, model.PoolDescription{
			Name: pool.Name, Like: pool.Like, Count: len(pool.Nodes), Zones: mix.ShortestCycle(pool.Zones),
		})
	}
	q.result.Document.Cheapest = cheapest
	q.emptyUnusedPools()
}

// rowsOf returns one for each of a pool's zones.
func (q *question) rowsOf(pool mix.Pool) (rows []api.MixPool) {
	for i, node := range pool.Nodes {
		zone := node.Labels[q.scenario.Keys.Zone]
		at := slices.IndexFunc(rows, func(row api.MixPool) bool { return row.Zone == zone })
		if at < 0 {
			at, rows = len(rows), append(rows, api.MixPool{
				Name: pool.Name, Zone: zone, Type: node.InstanceType(), Price: q.prices.of(node).Optional(),
				Allocatable: pool.Like.Allocatable.Quantities(),
			})
		}
		rows[at].Count++
		if i < pool.Existing {
			rows[at].Existing++
		}
	}
	slices.SortFunc(rows, func(a, b api.MixPool) int { return english.CompareNames(a.Zone, b.Zone) })
	return rows
}

// emptyUnusedPools lets the mix's documents be given after the old ones, which they then replace.
func (q *question) emptyUnusedPools() {
	examples := slices.Clone(q.scenario.Nodes)
	for _, pool := range q.scenario.Pools {
		examples = append(examples, pool.Spare[0])
	}
	for _, name := range q.scenario.Described {
		used := slices.ContainsFunc(q.result.Pools, func(p model.PoolDescription) bool { return p.Name == name })
		at := slices.IndexFunc(examples, func(node *model.Node) bool { return node.Labels[model.PoolLabel] == name })
		if !used && at >= 0 {
			like := &model.Node{Allocatable: examples[at].Allocatable}
			q.result.Pools = append(q.result.Pools, model.PoolDescription{Name: name, Like: like})
		}
	}
}
