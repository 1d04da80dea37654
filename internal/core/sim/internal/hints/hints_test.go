package hints

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestIndexAgreesWithScanning(t *testing.T) {
	answers := map[bool]int{}
	for seed := range 500 {
		r := modeltest.NewRandom(seed)
		newShape := func() *model.Shape {
			shape := r.Shape(model.DefaultProfile())
			if r.OneIn(4) {
				shape.Claims = []*model.Claim{{}}
			}
			return shape
		}
		changes := Changes{NodeDied: r.OneIn(2), NodeRemoved: r.OneIn(2)}
		for range r.IntN(8) {
			changes.Move(newShape())
		}
		for range 10 {
			shape, scanned, indexed := newShape(), changes, changes
			indexed.scans = mostScans
			want := scanned.MayOpenNodeTo(shape)
			if got := indexed.MayOpenNodeTo(shape); got != want {
				t.Fatalf("seed %d: the index says %v, and a scan %v", seed, got, want)
			}
			if indexed.index != nil && scanned.index == nil {
				answers[want]++
			}
		}
	}
	if answers[true] < 200 || answers[false] < 200 {
		t.Errorf("the index gave these answers, and both should be common: %v", answers)
	}
}
