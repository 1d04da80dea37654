package capacity

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Before a search gives up, it tries as many new nodes as the cluster has, or fewNewNodes if that is more.
const fewNewNodes = 1000

// growablePool is a pool with the kinds of node that it could gain.
type growablePool struct {
	model.NodeGroup
	kinds []*model.Node
}

// findKinds returns the pools, the larger first. Two nodes are of different kinds if a replica or a failure tells them apart.
func (a *assessor) findKinds(swept []model.Attribute) (pools []growablePool) {
	var shapes []grow.Demand
	for _, o := range a.planned.Outcomes {
		// A replica's own volumes are not among these, but they go by zone, as kinds do anyway.
		for _, template := range slices.Compact([]*model.Template{o.Workload.Template, o.Template()}) {
			if template != nil && template.Shape.Binding == model.Scheduled {
				shapes = append(shapes, grow.Demand{Shape: template.Shape})
			}
		}
	}
	needs := grow.Needs{Waiting: shapes, Keys: grow.TopologyKeys(shapes, a.planned.Scenario().Keys.Zone), Outage: grow.OutageOf(a.planned)}
	for _, attribute := range swept {
		if attribute == model.Label(attribute.Key) {
			needs.Keys = append(needs.Keys, attribute.Key)
		}
	}
	for _, pool := range a.pools {
		members := make([]*model.Node, len(pool.Members))
		for i, member := range pool.Members {
			members[i] = a.nodes[member]
		}
		if kinds := needs.KindsAmong(members, true); kinds != nil {
			pools = append(pools, growablePool{pool, kinds})
		}
	}
	slices.SortStableFunc(pools, func(x, y growablePool) int { return len(y.Members) - len(x.Members) })
	return pools
}

// poolsFor returns the pools whose new nodes outlive a failure, or with nil all. Those that it takes nodes from come first.
// Each has room for the given number of replicas, however tightly those are bound to one kind.
func (a *assessor) poolsFor(f *Failure, replicas int) []grow.Pool {
	failed := func(member int) bool {
		_, found := slices.BinarySearch(f.members, engine.NodeID(member))
		return found
	}
	var hit, others []grow.Pool
	allKinds := 0
	for _, growable := range a.growable() {
		pool := grow.Pool{Name: growable.Name, Kinds: slices.Clone(growable.kinds)}
		if f != nil {
			pool.Kinds = slices.DeleteFunc(pool.Kinds, f.takesCopiesOf)
		}
		allKinds += len(pool.Kinds)
		switch {
		case len(pool.Kinds) == 0:
		case f != nil && slices.ContainsFunc(growable.Members, failed):
			hit = append(hit, pool)
		default:
			others = append(others, pool)
		}
	}
	pools := slices.Concat(hit, others)
	for i, pool := range pools {
		each := min(replicas, max(len(a.nodes), fewNewNodes)/allKinds)
		pools[i].Most = max(each, 1) * len(pool.Kinds)
	}
	return pools
}

// offerFor returns a function, since most failures leave nothing waiting and so need no offer.
func (a *assessor) offerFor(f *Failure) func() *grow.Offer {
	return func() *grow.Offer {
		if a.offers[f] == nil {
			a.offers[f] = grow.NewOffer(a.poolsFor(f, 0))
		}
		return a.offers[f]
	}
}

// takesCopiesOf reports whether a new node like this one would die in the failure. A node's name is its own, but its labels are copied.
func (f *Failure) takesCopiesOf(node *model.Node) bool {
	if f.attribute == model.NodeName {
		return false
	}
	value, present := node.Get(f.attribute)
	return present && value == f.Name && value != node.Name && f.attribute != model.Label(model.HostnameLabel)
}
