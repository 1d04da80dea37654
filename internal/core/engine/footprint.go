package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// footprint is what one replica of a shape adds to the cluster's books.
type footprint struct {
	requests                  []request
	scoringCPU, scoringMemory int64
	group                     *labelGroup
	claims                    []*model.Claim
	// counts are those of the ports and disks it holds and the peer rules it carries.
	counts []*nodeCounts
}

func (c *Cluster) footprint(shape *model.Shape) *footprint {
	if known := c.footprints[shape]; known != nil {
		return known
	}
	f := &footprint{
		requests:      c.resources.requests(shape.Requests),
		scoringCPU:    shape.ScoringRequests.Of(model.CPU),
		scoringMemory: shape.ScoringRequests.Of(model.Memory),
		claims:        shape.Claims,
		group:         c.selectors.group(shape),
		counts:        slices.Concat(c.portCounts(shape), c.diskCounts(shape), c.selectors.registerRules(shape)),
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
	books.cpu.scoringRequests[node] += n * f.scoringCPU
	books.memory.scoringRequests[node] += n * f.scoringMemory
	books.refreshScoreCache(node)

	f.group.add(node, replicas)
	for _, t := range f.counts {
		t.add(node, replicas)
	}
	for _, claim := range f.claims {
		c.storage.mount(f.group.namespace, claim, node, replicas)
	}
}
