package cost_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

// silent is a platform with nothing to say.
type silent struct{ model.Wording }

func (silent) Pending(*model.Shape, iter.Seq2[[]model.Refusal, int]) string { return "" }

type platform struct{}

func (platform) Wording() model.Wording                  { return silent{} }
func (platform) Authored(*model.Workload) model.Authored { return model.Authored{} }
func (platform) DrainCommands(model.Drain) []string      { return nil }

func TestRandomClustersLoseNothingWithTheRemovableNodes(t *testing.T) {
	removed, mixes := 0, 0
	for seed := range 150 {
		scenario := plantest.Settled(t, seed, 6)
		for _, w := range scenario.Workloads {
			if w.Mode == model.PerNode {
				w.OnDrain = model.DrainLeavesDaemon
			}
		}
		planned := plantest.Run(t, scenario, 0)
		survive := [][]model.Attribute{nil, nil, {model.NodeName}, {model.Label(model.ZoneLabel)}}[seed%4]
		result, err := cost.Assess(t.Context(), scenario, planned, cost.Options{Survive: survive, Keep: seed%5 == 0, Platform: platform{}})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		d := result.Document
		if len(d.Removable)+len(d.Kept) != len(scenario.Nodes) || slices.ContainsFunc(d.Kept, func(k api.Kept) bool { return k.Reason == "" }) {
			t.Fatalf("seed %d: of %d nodes, %v can go and %v stay", seed, len(scenario.Nodes), d.Removable, d.Kept)
		}
		if d.Cheapest != nil {
			mixes++
			if d.LowerBound > d.Cheapest.Price {
				t.Errorf("seed %d: the bound %g is above the mix's %g", seed, d.LowerBound, d.Cheapest.Price)
			}
		}
		removed += len(d.Removable)
		expectMovesToLeaveNothingShort(t, seed, planned, d)
	}
	if removed < 100 || mixes < 130 {
		t.Errorf("only %d nodes could go, and %d clusters had a mix", removed, mixes)
	}
}

// expectMovesToLeaveNothingShort follows the moves by hand: every replica but a daemon must end on a node that stays, and has room.
func expectMovesToLeaveNothingShort(t *testing.T, seed int, planned *sim.Result, d *api.Cost) {
	t.Helper()
	if slices.ContainsFunc(planned.Outcomes, (*sim.Outcome).Changes) {
		// The deploy moves replicas too.
		return
	}
	type place struct{ workload, node string }
	// A workload in mid-rollout has replicas of two sizes. One that leaves is taken to be the larger, and one that comes the smaller.
	counts, least, most := map[place]int{}, map[string]int64{}, map[string]int64{}
	for replica := range planned.PlacedReplicas() {
		if replica.Shape.Binding != model.Pinned {
			counts[place{replica.Workload.Name, planned.Scenario().Nodes[replica.Node].Name}]++
			name, cpu := replica.Workload.Name, replica.Shape.Requests.Of(model.CPU)
			if _, seen := least[name]; !seen {
				least[name] = cpu
			}
			least[name], most[name] = min(least[name], cpu), max(most[name], cpu)
		}
	}
	gained := map[string]int64{}
	for _, move := range d.Moves {
		counts[place{move.Workload, move.From}]--
		counts[place{move.Workload, move.To}]++
		gained[move.From] -= most[move.Workload]
		gained[move.To] += least[move.Workload]
	}
	for at, count := range counts {
		if count != 0 && (at.node == "" || slices.Contains(d.Removable, at.node)) {
			t.Errorf("seed %d: %d replicas of %s end on %q, and %v go", seed, count, at.workload, at.node, d.Removable)
		}
	}
	for id, node := range planned.Scenario().Nodes {
		if more := gained[node.Name]; more > 0 && more+planned.Cluster.Requested(engine.NodeID(id), model.CPU) > node.Allocatable.Of(model.CPU) {
			t.Errorf("seed %d: the moves %+v overfill %s", seed, d.Moves, node.Name)
		}
	}
}
