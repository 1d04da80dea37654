package sim_test

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// plain returns a template that asks only for a pod slot.
func plain(app string) *model.Template {
	return &model.Template{Shape: &model.Shape{
		Labels: map[string]string{"app": app}, Profile: model.DefaultProfile(), Requests: model.Resources{{Resource: model.Pods, Value: 1}},
	}}
}

// nodesWithSlots returns the nodes n0, n1 and so on, each with room for so many pods.
func nodesWithSlots(slots ...int64) (nodes []*model.Node) {
	for i, pods := range slots {
		nodes = append(nodes, &model.Node{Name: fmt.Sprint("n", i), Allocatable: model.Resources{{Resource: model.Pods, Value: pods}}})
	}
	return nodes
}

// runningOn returns a workload that has a replica on each of the nodes.
func runningOn(name string, mode model.Mode, nodes ...string) *model.Workload {
	w := &model.Workload{Name: name, Mode: mode, Desired: len(nodes), Template: plain(name)}
	for i, node := range nodes {
		w.Replicas = append(w.Replicas, model.Replica{Name: fmt.Sprint(name, "-", i), Template: w.Template, Node: node, Ordinal: i})
	}
	return w
}

func selecting(app string) model.Peers {
	labels := model.Term{{Attribute: model.Label("app"), Operator: model.In, Values: []string{app}}}
	return model.Peers{Namespaces: []string{""}, Labels: labels}
}

func TestMaxUnavailableNeedsAnOwnerWithAScale(t *testing.T) {
	for owner, breaks := range map[model.Owner]bool{model.Scalable: false, model.Unscalable: true, model.NoOwner: true} {
		low := runningOn("low", model.Replicated, "n0", "n1")
		low.Owner = owner
		high := &model.Workload{Name: "high", Mode: model.Replicated, Desired: 1, Template: plain("high")}
		high.Template.Shape.Priority, high.Template.Shape.Preempts = 1, true
		scenario := &model.Scenario{
			Nodes: nodesWithSlots(1, 1), Workloads: []*model.Workload{low, high},
			Budgets: []model.Budget{{Peers: selecting("low"), MaxUnavailable: &model.Share{Value: 1}}},
		}
		victims := run(t, scenario, 1).Outcomes[1].Victims
		if len(victims) != 1 || victims[0].BreaksBudget != breaks {
			t.Errorf("owner %d: the victims are %+v; there should be one, with BreaksBudget %v", owner, victims, breaks)
		}
	}
}

func TestPreemptedPodStaysChargedToItsBudget(t *testing.T) {
	scenario := &model.Scenario{
		Nodes:   nodesWithSlots(1, 1),
		Budgets: []model.Budget{{Peers: selecting("low"), MinAvailable: &model.Share{Value: 1}, Allowed: new(1)}},
	}
	for _, node := range scenario.Nodes {
		pod := runningOn("low", model.Listed, node.Name)
		pod.Recovery, pod.Owner = model.Abandons, model.NoOwner
		scenario.Workloads = append(scenario.Workloads, pod)
	}
	high := &model.Workload{Name: "high", Mode: model.Numbered, InOrder: true, Desired: 2, Template: plain("high")}
	high.Template.Shape.Priority, high.Template.Shape.Preempts = 1, true
	scenario.Workloads = append(scenario.Workloads, high)
	victims := run(t, scenario, 1).Outcomes[2].Victims
	if len(victims) != 2 || victims[0].BreaksBudget || !victims[1].BreaksBudget {
		t.Errorf("the victims are %+v; only the second of two should break the budget", victims)
	}
}
