package compare_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func faults(kind model.FaultKind, count int) []sim.Fault {
	return []sim.Fault{{Fault: model.Fault{Kind: kind}, Count: count}}
}

func TestBetween(t *testing.T) {
	type (
		state   = compare.State
		decline = compare.Regression
	)
	well := compare.Running(3, 3)
	for name, c := range map[string]struct {
		before, after state
		want          decline
	}{
		"as badly off":   {compare.Running(1, 3), compare.Running(1, 3), decline{}},
		"better off":     {compare.Running(1, 3), well, decline{}},
		"short already":  {compare.Running(8, 9), compare.Running(0, 9), decline{Deficit: sim.Deficit{Short: 8, Down: 8}}},
		"newly refused":  {well, state{Refused: true, Fitted: 1}, decline{NewlyRefused: true}},
		"newly stuck":    {well, state{Stuck: true, Fitted: 1}, decline{NewlyStuck: true}},
		"not always":     {well, state{Fitted: 0.95}, decline{FitsLessOften: true}},
		"never":          {state{Fitted: 0.05}, state{}, decline{FitsLessOften: true}},
		"far less often": {state{Fitted: 0.9}, state{Fitted: 0.2}, decline{FitsLessOften: true}},
		"chance":         {state{Fitted: 0.55}, state{Fitted: 0.4}, decline{}},
		"a stuck rollout loses its old replicas": {
			state{Deficit: sim.Deficit{Short: 4, Down: 1}, Stuck: true}, state{Deficit: sim.Deficit{Short: 4, Down: 4}, Stuck: true},
			decline{Deficit: sim.Deficit{Down: 3}},
		},
		"more of a fault": {
			state{Faults: faults(model.TaintEvicts, 1)}, state{Faults: faults(model.TaintEvicts, 2)}, decline{Faults: faults(model.TaintEvicts, 2)},
		},
		"can no longer restart": {state{CanRestart: true}, state{WhyNoRestart: "no account"}, decline{WhyNoRestart: "no account"}},
		"never could restart":   {state{WhyNoRestart: "no account"}, state{WhyNoRestart: "no class"}, decline{}},
		"the same fault":        {state{Faults: faults(model.NodeFailed, 2)}, state{Faults: faults(model.NodeFailed, 2)}, decline{}},
		"a node for what cannot start": {
			state{Deficit: sim.Deficit{Short: 2, Down: 2}}, state{Faults: faults(model.LimitTooSmall, 2), Fitted: 1}, decline{},
		},
	} {
		got := compare.Between(c.before, c.after)
		if !reflect.DeepEqual(got, c.want) || got.Any() == reflect.DeepEqual(c.want, decline{}) {
			t.Errorf("%s: got %+v with Any %v, want %+v", name, got, got.Any(), c.want)
		}
	}
}

// Two workloads race for one node. Whichever the reported trial leaves short, neither is harmed.
func TestLuckIsNoHarm(t *testing.T) {
	node := &model.Node{Name: "n", Allocatable: model.Resources{{Resource: model.Pods, Value: 1}}}
	shape := &model.Shape{Profile: modeltest.NewRandom(0).Profile(), Requests: node.Allocatable}
	planned := func(names ...int) *sim.Result {
		scenario := &model.Scenario{Nodes: []*model.Node{node}}
		for _, name := range names {
			scenario.Workloads = append(scenario.Workloads,
				&model.Workload{Name: fmt.Sprint("w", name), Mode: model.Replicated, Desired: 1, Template: &model.Template{Shape: shape}})
		}
		result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 100})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	one, other := planned(1, 2), planned(2, 1)
	if pair := slices.Collect(compare.Pairs(one, other))[0]; pair.Before.Pending == pair.After.Pending {
		t.Fatal("the two plans should report different winners")
	}
	if harms := compare.Harms(one, other); harms != nil {
		t.Errorf("the order of the inputs harms %+v", harms)
	}
	if harms := compare.Harms(planned(1), other); len(harms) != 1 || harms[0].After.Workload.Name != "w1" || !harms[0].FitsLessOften {
		t.Errorf("a rival should harm w1 alone, and harms %+v", harms)
	}
}
