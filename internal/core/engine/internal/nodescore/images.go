package nodescore

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Less than the first is not worth scoring, and more than the second for each
// image earns nothing further.
const (
	leastImageBytes = 23 << 20
	mostImageBytes  = 1000 << 20
)

// imageScorer gives a node's weighted score for the images that it need not pull.
type imageScorer struct {
	held []heldImage
	// Bytes beyond enough earn nothing, and no node scores above most.
	weight, enough, most int64
}

type heldImage struct {
	holders nodeset.Set
	worth   int64
}

// FindImages must follow Prepare, and any change in the images that the nodes hold.
func (s *Scorer) FindImages(shape *model.Shape, x *nodeindex.Index) {
	s.images = newImageScorer(shape, x)
}

func newImageScorer(shape *model.Shape, x *nodeindex.Index) imageScorer {
	// An image on few nodes counts for less, so that they do not draw every replica.
	worth := func(held *nodeindex.Image) int64 {
		return int64(float64(held.Bytes) * (float64(len(held.Nodes)) / float64(len(x.Nodes))))
	}
	var all int64
	for _, name := range shape.Images {
		if held := x.Image(name); held != nil {
			all += max(0, worth(held))
		}
	}
	s := imageScorer{weight: shape.Profile.Weights[model.ScoreImages], enough: mostImageBytes * int64(len(shape.Images))}
	if s.most = s.scoreFor(all); s.most == 0 {
		return s
	}
	for _, name := range shape.Images {
		if held := x.Image(name); held != nil {
			s.held = append(s.held, heldImage{x.HoldersOf(held), worth(held)})
		}
	}
	return s
}

func (s *imageScorer) score(node nodeset.ID) int64 {
	var saved int64
	for _, image := range s.held {
		if image.holders.Has(node) {
			saved += image.worth
		}
	}
	return s.scoreFor(saved)
}

func (s *imageScorer) scoreFor(saved int64) int64 {
	if saved <= leastImageBytes {
		return 0
	}
	return s.weight * (100 * (min(saved, s.enough) - leastImageBytes) / (s.enough - leastImageBytes))
}
