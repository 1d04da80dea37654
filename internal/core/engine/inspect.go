package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Refusals appends every hard rule that the replica fails on one node, in the
// order of their kinds. It appends none exactly when Fits is true.
func (c *Cluster) Refusals(shape *model.Shape, node NodeID, refusals []model.Refusal) []model.Refusal {
	start := len(refusals)
	if shape.Blocked != nil {
		refusals = append(refusals, model.Refusal{Kind: model.RuleBlocked, Source: shape.Blocked.Source})
	}
	v := c.compiled(shape)
	refusals = v.explainClaims(node, v.explainRoom(node, v.explainStatic(node, refusals)))
	for _, check := range v.peerChecks {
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

// Inspect returns every node's verdict, indexed by NodeID.
func (c *Cluster) Inspect(shape *model.Shape) []NodeResult {
	verdicts := make([]NodeResult, len(c.nodes))
	var entrants []candidate
	for id := range verdicts {
		node := NodeID(id)
		verdicts[id].Refusals = c.Refusals(shape, node, nil)
		if len(verdicts[id].Refusals) == 0 {
			entrants = append(entrants, candidate{node: node, represents: 1})
		}
	}
	v := c.compiled(shape)
	v.scoreRelative(entrants)
	for i := range entrants {
		e := &entrants[i]
		v.scorer.itemise(e.node, &e.scores)
		e.scores[model.ScoreVolumes] = v.volumeScore(e.node)
		verdicts[e.node].Scores = e.scores
	}
	return verdicts
}

// Emptiest returns the counted nodes in the domains that hold a hard spread rule's minimum down.
func (c *Cluster) Emptiest(shape *model.Shape, rule *model.Spread) (nodes []NodeID) {
	for _, check := range c.compiled(shape).peerChecks {
		if spread, isSpread := check.(*hardSpread); isSpread && spread.rule == rule && spread.peers.minimum != nil {
			for node := range spread.peers.counted.all() {
				if spread.peers.inDomainOf(node) == spread.peers.minimum.least {
					nodes = append(nodes, node)
				}
			}
		}
	}
	return nodes
}
