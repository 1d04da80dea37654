package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// scoresAreBounded reports whether a node's level limits its own scores for this shape.
func (cs *compiledShape) scoresAreBounded() bool {
	return cs.scorer.IsDefault && cs.shape.Profile.Weights[model.ScoreFit] > 0 && !cs.bindsClaims
}

// bestByLevels is bestOf for a set of nodes, of which it scores only those that might beat the best key so far.
// It first finds the best score, and then the node that wins the tie.
func (cs *compiledShape) bestByLevels(open nodeset.Set, best ranks.Key) ranks.Key {
	s := &cs.cluster.scratch
	s.cursors, s.mayTie = cs.scorer.AppendCursors(s.cursors[:0], open), s.mayTie[:0]
	limit := int64(-1)
	for i := range s.cursors {
		limit = max(limit, s.cursors[i].Limit)
	}
	mostRelative := slices.Max(s.relative)
	for limit >= 0 && limit+mostRelative >= best.Score() {
		next := int64(-1)
		for i := range s.cursors {
			c := &s.cursors[i]
			for ; c.Limit == limit; c.Descend() {
				scan := c.Scan()
				for scan.Left() > 0 && scan.Most+mostRelative > best.Score() {
					best = cs.advance(&scan, open, mostRelative, best)
				}
				if scan.Left() > 0 && scan.Most+mostRelative == best.Score() {
					s.mayTie = append(s.mayTie, scan)
				}
			}
			next = max(next, c.Limit)
		}
		limit = next
	}
	return cs.bestOfTies(open, mostRelative, best)
}

// advance scores the next node of a scan that could win, if there is one.
func (cs *compiledShape) advance(scan *nodescore.LevelScan, open nodeset.Set, mostRelative int64, best ranks.Key) ranks.Key {
	node, key, found := scan.Next(open, cs.cluster.ties.RankOf, cs.salt(), int64(best)-mostRelative<<32)
	if found && key.Plus(cs.cluster.scratch.relative[cs.filter.Positions[node].Class]) > best {
		return max(best, cs.bestOf([]NodeID{node}))
	}
	return best
}

// bestOfTies takes a key that has the best score. Where many nodes have that, one of the highest ranks soon does. So it tries
// those first, for about as long as it would take to finish the scans.
func (cs *compiledShape) bestOfTies(open nodeset.Set, mostRelative int64, best ranks.Key) ranks.Key {
	const nodesAtOnce, entriesPerNode = 8, 10
	s := &cs.cluster.scratch
	s.mayTie = slices.DeleteFunc(s.mayTie, func(scan nodescore.LevelScan) bool { return scan.Most+mostRelative < best.Score() })
	unscanned := 0
	for i := range s.mayTie {
		unscanned += s.mayTie[i].Left()
	}
	s.nodes = s.nodes[:0]
	for rank, node := range cs.cluster.ties.WinningOrder(cs.salt()) {
		if rank <= uint32(best) {
			return max(best, cs.bestOf(s.nodes))
		}
		unscanned--
		if unscanned < nodesAtOnce*entriesPerNode {
			break
		}
		if int(node) < len(cs.cluster.nodes) && open.Has(node) {
			s.nodes = append(s.nodes, node)
			unscanned -= entriesPerNode
		}
		if len(s.nodes) == nodesAtOnce {
			best, s.nodes = max(best, cs.bestOf(s.nodes)), s.nodes[:0]
		}
	}
	for i := range s.mayTie {
		for scan := &s.mayTie[i]; scan.Left() > 0; {
			best = cs.advance(scan, open, mostRelative, best)
		}
	}
	return best
}
