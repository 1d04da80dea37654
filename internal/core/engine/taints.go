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

// updateTaints follows a change in one node's taints, cordon or state. Its cost does not grow with the
// cluster, and most views need only catch up, so that every node can be failed in turn.
func (c *Cluster) updateTaints(node NodeID) {
	x := c.index
	x.taints, x.cordoned = nil, nil
	for _, l := range x.filters {
		l.regrouped = l.updateTaints(x, node)
	}
	for _, v := range c.cache {
		if v.shape != nil && (v.filter.regrouped || v.filter.evicted) {
			v.shape = nil
		}
	}
	c.journal.touch(node)
}

// updateTaints says whether it changed more than the node's eligibility.
func (l *nodeFilter) updateTaints(x *nodeIndex, id NodeID) (reshaped bool) {
	node, untainted, softTaints := x.nodes[id], true, int32(0)
	for _, taint := range node.Taints {
		if refusedByTaint(l.shape, taint) {
			untainted = false
		} else if taint.Effect == model.PreferNoSchedule && !l.shape.Tolerations.Tolerate(taint) {
			softTaints++
		}
	}
	if softTaints != l.softTaints[id] && l.classified.has(id) {
		l.unclassify(id)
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
	eligible := admitted && untainted && node.State == model.NodeActive && (!node.Cordoned || !refusedByCordon(l.shape))
	if eligible != l.eligible.has(id) {
		l.eligible.flip(id)
	}
	if eligible && !l.classified.has(id) {
		l.classify(id)
		reshaped = true
	}
	return reshaped
}

// unclassify takes a node out of its cohort, whose last member takes its seat.
func (l *nodeFilter) unclassify(node NodeID) {
	vacated := l.positions[node]
	cohort := l.baseClasses[vacated.class]
	last := cohort[len(cohort)-1]
	cohort[vacated.slot], l.positions[last] = last, vacated
	l.baseClasses[vacated.class] = cohort[:len(cohort)-1]
	l.classified.flip(node)
}

// classify puts a node in the cohort of its like or else in an empty one.
func (l *nodeFilter) classify(node NodeID) {
	i := slices.IndexFunc(l.baseClasses, func(cohort []NodeID) bool { return len(cohort) > 0 && l.alike(cohort[0], node) })
	if i < 0 {
		i = slices.IndexFunc(l.baseClasses, func(cohort []NodeID) bool { return len(cohort) == 0 })
	}
	if i < 0 {
		i, l.baseClasses = len(l.baseClasses), append(l.baseClasses, nil)
	}
	l.positions[node] = position{int32(i), int32(len(l.baseClasses[i]))}
	l.baseClasses[i] = append(l.baseClasses[i], node)
	l.classified.flip(node)
}

func (l *nodeFilter) alike(a, b NodeID) bool {
	return l.softTaints[a] == l.softTaints[b] && l.preference[a] == l.preference[b] &&
		!slices.ContainsFunc(l.topologies, func(t *topology) bool { return t.classTrait(a) != t.classTrait(b) })
}
