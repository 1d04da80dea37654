package mix

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// class sums up the replicas that the same offers take.
type class struct {
	takers offerSet
	// bySize has, for each resource, how many replicas request each amount.
	bySize map[model.Resource]map[int64]float64
	// pairs has the CPU and the memory of each demand in all.
	pairs []pair
}

type pair struct{ cpu, memory float64 }

func pairOf(amounts model.Resources, times float64) pair {
	return pair{times * model.Millicores(amounts.Of), times * float64(amounts.Of(model.Memory))}
}

// capped is the replicas of one workload that has a cap for each node.
type capped struct {
	takers   offerSet
	perNode  int
	replicas float64
}

// share says which offers may hold a demand's replicas, and how many times each replica counts.
type share func(*demand) (takers offerSet, times float64)

func (b *rowBuilder) classify(shareOf share) (classes []*class, caps []capped) {
	byTakers := map[offerSet]*class{}
	var last *model.Workload
	for _, d := range b.demands {
		takers, times := shareOf(d)
		if times == 0 || takers.empty() {
			continue
		}
		c, replicas := byTakers[takers], times*float64(d.replicas)
		if c == nil {
			c = &class{takers: takers, bySize: map[model.Resource]map[int64]float64{}}
			byTakers[takers], classes = c, append(classes, c)
		}
		requests := guard.Checked(d.shape)
		for _, request := range requests {
			c.add(request, replicas)
		}
		c.pairs = append(c.pairs, pairOf(requests, replicas))
		switch {
		case d.perNode == 0:
		case d.original == last:
			own := &caps[len(caps)-1]
			own.takers, own.replicas = own.takers.union(takers), own.replicas+replicas
		default:
			caps, last = append(caps, capped{takers, d.perNode, replicas}), d.original
		}
	}
	return classes, caps
}

func (c *class) add(request model.Amount, replicas float64) {
	if request.Value <= 0 {
		return
	}
	if c.bySize[request.Resource] == nil {
		c.bySize[request.Resource] = map[int64]float64{}
	}
	c.bySize[request.Resource][request.Value] += replicas
}

// connected joins the classes' sets of offers wherever two overlap.
func connected(classes []*class) (groups []offerSet) {
	for _, c := range classes {
		joined := c.takers
		groups = slices.DeleteFunc(groups, func(group offerSet) bool {
			meets := !group.intersection(c.takers).empty()
			if meets {
				joined = joined.union(group)
			}
			return meets
		})
		groups = append(groups, joined)
	}
	return groups
}

// closures returns, for each class and for each group of classes that share offers, one class of all the replicas that its offers hold.
func closures(classes []*class) (closed []*class) {
	// More sets would only raise the bound, and each costs a pass over the classes.
	const mostSets = 200
	sets := connected(classes)
	for _, c := range classes {
		if len(sets) < mostSets && !slices.Contains(sets, c.takers) {
			sets = append(sets, c.takers)
		}
	}
	for _, set := range sets[:min(len(sets), mostSets)] {
		sum := &class{takers: set, bySize: map[model.Resource]map[int64]float64{}}
		for _, c := range classes {
			if !c.takers.within(set) {
				continue
			}
			sum.pairs = append(sum.pairs, c.pairs...)
			for resource, sizes := range c.bySize {
				for size, replicas := range sizes {
					sum.add(model.Amount{Resource: resource, Value: size}, replicas)
				}
			}
		}
		closed = append(closed, sum)
	}
	return closed
}

// load is how much of one resource a class asks for.
type load struct {
	resource model.Resource
	total    float64
	// large is the request that a twentieth of the total is in requests above. A few huge replicas do not waste room on every node.
	large int64
}

func (c *class) loads() (loads []load) {
	for _, resource := range slices.SortedFunc(maps.Keys(c.bySize), model.CompareResources) {
		l, replicasOf := load{resource: resource}, c.bySize[resource]
		sizes := slices.Sorted(maps.Keys(replicasOf))
		for _, size := range sizes {
			l.total += float64(size) * replicasOf[size]
		}
		for at, above := len(sizes)-1, 0.0; above < l.total/20; at-- {
			l.large = sizes[at]
			above += float64(l.large) * replicasOf[l.large]
		}
		loads = append(loads, l)
	}
	return loads
}

// usable is an offer's room for a load, less a share of a large request.
func (l load) usable(o *offer, lost float64) float64 {
	room := float64(o.room.Of(l.resource))
	return max(room-lost*float64(l.large), room*0.7)
}

// shareHeld is how much of some loads an offer holds if its node gets an even sample of the replicas, as the scheduler gives it.
// It is full when any one resource is. One that few replicas request, such as a GPU, has a row of its own.
func shareHeld(loads []load, o *offer, lost float64) float64 {
	share := 1.0
	for _, l := range loads {
		if l.resource.Standard() {
			share = min(share, l.usable(o, lost)/l.total)
		}
	}
	return share
}
