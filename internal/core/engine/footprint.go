package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// footprint is what one replica of a shape adds to the cluster's books.
type footprint struct {
	requests            []request
	heldCPU, heldMemory int64
	group               *group
	claims              []*model.Claim
	// tallies are those of the ports and disks it holds and the peer rules it carries.
	tallies []*tally
}

func (c *Cluster) footprint(shape *model.Shape) *footprint {
	if known := c.footprints[shape]; known != nil {
		return known
	}
	f := &footprint{
		requests:   c.resources.requests(shape.Requests),
		heldCPU:    shape.ScoringRequests.Of(model.CPU),
		heldMemory: shape.ScoringRequests.Of(model.Memory),
		claims:     shape.Claims,
		group:      c.census.group(shape),
		tallies:    slices.Concat(c.heldPorts(shape), c.heldDisks(shape), c.census.carry(shape)),
	}
	c.footprints[shape] = f
	return f
}

// Shapes counts the shapes that the cluster has met. It forgets none, so a caller
// that runs for ever has to start a new Cluster now and then.
func (c *Cluster) Shapes() int { return len(c.footprints) }

func (f *footprint) add(c *Cluster, node NodeID, replicas int32) {
	books, n := c.resources, int64(replicas)
	for _, r := range f.requests {
		r.column.free[node] -= n * r.amount
	}
	books.cpu.held[node] += n * f.heldCPU
	books.memory.held[node] += n * f.heldMemory
	books.regauge(node)

	f.group.add(node, replicas)
	for _, t := range f.tallies {
		t.add(node, replicas)
	}
	for _, claim := range f.claims {
		c.storage.mount(f.group.namespace, claim, node, replicas)
	}
}
