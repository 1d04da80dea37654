package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
)

// rate writes the key of each node that is open, and 0 for the others.
func (cs *compiledShape) rate(nodes []NodeID, open nodeset.Set, keys []ranks.Key) {
	rankOf, salt := cs.cluster.ties.RankOf, cs.salt()
	keys = keys[:len(nodes)]
	for i, node := range nodes {
		keys[i] = 0
		if open.Has(node) {
			keys[i] = ranks.Key(rankOf[node] ^ salt).Plus(1)
		}
	}
	cs.addOwnScores(nodes, keys)
}

// breakTies writes each node's key, with no scores in it yet.
func (cs *compiledShape) breakTies(nodes []NodeID, keys []ranks.Key) {
	rankOf, salt := cs.cluster.ties.RankOf, cs.salt()
	for i, node := range nodes {
		keys[i] = ranks.Key(rankOf[node] ^ salt).Plus(1)
	}
}

// addOwnScores adds the scores that depend on the node alone to each key that is not 0.
func (cs *compiledShape) addOwnScores(nodes []NodeID, keys []ranks.Key) {
	if cs.bindsClaims {
		for i, node := range nodes {
			if keys[i] != 0 {
				keys[i] = keys[i].Plus(cs.volumeScore(node))
			}
		}
	}
	cs.scorer.AddTotals(nodes, keys)
}

// rateFeasible is rate for nodes that are known to fit. The keys are valid until the next call.
func (cs *compiledShape) rateFeasible(nodes []NodeID) []ranks.Key {
	s := &cs.cluster.scratch
	s.keys = slices.Grow(s.keys[:0], len(nodes))[:len(nodes)]
	cs.breakTies(nodes, s.keys)
	cs.addOwnScores(nodes, s.keys)
	return s.keys
}

// bestOf returns the greatest key, with every score in it, of some feasible nodes that are like the rest of their classes.
func (cs *compiledShape) bestOf(nodes []NodeID) (best ranks.Key) {
	relative, positions := cs.cluster.scratch.relative, cs.filter.Positions
	for i, key := range cs.rateFeasible(nodes) {
		best = max(best, key.Plus(relative[positions[nodes[i]].Class]))
	}
	return best
}
