package sim_test

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

func TestNoRoomCouldHelpOnlyWhereAnEmptyNodeWouldNot(t *testing.T) {
	var barred, others int
	for seed := range 300 {
		whatIf := plantest.Run(t, plantest.Settled(t, seed, 6), 0).BeginWhatIf(t.Context())
		start := whatIf.Checkpoint()
		play(t, whatIf, sim.Conditions{}, sim.LoseNodes{0})
		for _, short := range whatIf.Since(start).Shortfalls {
			if short.Template == nil {
				continue
			}
			if !short.NoRoomCouldHelp() {
				others++
				continue
			}
			barred++
			short.Examine(func(attempt sim.Attempt) {
				lasts := func(r model.Refusal) bool { return r.Kind.Traits().Static || r.Kind == model.RuleSpread }
				for id, node := range attempt.Nodes() {
					if !slices.ContainsFunc(attempt.RefusalsOn(engine.NodeID(id), nil), lasts) {
						t.Errorf("seed %d: room on %s would help %s", seed, node.Name, short.Workload)
					}
				}
			})
		}
	}
	if barred < 10 || others < 10 {
		t.Errorf("%d shortfalls are beyond help and %d are not, which is too few to tell", barred, others)
	}
}
