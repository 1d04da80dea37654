package nodescore

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// The reciprocals can only go wrong next to a whole percentage, so that is where
// the amounts are put.
func TestScoreCacheGivesExactScoresAtTheEdges(t *testing.T) {
	r, profile := modeltest.NewRandom(1), model.DefaultProfile()
	for range 20_000 {
		sizes := [2]int64{100 * (1 + r.Int64N(2000)), 1 + r.Int64N(2*largestCachedSize)>>r.IntN(12)}
		shapeAt := func(mostPercent int64) *model.Shape {
			near := func(size int64) int64 { return max(0, size*r.Int64N(mostPercent)/100+r.Int64N(3)-1) }
			amounts := model.Resources{{Resource: model.CPU, Value: near(sizes[0])}, {Resource: model.Memory, Value: near(sizes[1])}}
			return &model.Shape{Requests: amounts, ScoringRequests: amounts, IncomingScoringRequests: amounts, Profile: profile}
		}
		node := &model.Node{Allocatable: model.Resources{{Resource: model.CPU, Value: sizes[0]}, {Resource: model.Memory, Value: sizes[1]}}}
		table := NewTable([]*model.Node{node})
		table.Reserve(0, new(table.UsageOf(shapeAt(50), nil)), 1)
		table.Refresh()
		shape := shapeAt(50)
		var scorer Scorer
		scorer.Prepare(shape, table)

		var itemised model.Scores
		scorer.Itemise(0, &itemised)
		rated := []ranks.Key{1}
		scorer.AddTotals([]nodeset.ID{0}, rated)
		if rated[0] != ranks.Key(1).Plus(itemised.Total()) {
			t.Fatalf("sizes %v, requests %v: total %d, want %v", sizes, shape.Requests, rated[0]>>32, itemised)
		}
	}
}
