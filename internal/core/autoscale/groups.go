package autoscale

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// growGroups packs replicas as cluster-autoscaler does. It estimates what each group would add, grows the one
// that wastes least, and starts again with the replicas that are left.
func (b *batch) growGroups(waiting []Replica) {
	for b.groups != nil && waiting != nil && b.ctx.Err() == nil {
		waiting = b.inPasses(waiting, func(r Replica) bool {
			shape := r.Template.Shape
			return b.placeOnExisting(shape, shape) || b.joinAny(b.claims, r)
		})
		var best *pool
		var leastWaste float64
		for _, p := range b.groups {
			mark, before := b.Cluster.Mark(), len(b.claims)
			b.estimate(p, waiting)
			if added := b.claims[before:]; len(added) > 0 && (best == nil || waste(added) < leastWaste) {
				best, leastWaste = p, waste(added)
			}
			b.Cluster.Rollback(mark)
			b.claims = b.claims[:before]
		}
		if best == nil {
			return
		}
		waiting = b.estimate(best, waiting)
	}
}

func (b *batch) joinAny(claims []*claim, r Replica) bool {
	shape := r.Template.Shape
	return slices.ContainsFunc(claims, func(c *claim) bool { return c.pool.serves(r) && b.join(c, shape, shape) })
}

// estimate packs replicas first-fit onto new nodes of one group, the largest first. It returns those that are left.
func (b *batch) estimate(p *pool, waiting []Replica) []Replica {
	if p.offers == nil {
		return waiting
	}
	size, first := p.offers[0].node.Allocatable, len(b.claims)
	waiting = slices.SortedStableFunc(slices.Values(waiting), func(x, y Replica) int {
		return cmp.Compare(shareOf(y.Template.Shape.Requests, size), shareOf(x.Template.Shape.Requests, size))
	})
	return b.inPasses(waiting, func(r Replica) bool {
		return p.serves(r) && !p.mayMissZone(r.Template.Shape) && (b.joinAny(b.claims[first:], r) || b.openInGroup(p, r.Template.Shape))
	})
}

func (b *batch) openInGroup(p *pool, shape *model.Shape) bool {
	offers := b.emptiestZoneFirst(p, b.available(p))
	if p.Autoscaler == model.ClusterAutoscaler {
		// It sets only the group's size. The cloud keeps the zones even.
		offers = offers[:min(len(offers), 1)]
	}
	return slices.ContainsFunc(offers, func(o *offer) bool { return b.open(p, []*offer{o}, shape, shape) })
}

// mayMissZone reports whether a group spans zones of which only some suit a shape. cluster-autoscaler cannot ask for one of them.
func (p *pool) mayMissZone(shape *model.Shape) bool {
	return p.Autoscaler == model.ClusterAutoscaler && slices.ContainsFunc(p.offers, func(o *offer) bool { return !p.suits(o, shape) })
}

// shareOf adds up the shares of a node's CPU and of its memory that some requests take.
func shareOf(requests, size model.Resources) float64 {
	cpu := model.Millicores(requests.Of) / max(1, model.Millicores(size.Of))
	return cpu + float64(requests.Of(model.Memory))/float64(max(1, size.Of(model.Memory)))
}

// waste adds up the idle shares of some new nodes' CPU and memory.
func waste(claims []*claim) float64 {
	var requests, size model.Resources
	for _, c := range claims {
		requests, size = sum(requests, c.requests, 1), sum(size, c.standIn.node.Allocatable, 1)
	}
	return 2 - shareOf(requests, size)
}
