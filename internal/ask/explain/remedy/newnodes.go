package remedy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// shrunkOntoNewNodes is for a replica that is too big for any node. It proposes a request that the biggest kind
// of node can hold, and more of those nodes. That ranks with the deep cuts, behind any cut that needs no node.
func (pr *proposer) shrunkOntoNewNodes() (proposals []Proposal) {
	allowed := pr.Allowed()
	for _, f := range pr.Rules {
		if f.Kind != model.RuleResource || f.Resource.PerCore() == 0 && f.Resource != model.Memory {
			continue
		}
		// A tenth of the node is left for its daemons.
		largest := pr.Largest(allowed, f.Resource)
		to := f.Resource.RoundDown(largest - largest/10)
		if largest >= f.Need || to < max(f.Need/10, 1) || pr.InSmallerUnit(f) > 0 {
			continue
		}
		smaller := *pr.Attempt.Shape
		smaller.Requests = model.Resources{{Resource: f.Resource, Value: to}}.Union(smaller.Requests)
		shrink := lower(pr.Workload(), f.Resource, f.Need, to, false).At(1)
		shrink.Drastic = true
		for _, adding := range pr.newNodes(&smaller) {
			joined := adding
			joined.At = func(size int) Remedy { return joinRemedies(shrink, adding.At(size)) }
			proposals = append(proposals, joined)
		}
	}
	return proposals
}

// newNodes proposes growing each of a few pools whose members a replica of some shape may use.
func (pr *proposer) newNodes(shape *model.Shape) (proposals []Proposal) {
	scenario := pr.Result.Scenario()
	if shape.Binding != model.Scheduled || shape.Blocked != nil {
		return nil
	}
	const mostPools, mostNodes = 3, 1000
	needs := grow.Needs{
		Waiting: []grow.Demand{{Shape: shape, Replicas: max(pr.Outcome.Pending, pr.wanted-pr.Outcome.Held)}},
		Keys:    []string{scenario.Keys.Zone}, Outage: grow.OutageOf(pr.Result),
	}
	// Managers come last, since more of them change the quorum.
	managers := func(pool model.NodeGroup) bool { return pr.Nodes[pool.Members[0]].Manager }
	pools := nodepool.Group(pr.Nodes, scenario.Keys.Zone)
	slices.SortStableFunc(pools, func(a, b model.NodeGroup) int { return model.FalseFirst(managers(a), managers(b)) })
	for _, pool := range pools {
		if len(proposals) == mostPools {
			break
		}
		kinds := needs.KindsAmong(pr.membersToCopy(pool), false)
		if kinds == nil || pr.isAutoscaled(kinds[0]) {
			continue
		}
		// A higher count would put nodes in a dead zone too, so they are then listed one by one.
		byCount := slices.Contains(scenario.Described, pool.Name) && !needs.Outage.HasZones()
		most := pr.wanted
		if byCount {
			// A NodePool shares its nodes out over all its zones, wanted or not.
			most *= len(model.ValuesOf(model.Label(scenario.Keys.Zone), pr.Nodes)) + 1
		}
		proposals = append(proposals, Proposal{
			Most: min(most, mostNodes), Start: grow.LowerBound(needs.Waiting, kinds),
			At: func(size int) Remedy { return pr.addNodes(pool.Name, kinds, size, byCount) },
		})
	}
	return proposals
}

// addNodes adds nodes of some kinds in turn, or with byCount raises a NodePool's count.
func (pr *proposer) addNodes(pool string, kinds []*model.Node, size int, byCount bool) Remedy {
	edit, zones := model.Edit{Kind: model.EditAddNodes}, []string(nil)
	for number := 1; len(edit.Nodes) < size; number++ {
		like := kinds[len(edit.Nodes)%len(kinds)]
		name := like.Name + "-new-" + strconv.Itoa(number)
		if _, taken := pr.Result.Cluster.Lookup(name); !taken {
			edit.Nodes = append(edit.Nodes, nodepool.NewNodeLike(like, name))
		}
		if zone := like.Labels[pr.Result.Scenario().Keys.Zone]; zone != "" && !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	where := ""
	// A pool that no label names is known best by one of its nodes.
	if !byCount && !slices.Contains(slices.Collect(maps.Values(kinds[0].Labels)), pool) {
		where = ", like " + kinds[0].Name
	}
	if keys := pr.Result.Scenario().Keys; byCount {
		edit.Pool = pool
	} else if zones != nil {
		where += ", in " + explain.Domains(keys, keys.Zone, zones)
	}
	givesUp := api.CostOfNodes
	if kinds[0].Manager {
		givesUp += "; they are managers, so the quorum grows too"
	}
	return oneEdit(edit, english.Sentence("add %s to pool %s%s", english.Count(size, "node"), pool, where), givesUp)
}

// membersToCopy returns a pool's members, those first that no spread holds the replica back from.
func (pr *proposer) membersToCopy(pool model.NodeGroup) (members []*model.Node) {
	unskewed := func(id int) bool {
		return !slices.ContainsFunc(pr.ByNode[id], func(o *explain.FailedRule) bool {
			return o.Spread != nil && o.Spread.Key != model.HostnameLabel
		})
	}
	for _, id := range slices.SortedStableFunc(slices.Values(pool.Members), func(a, b int) int {
		return cmp.Or(model.TrueFirst(unskewed(a), unskewed(b)), model.FalseFirst(pr.Nodes[a].Down(), pr.Nodes[b].Down()))
	}) {
		members = append(members, pr.Nodes[id])
	}
	return members
}
