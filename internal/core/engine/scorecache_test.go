package engine

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// The reciprocals can only go wrong next to a whole percentage, so that is where
// the amounts are put.
func TestScoreCacheGivesExactScoresAtTheEdges(t *testing.T) {
	r := modeltest.NewRandom(1)
	for range 20_000 {
		sizes := [2]int64{100 * (1 + r.Int64N(2000)), 1 + r.Int64N(2*largestCachedSize)>>r.IntN(12)}
		shapeAt := func(mostPercent int64) *model.Shape {
			near := func(size int64) int64 { return max(0, size*r.Int64N(mostPercent)/100+r.Int64N(3)-1) }
			amounts := model.Resources{{Resource: model.CPU, Value: near(sizes[0])}, {Resource: model.Memory, Value: near(sizes[1])}}
			return &model.Shape{Requests: amounts, ScoringRequests: amounts, IncomingScoringRequests: amounts, Profile: defaultProfile}
		}
		c := New([]*model.Node{{Allocatable: model.Resources{{Resource: model.CPU, Value: sizes[0]}, {Resource: model.Memory, Value: sizes[1]}}}})
		c.Place(shapeAt(50), 0)
		cs := c.compiled(shapeAt(50))

		var itemised model.Scores
		cs.scorer.itemise(0, &itemised)
		rated := []rankKey{1}
		cs.scorer.addTotals([]NodeID{0}, rated)
		if rated[0] != rankKey(1).plus(itemised.Total()) {
			t.Fatalf("sizes %v, requests %v: total %d, want %v", sizes, cs.shape.Requests, rated[0]>>32, itemised)
		}
	}
}
