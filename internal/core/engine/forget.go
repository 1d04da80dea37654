package engine

import (
	"maps"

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
	for _, f := range c.footprints {
		f.whileTerminating = nil
	}
	c.latestFootprint = nil
	dropEmpty(c.ports)
	dropEmpty(c.storage.users)
	dropEmpty(c.storage.disks)
	maps.DeleteFunc(c.storage.mounts, func(_ mount, replicas int32) bool { return replicas == 0 })
	maps.DeleteFunc(c.storage.attached, func(_ nodeDriver, volumes int) bool { return volumes == 0 })
	c.devices.forget()
	c.resources.DropUnusedColumns()
	c.selectors = c.selectors.InUse()
	c.resources.DropIndexes()
	c.rebuildIndex()
}

func dropEmpty[K comparable](counts map[K]*nodeset.Counts) {
	maps.DeleteFunc(counts, func(_ K, n *nodeset.Counts) bool { return n.Empty() })
}
