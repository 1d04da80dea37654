package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// newNodes proposes growing each of a few pools whose members the replica may use.
func (s *analysis) newNodes() (proposals []proposal) {
	shape := s.attempt.Shape
	if shape.Binding != model.Scheduled || shape.Blocked != nil {
		return nil
	}
	const mostPools, mostNodes = 3, 1000
	taken := map[string]bool{}
	for _, node := range s.nodes {
		taken[node.Name] = true
	}
	// Managers come last, since more of them change the quorum.
	workers := func(pool model.NodeGroup) bool { return !s.nodes[pool.Members[0]].Manager }
	outage := s.result.Outage()
	pools := nodepool.Group(s.nodes, s.result.Scenario().Keys.Zone)
	slices.SortStableFunc(pools, func(a, b model.NodeGroup) int { return model.TrueFirst(workers(a), workers(b)) })
	for _, pool := range pools {
		givesUp := "the money that the nodes cost"
		if !workers(pool) {
			givesUp += "; they are managers, so the quorum grows too"
		}
		models := s.modelsOf(pool, outage)
		if len(models) == 0 || len(proposals) == mostPools {
			continue
		}
		described := slices.Contains(s.result.Scenario().Described, pool.Name)
		most := s.outcome.Shortfall()
		if outage.HasZones() {
			// A higher count would deal nodes to the dead zone too, so they are listed one by one.
			described = false
		}
		if described {
			// A NodePool deals its nodes over all its zones, wanted or not.
			most *= len(model.ValuesOf(model.Label(s.result.Scenario().Keys.Zone), s.nodes)) + 1
		}
		proposals = append(proposals, proposal{min(most, mostNodes), func(size int) remedy {
			edit, zones := model.Edit{Kind: model.EditAddNodes}, []string(nil)
			for number := 1; len(edit.Nodes) < size; number++ {
				like := models[len(edit.Nodes)%len(models)]
				if name := like.Name + "-new-" + strconv.Itoa(number); !taken[name] {
					edit.Nodes = append(edit.Nodes, nodepool.NewNodeLike(like, name))
				}
				if zone := like.Labels[s.result.Scenario().Keys.Zone]; zone != "" && !slices.Contains(zones, zone) {
					zones = append(zones, zone)
				}
			}
			where := ", like " + models[0].Name
			if described {
				edit.Pool, where = pool.Name, ""
			} else if zones != nil {
				where += ", in " + english.Abridge(zones, 4)
			}
			return oneEdit(edit, sentence("add %s to pool %s%s", english.Count(size, "node"), pool.Name, where), givesUp)
		}})
	}
	return proposals
}

// modelsOf returns one member of a pool for each live zone where a copy of it could take
// the replica, those that no spread holds back first.
func (s *analysis) modelsOf(pool model.NodeGroup, outage sim.Outage) (models []*model.Node) {
	shape := s.attempt.Shape
	rules := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	unskewed := func(id int) bool {
		return !slices.ContainsFunc(s.byNode[id], func(o *failedRule) bool { return o.Spread != nil && o.Spread.Key != model.HostnameLabel })
	}
	members := slices.SortedStableFunc(slices.Values(pool.Members), func(a, b int) int {
		return cmp.Or(model.TrueFirst(unskewed(a), unskewed(b)), model.FalseFirst(s.nodes[a].Down(), s.nodes[b].Down()))
	})
	seen := map[string]bool{}
	for _, id := range members {
		node, zone := s.nodes[id], s.nodes[id].Labels[s.result.Scenario().Keys.Zone]
		if seen[zone] {
			continue
		}
		clone := nodepool.NewNodeLike(node, node.Name+"-new")
		gets, _ := rules.Suits(clone)
		if !gets || outage.Takes(clone) {
			continue
		}
		seen[zone] = true
		if !slices.ContainsFunc(shape.Requests, func(a model.Amount) bool { return a.Value > node.Allocatable.Of(a.Resource) }) {
			models = append(models, node)
		}
	}
	return models
}
