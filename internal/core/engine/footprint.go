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
	usage    nodescore.Usage
	priority int32
	group    *peerindex.LabelGroup
	claims   []*model.Claim
	// counts are those of its ports, its disks and its affinity rules.
	counts []*nodeset.Counts

	// replicas is how many are placed.
	replicas int32
	// compiled is nil until the shape is asked about.
	compiled *compiledShape
	// wasCompiled stays set when compiled is dropped.
	wasCompiled bool
}

func (c *Cluster) footprint(shape *model.Shape) *footprint {
	// A replica is mostly placed just after its node has been chosen.
	if cs := c.cache.latestShape(); cs != nil && cs.shape == shape {
		return cs.footprint
	}
	if known := c.footprints[shape]; known != nil {
		return known
	}
	f := &footprint{
		usage:    c.resources.UsageOf(shape),
		priority: shape.Priority,
		claims:   shape.Claims,
		group:    c.selectors.Group(shape),
		counts:   slices.Concat(c.portCounts(shape), c.diskCounts(shape), c.selectors.RegisterRules(shape)),
	}
	if shape.Devices != nil {
		for _, resource := range shape.Devices.Extended {
			c.resources.Column(resource).OfDevices = true
		}
	}
	c.footprints[shape] = f
	return f
}

func (f *footprint) add(c *Cluster, node NodeID, replicas int32) {
	if f.replicas == 0 {
		c.shapesPlaced++
	}
	f.replicas += replicas
	if f.replicas == 0 {
		c.shapesPlaced--
	}

	c.resources.Reserve(node, &f.usage, int64(replicas))

	f.group.Add(node, replicas, f.priority)
	for _, t := range f.counts {
		t.RecordPriority(f.priority)
		t.Add(node, replicas)
	}
	for _, claim := range f.claims {
		c.storage.mount(f.group.Namespace, claim, node, replicas)
	}
}
