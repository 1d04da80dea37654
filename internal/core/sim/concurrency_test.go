package sim_test

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func TestPlansShareAScenario(t *testing.T) {
	for seed := range 100 {
		scenario := randomScenario(seed)
		options := sim.Options{Trials: 4, Lose: named(scenario.Nodes[0].Name)}
		var results [3]*sim.Result
		var errs [3]error
		var group sync.WaitGroup
		for i := range results {
			group.Go(func() { results[i], errs[i] = sim.Run(t.Context(), scenario, options) })
		}
		group.Wait()
		if err := errors.Join(errs[:]...); err != nil {
			t.Fatal(err)
		}
		for _, result := range results[1:] {
			if !reflect.DeepEqual(worldOf(scenario, result), worldOf(scenario, results[0])) {
				t.Fatalf("seed %d: plans that ran at the same time differ", seed)
			}
		}
		if !reflect.DeepEqual(scenario, randomScenario(seed)) {
			t.Fatalf("seed %d: planning changed the scenario", seed)
		}
	}
}

// expiring is a context that is cancelled once it has been asked a number of times.
type expiring struct {
	context.Context
	answersLeft int
}

func (c *expiring) Err() error {
	c.answersLeft--
	if c.answersLeft < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancelledPlanStopsAndGivesNoResult(t *testing.T) {
	const plenty = 1 << 30
	for seed := range 30 {
		scenario := randomScenario(seed)
		whole := &expiring{t.Context(), plenty}
		if _, err := sim.Run(whole, scenario, sim.Options{Trials: 4}); err != nil {
			t.Fatal(err)
		}
		for answers := 0; answers < plenty-whole.answersLeft; answers += 7 {
			ctx := &expiring{t.Context(), answers}
			result, err := sim.Run(ctx, scenario, sim.Options{Trials: 4})
			if result != nil || !errors.Is(err, context.Canceled) {
				t.Fatalf("seed %d: cancelled at check %d, the plan gives the error %v", seed, answers, err)
			}
			// It asks before each placement, so few further checks mean little further work.
			if late := -ctx.answersLeft; late > 4*len(scenario.Workloads)+8 {
				t.Fatalf("seed %d: cancelled at check %d, the plan goes on for %d more", seed, answers, late)
			}
		}
	}
}

func TestAsItIsPlacesNothingAndKeepsItsScenario(t *testing.T) {
	build := func() *model.Scenario { return clusterOf(nodesWithSlots(5), runningOn("pods", model.Listed, "n0", "")) }
	scenario := build()
	template := scenario.Workloads[0].Replicas[1].Template
	result, err := sim.AsItIs(scenario)
	if err != nil {
		t.Fatal(err)
	}
	if o := result.Outcomes[0]; o.Placed != 1 || o.Pending != 1 {
		t.Errorf("%d replicas are placed and %d wait", o.Placed, o.Pending)
	}
	if scenario.Workloads[0].Replicas[1].Template != template || !reflect.DeepEqual(scenario, build()) {
		t.Error("the scenario has changed")
	}
}
