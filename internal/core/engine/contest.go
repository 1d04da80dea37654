package engine

import "slices"

// contest finds a top-scoring node without looking at every node.
//
// Nodes of one cohort that also hold the same numbers of peers form a class.
// They share every verdict about peers and every relative score, so each class
// keeps its nodes in order of their own scores and sends only its best to be
// ranked. A placement moves one node, at most from one class to another.
type contest struct {
	open bool // false until the first choice: Fits and Inspect need none of this
	salt uint32

	classes []*class // the first of them are the layout's cohorts
	inUse   int
	active  []*class // every class with a member, and some that just lost their last
	splits  map[split]*class
	// away holds the seat of each node that is in another class than its cohort's.
	away []seat

	entrants []entrant
	seen     visited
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
	counter *counter
	count   int32
}

// seat is a slot in a class.
type seat struct{ class, slot int32 }

func (v *view) choose() (NodeID, bool) {
	ct := &v.contest
	if !ct.open {
		v.openContest()
	}
	ct.entrants = ct.entrants[:0]
	kept := ct.active[:0]
	for _, cl := range ct.active {
		cl.active = cl.members.size > 0
		if !cl.active {
			continue
		}
		kept = append(kept, cl)
		best := cl.members.best()
		if node := v.cluster.ties.node(best, ct.salt); v.suitsPeers(node) {
			ct.entrants = append(ct.entrants, entrant{node: node, represents: cl.members.size, standing: best})
		}
	}
	ct.active = kept
	if len(ct.entrants) == 0 {
		return 0, false
	}
	v.scoreRelative(ct.entrants)
	var winner standing
	for i := range ct.entrants {
		winner = max(winner, ct.entrants[i].standing.plus(ct.entrants[i].scores.Total()))
	}
	return v.cluster.ties.node(winner, ct.salt), true
}

func (v *view) openContest() {
	ct := &v.contest
	ct.open, ct.salt, ct.inUse, ct.active = true, v.cluster.ties.salt(v.shape), 0, ct.active[:0]
	if ct.splits == nil {
		ct.splits = map[split]*class{}
	}
	clear(ct.splits)
	ct.away = slices.Grow(ct.away[:0], len(v.cluster.nodes))[:len(v.cluster.nodes)]
	clear(ct.away)

	for _, nodes := range v.layout.cohorts {
		cl := ct.newClass()
		v.rate(nodes, cl.members.load(len(nodes)))
		cl.members.play()
		ct.activate(cl)
	}
	barred := slices.Clone(v.layout.seated)
	barred.subtract(v.layout.eligible)
	for node := range barred.all() {
		v.reenter(node)
	}
	for _, k := range v.counters {
		if k.splitsCohorts {
			for node := range k.source.byNode {
				v.reenter(node)
			}
		}
	}
}

// reenter seats a node again after its replicas or its taints have changed.
func (v *view) reenter(node NodeID) {
	if !v.layout.seated.has(node) {
		return
	}
	ct, home := &v.contest, v.layout.seats[node]
	cl := ct.classes[home.class]
	cl.members.set(home.slot, 0)
	if away := ct.away[node]; away != (seat{}) {
		ct.classes[away.class].members.remove(away.slot)
		ct.away[node] = seat{}
	}
	var rated [1]standing
	v.rate([]NodeID{node}, rated[:])
	if rated[0] == 0 || !v.layout.eligible.has(node) {
		return
	}
	for _, k := range v.counters {
		if k.splitsCohorts && k.byNode[node] != 0 {
			cl = ct.follow(split{cl, k, k.byNode[node]})
		}
	}
	if cl.number == home.class {
		cl.members.set(home.slot, rated[0])
	} else {
		ct.away[node] = seat{cl.number, cl.members.add(rated[0])}
	}
	ct.activate(cl)
}

func (ct *contest) follow(s split) *class {
	cl := ct.splits[s]
	if cl == nil {
		cl = ct.newClass()
		ct.splits[s] = cl
	}
	return cl
}

func (ct *contest) newClass() *class {
	if ct.inUse == len(ct.classes) {
		ct.classes = append(ct.classes, &class{number: int32(ct.inUse)})
	}
	cl := ct.classes[ct.inUse]
	ct.inUse++
	cl.active = false
	cl.members.load(0)
	return cl
}

func (ct *contest) activate(cl *class) {
	if !cl.active {
		cl.active = true
		ct.active = append(ct.active, cl)
	}
}
