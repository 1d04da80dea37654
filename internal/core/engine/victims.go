package engine

import (
	"cmp"
	"math"
	"slices"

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
	return reprieve(lower, residents, func(resident *model.Shape) bool {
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

// beyondPreemption reports whether every eligible node fails a hard spread that no eviction can change, as when a zone is lost.
func (cs *compiledShape) beyondPreemption() bool {
	if len(cs.filter.BaseClasses) > mostSearchedClasses {
		return false
	}
	for _, class := range cs.filter.ClassesAsSets() {
		count, node := cs.filter.Eligible.Shared(class)
		if count > 0 && !slices.ContainsFunc(cs.peerChecks, func(check peerCheck) bool {
			s, isSpread := check.(*hardSpread)
			return isSpread && !s.alone && !s.peers.splitsClasses && !cs.mayEvictFrom(s.peers) && s.refuses(node)
		}) {
			return false
		}
	}
	return true
}

// victimsByRoom is victimsByTrial by arithmetic, for a node that lacks nothing but room and where onlyRoomChanges.
func (cs *compiledShape) victimsByRoom(node NodeID, residents Residents) []Resident {
	lower := residents.Below(node, cs.shape.Priority)
	spare := make([]int64, 0, 8)
	for _, need := range cs.needs {
		left := need.column.free[node] - need.amount
		for _, r := range lower {
			left += r.Shape.Requests.Of(need.column.resource)
		}
		if left < 0 {
			return nil
		}
		spare = append(spare, left)
	}
	return reprieve(lower, residents, func(resident *model.Shape) bool {
		for i, need := range cs.needs {
			if resident.Requests.Of(need.column.resource) > spare[i] {
				return false
			}
		}
		for i, need := range cs.needs {
			spare[i] -= resident.Requests.Of(need.column.resource)
		}
		return true
	})
}

func moreImportant(a, b Resident) int {
	return cmp.Or(cmp.Compare(b.Shape.Priority, a.Shape.Priority), cmp.Compare(a.Started, b.Started))
}

// reprieve offers each replica in turn to putBack, and returns those that it refuses.
func reprieve(lower []Resident, residents Residents, putBack func(*model.Shape) bool) (victims []Resident) {
	slices.SortStableFunc(lower, moreImportant)
	disrupted := make([]int, 0, 64) // a budget for each disruption
	for i := range lower {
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
		for _, r := range lower {
			if r.BreaksBudget == protected && !putBack(r.Shape) {
				victims = append(victims, r)
			}
		}
	}
	slices.SortStableFunc(victims, moreImportant)
	return victims
}

// evictable sums up the replicas on one node that are below some priority.
type evictable struct {
	// asOf is the node's entry in resourceTable.changes when this was made.
	asOf              int64
	replicas          int32
	lowestPriority    int32
	latestStart       int64 // among those of the lowest priority
	cpu, memory, pods evictableAmount
}

type evictableAmount struct{ total, largest int64 }

func (a *evictableAmount) add(amount int64) {
	a.total, a.largest = a.total+amount, max(a.largest, amount)
}

// summary brings a node's summary up to date.
func (p *Preemptor) summary(e *evictable, node NodeID, priority int32) *evictable {
	changed := p.cluster.resources.changes[node]
	if e.asOf == changed {
		return e
	}
	*e = evictable{asOf: changed, lowestPriority: math.MaxInt32}
	for _, r := range p.residents.Below(node, priority) {
		e.replicas++
		e.cpu.add(r.Shape.Requests.Of(model.CPU))
		e.memory.add(r.Shape.Requests.Of(model.Memory))
		e.pods.add(r.Shape.Requests.Of(model.Pods))
		if r.Shape.Priority < e.lowestPriority || r.Shape.Priority == e.lowestPriority && r.Started > e.latestStart {
			e.lowestPriority, e.latestStart = r.Shape.Priority, r.Started
		}
	}
	return e
}

// leastHarm returns a harm that no victims on a node can undercut, where only room matters.
// It also says whether the node may have victims at all, and whether it is sure to.
func (cs *compiledShape) leastHarm(node NodeID, e *evictable) (least harm, possible, certain bool) {
	victims := int64(0)
	certain = true
	for _, need := range cs.needs {
		lacking := need.amount - need.column.free[node]
		if lacking <= 0 {
			continue
		}
		var held evictableAmount
		switch need.column.resource {
		case model.CPU:
			held = e.cpu
		case model.Memory:
			held = e.memory
		case model.Pods:
			held = e.pods
		default:
			victims, certain = max(victims, 1), false
			continue
		}
		if lacking > held.total {
			return least, false, false
		}
		victims = max(victims, 1)
		if lacking > held.largest {
			victims = max(victims, (lacking-1)/held.largest+1)
		}
	}
	least = harm{priority: e.lowestPriority, started: e.latestStart, prioritySum: victims * shifted(e.lowestPriority), victims: int(victims)}
	return least, victims > 0 && e.replicas > 0, certain
}
