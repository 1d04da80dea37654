package engine

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// evictable is the replicas on one node that are below some priority.
type evictable struct {
	// asOf is the node's entry in Table.Changes when this was made.
	asOf int64
	// residents has the more important first, and briefs has an entry for each.
	residents []Resident
	briefs    []brief
	total     standardAmounts
	// mildest is the harm of evicting only the least important. No victims undercut it.
	mildest harm
}

// brief has what a preemption reads most of a resident, so that it seldom has to look up a shape.
type brief struct {
	requests standardAmounts
	started  int64
	priority int32
	// budget is the first that covers it, or noBudget.
	budget int32
}

const noBudget = -1

// standardAmounts are of standardResources.
type standardAmounts [3]int64

var standardResources = [...]model.Resource{model.CPU, model.Memory, model.Pods}

func (a *standardAmounts) add(other *standardAmounts) {
	for i := range a {
		a[i] += other[i]
	}
}

func (a *standardAmounts) covers(other *standardAmounts) bool {
	return a[0] >= other[0] && a[1] >= other[1] && a[2] >= other[2]
}

// summary brings a node's entry up to date.
func (p *Preemptor) summary(e *evictable, node NodeID, priority int32) *evictable {
	changed := p.cluster.resources.Changes[node]
	if e.asOf == changed {
		return e
	}
	*e = evictable{asOf: changed, residents: append(e.residents[:0], p.residents.Below(node, priority)...), briefs: e.briefs[:0]}
	slices.SortStableFunc(e.residents, moreImportant)
	e.briefs = slices.Grow(e.briefs, len(e.residents))
	for _, r := range e.residents {
		b := brief{started: r.Started, priority: r.Shape.Priority, budget: noBudget}
		if len(r.Budgets) > 0 {
			b.budget = int32(r.Budgets[0])
		}
		for i, resource := range standardResources {
			b.requests[i] = r.Shape.Requests.Of(resource)
		}
		e.total.add(&b.requests)
		e.briefs = append(e.briefs, b)
	}
	if count := len(e.residents); count > 0 {
		e.mildest = harmOf(e.residents[count-1:])
	}
	return e
}

// wanted is a shape's needs, divided into the standard ones and the others.
type wanted struct {
	// standard has a nil column for a resource that the shape does not need.
	standard [len(standardResources)]nodescore.Request
	others   []nodescore.Request
}

func wantedBy(cs *compiledShape) (w wanted) {
	for _, need := range cs.needs {
		if i := slices.Index(standardResources[:], need.Column.Resource); i >= 0 {
			w.standard[i] = need
		} else {
			w.others = append(w.others, need)
		}
	}
	return w
}

// lacking is how much a node is short of. It is negative where the node has some to spare.
func (w *wanted) lacking(node NodeID) (lacking standardAmounts) {
	const notNeeded = math.MinInt64 / 2
	for i, need := range w.standard {
		lacking[i] = notNeeded
		if need.Column != nil {
			lacking[i] = need.Amount - need.Column.Free[node]
		}
	}
	return lacking
}

// leastHarm returns a harm that no victims can undercut. Evicting every resident must make up for what is lacking.
func (e *evictable) leastHarm(lacking *standardAmounts) harm {
	// The most important victim has at least the priority at which the residents, from the least important up, first make enough room.
	var freed standardAmounts
	first := len(e.briefs) - 1
	for freed.add(&e.briefs[first].requests); !freed.covers(lacking); freed.add(&e.briefs[first].requests) {
		first--
	}
	least := harm{priority: e.briefs[first].priority, started: math.MinInt64, victims: 2}
	var largest standardAmounts
	for i := len(e.briefs) - 1; i >= 0 && e.briefs[i].priority <= least.priority; i-- {
		b := &e.briefs[i]
		if b.requests.covers(lacking) {
			// Of those that would do alone, this one started last.
			least.victims, least.started = 1, b.started
			break
		}
		if b.priority == least.priority {
			least.started = max(least.started, b.started)
		}
		for j := range largest {
			largest[j] = max(largest[j], b.requests[j])
		}
	}
	for j := range largest {
		if least.victims > 1 && lacking[j] > 0 {
			least.victims = max(least.victims, int((lacking[j]-1)/largest[j]+1))
		}
	}
	least.prioritySum = shifted(least.priority) + int64(least.victims-1)*shifted(e.briefs[len(e.briefs)-1].priority)
	return least
}

// mayBeat is false if no victims on a node could do less harm than the best so far. Its tests go from the cheapest to the dearest.
func (p *Preemptor) mayBeat(best harm, e *evictable, lacking *standardAmounts) bool {
	if e.mildest.compare(best) >= 0 {
		return false
	}
	highest := best.priority
	if best.breaches > 0 {
		highest = math.MaxInt32
	}
	mustBreach := !p.roomWithinBudgets(e, highest, lacking)
	if mustBreach && best.breaches == 0 {
		return false
	}
	least := e.leastHarm(lacking)
	if mustBreach {
		least.breaches = 1
	}
	return least.compare(best) < 0
}

// roomWithinBudgets reports whether the residents of up to some priority would make up for what is lacking,
// without those whose budget allows no disruption.
func (p *Preemptor) roomWithinBudgets(e *evictable, highest int32, lacking *standardAmounts) bool {
	var freed standardAmounts
	for i := len(e.briefs) - 1; i >= 0 && e.briefs[i].priority <= highest; i-- {
		b := &e.briefs[i]
		if b.budget != noBudget && p.residents.Allowed(int(b.budget)) <= 0 {
			continue
		}
		freed.add(&b.requests)
		if freed.covers(lacking) {
			return true
		}
	}
	return false
}

// roomByEviction reports whether a node lacks room, and would have enough without these residents.
func (e *evictable) roomByEviction(w *wanted, node NodeID, lacking *standardAmounts) bool {
	lacks := !new(standardAmounts).covers(lacking)
	for _, need := range w.others {
		lacks = lacks || need.Exceeds(node)
		if e.spareWithout(need, node) < 0 {
			return false
		}
	}
	return lacks && e.total.covers(lacking)
}

// spareWithout is what a node would have left with none of these residents, and with one more request.
func (e *evictable) spareWithout(need nodescore.Request, node NodeID) int64 {
	spare := need.Column.Free[node] - need.Amount
	for _, r := range e.residents {
		spare += r.Shape.Requests.Of(need.Column.Resource)
	}
	return spare
}

// victimsByRoom is victimsByTrial by arithmetic, for a node where onlyRoomChanges and roomByEviction. They are valid until the next call.
func (p *Preemptor) victimsByRoom(w *wanted, node NodeID, e *evictable) []Resident {
	spare := e.total
	for i, lacking := range w.lacking(node) {
		spare[i] -= lacking
	}
	var others []int64
	for _, need := range w.others {
		others = append(others, e.spareWithout(need, node))
	}
	p.victims = reprieve(p.victims[:0], e.residents, p.residents, func(i int) bool {
		requests := &e.briefs[i].requests
		if !spare.covers(requests) {
			return false
		}
		for j, need := range w.others {
			if e.residents[i].Shape.Requests.Of(need.Column.Resource) > others[j] {
				return false
			}
		}
		for j := range spare {
			spare[j] -= requests[j]
		}
		for j, need := range w.others {
			others[j] -= e.residents[i].Shape.Requests.Of(need.Column.Resource)
		}
		return true
	})
	return p.victims
}
