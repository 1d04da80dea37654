package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A deploy asks about few of a cluster's namespaces, and selectors seldom look beyond their own. So the replicas that run
// already take their room at once, but are matched with selectors only when their namespace is first asked about.

// preloaded is some replicas of one shape.
type preloaded struct {
	shape *model.Shape
	nodes []NodeID
}

// Preload is Place for the replicas that a new cluster starts with, which no Rollback removes.
// It takes each shape with the node of each replica, and keeps those slices.
func (c *Cluster) Preload(running iter.Seq2[*model.Shape, []NodeID]) {
	var farReaching []string
	var room footprint
	for shape, nodes := range running {
		room = footprint{
			shape: shape, priority: shape.Priority, claims: shape.Claims,
			usage: c.resources.UsageOf(shape, room.usage.Requests), counts: slices.Concat(c.portCounts(shape), c.diskCounts(shape)),
		}
		for _, node := range nodes {
			room.reserve(c, node, 1)
		}
		c.unindexed[shape.Namespace] = append(c.unindexed[shape.Namespace], preloaded{shape, nodes})
		if bearsOnOtherNamespaces(shape) {
			farReaching = append(farReaching, shape.Namespace)
		}
	}
	for _, namespace := range farReaching {
		c.indexNamespace(namespace)
	}
}

// bearsOnOtherNamespaces reports whether a placed replica's rules may attract or repel the replicas of another namespace.
func bearsOnOtherNamespaces(shape *model.Shape) bool {
	isOther := func(namespace string) bool { return namespace != shape.Namespace }
	for _, rules := range [...][]model.PeerRule{shape.Affinity, shape.AntiAffinity, shape.SoftAffinity} {
		for i := range rules {
			if peers := &rules[i].Peers; peers.AnyNamespace || slices.ContainsFunc(peers.Namespaces, isOther) {
				return true
			}
		}
	}
	return false
}

// indexNamespace does what Preload has left undone for one namespace, if anything.
func (c *Cluster) indexNamespace(namespace string) {
	for _, replicas := range c.unindexed[namespace] {
		f := c.ensureFootprint(replicas.shape)
		f.count(c, int32(len(replicas.nodes)))
		f.group.Expect(len(replicas.nodes))
		ofRules := f.counts[:len(f.shape.Affinity)+len(f.shape.AntiAffinity)+len(f.shape.SoftAffinity)]
		for _, node := range replicas.nodes {
			f.group.Add(node, 1, f.priority, f.terminating)
			addToEach(ofRules, node, 1, f.priority)
		}
	}
	delete(c.unindexed, namespace)
}

// peersByNode returns the running count of some peers. terminating says whether such replicas count.
func (c *Cluster) peersByNode(peers model.Peers, terminating bool) *nodeset.Counts {
	namespaces := peers.Namespaces
	if peers.AnyNamespace {
		namespaces = slices.Sorted(maps.Keys(c.unindexed))
	}
	for _, namespace := range namespaces {
		c.indexNamespace(namespace)
	}
	return &c.selectors.Selection(peers, terminating).Placed
}
