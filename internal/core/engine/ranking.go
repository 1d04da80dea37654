package engine

import "slices"

// ranking finds a top-scoring node without looking at every node.
//
// Nodes of one cohort that also hold the same numbers of peers form a class.
// They share every verdict about peers and every relative score, so each class
// keeps its nodes in order of their own scores and sends only its best to be
// ranked. A placement moves one node, at most from one class to another.
type ranking struct {
	built bool // false until the first choice: Fits and Inspect need none of this
	salt  uint32

	classes []*class // the first of them are the layout's cohorts
	inUse   int
	active  []*class // every class with a member, and some that just lost their last
	splits  map[split]*class
	// moved holds the seat of each node that is in another class than its cohort's.
	moved []position

	candidates []candidate
	seen       visited
}

// class holds eligible nodes that have room for the replica.
type class struct {
	number  int32 // position in contest.classes
	members tournament
	active  bool
}

// split leads from a class to the one for its nodes with a given count.
type split struct {
	from    *class
	counter *domainCounter
	count   int32
}

// position is a slot in a class.
type position struct{ class, slot int32 }

func (v *compiledShape) choose() (NodeID, bool) {
	ct := &v.ranking
	if !ct.built {
		v.buildRanking()
	}
	ct.candidates = ct.candidates[:0]
	kept := ct.active[:0]
	for _, cl := range ct.active {
		cl.active = cl.members.size > 0
		if !cl.active {
			continue
		}
		kept = append(kept, cl)
		best := cl.members.best()
		if node := v.cluster.ties.node(best, ct.salt); v.suitsPeers(node) {
			ct.candidates = append(ct.candidates, candidate{node: node, represents: cl.members.size, key: best})
		}
	}
	ct.active = kept
	if len(ct.candidates) == 0 {
		return 0, false
	}
	v.scoreRelative(ct.candidates)
	var winner rankKey
	for i := range ct.candidates {
		winner = max(winner, ct.candidates[i].key.plus(ct.candidates[i].scores.Total()))
	}
	return v.cluster.ties.node(winner, ct.salt), true
}

func (v *compiledShape) buildRanking() {
	ct := &v.ranking
	ct.built, ct.salt, ct.inUse, ct.active = true, v.cluster.ties.salt(v.shape), 0, ct.active[:0]
	if ct.splits == nil {
		ct.splits = map[split]*class{}
	}
	clear(ct.splits)
	ct.moved = slices.Grow(ct.moved[:0], len(v.cluster.nodes))[:len(v.cluster.nodes)]
	clear(ct.moved)

	for _, nodes := range v.filter.baseClasses {
		cl := ct.newClass()
		v.rate(nodes, cl.members.load(len(nodes)))
		cl.members.build()
		ct.activate(cl)
	}
	barred := slices.Clone(v.filter.classified)
	barred.subtract(v.filter.eligible)
	for node := range barred.all() {
		v.rerank(node)
	}
	for _, k := range v.counters {
		if k.splitsClasses {
			for node := range k.source.byNode {
				v.rerank(node)
			}
		}
	}
}

// rerank seats a node again after its replicas or its taints have changed.
func (v *compiledShape) rerank(node NodeID) {
	if !v.filter.classified.has(node) {
		return
	}
	ct, home := &v.ranking, v.filter.positions[node]
	cl := ct.classes[home.class]
	cl.members.set(home.slot, 0)
	if away := ct.moved[node]; away != (position{}) {
		ct.classes[away.class].members.remove(away.slot)
		ct.moved[node] = position{}
	}
	var rated [1]rankKey
	v.rate([]NodeID{node}, rated[:])
	if rated[0] == 0 || !v.filter.eligible.has(node) {
		return
	}
	for _, k := range v.counters {
		if k.splitsClasses && k.byNode[node] != 0 {
			cl = ct.follow(split{cl, k, k.byNode[node]})
		}
	}
	if cl.number == home.class {
		cl.members.set(home.slot, rated[0])
	} else {
		ct.moved[node] = position{cl.number, cl.members.add(rated[0])}
	}
	ct.activate(cl)
}

func (ct *ranking) follow(s split) *class {
	cl := ct.splits[s]
	if cl == nil {
		cl = ct.newClass()
		ct.splits[s] = cl
	}
	return cl
}

func (ct *ranking) newClass() *class {
	if ct.inUse == len(ct.classes) {
		ct.classes = append(ct.classes, &class{number: int32(ct.inUse)})
	}
	cl := ct.classes[ct.inUse]
	ct.inUse++
	cl.active = false
	cl.members.load(0)
	return cl
}

func (ct *ranking) activate(cl *class) {
	if !cl.active {
		cl.active = true
		ct.active = append(ct.active, cl)
	}
}
