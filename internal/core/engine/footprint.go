package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/peerindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// footprint is what one replica of a shape adds to the cluster's counts.
type footprint struct {
	shape  *model.Shape
	usage  nodescore.Usage
	group  *peerindex.LabelGroup
	claims []*model.Claim
	// counts are those of its affinity rules, its ports and its disks, in that order.
	counts []*nodeset.Counts
	// whileTerminating is nil until one of its replicas starts to terminate.
	whileTerminating *footprint
	// compiled is nil until the shape is asked about.
	compiled *compiledShape

	// replicas is how many are placed.
	replicas int32
	// priority and terminating are the shape's. Placing a replica then need not read that.
	priority    int32
	terminating bool
	// wasCompiled stays set when compiled is dropped.
	wasCompiled bool
}

func (c *Cluster) footprint(shape *model.Shape) *footprint {
	// The replicas of one shape mostly come one after another.
	if f := c.latestFootprint; f != nil && f.shape == shape {
		return f
	}
	f := c.footprints[shape]
	if f == nil {
		c.indexNamespace(shape.Namespace)
		f = c.ensureFootprint(shape)
	}
	c.latestFootprint = f
	return f
}

func (c *Cluster) ensureFootprint(shape *model.Shape) *footprint {
	if known := c.footprints[shape]; known != nil {
		return known
	}
	f := &footprint{
		shape: shape, priority: shape.Priority, terminating: shape.Terminating, claims: shape.Claims,
		usage:  c.resources.UsageOf(shape, nil),
		group:  c.selectors.Group(shape),
		counts: slices.Concat(c.selectors.RegisterRules(shape), c.portCounts(shape), c.diskCounts(shape)),
	}
	c.footprints[shape] = f
	return f
}

// terminatingFootprint is that of the same shape between its deletion and its end. It holds no disk.
func (c *Cluster) terminatingFootprint(f *footprint) *footprint {
	if f.whileTerminating == nil {
		shape := *f.shape
		shape.Terminating = true
		f.whileTerminating = &footprint{
			shape: &shape, priority: f.priority, terminating: true, claims: f.claims, usage: f.usage, group: f.group,
			counts: f.counts[:len(f.counts)-len(c.diskCounts(f.shape))],
		}
		c.footprints[&shape] = f.whileTerminating
	}
	return f.whileTerminating
}

// add counts replicas on a node, or with a negative number takes them off.
func (f *footprint) add(c *Cluster, node NodeID, replicas int32) {
	f.count(c, replicas)
	f.group.Add(node, replicas, f.priority, f.terminating)
	f.reserve(c, node, replicas)
}

// reserve is the part of add that needs no LabelGroup.
func (f *footprint) reserve(c *Cluster, node NodeID, replicas int32) {
	c.resources.Reserve(node, &f.usage, int64(replicas))
	addToEach(f.counts, node, replicas, f.priority)
	for _, claim := range f.claims {
		c.storage.mount(f.shape.Namespace, claim, node, replicas)
	}
}

// terminate is add for whileTerminating, after taking as many replicas off. It changes only the counts in which the two differ.
func (f *footprint) terminate(c *Cluster, node NodeID, replicas int32) {
	f.count(c, -replicas)
	f.whileTerminating.count(c, replicas)
	f.group.Terminate(node, replicas)
	addToEach(f.counts[len(f.whileTerminating.counts):], node, -replicas, f.priority)
	c.resources.Touch(node)
}

func (f *footprint) count(c *Cluster, replicas int32) {
	if f.replicas == 0 {
		c.shapesPlaced++
	}
	f.replicas += replicas
	if f.replicas == 0 {
		c.shapesPlaced--
	}
}

func addToEach(all []*nodeset.Counts, node NodeID, replicas, priority int32) {
	for _, counts := range all {
		counts.RecordPriority(priority)
		counts.Add(node, replicas)
	}
}
