package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// autoscaled returns a cluster that is short of room, and whose pools have limits that are sometimes reached.
func autoscaled(seed int) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario := r.Running(4)
	scenario.Quotas[0].Limits[0].Hard = 1000
	for _, w := range scenario.Workloads {
		if w.Mode == model.Replicated || w.Mode == model.Numbered {
			w.Desired += r.IntN(12)
		}
	}
	for i, cores := range []int64{2, 4, 16} {
		scenario.Prices.Types = append(scenario.Prices.Types, model.NodeType{
			Name: fmt.Sprint("type", i), Price: model.NewPrice(float64(cores)),
			Allocatable: model.Resources{{Resource: model.CPU, Value: cores * 1000}, {Resource: model.Memory, Value: cores << 32}},
		})
	}
	for i := range 1 + r.IntN(2) {
		pool := model.ScaledPool{PoolID: model.PoolID{Autoscaler: model.ClusterAutoscaler, Name: fmt.Sprint("pool", i)}}
		if seed%2 == 0 && !scenario.Behaviour.Batches {
			pool.Autoscaler = model.Karpenter
			pool.Limits = []model.PoolLimit{{Resource: model.CPU, Max: modeltest.Pick[int64](r, 6000, 20_000, 1e6)}}
			pool.Requirements = model.Term{
				{Attribute: model.Label(model.ZoneLabel), Operator: model.In, Values: []string{"a", "b", "c"}[r.IntN(2):]},
				{Attribute: model.Label("disk"), Operator: model.In, Values: []string{"ssd", "hdd"}},
			}
		} else {
			pool.Templates = []*model.Node{r.Node("template", false)}
			pool.Limits = []model.PoolLimit{{Resource: model.NodeCount, Max: modeltest.Pick[int64](r, 1, 3, 100)}}
		}
		scenario.ScaledPools = append(scenario.ScaledPools, pool)
	}
	return scenario
}

func TestAutoscalersKeepToTheirPoolsAndLeaveNothingUnexplained(t *testing.T) {
	cured, limited := 0, 0
	for seed := range 400 {
		scenario := autoscaled(seed)
		options := sim.Options{Trials: 4, Seed: uint64(seed), Autoscale: true}
		if seed%5 == 0 {
			options.Lose = []model.Term{{{Attribute: model.Label(model.ZoneLabel), Operator: model.In, Values: []string{"b"}}}}
		}
		result, err := sim.Run(t.Context(), scenario, options)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, problem := range problemsWithNewNodes(result) {
			t.Errorf("seed %d: %s", seed, problem)
		}
		options.Afresh = true
		if again, _ := sim.Run(t.Context(), scenario, options); describeResult(again) != describeResult(result) {
			t.Errorf("seed %d: the plan is\n%s\nbut with each trial started afresh\n%s", seed, describeResult(result), describeResult(again))
		}
		if len(result.NewNodes()) > 0 && result.Shortfall() == 0 {
			cured++
		}
		if slices.ContainsFunc(result.Outcomes, func(o *sim.Outcome) bool { return o.Obstacles != nil && o.Obstacles[0].Limits != nil }) {
			limited++
		}
	}
	if cured < 20 || limited < 10 {
		t.Errorf("new nodes cured only %d clusters, and a limit stopped only %d", cured, limited)
	}
}

func problemsWithNewNodes(result *sim.Result) (problems []string) {
	report := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	for _, pool := range result.Scenario().ScaledPools {
		limit := pool.Limits[0]
		for _, node := range result.NewNodes() {
			if node.Arrival.Pool != pool.PoolID {
				continue
			}
			limit.Used += node.CapacityOf(limit.Resource)
			if !pool.Requirements.MatchesNode(node) || limit.Used > limit.Max {
				report("%s breaks the requirements or the limit of its pool", node.Name)
			}
			if node.Arrival.Phase >= model.LosingNodes && result.Options().Lose != nil && result.Options().Lose[0].MatchesNode(node) {
				report("%s is in the zone that was lost", node.Name)
			}
		}
	}
	for _, o := range result.Outcomes {
		for replica := range o.PlacedReplicas() {
			node := result.Scenario().Nodes[replica.Node]
			if node.Arrival == nil {
				continue
			}
			for _, request := range replica.Shape.Requests {
				if !node.Meets(replica.Shape.NodeRules) || request.Value > node.Allocatable.Of(request.Resource) {
					report("%s does not suit %s", node.Name, o.Workload)
				}
			}
		}
	}
	for _, n := range result.Notes {
		if n.Kind == note.NodeAutoscaler && strings.Contains(n.Message, "does not count on that") {
			report("nothing stops a pool, yet it adds no node: %s", n.Message)
		}
	}
	return problems
}
