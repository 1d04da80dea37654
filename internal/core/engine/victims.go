package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// The scheduler picks victims by taking away every replica of lower priority, and then putting back those that leave room:
// first the ones that a budget protects, and the more important first.

// victimsByTrial does just that, on the journal.
func (c *Cluster) victimsByTrial(shape *model.Shape, node NodeID, residents Residents) []Resident {
	lower := residents.Below(node, shape.Priority)
	if len(lower) == 0 {
		return nil
	}
	if refusals := c.Refusals(shape, node, nil); len(refusals) == 0 || !refusals[0].Kind.Traits().EvictionCures {
		return nil
	}
	defer c.Rollback(c.Mark())
	for _, r := range lower {
		c.Remove(r.Shape, node)
	}
	if !c.compiled(shape).fits(node) {
		return nil
	}
	slices.SortStableFunc(lower, moreImportant)
	return reprieve(nil, lower, residents, func(i int) bool {
		resident := lower[i].Shape
		c.Place(resident, node)
		fits := c.compiled(shape).fits(node)
		if !fits {
			c.Remove(resident, node)
		}
		return fits
	})
}

// onlyRoomChanges reports whether evicting a node's replicas would change nothing for this shape but the room there.
func (cs *compiledShape) onlyRoomChanges(node NodeID) bool {
	for _, k := range cs.counters {
		if k.byNode[node] != 0 && cs.mayEvictFrom(k) {
			return false
		}
	}
	return cs.devices == nil && !cs.claimsMayRefuse() &&
		!slices.ContainsFunc(cs.claims, func(claim *model.Claim) bool { return claim.Exclusive })
}

// mayEvictFrom reports whether any replica that a counter counts may have a lower priority than the shape.
func (cs *compiledShape) mayEvictFrom(k *domainCounter) bool {
	return k.source.LowestPriority() < cs.shape.Priority
}

// openToPreemption writes into a set the eligible nodes, less those that fail a hard spread which no eviction can change.
// When a zone is lost, that leaves none for many replicas.
func (cs *compiledShape) openToPreemption(open nodeset.Set) nodeset.Set {
	open = append(open[:0], cs.filter.Eligible...)
	if len(cs.filter.BaseClasses) > mostSearchedClasses {
		return open
	}
	for _, check := range cs.peerChecks {
		s, isSpread := check.(*hardSpread)
		if !isSpread || s.alone || s.peers.splitsClasses || cs.mayEvictFrom(s.peers) {
			continue
		}
		for _, class := range cs.filter.ClassesAsSets() {
			if count, node := open.Shared(class); count > 0 && s.refuses(node) {
				open.Subtract(class)
			}
		}
	}
	return open
}

func moreImportant(a, b Resident) int {
	return cmp.Or(cmp.Compare(b.Shape.Priority, a.Shape.Priority), cmp.Compare(a.Started, b.Started))
}

// reprieve offers each replica in turn to putBack, by its position, and appends those that it refuses to an empty list.
// lower has the more important first.
func reprieve(victims, lower []Resident, residents Residents, putBack func(int) bool) []Resident {
	disrupted := make([]int, 0, 64) // a budget for each disruption
	for i := range lower {
		lower[i].BreaksBudget = false
		for _, budget := range lower[i].Budgets {
			disrupted = append(disrupted, budget)
			left := residents.Allowed(budget)
			for _, other := range disrupted {
				if other == budget {
					left--
				}
			}
			// The scheduler charges no more budgets once a replica has broken one.
			if left < 0 {
				lower[i].BreaksBudget = true
				break
			}
		}
	}
	for _, protected := range []bool{true, false} {
		for i := range lower {
			if lower[i].BreaksBudget == protected && !putBack(i) {
				victims = append(victims, lower[i])
			}
		}
	}
	slices.SortStableFunc(victims, moreImportant)
	return victims
}
