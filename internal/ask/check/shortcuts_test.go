package check

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// withRevisionHashes has some rules tell one revision from another, as matchLabelKeys and mismatchLabelKeys do.
func withRevisionHashes(r modeltest.Random, scenario *model.Scenario) {
	const key = "pod-template-hash"
	for _, w := range scenario.Workloads {
		shape := w.Template.Shape
		shape.Labels[key] = modeltest.Pick(r, "a", "b")
		narrow := func(peers *model.Peers) {
			if r.OneIn(2) {
				operator := modeltest.Pick(r, model.In, model.NotIn)
				peers.Labels = append(slices.Clip(peers.Labels), model.Requirement{
					Attribute: model.Label(key), Operator: operator, Values: []string{shape.Labels[key]},
				})
			}
		}
		for i := range shape.Spread {
			narrow(&shape.Spread[i].Peers)
		}
		for i := range shape.AntiAffinity {
			narrow(&shape.AntiAffinity[i].Peers)
		}
	}
}

func TestAnUpdateThatSurelyStartsDoesSoWhenPlayed(t *testing.T) {
	spared, blocked := 0, 0
	for seed := range 3000 {
		r := modeltest.NewRandom(seed)
		scenario := r.Running(6)
		withRevisionHashes(r, scenario)
		for _, w := range scenario.Workloads {
			if w.Mode == model.Replicated && w.Rollout.Strategy == model.Rolling {
				w.Rollout.Surge, w.Rollout.Unavailable = model.Share{Value: 1}, model.Share{}
			}
		}
		options := sim.Options{Trials: 1}
		if r.OneIn(4) {
			options.Lose = []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: []string{scenario.Nodes[0].Name}}}}
		}
		planned := plan(t, scenario, options)
		c := newChecker(t.Context(), planned, Options{Wording: plainWording{}, playsEveryUpdate: true})
		for _, o := range planned.Outcomes {
			if o.Shortfall() > 0 || o.Stuck() || o.Desired == 0 {
				continue
			}
			s := c.checkAsItRuns(o)
			switch sure, cause := s.updateSurelyStarts(), s.whyNoUpdateStarts(); {
			case sure && cause != "":
				t.Fatalf("seed %d: the update of %s is said to start, and does not: %s", seed, o.Workload, cause)
			case sure:
				spared++
			case cause != "":
				blocked++
			}
		}
		c.close()
	}
	if spared < 300 || blocked < 300 {
		t.Errorf("only %d plays were spared, and %d updates were blocked", spared, blocked)
	}
}

func TestMatchingLosesNoWorkloadOfABudget(t *testing.T) {
	narrowed := 0
	for seed := range 300 {
		planned := plan(t, modeltest.NewRandom(seed).Running(6), sim.Options{Trials: 1})
		var all []withShape
		for _, o := range planned.Outcomes {
			if o.Desired > 0 && o.Template() != nil {
				all = append(all, withShape{o, o.Template().Shape})
			}
		}
		for i, few := range workloadsUnder(planned.Scenario().Budgets, planned.Outcomes) {
			b := &planned.Scenario().Budgets[i]
			wantPods, want := podsUnder(b, all)
			if pods, got := podsUnder(b, few); pods != wantPods || !slices.Equal(got, want) {
				t.Fatalf("seed %d: budget %d covers %+v, and by the matcher %+v", seed, i, wantPods, pods)
			}
			if len(few) < len(all) && len(want) > 0 {
				narrowed++
			}
		}
	}
	if narrowed < 50 {
		t.Errorf("the matcher spared work for only %d budgets", narrowed)
	}
}
