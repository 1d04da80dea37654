// Package explaintest makes the small clusters on which causes and fixes are tested.
package explaintest

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func LabelIs(key, value string) model.Requirement {
	return model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: []string{value}}
}

func Selector(key, value string) model.NodeRule {
	return model.NodeRule{
		Kind: model.RuleNodeAffinity, AnyOf: []model.Term{{LabelIs(key, value)}},
		Source: model.Source{File: "web.yaml", Line: 9, Field: "/nodeSelector/" + key},
	}
}

func room(pods, millicores int64) model.Resources {
	return model.Resources{{Resource: model.Pods, Value: pods}, {Resource: model.CPU, Value: millicores}}
}

// Cluster returns the nodes n1 and n2, with two cores and an SSD each, and some workloads.
func Cluster(workloads ...*model.Workload) *model.Scenario {
	s := &model.Scenario{Workloads: workloads, Keys: model.KubernetesLabels}
	for _, name := range []string{"n1", "n2"} {
		labels := map[string]string{model.HostnameLabel: name, "disk": "ssd"}
		s.Nodes = append(s.Nodes, &model.Node{Name: name, Labels: labels, Allocatable: room(110, 2000)})
	}
	return s
}

func Deployment(name string, replicas int, millicores int64, rules ...model.NodeRule) *model.Workload {
	shape := &model.Shape{
		Namespace: "shop", Labels: map[string]string{"app": name}, Requests: room(1, millicores), NodeRules: rules,
		Profile: model.DefaultProfile(), RequestsSource: model.Source{File: name + ".yaml", Line: 5},
	}
	return &model.Workload{
		Kind: "Deployment", Namespace: "shop", Name: name, Intended: true, Mode: model.Replicated, Desired: replicas,
		Template: &model.Template{Shape: shape},
	}
}

func Plan(t *testing.T, scenario *model.Scenario) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 1})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// EachWaiting visits the workloads with a waiting replica in some random clusters, and fails if they are too few.
func EachWaiting(t *testing.T, seeds int, adjust func(modeltest.Random, *model.Scenario), visit func(int, *sim.Result, *sim.Outcome)) {
	t.Helper()
	visited := 0
	for seed := range seeds {
		r := modeltest.NewRandom(seed)
		scenario := r.Running(6)
		for _, w := range scenario.Workloads {
			if w.Mode == model.Replicated {
				w.Desired += r.IntN(8)
			}
		}
		adjust(r, scenario)
		result := Plan(t, scenario)
		for _, outcome := range result.Outcomes {
			if outcome.Pending > 0 && !t.Failed() {
				visited++
				visit(seed, result, outcome)
			}
		}
	}
	if visited < seeds/2 && !t.Failed() {
		t.Errorf("only %d workloads wait in %d clusters", visited, seeds)
	}
}
