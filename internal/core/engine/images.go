package engine

import "github.com/berth-scheduler/berth/internal/core/model"

// image is one image name and the nodes that hold it.
type image struct {
	bytes int64 // as the first of those nodes reports it
	nodes []NodeID
}

func (x *nodeIndex) image(name string) *image {
	if x.images == nil {
		x.images = map[string]*image{}
		for id, node := range x.nodes {
			for _, held := range node.Images {
				known := x.images[held.Name]
				if known == nil {
					known = &image{bytes: held.Bytes}
					x.images[held.Name] = known
				}
				if n := len(known.nodes); n == 0 || known.nodes[n-1] != NodeID(id) {
					known.nodes = append(known.nodes, NodeID(id))
				}
			}
		}
	}
	return x.images[name]
}

// Less than the first is not worth scoring, and more than the second for each
// image earns nothing further.
const (
	leastImageBytes = 23 << 20
	mostImageBytes  = 1000 << 20
)

// imageScores returns each node's weighted score for the images that it need not
// pull, or nil if no node holds any.
func (cs *compiledShape) imageScores() []int32 {
	size := len(cs.cluster.nodes)
	var saved []int64
	for _, name := range cs.shape.Images {
		held := cs.cluster.index.image(name)
		if held == nil {
			continue
		}
		if saved == nil {
			saved = make([]int64, size)
		}
		// An image on few nodes counts for less, so that they do not draw every replica.
		worth := int64(float64(held.bytes) * (float64(len(held.nodes)) / float64(size)))
		for _, node := range held.nodes {
			saved[node] += worth
		}
	}
	if saved == nil {
		return nil
	}
	scores := cs.zeros(size)
	weight := cs.shape.Profile.Weights[model.ScoreImages]
	most := mostImageBytes * int64(len(cs.shape.Images))
	for node, bytes := range saved {
		if bytes > leastImageBytes {
			scores[node] = int32(weight * (100 * (min(bytes, most) - leastImageBytes) / (most - leastImageBytes)))
		}
	}
	return scores
}
