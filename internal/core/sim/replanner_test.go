package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

// revise changes a scenario as a fix might, and keeps the addresses of what it leaves alone.
func revise(r modeltest.Random, scenario *model.Scenario) *model.Scenario {
	revised := *scenario
	revised.Nodes, revised.Workloads = slices.Clone(scenario.Nodes), slices.Clone(scenario.Workloads)
	for i := range r.IntN(3) {
		revised.Nodes = append(revised.Nodes, r.Node(fmt.Sprint("new", i), false))
	}
	if at := r.IntN(len(scenario.Nodes)); r.OneIn(3) {
		revised.Nodes[at] = r.Node(scenario.Nodes[at].Name, true)
	}
	if at := r.IntN(len(scenario.Workloads)); r.OneIn(2) {
		w := *scenario.Workloads[at]
		w.Replicas = w.Replicas[:r.IntN(len(w.Replicas)+1)]
		revised.Workloads[at] = &w
	}
	if at := r.IntN(len(scenario.Workloads)); r.OneIn(3) {
		// The workloads of the files come last.
		moved := revised.Workloads[at]
		revised.Workloads = append(slices.Delete(revised.Workloads, at, at+1), moved)
	}
	return &revised
}

func TestAReplannerPlansAsAFreshPlanDoes(t *testing.T) {
	reused, shared := 0, 0
	for seed := range 150 {
		r := modeltest.NewRandom(seed)
		scenario, options := r.Running(6), sim.Options{Trials: 4, Seed: uint64(seed)}
		if seed%2 == 0 {
			// Most of these workloads have nothing to do.
			scenario = plantest.Settled(t, seed, 6)
		}
		if seed%3 == 0 {
			options.Lose = []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: []string{"n1"}}}}
		}
		first, err := sim.Run(t.Context(), scenario, options)
		if err != nil {
			t.Fatal(err)
		}
		replanner, previous := first.NewReplanner(), first.Cluster
		for step := range 6 {
			revised, givesUp := revise(r, scenario), r.OneIn(4)
			got, err := replanner.Plan(t.Context(), revised, func(end sim.TrialEnd) bool { return !givesUp || end.Number == 0 })
			if givesUp && errors.Is(err, sim.ErrGivenUp) {
				continue
			}
			want, freshErr := first.Replan(t.Context(), revised)
			if givesUp || err != nil || freshErr != nil {
				t.Fatalf("seed %d, step %d: the errors are %v and %v", seed, step, err, freshErr)
			}
			want.Notes = nil
			if describeResult(got) != describeResult(want) {
				t.Fatalf("seed %d, step %d: the plan is\n%s\nbut a fresh one is\n%s", seed, step, describeResult(got), describeResult(want))
			}
			if got.Cluster == previous {
				reused++
			}
			previous = got.Cluster
			for i, o := range got.Outcomes {
				if o == first.Outcomes[i] {
					shared++
				}
			}
		}
	}
	if shared < 100 {
		t.Errorf("only %d outcomes were shared with the first plan", shared)
	}
	if reused < 200 {
		t.Errorf("only %d plans took over the cluster of the one before", reused)
	}
}

func TestEventsOnOnePlanOfAReplannerLeaveNoTraceInTheNext(t *testing.T) {
	for seed := range 100 {
		r := modeltest.NewRandom(seed)
		scenario := r.Running(6)
		first := run(t, scenario, 1)
		replanner, variation := first.NewReplanner(), sim.Variation{Trials: 3, NodeDeletion: true}
		for step := range 4 {
			revised := revise(r, scenario)
			got, err := replanner.PlanWith(t.Context(), revised, variation)
			want, freshErr := first.ReplanWith(t.Context(), revised, variation)
			if err != nil || freshErr != nil {
				t.Fatalf("seed %d, step %d: the errors are %v and %v", seed, step, err, freshErr)
			}
			got.Notes, want.Notes = nil, nil
			if describeResult(got) != describeResult(want) {
				t.Fatalf("seed %d, step %d: the plan is\n%s\nbut a fresh one is\n%s", seed, step, describeResult(got), describeResult(want))
			}
			whatIf := got.BeginWhatIf(t.Context())
			play(t, whatIf, sim.Conditions{Trial: step}, randomEvent(r, got, whatIf))
		}
	}
}
