package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
)

// There are two ways to find the best node, and both find the same one. A search starts afresh each time, from indexes
// that all shapes share. A ranking costs a pass over the nodes to build, and then next to nothing for each replica.

// mostSearchedClasses keeps a search from shapes that tell very many groups of nodes apart, since each costs a pass over a set.
const mostSearchedClasses = 32

// scratch is memory for one choice at a time.
type scratch struct {
	open       nodeset.Set
	nodes      []NodeID
	keys       []ranks.Key
	candidates []candidate
	// relative holds, by base class, the sum of the relative scores.
	relative []int64
	// singledOut holds the feasible nodes that have peers, and candidateOf the position of each one's candidate.
	singledOut  []NodeID
	candidateOf []int
	// latestOfClass holds, by base class, one more than the position of its latest candidate, or 0.
	latestOfClass []int
	cursors       []nodescore.LevelCursor
	// mayTie holds the scans that were broken off since none of their nodes could have a higher score.
	mayTie []nodescore.LevelScan
	seen   visited
}

// choose searches until building a ranking would have been cheaper.
func (cs *compiledShape) choose() (NodeID, bool) {
	cs.choices++
	if cs.devices != nil {
		return cs.chooseWithDevices()
	}
	if cs.ranking.built || cs.rankingPays() {
		return cs.chooseFromRanking()
	}
	return cs.search()
}

// rankingPays compares estimates, whose unit is the time that it takes to score one node.
func (cs *compiledShape) rankingPays() bool {
	if len(cs.filter.BaseClasses) > mostSearchedClasses {
		return true
	}
	nodes := len(cs.cluster.nodes)
	searchCost := 32 + nodes/24
	if !cs.scoresAreBounded() {
		searchCost = nodes
	}
	return (cs.choices-1)*(searchCost+2*cs.loadCost) > 128+nodes+4*cs.loadCost
}

// withRoom returns the eligible nodes that have room for the replica. The set is valid until the next call.
func (cs *compiledShape) withRoom() nodeset.Set {
	s := &cs.cluster.scratch
	s.open = append(s.open[:0], cs.filter.Eligible...)
	for _, need := range cs.needs {
		need.Column.Thresholds().Narrow(s.open, need.Amount)
	}
	return s.open
}

// openNodes is withRoom, less the nodes that the replica's claims rule out.
func (cs *compiledShape) openNodes() nodeset.Set {
	open := cs.withRoom()
	if cs.claimsMayRefuse() {
		for node := range open.Nodes() {
			if !cs.suitsClaims(node) {
				open.Flip(node)
			}
		}
	}
	return open
}

// search finds the feasible nodes as sets, and has one node stand for each class of them in the relative scores.
func (cs *compiledShape) search() (NodeID, bool) {
	s, open := &cs.cluster.scratch, cs.openNodes()
	s.candidates = s.candidates[:0]
	cs.singleOutPeers(open)
	ofPeers, remaining := len(s.candidates), 0
	classes := cs.filter.ClassesAsSets()
	for _, class := range classes {
		count, one := open.Shared(class)
		switch {
		case count == 0:
		case cs.suitsPeers(one):
			s.candidates = append(s.candidates, candidate{node: one, represents: int32(count)})
			remaining += count
		default:
			open.Subtract(class)
		}
	}
	if len(s.candidates) == 0 {
		return 0, false
	}
	cs.scoreRelative(s.candidates)
	s.relative = slices.Grow(s.relative[:0], len(classes))[:len(classes)]
	clear(s.relative)
	mostForPeers := int64(0)
	for i := range s.candidates {
		cand := &s.candidates[i]
		cand.raw = cand.scores.Total()
		if i < ofPeers {
			mostForPeers = max(mostForPeers, cand.raw)
		} else {
			s.relative[cs.filter.Positions[cand.node].Class] = cand.raw
		}
	}
	// The likelier winners go first, so that more of the others can be passed over.
	var best ranks.Key
	if mostForPeers > slices.Max(s.relative) {
		best = cs.bestOfClasses(open, remaining, cs.bestOfPeers())
	} else {
		best = cs.bestOfClasses(open, remaining, 0)
		if cs.bindsClaims || mostForPeers+cs.scorer.Most() >= best.Score() {
			best = max(best, cs.bestOfPeers())
		}
	}
	return cs.cluster.ties.Node(best, cs.salt()), true
}

// bestOfClasses takes a set of so many feasible nodes, which are like the rest of their classes, and the best key so far.
func (cs *compiledShape) bestOfClasses(open nodeset.Set, count int, best ranks.Key) ranks.Key {
	if count > 32+4*len(open) && cs.scoresAreBounded() {
		return cs.bestByLevels(open, best)
	}
	s := &cs.cluster.scratch
	s.nodes = s.nodes[:0]
	for node := range open.Nodes() {
		s.nodes = append(s.nodes, node)
	}
	return max(best, cs.bestOf(s.nodes))
}

// bestOfPeers returns the greatest key, with every score in it, of the nodes that were singled out.
func (cs *compiledShape) bestOfPeers() (best ranks.Key) {
	s := &cs.cluster.scratch
	for i, key := range cs.rateFeasible(s.singledOut) {
		best = max(best, key.Plus(s.candidates[s.candidateOf[i]].raw))
	}
	return best
}

// singleOutPeers takes out of a set the nodes whose own replicas set them apart from their class. Of those that are feasible,
// one candidate stands for many that have the same class and the same counts.
func (cs *compiledShape) singleOutPeers(open nodeset.Set) {
	s := &cs.cluster.scratch
	s.singledOut, s.candidateOf = s.singledOut[:0], s.candidateOf[:0]
	// Comparing a node with only the latest of its class finds most of its like, and no more than speed depends on that.
	s.latestOfClass = slices.Grow(s.latestOfClass[:0], len(cs.filter.BaseClasses))[:len(cs.filter.BaseClasses)]
	clear(s.latestOfClass)
	for _, k := range cs.counters {
		if !k.splitsClasses {
			continue
		}
		for _, count := range k.source.Entries() {
			node := count.Node
			if !open.Has(node) {
				continue
			}
			open.Flip(node)
			if !cs.suitsPeers(node) {
				continue
			}
			latest := &s.latestOfClass[cs.filter.Positions[node].Class]
			if *latest == 0 || !cs.haveSameCounts(node, s.candidates[*latest-1].node) {
				s.candidates = append(s.candidates, candidate{node: node})
				*latest = len(s.candidates)
			}
			s.candidates[*latest-1].represents++
			s.singledOut, s.candidateOf = append(s.singledOut, node), append(s.candidateOf, *latest-1)
		}
	}
}

func (cs *compiledShape) haveSameCounts(a, b NodeID) bool {
	for _, k := range cs.counters {
		if k.splitsClasses && k.byNode[a] != k.byNode[b] {
			return false
		}
	}
	return true
}
