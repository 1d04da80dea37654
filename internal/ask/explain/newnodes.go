package explain

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// shrunkOntoNewNodes is for a replica that is too big for any node. It proposes a request that the biggest kind
// of node can hold, and more of those nodes. That ranks with the deep cuts, behind any cut that needs no node.
func (an *analysis) shrunkOntoNewNodes() (proposals []proposal) {
	allowed := an.allowed()
	for _, f := range an.rules {
		if f.Kind != model.RuleResource || f.Resource.PerCore() == 0 && f.Resource != model.Memory {
			continue
		}
		// A tenth of the node is left for its daemons.
		largest := an.largest(allowed, f.Resource)
		to := f.Resource.RoundDown(largest - largest/10)
		if largest >= f.Need || to < max(f.Need/10, 1) || an.inSmallerUnit(f) > 0 {
			continue
		}
		smaller := *an.attempt.Shape
		smaller.Requests = model.Resources{{Resource: f.Resource, Value: to}}.Union(smaller.Requests)
		shrink := lower(an.workload(), f.Resource, f.Need, to, false).at(1)
		shrink.drastic = true
		for _, adding := range an.newNodes(&smaller) {
			joined := adding
			joined.at = func(size int) remedy { return joinRemedies(shrink, adding.at(size)) }
			proposals = append(proposals, joined)
		}
	}
	return proposals
}

// newNodes proposes growing each of a few pools whose members a replica of some shape may use.
func (an *analysis) newNodes(shape *model.Shape) (proposals []proposal) {
	scenario := an.result.Scenario()
	if shape.Binding != model.Scheduled || shape.Blocked != nil {
		return nil
	}
	const mostPools, mostNodes = 3, 1000
	needs := grow.Needs{
		Waiting: []grow.Demand{{Shape: shape, Replicas: max(an.outcome.Pending, an.wanted-an.outcome.Held)}},
		Keys:    []string{scenario.Keys.Zone}, Outage: grow.OutageOf(an.result),
	}
	// Managers come last, since more of them change the quorum.
	managers := func(pool model.NodeGroup) bool { return an.nodes[pool.Members[0]].Manager }
	pools := nodepool.Group(an.nodes, scenario.Keys.Zone)
	slices.SortStableFunc(pools, func(a, b model.NodeGroup) int { return model.FalseFirst(managers(a), managers(b)) })
	for _, pool := range pools {
		if len(proposals) == mostPools {
			break
		}
		kinds := needs.KindsAmong(an.membersToCopy(pool), false)
		if kinds == nil {
			continue
		}
		// A higher count would put nodes in a dead zone too, so they are then listed one by one.
		byCount := slices.Contains(scenario.Described, pool.Name) && !needs.Outage.HasZones()
		most := an.wanted
		if byCount {
			// A NodePool shares its nodes out over all its zones, wanted or not.
			most *= len(model.ValuesOf(model.Label(scenario.Keys.Zone), an.nodes)) + 1
		}
		proposals = append(proposals, proposal{
			most: min(most, mostNodes), start: grow.LowerBound(needs.Waiting, kinds),
			at: func(size int) remedy { return an.addNodes(pool.Name, kinds, size, byCount) },
		})
	}
	return proposals
}

// addNodes adds nodes of some kinds in turn, or with byCount raises a NodePool's count.
func (an *analysis) addNodes(pool string, kinds []*model.Node, size int, byCount bool) remedy {
	edit, zones := model.Edit{Kind: model.EditAddNodes}, []string(nil)
	for number := 1; len(edit.Nodes) < size; number++ {
		like := kinds[len(edit.Nodes)%len(kinds)]
		name := like.Name + "-new-" + strconv.Itoa(number)
		if _, taken := an.result.Cluster.Lookup(name); !taken {
			edit.Nodes = append(edit.Nodes, nodepool.NewNodeLike(like, name))
		}
		if zone := like.Labels[an.result.Scenario().Keys.Zone]; zone != "" && !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	where := ""
	// A pool that no label names is known best by one of its nodes.
	if !byCount && !slices.Contains(slices.Collect(maps.Values(kinds[0].Labels)), pool) {
		where = ", like " + kinds[0].Name
	}
	if keys := an.result.Scenario().Keys; byCount {
		edit.Pool = pool
	} else if zones != nil {
		where += ", in " + domains(keys, keys.Zone, zones)
	}
	givesUp := api.CostOfNodes
	if kinds[0].Manager {
		givesUp += "; they are managers, so the quorum grows too"
	}
	return oneEdit(edit, sentence("add %s to pool %s%s", english.Count(size, "node"), pool, where), givesUp)
}

// membersToCopy returns a pool's members, those first that no spread holds the replica back from.
func (an *analysis) membersToCopy(pool model.NodeGroup) (members []*model.Node) {
	unskewed := func(id int) bool {
		return !slices.ContainsFunc(an.byNode[id], func(o *failedRule) bool { return o.Spread != nil && o.Spread.Key != model.HostnameLabel })
	}
	for _, id := range slices.SortedStableFunc(slices.Values(pool.Members), func(a, b int) int {
		return cmp.Or(model.TrueFirst(unskewed(a), unskewed(b)), model.FalseFirst(an.nodes[a].Down(), an.nodes[b].Down()))
	}) {
		members = append(members, an.nodes[id])
	}
	return members
}
