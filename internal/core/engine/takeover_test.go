package engine

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// siblingOf has other requests and images, and differs in at most one more field.
func siblingOf(r modeltest.Random, shape *model.Shape) *model.Shape {
	sibling, other := *shape, variedShape(r, r.Profile())
	sibling.Requests, sibling.ScoringRequests = other.Requests, other.ScoringRequests
	sibling.IncomingScoringRequests, sibling.Images = other.IncomingScoringRequests, other.Images
	other.Binding = modeltest.Pick(r, model.Pinned, model.Direct)
	fields := reflect.ValueOf(&sibling).Elem()
	if i := r.IntN(fields.NumField()); r.OneIn(2) {
		fields.Field(i).Set(reflect.ValueOf(other).Elem().Field(i))
	} else {
		sibling.Labels = other.Labels
	}
	return &sibling
}

func TestShapeThatTakesOverAnswersLikeOneThatIsCompiled(t *testing.T) {
	takeovers := 0
	for seed := range 150 {
		r := modeltest.NewRandom(seed)
		nodes, profile := r.Nodes(24), r.Profile()
		quick, slow := New(nodes), New(nodes)
		shape := variedShape(r, profile)
		for turn := range 30 {
			earlier := quick.footprint(shape).compiled
			shape = siblingOf(r, shape)
			if r.OneIn(8) {
				shape = variedShape(r, profile)
			}
			if r.OneIn(10) {
				added := r.Node(fmt.Sprint("added", turn), true)
				quick.AddNode(added)
				slow.AddNode(added)
			}
			slow.cache.invalidate()
			got, found := quick.Choose(shape)
			if want, wanted := slow.Choose(shape); got != want || found != wanted {
				t.Fatalf("seed %d, turn %d: chose node %d (%v), want %d (%v)", seed, turn, got, found, want, wanted)
			}
			if quick.footprint(shape).compiled == earlier {
				takeovers++
			}
			if !reflect.DeepEqual(quick.Inspect(shape), slow.Inspect(shape)) {
				t.Fatalf("seed %d, turn %d: the refusals or the scores differ", seed, turn)
			}
			if found {
				quick.Place(shape, got)
				slow.Place(shape, got)
			}
		}
	}
	if takeovers < 1000 {
		t.Errorf("only %d shapes took over", takeovers)
	}
}
