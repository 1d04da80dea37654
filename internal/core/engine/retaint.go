package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// sameIdentity reports whether two versions of a node differ in nothing that the
// index holds but their taints, cordon and state.
func sameIdentity(a, b *model.Node) bool {
	return a.Name == b.Name && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Facts, b.Facts) && slices.Equal(a.Images, b.Images)
}

// retaint follows a change in one node's taints, cordon or state. Its cost does not grow with the
// cluster, and most views need only catch up, so that every node can be failed in turn.
func (c *Cluster) retaint(node NodeID) {
	x := c.index
	x.taints, x.cordoned = nil, nil
	for _, l := range x.layouts {
		l.reshaped = l.retaint(x, node)
	}
	for _, v := range c.views {
		if v.shape != nil && (v.layout.reshaped || v.layout.forgotten) {
			v.shape = nil
		}
	}
	c.journal.touch(node)
}

// retaint says whether it changed more than the node's eligibility.
func (l *layout) retaint(x *nodeIndex, id NodeID) (reshaped bool) {
	node, untainted, softTaints := x.nodes[id], true, int32(0)
	for _, taint := range node.Taints {
		if barredByTaint(l.shape, taint) {
			untainted = false
		} else if taint.Effect == model.PreferNoSchedule && !l.shape.Tolerations.Tolerate(taint) {
			softTaints++
		}
	}
	if softTaints != l.softTaints[id] && l.seated.has(id) {
		l.unseat(id)
		reshaped = true
	}
	l.softTaints[id] = softTaints
	if untainted != l.untainted.has(id) {
		l.untainted.flip(id)
		scopes := len(l.scopes)
		maps.DeleteFunc(l.scopes, func(_ string, scope *spreadScope) bool { return scope.honorsTaints })
		reshaped = reshaped || len(l.scopes) < scopes
	}
	admitted := !slices.ContainsFunc(l.admitted, func(nodes nodeSet) bool { return !nodes.has(id) })
	eligible := admitted && untainted && node.State == model.NodeActive && (!node.Cordoned || !barredByCordon(l.shape))
	if eligible != l.eligible.has(id) {
		l.eligible.flip(id)
	}
	if eligible && !l.seated.has(id) {
		l.seat(id)
		reshaped = true
	}
	return reshaped
}

// unseat takes a node out of its cohort, whose last member takes its seat.
func (l *layout) unseat(node NodeID) {
	vacated := l.seats[node]
	cohort := l.cohorts[vacated.class]
	last := cohort[len(cohort)-1]
	cohort[vacated.slot], l.seats[last] = last, vacated
	l.cohorts[vacated.class] = cohort[:len(cohort)-1]
	l.seated.flip(node)
}

// seat puts a node in the cohort of its like or else in an empty one.
func (l *layout) seat(node NodeID) {
	i := slices.IndexFunc(l.cohorts, func(cohort []NodeID) bool { return len(cohort) > 0 && l.alike(cohort[0], node) })
	if i < 0 {
		i = slices.IndexFunc(l.cohorts, func(cohort []NodeID) bool { return len(cohort) == 0 })
	}
	if i < 0 {
		i, l.cohorts = len(l.cohorts), append(l.cohorts, nil)
	}
	l.seats[node] = seat{int32(i), int32(len(l.cohorts[i]))}
	l.cohorts[i] = append(l.cohorts[i], node)
	l.seated.flip(node)
}

func (l *layout) alike(a, b NodeID) bool {
	return l.softTaints[a] == l.softTaints[b] && l.preference[a] == l.preference[b] &&
		!slices.ContainsFunc(l.topologies, func(t *topology) bool { return t.cohortTrait(a) != t.cohortTrait(b) })
}
