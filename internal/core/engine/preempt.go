package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Resident is a placed replica that preemption may evict.
type Resident struct {
	// ID means something to the caller only.
	ID    int
	Shape *model.Shape
	// Started orders replicas of one priority: the later goes first.
	Started int64
	// Budgets numbers the disruption budgets that cover it.
	Budgets []int
	// BreaksBudget is set on a victim whose loss is more than a budget allows.
	BreaksBudget bool
}

// Residents tells preemption who could be evicted.
type Residents interface {
	// Below returns the replicas on a node with a priority below the given one. The engine may reorder and
	// change them, and is done with them by the next call.
	Below(node NodeID, priority int32) []Resident
	// Allowed returns how many more disruptions a budget allows.
	Allowed(budget int) int
}

// Preemption is a node where a replica would fit without some others.
type Preemption struct {
	Node NodeID
	// Victims has the most important first.
	Victims []Resident
}

// Preempt finds the node where making room for a replica does least harm. Like
// kube-scheduler it tries the nodes in the order given, and in a big cluster stops
// once it has enough to choose from. It changes nothing.
func (c *Cluster) Preempt(shape *model.Shape, nodes []NodeID, residents Residents) (best Preemption, found bool) {
	return c.NewPreemptor(residents).Preempt(shape, nodes)
}

// Preemptor serves many preemptions in one cluster. It remembers what could be evicted from each node, and so
// works out the victims only where they might be the best so far.
type Preemptor struct {
	cluster   *Cluster
	residents Residents
	// evictable is by the priority of the replica that preempts, and then by node.
	evictable map[int32][]evictable
	// victims is memory for one node at a time.
	victims []Resident
	// open is memory for one preemption at a time.
	open nodeset.Set
}

// NewPreemptor takes residents whose answer for a node changes only when a replica is placed on that node or removed from it.
func (c *Cluster) NewPreemptor(residents Residents) *Preemptor {
	return &Preemptor{cluster: c, residents: residents, evictable: map[int32][]evictable{}}
}

// Preempt is Cluster.Preempt.
func (p *Preemptor) Preempt(shape *model.Shape, nodes []NodeID) (best Preemption, found bool) {
	// After an error the scheduler does not try to preempt.
	if shape.Blocked != nil || p.cluster.compiled(shape).attemptFailure() != nil {
		return best, false
	}
	c := p.cluster
	// Keeping the ranking up to date through every trial eviction would be wasted, and so would building another for the next replica.
	cs := c.compiled(shape)
	cs.ranking.built, cs.choices = false, min(cs.choices, 2)
	summaries := nodeindex.WithLength(p.evictable[shape.Priority], len(c.nodes))
	p.evictable[shape.Priority] = summaries
	enough, candidates := max(100, len(nodes)/10), 0
	var bestHarm harm
	open := cs.filter.Eligible
	if len(nodes) > 1 {
		p.open = cs.openToPreemption(p.open)
		open = p.open
	}
	if open.Empty() {
		return best, false
	}
	wanted := wantedBy(cs)
	for _, node := range nodes {
		if !open.Has(node) {
			continue
		}
		var victims []Resident
		if !cs.onlyRoomChanges(node) {
			victims = c.victimsByTrial(shape, node, p.residents)
			cs = c.compiled(shape)
		} else if cs.suitsPeers(node) {
			summary, lacking := p.summary(&summaries[node], node, shape.Priority), wanted.lacking(node)
			switch {
			case !summary.roomByEviction(&wanted, node, &lacking):
			case found && !p.mayBeat(bestHarm, summary, &lacking):
				candidates++
			default:
				victims = p.victimsByRoom(&wanted, node, summary)
			}
		}
		if len(victims) > 0 {
			candidates++
			if h := harmOf(victims); !found || h.compare(bestHarm) < 0 {
				best, bestHarm, found = Preemption{node, slices.Clone(victims)}, h, true
			}
		}
		if candidates >= enough && bestHarm.breaches == 0 {
			break
		}
	}
	return best, found
}

// harm is what the scheduler compares the victims on two nodes by.
type harm struct {
	breaches int
	// priority and started are those of the most important victim.
	priority int32
	started  int64
	// prioritySum shifts each priority above 0, so that more victims never sum to less.
	prioritySum int64
	victims     int
}

func shifted(priority int32) int64 { return int64(priority) - math.MinInt32 }

func harmOf(victims []Resident) harm {
	h := harm{priority: victims[0].Shape.Priority, started: victims[0].Started, victims: len(victims)}
	for _, victim := range victims {
		h.prioritySum += shifted(victim.Shape.Priority)
		if victim.BreaksBudget {
			h.breaches++
		}
	}
	return h
}

func (h harm) compare(other harm) int {
	switch {
	case h.breaches != other.breaches:
		return cmp.Compare(h.breaches, other.breaches)
	case h.priority != other.priority:
		return cmp.Compare(h.priority, other.priority)
	case h.prioritySum != other.prioritySum:
		return cmp.Compare(h.prioritySum, other.prioritySum)
	case h.victims != other.victims:
		return cmp.Compare(h.victims, other.victims)
	}
	return cmp.Compare(other.started, h.started)
}

// ComparePreemptions puts the less harmful first. The scheduler may take either of two equal ones.
func ComparePreemptions(a, b Preemption) int { return harmOf(a.Victims).compare(harmOf(b.Victims)) }
