package grow_test

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

// withDedicatedPool has twelve plain nodes, and two tainted ones that are too few for the workloads which are bound to them.
func withDedicatedPool(seed int) *model.Scenario {
	r, scenario := modeltest.NewRandom(seed), &model.Scenario{}
	taint := model.Taint{Key: "dedicated", Effect: model.NoSchedule}
	for i := range 14 {
		node := &model.Node{Name: fmt.Sprint("node-", i), Labels: map[string]string{"pool": "plain"}}
		node.Allocatable = model.Resources{{Resource: model.CPU, Value: 1000}, {Resource: model.Pods, Value: 100}}
		if i < 2 {
			node.Labels["pool"], node.Taints = "data", []model.Taint{taint}
		}
		scenario.Nodes = append(scenario.Nodes, node)
	}
	profile := model.DefaultProfile()
	for i := range 12 {
		shape := &model.Shape{Profile: profile, Requests: model.Resources{{Resource: model.CPU, Value: 100}}}
		if i > 1 {
			shape.Requests[0].Value = int64(100 + r.IntN(500))
			shape.Tolerations = model.Tolerations{{Key: taint.Key}}
			onData := model.Requirement{Attribute: model.Label("pool"), Operator: model.In, Values: []string{"data"}}
			shape.NodeRules = []model.NodeRule{{Kind: model.RuleNodeAffinity, AnyOf: []model.Term{{onData}}}}
		}
		scenario.Workloads = append(scenario.Workloads,
			&model.Workload{Name: fmt.Sprint("w", i), Mode: model.Replicated, Desired: 2 + r.IntN(4), Template: &model.Template{Shape: shape}})
	}
	return scenario
}

func TestRaiseDedicatedComesToWhatWholePlansDo(t *testing.T) {
	all := func(*model.Workload) bool { return true }
	var quickNodes, slowNodes, quickMisses, slowMisses int
	for seed := range 30 {
		scenario := withDedicatedPool(seed)
		planned := plantest.Run(t, scenario, 0)
		finish := func(dedicated bool, nodes, misses *int) {
			topUp := grow.NewTopUp(planned, planned.Outcomes)
			topUp.Raise(planned.End(), all)
			if dedicated {
				topUp.RaiseDedicated(t.Context(), planned, all)
			}
			plan := func() *sim.Result {
				return plantest.Run(t, grow.WithNodes(scenario, grow.NewNodes(topUp.Additions())), 0)
			}
			for topUp.Raise(plan().End(), all) {
				*misses++
			}
			*nodes += len(grow.NewNodes(topUp.Additions()))
		}
		finish(true, &quickNodes, &quickMisses)
		finish(false, &slowNodes, &slowMisses)
	}
	if slowMisses < 10 || 4*quickMisses > slowMisses || 100*quickNodes > 103*slowNodes {
		t.Errorf("%d whole plans miss and %d nodes are added; the slow way it is %d and %d", quickMisses, quickNodes, slowMisses, slowNodes)
	}
}
