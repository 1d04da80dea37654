package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// unusedShapesKept is how many more unused shapes than placed ones the cluster keeps.
// It spreads the cost of forgetting over the shapes that made it necessary.
const unusedShapesKept = 1024

// forgetUnusedShapes drops the shapes that have no replica, once there are many, and all that was kept only for them.
// The journal must be empty, since it refers to their footprints. The bindings of claims stay: they are state.
func (c *Cluster) forgetUnusedShapes() {
	if len(c.footprints) > 2*c.shapesPlaced+unusedShapesKept {
		c.forget()
	}
}

// forget relies on this: every count that a placed replica adds to is not empty.
func (c *Cluster) forget() {
	maps.DeleteFunc(c.footprints, func(_ *model.Shape, f *footprint) bool { return f.replicas == 0 })
	dropEmpty(c.ports)
	dropEmpty(c.storage.users)
	dropEmpty(c.storage.disks)
	maps.DeleteFunc(c.storage.mounts, func(_ mount, replicas int32) bool { return replicas == 0 })
	maps.DeleteFunc(c.storage.attached, func(_ nodeDriver, volumes int) bool { return volumes == 0 })
	c.devices.forget()
	c.resources.dropUnusedColumns()
	c.selectors = c.selectors.inUse()
	c.resources.dropIndexes()
	c.rebuildIndex()
}

func dropEmpty[K comparable](counts map[K]*nodeset.Counts) {
	maps.DeleteFunc(counts, func(_ K, n *nodeset.Counts) bool { return n.Empty() })
}

// dropUnusedColumns drops the resources that no node has and no placed replica requests.
func (t *resourceTable) dropUnusedColumns() {
	nonZero := func(amount int64) bool { return amount != 0 }
	maps.DeleteFunc(t.columns, func(_ model.Resource, c *column) bool {
		return c != t.cpu && c != t.memory && !slices.ContainsFunc(c.allocatable, nonZero) && !slices.ContainsFunc(c.free, nonZero)
	})
}

// inUse moves the groups and the affinity rules of placed replicas to a new index. They keep their addresses, which
// footprints hold. Other selections are made again when a shape that needs them is compiled.
func (x *selectorIndex) inUse() *selectorIndex {
	kept := newSelectorIndex()
	for _, key := range slices.Sorted(maps.Keys(x.groups)) {
		if g := x.groups[key]; !g.placed.Empty() {
			g.selectedBy, g.placedRules = nil, 0
			kept.addGroup(key, g, sortedLabels(nil, g.labels))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(x.selections)) {
		old := x.selections[key]
		rules := slices.DeleteFunc(old.placedRules, func(rule *placedRule) bool { return rule.owners.Empty() })
		if len(rules) > 0 {
			kept.addSelection(key, &selection{peers: old.peers, terminating: old.terminating, placedRules: rules})
		}
	}
	return kept
}
