package sim_test

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

// evictAll asks for the eviction of everything on a node, and returns the effects.
func evictAll(t *testing.T, whatIf *sim.WhatIf, node engine.NodeID) sim.Effects {
	t.Helper()
	var events []sim.Event
	for occupant := range whatIf.Occupants(node) {
		events = append(events, sim.Evict{Replica: occupant.ID})
	}
	start := whatIf.Checkpoint()
	play(t, whatIf, sim.Conditions{}, events...)
	return whatIf.Since(start)
}

func TestDrainGoesAtTheBudgetsPace(t *testing.T) {
	one := model.Budget{Peers: selecting("web"), MaxUnavailable: &model.Share{Value: 1}}
	everyPod := model.Budget{Peers: model.Peers{Namespaces: []string{""}}, MinAvailable: &model.Share{Value: 3}}
	elsewhere := model.Budget{Peers: model.Peers{Namespaces: []string{"other"}}, MinAvailable: &model.Share{Value: 3}}
	for name, test := range map[string]struct {
		budgets []model.Budget
		room    int64
		// evicted is how many go in each round of requests.
		evicted []int
		answer  budget.Answer
	}{
		"no budget":                   {nil, 3, []int{3, 0}, budget.Evicted},
		"another namespace's budget":  {[]model.Budget{elsewhere}, 3, []int{3, 0}, budget.Evicted},
		"one at a time":               {[]model.Budget{one}, 3, []int{1, 1, 1, 0}, budget.BudgetSpent},
		"a replacement finds no node": {[]model.Budget{one}, 1, []int{1, 1, 0, 0}, budget.BudgetSpent},
		"an empty selector":           {[]model.Budget{everyPod}, 3, []int{0}, budget.BudgetSpent},
		"two budgets":                 {[]model.Budget{one, one}, 3, []int{0}, budget.SeveralBudgets},
	} {
		scenario := clusterOf(nodesWithSlots(3, test.room), runningOn("web", model.Replicated, "n0", "n0", "n0"))
		scenario.Budgets = test.budgets
		whatIf := run(t, scenario, 1).BeginWhatIf(t.Context())
		play(t, whatIf, sim.Conditions{}, sim.Cordon{0})
		left := 3
		for round, want := range test.evicted {
			effects := evictAll(t, whatIf, 0)
			left -= want
			if len(effects.Displaced) != want || len(effects.Refused) != left || left > 0 && effects.Refused[0].Answer != test.answer {
				t.Errorf("%s: round %d should evict %d, and gives %+v", name, round, want, effects)
			}
		}
	}
}

func TestRestartMovesASingleReplicaWithNoOutage(t *testing.T) {
	web := runningOn("web", model.Replicated, "n0")
	web.Rollout = model.Rollout{Strategy: model.Rolling, Surge: model.Share{Value: 1}}
	whatIf := run(t, clusterOf(nodesWithSlots(2, 1), web), 1).BeginWhatIf(t.Context())
	play(t, whatIf, sim.Conditions{}, sim.Cordon{0})
	cordoned := whatIf.Checkpoint()
	if outages := evictAll(t, whatIf, 0).Outages; len(outages) != 1 {
		t.Errorf("evicting the only replica gives the outages %v", outages)
	}
	whatIf.Rollback(cordoned)
	play(t, whatIf, sim.Conditions{}, sim.Restart{Workload: web})
	evictAll(t, whatIf, 0)
	if effects := whatIf.Since(cordoned); len(effects.Outages)+len(effects.Displaced) > 0 || len(slices.Collect(whatIf.Occupants(1))) != 1 {
		t.Errorf("a restart should leave nothing to evict, and gives %+v", effects)
	}
}

func TestIgnoringBudgetsDeletesAProtectedReplica(t *testing.T) {
	scenario := clusterOf(nodesWithSlots(1), runningOn("web", model.Replicated, "n0"))
	scenario.Budgets = []model.Budget{{Peers: selecting("web"), MinAvailable: &model.Share{Value: 1}}}
	whatIf := run(t, scenario, 1).BeginWhatIf(t.Context())
	start := whatIf.Checkpoint()
	play(t, whatIf, sim.Conditions{}, sim.Cordon{0}, sim.Evict{Replica: slices.Collect(whatIf.Occupants(0))[0].ID, IgnoreBudgets: true})
	if effects := whatIf.Since(start); len(effects.Refused) != 0 || len(effects.Shortfalls) != 1 {
		t.Errorf("got %+v", effects)
	}
}

// However evictions are asked for, a budget with a whole minAvailable is left with that many ready replicas, or with all that it had.
func TestEvictionsKeepWithinBudgets(t *testing.T) {
	var evicted, refused int
	for seed := range 600 {
		scenario := plantest.Settled(t, seed, 6)
		whatIf := plantest.Run(t, scenario, 0).BeginWhatIf(t.Context())
		ready := func(b *model.Budget) (count int) {
			for node := range engine.NodeID(len(scenario.Nodes)) {
				for occupant := range whatIf.Occupants(node) {
					if occupant.Ready && b.Peers.Include(occupant.Template.Shape.Namespace, occupant.Template.Shape.Labels) {
						count++
					}
				}
			}
			return count
		}
		var floors []int
		for i, b := range scenario.Budgets {
			floors = append(floors, 0)
			if b.MinAvailable != nil && !b.MinAvailable.Percent {
				floors[i] = min(b.MinAvailable.Value, ready(&b))
			}
		}
		// Replacements do not become ready, and nothing but evictions takes a replica away.
		rollsOut := slices.ContainsFunc(scenario.Workloads, (*model.Workload).RollsOut)
		start := whatIf.Checkpoint()
		for node := range engine.NodeID(len(scenario.Nodes)) {
			for _, occupant := range slices.Collect(whatIf.Occupants(node)) {
				play(t, whatIf, sim.Conditions{Step: true, NoPreemption: true}, sim.Evict{Replica: occupant.ID})
			}
		}
		for i, b := range scenario.Budgets {
			if left := ready(&b); left < floors[i] && !rollsOut {
				t.Fatalf("seed %d: budget %s is left with %d ready replicas, and should have %d", seed, b.Name, left, floors[i])
			}
		}
		if effects := whatIf.Since(start); !rollsOut {
			evicted, refused = evicted+len(effects.Displaced), refused+len(effects.Refused)
		}
	}
	if evicted < 500 || refused < 500 {
		t.Errorf("%d evictions passed and %d were refused; both should be common", evicted, refused)
	}
}
