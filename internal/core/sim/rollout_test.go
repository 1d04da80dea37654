package sim_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestPlansOfRunningClustersKeepTheirBooks(t *testing.T) {
	oldReplicas := 0
	for seed := range 600 {
		scenario := modeltest.NewRandom(seed).Running(8)
		result := run(t, scenario, 8)
		world, charged := &modeltest.World{Nodes: scenario.Nodes}, int64(0)
		for _, o := range result.Outcomes {
			for replica := range o.PlacedReplicas() {
				world.Placed = append(world.Placed, modeltest.Placement{Shape: replica.Shape, Node: int(replica.Node)})
			}
			for _, p := range result.Placements(o) {
				charged += int64(len(p.Template.Charges))
			}
			oldReplicas += o.Running() - o.Placed
		}
		for id, node := range scenario.Nodes {
			for _, size := range node.Allocatable {
				requested := world.Requested(id, size.Resource)
				if booked := result.Cluster.Requested(engine.NodeID(id), size.Resource); requested > size.Value || booked != requested {
					t.Fatalf("seed %d: %s has %d of %s, with %d requested and %d booked",
						seed, node.Name, size.Value, size.Resource, requested, booked)
				}
			}
		}
		if limit := result.BeginWhatIf(t.Context()).Quotas()[0].Limits[0]; limit.Used != charged || charged > limit.Hard {
			t.Fatalf("seed %d: %d replicas are under the quota %+v", seed, charged, limit)
		}
	}
	if oldReplicas < 200 {
		t.Errorf("only %d replicas of old revisions were left", oldReplicas)
	}
}

// rolloutLimits returns how many replicas above and below the desired count a workload's strategy allows.
func rolloutLimits(w *model.Workload, desired int) (surge, unavailable int) {
	parallel := cmp.Or(w.Rollout.Parallelism, desired)
	switch w.Rollout.Strategy {
	case model.Recreate:
		return 0, desired
	case model.StartFirst:
		return parallel, 0
	case model.StopFirst:
		return 0, parallel
	case model.Rolling, model.OnDelete:
	}
	surge, unavailable = w.Rollout.Surge.Up(desired), w.Rollout.Unavailable.Down(desired)
	if surge == 0 {
		unavailable = max(1, unavailable)
	}
	return surge, unavailable
}

func TestRolloutsKeepWithinTheirLimits(t *testing.T) {
	var finished, stuck, surged int
	for seed := range 1000 {
		result := run(t, modeltest.NewRandom(seed).Running(8), 8)
		for _, o := range result.Outcomes {
			w, rollout := o.Workload, o.Rollout
			if rollout == nil {
				continue
			}
			if old := o.Running() - o.Placed; rollout.Stuck == (old <= o.Kept && o.Shortfall() == o.Lost) {
				t.Fatalf("seed %d: %s has %d old replicas and is %d short, and Stuck is %v", seed, w, old, o.Shortfall(), rollout.Stuck)
			}
			if w.Mode == model.PerNode || len(o.Displaced) > 0 {
				// A preemption heeds no limit, and a daemon's limits count nodes that it has no replica on.
				continue
			}
			surge, unavailable := rolloutLimits(w, o.Desired)
			if most := max(len(w.Replicas), o.Desired) + surge; rollout.Peak > most {
				t.Fatalf("seed %d: %s had %d replicas, and may have %d", seed, w, rollout.Peak, most)
			}
			if fewest := min(len(w.Replicas), o.Desired) - unavailable; rollout.MinAvailable < fewest {
				t.Fatalf("seed %d: %s had %d ready replicas, and must keep %d", seed, w, rollout.MinAvailable, fewest)
			}
			if rollout.Stuck {
				stuck++
			} else {
				finished++
			}
			if rollout.Peak > o.Desired {
				surged++
			}
		}
	}
	if finished < 100 || stuck < 100 || surged < 100 {
		t.Errorf("%d rollouts finished, %d got stuck and %d surged; all should be common", finished, stuck, surged)
	}
}

// With budgets that allow nothing, a victim breaks one exactly if one selects it by a label.
func TestPreemptionHeedsOnlyBudgetsWithASelector(t *testing.T) {
	var protected, underEmptySelector int
	for seed := range 1500 {
		scenario := modeltest.NewRandom(seed).Running(4)
		urgent := &model.Workload{Name: "urgent", Mode: model.Replicated, Desired: 12, Template: plain("urgent")}
		urgent.Template.Shape.Priority, urgent.Template.Shape.Preempts = 9, true
		urgent.Template.Shape.Requests = scenario.Nodes[0].Allocatable
		if scenario.Behaviour.Batches {
			continue
		}
		scenario.Workloads = append(scenario.Workloads, urgent)
		for i := range scenario.Budgets {
			scenario.Budgets[i].MinAvailable, scenario.Budgets[i].MaxUnavailable = &model.Share{Value: 1000}, nil
		}
		for _, o := range run(t, scenario, 1).Outcomes {
			for _, victim := range o.Victims {
				byLabel := slices.ContainsFunc(scenario.Budgets, func(b model.Budget) bool {
					return b.Name == victim.Workload.Name && b.Peers.Labels != nil
				})
				if victim.BreaksBudget != byLabel {
					t.Fatalf("seed %d: the victim %+v is under the budgets %+v", seed, victim, scenario.Budgets)
				}
				if byLabel {
					protected++
				} else if slices.ContainsFunc(scenario.Budgets, func(b model.Budget) bool { return b.Name == victim.Workload.Name }) {
					underEmptySelector++
				}
			}
		}
	}
	if protected < 200 || underEmptySelector < 30 {
		t.Errorf("%d victims had a budget with a selector, and %d one without; both should be common", protected, underEmptySelector)
	}
}
