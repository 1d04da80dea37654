package capacity

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// prototype is a node to be cloned, and how many times.
type prototype struct {
	pool  string
	like  engine.NodeID
	count int
}

// prototypes picks from each pool the biggest member of each kind that the waiting
// replicas may use and can tell apart. The pools that lost nodes come first, then the larger.
func (a *assessor) prototypes(f *Failure, swept model.Attribute) [][]*prototype {
	var shapes []*model.Shape
	for _, s := range f.Stranded {
		if s.waiting != nil && (s.Pending > 0 || s.Replaceable < s.awaiting) {
			shapes = append(shapes, s.waiting.Shape)
		}
	}
	for _, s := range a.waitingOrSurging() {
		if s.waiting != nil {
			shapes = append(shapes, s.waiting.Shape)
		}
	}
	outage := a.planned.Outage()
	keys := topologyKeys(shapes, a.planned.Scenario().Keys.Zone)
	failed := func(member int) bool {
		_, found := slices.BinarySearch(f.members, engine.NodeID(member))
		return found
	}
	rank := func(pool model.NodeGroup) int {
		if slices.ContainsFunc(pool.Members, failed) {
			return len(pool.Members) + len(a.nodes)
		}
		return len(pool.Members)
	}
	var pools [][]*prototype
	for _, pool := range slices.SortedStableFunc(slices.Values(a.pools), func(a, b model.NodeGroup) int { return rank(b) - rank(a) }) {
		var chosen []*prototype
		byKind := map[string]*prototype{}
		for _, member := range pool.Members {
			// A clone with the failed label would die with the rest. A node's name is its own.
			if failed(member) && swept != model.NodeName && swept != model.Label(model.HostnameLabel) {
				continue
			}
			clone := nodepool.NewNodeLike(a.nodes[member], "new node")
			switch kind, useful := kindOf(clone, shapes, keys); {
			case !useful || outage.Takes(clone):
			case byKind[kind] == nil:
				byKind[kind] = &prototype{pool: pool.Name, like: engine.NodeID(member)}
				chosen = append(chosen, byKind[kind])
			case compareSizes(a.nodes[member], a.nodes[byKind[kind].like]) > 0:
				byKind[kind].like = engine.NodeID(member)
			}
		}
		if chosen != nil {
			pools = append(pools, chosen)
		}
	}
	return pools
}

// topologyKeys are the zone, which volumes go by, and the labels of the shapes' hard rules about peers.
func topologyKeys(shapes []*model.Shape, zoneKey string) []string {
	keys := []string{zoneKey}
	for _, shape := range shapes {
		for _, spread := range shape.Spread {
			if spread.Hard {
				keys = append(keys, spread.Key)
			}
		}
		for _, rule := range slices.Concat(shape.Affinity, shape.AntiAffinity) {
			keys = append(keys, rule.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// kindOf sums up how an empty node looks to some shapes, and says whether any may use it.
func kindOf(node *model.Node, shapes []*model.Shape, keys []string) (kind string, useful bool) {
	var text []byte
	for _, shape := range shapes {
		allowed := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
		suits, _ := allowed.Suits(node)
		suits = suits && !slices.ContainsFunc(shape.Requests, func(r model.Amount) bool {
			return r.Value > node.Allocatable.Of(r.Resource) && len(shape.Profile.Unchecked) == 0
		})
		text = append(text, '0')
		if suits {
			text[len(text)-1], useful = '1', true
		}
	}
	for _, key := range keys {
		text = append(append(text, '\n'), node.Labels[key]...)
	}
	return string(text), useful
}

func compareSizes(a, b *model.Node) int {
	size := func(r model.Resource) int { return cmp.Compare(a.Allocatable.Of(r), b.Allocatable.Of(r)) }
	return cmp.Or(size(a.Allocatable.CPUResource()), size(model.Memory))
}
