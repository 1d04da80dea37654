package cost_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// teams returns workloads that each keep to one team's pool, and are enough to have the pools searched one at a time.
func teams(r modeltest.Random, names ...string) (pools, workloads string) {
	workloads = workload("DaemonSet", "agent", 0, 100, 128, "priorityClassName: system-node-critical, ")
	for _, team := range names {
		pools += fmt.Sprintf("---\n{apiVersion: berth/v1, kind: NodePool, metadata: {name: %s}, spec: {count: 0, maxCount: 30, price: 1, "+
			"zones: [a, b], labels: {team: %[1]s}, allocatable: {cpu: 8, memory: 16Gi}}}\n", team)
		for i := range 6 {
			workloads += workload("Deployment", fmt.Sprint(team, i), 6+r.IntN(6), modeltest.Pick(r, 100, 250, 700, 1700),
				modeltest.Pick(r, 300, 900, 1700), "nodeSelector: {team: "+team+"}, ")
		}
	}
	return pools, workloads
}

func TestPoolsThatShareNoReplicaHoldTogether(t *testing.T) {
	// No trial of one pool alone would show that the other's replica draws these into one zone.
	near := workload("Deployment", "pinned", 1, 100, 100, "nodeSelector: {team: blue, topology.kubernetes.io/zone: a}, ") +
		workload("Deployment", "near", 12, 1700, 300, "nodeSelector: {team: red}, affinity: {podAffinity: "+
			"{requiredDuringSchedulingIgnoredDuringExecution: "+
			"[{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: pinned}}}]}}, ")
	for seed, c := range []struct {
		name, more string
		survive    []string
		needsSpare bool
	}{
		{name: "independent"},
		{name: "a lost node", survive: []string{"node"}},
		{name: "a lost zone", survive: []string{"zone"}},
		{name: "an affinity between pools", more: near},
		{name: "an idle pool", needsSpare: true, more: workload("Deployment", "idle", 0, 100, 100, "nodeSelector: {team: spare}, ")},
	} {
		t.Run(c.name, func(t *testing.T) {
			pools, workloads := teams(modeltest.NewRandom(seed), "red", "blue", "green")
			pools += pool{"spare", 2, 4, 10}.document(1, "labels: {team: spare}, zones: [a], ")
			small := smallCase{workloads: workloads + c.more, survive: c.survive}
			got, err := load(t, small.workloads+pools).Cost(t.Context(), berth.CostOptions{Options: options, Survive: c.survive})
			if err != nil || got.Verdict != api.OK {
				t.Fatalf("cost gives %+v, %v", got, err)
			}
			if !small.holds(t, got.Cheapest.Documents, options) {
				t.Errorf("the mix does not hold:\n%s", got.Cheapest.Documents)
			}
			if got.LowerBound > got.Cheapest.Price || got.Cheapest.Price > 1.3*got.LowerBound {
				t.Errorf("the mix costs %g, and its bound is %g", got.Cheapest.Price, got.LowerBound)
			}
			isSpare := func(p api.MixPool) bool { return p.Name == "spare" && p.Count > 0 }
			if slices.ContainsFunc(got.Cheapest.Pools, isSpare) != c.needsSpare {
				t.Errorf("only an idle workload needs the spare pool, and the mix is\n%s", got.Cheapest.Documents)
			}
		})
	}
}
