package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/model"
)

// sameIdentity reports whether two versions of a node differ in nothing that the
// index holds but their taints and cordon.
func sameIdentity(a, b *model.Node) bool {
	return a.Name == b.Name && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Facts, b.Facts) && slices.Equal(a.Images, b.Images)
}

// retaint follows a change in one node's taints or cordon. Its cost does not grow
// with the cluster, so that every node can be failed in turn.
func (x *nodeIndex) retaint(node NodeID) {
	x.taints, x.cordoned = nil, nil
	for _, l := range x.layouts {
		l.retaint(x, node)
	}
}

func (l *layout) retaint(x *nodeIndex, id NodeID) {
	if l.eligible.has(id) {
		l.unseat(id)
	}
	node, untainted := x.nodes[id], true
	l.softTaints[id] = 0
	for _, taint := range node.Taints {
		if barredByTaint(l.shape, taint) {
			untainted = false
		} else if taint.Effect == model.PreferNoSchedule && !l.shape.Tolerations.Tolerate(taint) {
			l.softTaints[id]++
		}
	}
	if untainted != l.untainted.has(id) {
		l.untainted.flip(id)
		maps.DeleteFunc(l.scopes, func(_ string, scope *spreadScope) bool { return scope.honorsTaints })
	}
	admitted := !slices.ContainsFunc(l.admitted, func(nodes nodeSet) bool { return !nodes.has(id) })
	if admitted && untainted && (!node.Cordoned || !barredByCordon(l.shape)) {
		l.seat(id)
	}
}

// unseat makes a node ineligible. The last of its cohort takes its seat.
func (l *layout) unseat(node NodeID) {
	vacated := l.seats[node]
	cohort := l.cohorts[vacated.class]
	last := cohort[len(cohort)-1]
	cohort[vacated.slot], l.seats[last] = last, vacated
	l.cohorts[vacated.class] = cohort[:len(cohort)-1]
	l.eligible.flip(node)
}

// seat makes a node eligible, in the cohort of its like or else in an empty one.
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
	l.eligible.flip(node)
}

func (l *layout) alike(a, b NodeID) bool {
	return l.softTaints[a] == l.softTaints[b] && l.preference[a] == l.preference[b] &&
		!slices.ContainsFunc(l.topologies, func(t *topology) bool { return t.cohortTrait(a) != t.cohortTrait(b) })
}
