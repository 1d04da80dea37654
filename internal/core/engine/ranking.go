package engine

import "slices"

// ranking finds a top-scoring node without scoring every node.
//
// It groups the nodes that spread and affinity treat alike, such as those of one zone with no peer on them, into
// classes. The nodes of a class pass or fail the same peer checks, and get the same relative scores. Each class keeps
// its nodes ordered by their own scores, so only its best needs a full score. A placement moves at most one node to
// another class.
type ranking struct {
	built bool // false until the first choice: Fits and Inspect need none of this
	salt  uint32

	classes []*class // the first of them are the filter's base classes
	inUse   int
	active  []*class // every class with a member, and some that just lost their last
	splits  map[split]*class
	// moved holds, by node, its position if it is not in its base class, and otherwise the zero value.
	moved []position

	candidates []candidate
	seen       visited
}

// class holds eligible nodes that have room for the replica.
type class struct {
	number  int32 // position in ranking.classes
	members tournament
	active  bool
}

// split leads from a class to the class of those of its nodes that have a given count.
type split struct {
	from    *class
	counter *domainCounter
	count   int32
}

// position is a slot in a class.
type position struct{ class, slot int32 }

func (cs *compiledShape) choose() (NodeID, bool) {
	rk := &cs.ranking
	if !rk.built {
		cs.buildRanking()
	}
	rk.candidates = rk.candidates[:0]
	kept := rk.active[:0]
	for _, cl := range rk.active {
		cl.active = cl.members.size > 0
		if !cl.active {
			continue
		}
		kept = append(kept, cl)
		best := cl.members.best()
		if node := cs.cluster.ties.node(best, rk.salt); cs.suitsPeers(node) {
			rk.candidates = append(rk.candidates, candidate{node: node, represents: cl.members.size, key: best})
		}
	}
	rk.active = kept
	if len(rk.candidates) == 0 {
		return 0, false
	}
	cs.scoreRelative(rk.candidates)
	var winner rankKey
	for i := range rk.candidates {
		winner = max(winner, rk.candidates[i].key.plus(rk.candidates[i].scores.Total()))
	}
	return cs.cluster.ties.node(winner, rk.salt), true
}

func (cs *compiledShape) buildRanking() {
	rk := &cs.ranking
	rk.built, rk.salt, rk.inUse, rk.active = true, cs.cluster.ties.salt(cs.shape), 0, rk.active[:0]
	if rk.splits == nil {
		rk.splits = map[split]*class{}
	}
	clear(rk.splits)
	rk.moved = slices.Grow(rk.moved[:0], len(cs.cluster.nodes))[:len(cs.cluster.nodes)]
	clear(rk.moved)

	for _, nodes := range cs.filter.baseClasses {
		cl := rk.newClass()
		cs.rate(nodes, cl.members.load(len(nodes)))
		cl.members.build()
		rk.activate(cl)
	}
	refused := slices.Clone(cs.filter.classified)
	refused.subtract(cs.filter.eligible)
	for node := range refused.all() {
		cs.rerank(node)
	}
	for _, k := range cs.counters {
		if k.splitsClasses {
			for node := range k.source.byNode {
				cs.rerank(node)
			}
		}
	}
}

// rerank puts a node in its class again, after its replicas or its taints have changed.
func (cs *compiledShape) rerank(node NodeID) {
	if !cs.filter.classified.has(node) {
		return
	}
	rk, home := &cs.ranking, cs.filter.positions[node]
	cl := rk.classes[home.class]
	cl.members.set(home.slot, 0)
	if at := rk.moved[node]; at != (position{}) {
		rk.classes[at.class].members.remove(at.slot)
		rk.moved[node] = position{}
	}
	var rated [1]rankKey
	cs.rate([]NodeID{node}, rated[:])
	if rated[0] == 0 || !cs.filter.eligible.has(node) {
		return
	}
	for _, k := range cs.counters {
		if k.splitsClasses && k.byNode[node] != 0 {
			cl = rk.follow(split{cl, k, k.byNode[node]})
		}
	}
	if cl.number == home.class {
		cl.members.set(home.slot, rated[0])
	} else {
		rk.moved[node] = position{cl.number, cl.members.add(rated[0])}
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
	cl.members.load(0)
	return cl
}

func (rk *ranking) activate(cl *class) {
	if !cl.active {
		cl.active = true
		rk.active = append(rk.active, cl)
	}
}
