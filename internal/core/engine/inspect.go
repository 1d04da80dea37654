package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Refusals appends every hard rule that the replica fails on one node, in the
// order of their kinds. It appends none exactly when Fits is true.
func (c *Cluster) Refusals(shape *model.Shape, node NodeID, refusals []model.Refusal) []model.Refusal {
	start := len(refusals)
	if shape.Blocked != nil {
		refusals = append(refusals, model.Refusal{Kind: model.RuleBlocked, Source: shape.Blocked.Source})
	}
	cs := c.compiled(shape)
	refusals = cs.explainClaims(node, cs.explainRoom(node, cs.explainStatic(node, refusals)))
	refusals = cs.explainDevices(node, refusals)
	for _, check := range cs.peerChecks {
		if check.refuses(node) {
			refusals = append(refusals, check.explain(node))
		}
	}
	slices.SortStableFunc(refusals[start:], func(a, b model.Refusal) int { return cmp.Compare(a.Kind, b.Kind) })
	return refusals
}

// NodeResult is how one node looks to one replica.
type NodeResult struct {
	Refusals []model.Refusal
	// Scores are weighted, and are 0 for a node with refusals.
	Scores model.Scores
}

// Inspect returns every node's refusals or scores, indexed by NodeID.
func (c *Cluster) Inspect(shape *model.Shape) []NodeResult {
	results := make([]NodeResult, len(c.nodes))
	var candidates []candidate
	for id := range results {
		node := NodeID(id)
		results[id].Refusals = c.Refusals(shape, node, nil)
		if len(results[id].Refusals) == 0 {
			candidates = append(candidates, candidate{node: node, represents: 1})
		}
	}
	c.compiled(shape).scoreInFull(candidates)
	for i := range candidates {
		results[candidates[i].node].Scores = candidates[i].scores
	}
	return results
}

// TotalScores is Inspect for a caller that needs no reasons. It has the total score of each node where the replica fits.
func (c *Cluster) TotalScores(shape *model.Shape) map[NodeID]int64 {
	var candidates []candidate
	for node := range c.compiled(shape).filter.Eligible.Nodes() {
		if c.Fits(shape, node) {
			candidates = append(candidates, candidate{node: node, represents: 1})
		}
	}
	c.compiled(shape).scoreInFull(candidates)
	totals := make(map[NodeID]int64, len(candidates))
	for i := range candidates {
		totals[candidates[i].node] = candidates[i].scores.Total()
	}
	return totals
}

// scoreInFull itemises the scores of all the feasible nodes.
func (cs *compiledShape) scoreInFull(candidates []candidate) {
	cs.scoreRelative(candidates)
	for i := range candidates {
		cand := &candidates[i]
		cs.scorer.Itemise(cand.node, &cand.scores)
		cand.scores[model.ScoreVolumes] = cs.volumeScore(cand.node)
	}
}

// Emptiest returns the counted nodes of the domains with fewest peers, from which a hard spread rule measures skew.
func (c *Cluster) Emptiest(shape *model.Shape, rule *model.Spread) (nodes []NodeID) {
	for _, check := range c.compiled(shape).peerChecks {
		if spread, isSpread := check.(*hardSpread); isSpread && spread.rule == rule && spread.hasEnoughDomains() {
			for node := range spread.peers.counted.Nodes() {
				if spread.peers.inDomainOf(node) == spread.peers.minimum.least {
					nodes = append(nodes, node)
				}
			}
		}
	}
	return nodes
}

// ReachesVolumes reports whether any of the nodes that pass a test can reach all the volumes that a replica has already.
func (c *Cluster) ReachesVolumes(shape *model.Shape, test func(NodeID) bool) bool {
	cs := c.compiled(shape)
	reaching := nodeset.All(len(c.nodes))
	for i, admitted := range cs.filter.Admitted {
		if shape.NodeRules[i].Kind.Traits().FollowsVolume {
			reaching.Intersect(admitted)
		}
	}
	followsVolume := func(r model.Refusal) bool { return r.Kind.Traits().FollowsVolume }
	for node := range reaching.Nodes() {
		if test(node) && !slices.ContainsFunc(cs.explainClaims(node, nil), followsVolume) {
			return true
		}
	}
	return false
}

// explainStatic appends the refusals that do not depend on what is placed.
func (cs *compiledShape) explainStatic(id NodeID, refusals []model.Refusal) []model.Refusal {
	if cs.filter.Eligible.Has(id) {
		return refusals
	}
	node := cs.cluster.nodes[id]
	if node.Cordoned && nodeindex.RefusedByCordon(cs.shape) {
		refusals = append(refusals, model.Refusal{Kind: model.RuleCordon, Source: node.Source})
	}
	for _, taint := range node.Taints {
		if nodeindex.RefusedByTaint(cs.shape, taint) {
			refusals = append(refusals, model.Refusal{Kind: model.RuleTaint, Taint: taint, Source: node.Source})
		}
	}
	if node.State != model.NodeActive {
		refusals = append(refusals, model.Refusal{Kind: model.RuleNodeState, State: node.State, Source: node.Source})
	}
	for i, admitted := range cs.filter.Admitted {
		if rule := &cs.shape.NodeRules[i]; !admitted.Has(id) {
			refusals = append(refusals, model.Refusal{Kind: rule.Kind, Rule: rule, Source: rule.Source})
		}
	}
	return refusals
}
