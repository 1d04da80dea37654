package rebalance

import "github.com/berth-scheduler/berth/internal/core/engine"

// lifted is a replica that is taken out of its goals' counts, to be tried on one node after another.
// It gives the effects that layout.assess would, but counts the replica's going only once,
// and stops at the first sign that a move is no good.
type lifted struct {
	layout *layout
	inHand *goal
	// was is the change that puts the replica back.
	was change
	// goals are the replica's, with the one in hand first. source is the load of its node.
	goals  []watched
	source watched
}

// watched is a goal, with its cost before a move.
type watched struct {
	*goal
	before int
}

// lift must be followed by putBack before anything else uses the layout.
func (l *layout) lift(inHand *goal, r *replica) lifted {
	from := l.nodes[r.node].loadGoal
	f := lifted{layout: l, inHand: inHand, was: change{r, r.node, r.shape}, source: watched{from, from.cost()}}
	f.goals = make([]watched, len(r.goals))
	for i, g := range r.goals {
		f.goals[i] = watched{g, g.cost()}
		if g == inHand {
			f.goals[0], f.goals[i] = f.goals[i], f.goals[0]
		}
	}
	l.count(r, -1)
	return f
}

func (f *lifted) putBack() { f.layout.count(f.was.replica, 1) }

// try returns the effect of the replica's successor going to another node, if that is acceptable.
func (f *lifted) try(to engine.NodeID) (e effect, acceptable bool) {
	r := f.was.replica
	if f.layout.crossesTenantLine(r, to) {
		return e, false
	}
	r.node, r.shape = to, r.successor
	defer func() { r.node, r.shape = f.was.to, f.was.shape }()
	e = e.with(f.inHand, f.source.goal, f.source.cost()-f.source.before)
	mayDo := func(g watched) bool {
		g.add(r, 1)
		e = e.with(f.inHand, g.goal, g.cost()-g.before)
		g.add(r, -1)
		return e.acceptable(f.inHand)
	}
	for _, g := range f.goals {
		if !mayDo(g) {
			return e, false
		}
	}
	target := f.layout.nodes[to].loadGoal
	acceptable = mayDo(watched{target, target.cost()})
	return e, acceptable
}
