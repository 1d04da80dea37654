package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// footprint is what one replica of a shape adds to the cluster's counts.
type footprint struct {
	requests                  []request
	scoringCPU, scoringMemory int64
	priority                  int32
	group                     *labelGroup
	claims                    []*model.Claim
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
		requests:      c.resources.requests(shape.Requests),
		scoringCPU:    shape.ScoringRequests.Of(model.CPU),
		scoringMemory: shape.ScoringRequests.Of(model.Memory),
		priority:      shape.Priority,
		claims:        shape.Claims,
		group:         c.selectors.group(shape),
		counts:        slices.Concat(c.portCounts(shape), c.diskCounts(shape), c.selectors.registerRules(shape)),
	}
	if shape.Devices != nil {
		for _, resource := range shape.Devices.Extended {
			c.resources.column(resource).ofDevices = true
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

	resources, n := c.resources, int64(replicas)
	for _, r := range f.requests {
		r.column.free[node] -= n * r.amount
	}
	resources.cpu.scoringRequests[node] += n * f.scoringCPU
	resources.memory.scoringRequests[node] += n * f.scoringMemory
	resources.touch(node)

	f.group.add(node, replicas, f.priority)
	for _, t := range f.counts {
		t.RecordPriority(f.priority)
		t.Add(node, replicas)
	}
	for _, claim := range f.claims {
		c.storage.mount(f.group.namespace, claim, node, replicas)
	}
}
