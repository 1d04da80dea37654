package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
)

// ranking finds top-scoring nodes for many replicas of one shape, and scores each node only once until it changes.
//
// It groups the nodes that spread and affinity treat alike, such as those of one zone with no peer on them, into
// classes. The nodes of a class pass or fail the same peer checks, and get the same relative scores. Each class keeps
// its nodes ordered by their own scores, so only its best needs a full score. A placement moves at most one node to
// another class.
type ranking struct {
	built bool // false until it pays: see rankingPays

	classes []*class // the first of them are the filter's base classes
	inUse   int
	active  []*class // every class with a member, and some that just lost their last
	splits  map[split]*class
	// moved holds, by node, its position if it is not in its base class, and otherwise the zero value.
	moved []nodeindex.Position
}

// class holds eligible nodes that have room for the replica.
type class struct {
	number  int32 // position in ranking.classes
	members ranks.Tournament
	active  bool
}

// split leads from a class to the class of those of its nodes that have a given count or, with no counter, a given deviceRank.
type split struct {
	from    *class
	counter *domainCounter
	count   int32
}

func (cs *compiledShape) chooseFromRanking() (NodeID, bool) {
	rk, s, salt := &cs.ranking, &cs.cluster.scratch, cs.salt()
	if !rk.built {
		cs.buildRanking()
	}
	s.candidates = s.candidates[:0]
	kept := rk.active[:0]
	for _, cl := range rk.active {
		cl.active = cl.members.Size > 0
		if !cl.active {
			continue
		}
		kept = append(kept, cl)
		best := cl.members.Best()
		if node := cs.cluster.ties.Node(best, salt); cs.suitsPeers(node) {
			s.candidates = append(s.candidates, candidate{node: node, represents: cl.members.Size, key: best})
		}
	}
	rk.active = kept
	failsAttempt := func(c candidate) bool { return cs.failsAttempt(c.node) }
	if len(s.candidates) == 0 || cs.devices != nil && slices.ContainsFunc(s.candidates, failsAttempt) {
		return 0, false
	}
	cs.scoreRelative(s.candidates)
	var winner ranks.Key
	for i := range s.candidates {
		winner = max(winner, s.candidates[i].key.Plus(s.candidates[i].scores.Total()))
	}
	return cs.cluster.ties.Node(winner, salt), true
}

func (cs *compiledShape) buildRanking() {
	rk := &cs.ranking
	rk.built, rk.inUse, rk.active = true, 0, rk.active[:0]
	if rk.splits == nil {
		rk.splits = map[split]*class{}
	}
	clear(rk.splits)
	rk.moved = slices.Grow(rk.moved[:0], len(cs.cluster.nodes))[:len(cs.cluster.nodes)]
	clear(rk.moved)

	open := cs.openNodes()
	for _, nodes := range cs.filter.BaseClasses {
		cl := rk.newClass()
		cs.rate(nodes, open, cl.members.Load(len(nodes)))
		cl.members.Build()
		rk.activate(cl)
	}
	if cs.devices != nil {
		for node := range cs.filter.Eligible.Nodes() {
			if !cs.hasRoom(node) {
				continue
			}
			if rank, ranked := cs.deviceRank(node); !ranked || rank != 0 {
				cs.rerank(node)
			}
		}
	}
	for _, k := range cs.counters {
		if k.splitsClasses {
			for _, count := range k.source.Entries() {
				cs.rerank(count.Node)
			}
		}
	}
}

// rerank puts a node in its class again, after its replicas or its taints have changed.
func (cs *compiledShape) rerank(node NodeID) {
	if !cs.filter.Classified.Has(node) {
		return
	}
	rk, home := &cs.ranking, cs.filter.Positions[node]
	cl := rk.classes[home.Class]
	cl.members.Set(home.Slot, 0)
	if at := rk.moved[node]; at != (nodeindex.Position{}) {
		rk.classes[at.Class].members.Remove(at.Slot)
		rk.moved[node] = nodeindex.Position{}
	}
	if !cs.filter.Eligible.Has(node) || !cs.hasRoom(node) || !cs.suitsClaims(node) {
		return
	}
	key := cs.rateFeasible([]NodeID{node})[0]
	if cs.devices != nil {
		rank, ranked := cs.deviceRank(node)
		if !ranked {
			return
		}
		if rank != 0 {
			cl = rk.follow(split{from: cl, count: rank})
		}
	}
	for _, k := range cs.counters {
		if k.splitsClasses && k.byNode[node] != 0 {
			cl = rk.follow(split{cl, k, k.byNode[node]})
		}
	}
	if cl.number == home.Class {
		cl.members.Set(home.Slot, key)
	} else {
		rk.moved[node] = nodeindex.Position{Class: cl.number, Slot: cl.members.Add(key)}
	}
	rk.activate(cl)
}

func (rk *ranking) follow(s split) *class {
	cl := rk.splits[s]
	if cl == nil {
		cl = rk.newClass()
		rk.splits[s] = cl
	}
	return cl
}

func (rk *ranking) newClass() *class {
	if rk.inUse == len(rk.classes) {
		rk.classes = append(rk.classes, &class{number: int32(rk.inUse)})
	}
	cl := rk.classes[rk.inUse]
	rk.inUse++
	cl.active = false
	cl.members.Load(0)
	return cl
}

func (rk *ranking) activate(cl *class) {
	if !cl.active {
		cl.active = true
		rk.active = append(rk.active, cl)
	}
}
