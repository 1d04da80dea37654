package engine

import (
	"cmp"
	"math"
	"slices"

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
	// Below returns the replicas on a node with a priority below the given one.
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
	if shape.Blocked != nil {
		return best, false
	}
	cs := c.compiled(shape)
	// Keeping the ranking up to date through every trial eviction would be wasted.
	cs.ranking.built = false
	eligible := cs.filter.eligible
	enough, candidates := max(100, len(nodes)/10), 0
	for _, node := range nodes {
		if !eligible.has(node) {
			continue
		}
		p := Preemption{node, c.victimsOn(shape, node, residents)}
		if len(p.Victims) == 0 {
			continue
		}
		candidates++
		if !found || ComparePreemptions(p, best) < 0 {
			best, found = p, true
		}
		if candidates >= enough && best.breaches() == 0 {
			break
		}
	}
	return best, found
}

func moreImportant(a, b Resident) int {
	return cmp.Or(cmp.Compare(b.Shape.Priority, a.Shape.Priority), cmp.Compare(a.Started, b.Started))
}

// victimsOn takes away every replica of lower priority, then puts back those that
// leave room: first the ones that a budget protects, and the more important first.
func (c *Cluster) victimsOn(shape *model.Shape, node NodeID, residents Residents) (victims []Resident) {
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
	if !c.Fits(shape, node) {
		return nil
	}
	slices.SortStableFunc(lower, moreImportant)
	disrupted := map[int]int{}
	for i := range lower {
		for _, budget := range lower[i].Budgets {
			// The scheduler charges no more budgets once a replica has broken one.
			disrupted[budget]++
			if disrupted[budget] > residents.Allowed(budget) {
				lower[i].BreaksBudget = true
				break
			}
		}
	}
	for _, protected := range []bool{true, false} {
		for _, r := range lower {
			if r.BreaksBudget != protected {
				continue
			}
			c.Place(r.Shape, node)
			if !c.Fits(shape, node) {
				c.Remove(r.Shape, node)
				victims = append(victims, r)
			}
		}
	}
	slices.SortStableFunc(victims, moreImportant)
	return victims
}

func (p Preemption) breaches() (count int) {
	for _, victim := range p.Victims {
		if victim.BreaksBudget {
			count++
		}
	}
	return count
}

// prioritySum shifts each priority above 0, so that more victims never sum to less.
func (p Preemption) prioritySum() (sum int64) {
	for _, victim := range p.Victims {
		sum += int64(victim.Shape.Priority) - math.MinInt32
	}
	return sum
}

// ComparePreemptions puts the less harmful first. The scheduler may take either of two equal ones.
func ComparePreemptions(a, b Preemption) int {
	return cmp.Or(
		cmp.Compare(a.breaches(), b.breaches()),
		cmp.Compare(a.Victims[0].Shape.Priority, b.Victims[0].Shape.Priority),
		cmp.Compare(a.prioritySum(), b.prioritySum()),
		cmp.Compare(len(a.Victims), len(b.Victims)),
		cmp.Compare(b.Victims[0].Started, a.Victims[0].Started))
}
