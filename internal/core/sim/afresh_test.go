package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

func describeResult(result *sim.Result) string {
	var text strings.Builder
	for _, o := range result.Outcomes {
		fmt.Fprintln(&text, o.Workload.Name, o.Desired, o.Placed, o.Shortfall(), o.Worst, o.FittedTrials, o.Range, o.Displaced, o.Victims)
		fmt.Fprintln(&text, o.Fit, o.Faults)
		for _, p := range result.Placements(o) {
			fmt.Fprintln(&text, " ", p.Name, p.Node, p.Ordinal, p.Outdated)
		}
	}
	fmt.Fprintln(&text, result.Notes)
	return text.String()
}

func TestTakingOverFromTheLastTrialChangesNoPlan(t *testing.T) {
	preempting := 0
	for seed := range 400 {
		scenario := modeltest.NewRandom(seed).Running(8)
		if seed%2 == 0 {
			// Most of these workloads have nothing to do, unless a newcomer or the lost node disturbs them.
			scenario = plantest.Settled(t, seed, 8)
			urgent := &model.Workload{Name: "urgent", Mode: model.Replicated, Desired: seed % 7, Template: plain("urgent")}
			urgent.Template.Shape.Priority, urgent.Template.Shape.Preempts = 9, true
			urgent.Template.Shape.Requests = append(urgent.Template.Shape.Requests, model.Amount{Resource: model.CPU, Value: 1900})
			if !scenario.Behaviour.Batches {
				scenario.Workloads = append(scenario.Workloads, urgent)
			}
		}
		options := sim.Options{Trials: 9, Seed: uint64(seed)}
		if seed%3 == 0 {
			options.Lose = []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: []string{"n1"}}}}
		}
		var described [2]string
		for i := range described {
			options.Afresh = i == 1
			result, err := sim.Run(t.Context(), scenario, options)
			if err != nil {
				t.Fatal(err)
			}
			described[i] = describeResult(result)
			preempting += min(1, len(result.Outcomes[len(result.Outcomes)-1].Victims))
		}
		if described[0] != described[1] {
			t.Fatalf("seed %d: the plan is\n%s\nbut with each trial started afresh\n%s", seed, described[0], described[1])
		}
	}
	if preempting < 20 {
		t.Errorf("only %d plans preempted", preempting)
	}
}

// Afresh, a play counts every replica of each workload that it wakes, and looks at every slot and every budget.
func TestCountingOnlyWhatChangedChangesNoPlay(t *testing.T) {
	short := 0
	for seed := range 400 {
		scenario := modeltest.NewRandom(seed).Running(8)
		var described [2]strings.Builder
		for i := range described {
			result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 1, Afresh: i == 1})
			if err != nil {
				t.Fatal(err)
			}
			whatIf, r := result.BeginWhatIf(t.Context()), modeltest.NewRandom(seed)
			for range 12 {
				start := whatIf.Checkpoint()
				play(t, whatIf, sim.Conditions{Trial: r.IntN(8), Step: r.OneIn(6)}, randomEvent(r, result, whatIf))
				effects := whatIf.Since(start)
				for _, d := range effects.Displaced {
					fmt.Fprintln(&described[i], d.Name, d.Node, d.BreaksBudget)
				}
				for _, refusal := range effects.Refused {
					fmt.Fprintln(&described[i], refusal.Replica, refusal.Pods, refusal.Status)
				}
				for _, s := range effects.Shortfalls {
					fmt.Fprintln(&described[i], s.Workload.Name, s.Pending, s.Rejected, s.Held, s.Lost)
					short++
				}
				for _, w := range scenario.Workloads {
					o := whatIf.Outcome(w)
					fmt.Fprintln(&described[i], countsOf(o), o.Desired, o.Kept, o.Lost)
					for _, on := range result.Nodes(o) {
						fmt.Fprintln(&described[i], " ", on.Name, on.Replicas)
					}
				}
				if r.OneIn(3) {
					whatIf.Rollback(start)
				}
			}
		}
		if quick, slow := described[0].String(), described[1].String(); quick != slow {
			t.Fatalf("seed %d: the plays give\n%s\nbut afresh\n%s", seed, quick, slow)
		}
	}
	if short < 1000 {
		t.Errorf("only %d workloads were left short", short)
	}
}

func TestVolumesWithTheSameRulesAreAsUnreachableAsEachAlone(t *testing.T) {
	found := map[bool]int{}
	for seed := range 60 {
		r := modeltest.NewRandom(seed)
		scenario := clusterOf(nodesWithSlots(9, 9, 9))
		for i := range 6 {
			w := runningOn(fmt.Sprint("db", i), model.Numbered, "n0")
			reach := named("n0", modeltest.Pick(r, "n1", "n2"))
			w.Template.Shape.Claims = []*model.Claim{{Name: w.Name}}
			kind := modeltest.Pick(r, model.RuleVolumeAffinity, model.RuleNodeAffinity)
			w.Template.Shape.NodeRules = []model.NodeRule{{Kind: kind, AnyOf: reach}}
			scenario.Workloads = append(scenario.Workloads, w)
		}
		var described [2]string
		for i := range described {
			result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 1, Lose: named("n0", "n1"), Afresh: i == 1})
			if err != nil {
				t.Fatal(err)
			}
			described[i] = describeResult(result)
			found[result.Outcomes[5].Displaced[0].VolumeUnreachable]++
		}
		if described[0] != described[1] {
			t.Fatalf("seed %d: the plan is\n%s\nbut with each volume looked at\n%s", seed, described[0], described[1])
		}
	}
	if min(found[true], found[false]) < 10 {
		t.Errorf("the last volumes were unreachable %d times, and reachable %d", found[true], found[false])
	}
}
