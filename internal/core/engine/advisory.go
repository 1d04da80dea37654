package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// LeastOverfilled is for a replica whose requests are advisory, and that no node has room for.
// It returns the feasible node whose fullest resource would be the least full.
func (c *Cluster) LeastOverfilled(shape *model.Shape) (NodeID, bool) {
	best, lowest := NodeID(-1), math.Inf(1)
	for id, node := range c.Nodes() {
		fill := 0.0
		for _, request := range shape.Requests {
			if request.Resource != model.Pods && request.Value > 0 {
				requested := float64(c.Requested(NodeID(id), request.Resource)) + float64(request.Value)
				fill = max(fill, requested/float64(max(node.Allocatable.Of(request.Resource), 1)))
			}
		}
		if fill < lowest && c.Fits(shape, NodeID(id)) {
			best = NodeID(id)
			lowest = fill
		}
	}
	return best, best >= 0
}
