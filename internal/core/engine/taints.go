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

// updateTaints follows a change in one node's taints, cordon or state. Its cost does not grow with the cluster,
// and most compiled shapes need only catch up, so that every node can be failed in turn.
func (c *Cluster) updateTaints(node NodeID) {
	x := c.index
	x.taints, x.cordoned = nil, nil
	for _, f := range x.filters {
		f.regrouped = f.updateTaints(x, node)
	}
	for _, cs := range c.cache.recent {
		if cs.shape != nil && (cs.filter.regrouped || cs.filter.evicted) {
			cs.shape = nil
		}
	}
	c.journal.touch(node)
}

// updateTaints says whether it changed more than the node's eligibility.
func (f *nodeFilter) updateTaints(x *nodeIndex, id NodeID) (regrouped bool) {
	node, untainted, softTaints := x.nodes[id], true, int32(0)
	for _, taint := range node.Taints {
		if refusedByTaint(f.shape, taint) {
			untainted = false
		} else if taint.Effect == model.PreferNoSchedule && !f.shape.Tolerations.Tolerate(taint) {
			softTaints++
		}
	}
	if softTaints != f.softTaints[id] && f.classified.has(id) {
		f.unclassify(id)
		regrouped = true
	}
	f.softTaints[id] = softTaints
	if untainted != f.untainted.has(id) {
		f.untainted.flip(id)
		scopes := len(f.scopes)
		maps.DeleteFunc(f.scopes, func(_ string, scope *spreadScope) bool { return scope.honorsTaints })
		regrouped = regrouped || len(f.scopes) < scopes
	}
	admitted := !slices.ContainsFunc(f.admitted, func(nodes nodeSet) bool { return !nodes.has(id) })
	eligible := admitted && untainted && node.State == model.NodeActive && (!node.Cordoned || !refusedByCordon(f.shape))
	if eligible != f.eligible.has(id) {
		f.eligible.flip(id)
	}
	if eligible && !f.classified.has(id) {
		f.classify(id)
		regrouped = true
	}
	return regrouped
}

// unclassify takes a node out of its base class, whose last member takes its slot.
func (f *nodeFilter) unclassify(node NodeID) {
	vacated := f.positions[node]
	class := f.baseClasses[vacated.class]
	last := class[len(class)-1]
	class[vacated.slot], f.positions[last] = last, vacated
	f.baseClasses[vacated.class] = class[:len(class)-1]
	f.classified.flip(node)
}

// classify puts a node in the base class of nodes like it, or else in an empty one.
func (f *nodeFilter) classify(node NodeID) {
	i := slices.IndexFunc(f.baseClasses, func(class []NodeID) bool { return len(class) > 0 && f.alike(class[0], node) })
	if i < 0 {
		i = slices.IndexFunc(f.baseClasses, func(class []NodeID) bool { return len(class) == 0 })
	}
	if i < 0 {
		i, f.baseClasses = len(f.baseClasses), append(f.baseClasses, nil)
	}
	f.positions[node] = position{int32(i), int32(len(f.baseClasses[i]))}
	f.baseClasses[i] = append(f.baseClasses[i], node)
	f.classified.flip(node)
}

func (f *nodeFilter) alike(a, b NodeID) bool {
	return f.softTaints[a] == f.softTaints[b] && f.preference[a] == f.preference[b] &&
		!slices.ContainsFunc(f.topologies, func(t *topology) bool { return t.classTrait(a) != t.classTrait(b) })
}
