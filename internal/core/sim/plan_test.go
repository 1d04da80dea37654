package sim_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func randomScenario(seed int) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario := &model.Scenario{
		Nodes:  r.Nodes(12),
		Quotas: []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: r.Int64N(30)}}}},
	}
	profile := r.Profile()
	for i := range 1 + r.IntN(8) {
		w := &model.Workload{
			Name: fmt.Sprint("w", i), Desired: r.IntN(12), Template: &model.Template{Shape: r.Shape(profile)},
			Mode: modeltest.Pick(r, model.Replicated, model.Replicated, model.Numbered, model.PerNode),
		}
		w.Template.Shape.Priority = r.Int32N(3)
		w.InOrder = w.Mode == model.Numbered && r.OneIn(2)
		if r.OneIn(3) {
			w.Template.Charges = []model.Charge{{Amounts: []int64{1}}}
		}
		scenario.Workloads = append(scenario.Workloads, w)
	}
	return scenario
}

func run(t *testing.T, scenario *model.Scenario, trials int) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: trials, Seed: 7})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func worldOf(scenario *model.Scenario, result *sim.Result) *modeltest.World {
	world := &modeltest.World{Nodes: scenario.Nodes}
	for _, o := range result.Outcomes {
		for _, n := range result.Nodes(o) {
			for range n.Replicas {
				node := slices.Index(scenario.Nodes, n.Node)
				world.Placed = append(world.Placed, modeltest.Placement{Shape: o.Template().Shape, Node: node})
			}
		}
	}
	return world
}

func TestPlansBreakNoHardRule(t *testing.T) {
	for seed := range 500 {
		scenario := randomScenario(seed)
		result := run(t, scenario, 4)
		world := worldOf(scenario, result)
		for id, node := range scenario.Nodes {
			for _, size := range node.Allocatable {
				requested := world.Requested(id, size.Resource)
				if booked := result.Cluster.Requested(engine.NodeID(id), size.Resource); requested > size.Value || booked != requested {
					t.Fatalf("seed %d: %s has %d of %s, with %d requested and %d booked",
						seed, node.Name, size.Value, size.Resource, requested, booked)
				}
			}
		}
		for i, p := range world.Placed {
			others := modeltest.World{Nodes: world.Nodes, Placed: slices.Delete(slices.Clone(world.Placed), i, i+1)}
			// Spread and affinity bind only at the moment of placement, which the
			// engine's own tests check. Later replicas may upset them.
			if failed := slices.DeleteFunc(others.Failed(p.Shape, p.Node), func(kind model.RuleKind) bool {
				return kind == model.RuleSpread || kind == model.RulePodAffinity
			}); len(failed) > 0 {
				t.Fatalf("seed %d: a replica on node %d breaks rules %v", seed, p.Node, failed)
			}
		}
	}
}

func TestEveryReplicaIsAccountedFor(t *testing.T) {
	waited, refused := 0, 0
	for seed := range 500 {
		scenario := randomScenario(seed)
		result := run(t, scenario, 4)
		world, charged, overQuota := worldOf(scenario, result), 0, false
		for _, o := range result.Outcomes {
			w := o.Workload
			if o.Placed+o.Pending+o.Rejected+o.Held != o.Desired || o.Placed < o.Desired && o.Fit == sim.Always {
				t.Fatalf("seed %d: %+v does not add up", seed, o)
			}
			if o.Pending > 0 && w.Mode != model.PerNode && len(world.Scores(w.Template.Shape)) > 0 {
				t.Fatalf("seed %d: %s waits though a node would take it", seed, w)
			}
			if w.InOrder && o.Pending > 1 {
				t.Fatalf("seed %d: %s starts in order, yet %d wait", seed, w, o.Pending)
			}
			if w.Template.Charges != nil {
				charged += o.Placed + o.Pending
			}
			waited += o.Pending
			refused += o.Rejected
			overQuota = overQuota || o.Rejected > 0
		}
		if hard := int(scenario.Quotas[0].Limits[0].Hard); charged > hard || overQuota && charged < hard {
			t.Fatalf("seed %d: %d replicas under a quota of %d; some refused: %v", seed, charged, hard, overQuota)
		}
	}
	if waited == 0 || refused == 0 {
		t.Errorf("the seeds left %d waiting and %d refused; both should occur", waited, refused)
	}
}

func TestSameInputSameOutput(t *testing.T) {
	for seed := range 100 {
		first, second := randomScenario(seed), randomScenario(seed)
		if a, b := worldOf(first, run(t, first, 5)), worldOf(second, run(t, second, 5)); !reflect.DeepEqual(a, b) {
			t.Fatalf("seed %d: two runs differ", seed)
		}
	}
}

func TestMoreTrialsNeverReportABetterOutcome(t *testing.T) {
	placed := func(result *sim.Result) (total int) {
		for _, o := range result.Outcomes {
			total += o.Placed
		}
		return total
	}
	worse := 0
	for seed := range 200 {
		one := placed(run(t, randomScenario(seed), 1))
		many := placed(run(t, randomScenario(seed), 8))
		if many > one {
			t.Fatalf("seed %d: %d placed in the worst of 8 trials, but %d in the first", seed, many, one)
		}
		if many < one {
			worse++
		}
	}
	if worse == 0 {
		t.Error("no seed's outcome depended on the trial")
	}
}
