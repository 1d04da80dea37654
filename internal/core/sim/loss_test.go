package sim_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func named(nodes ...string) []model.Term {
	return []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: nodes}}}
}

func clusterOf(nodes []*model.Node, workloads ...*model.Workload) *model.Scenario {
	return &model.Scenario{Nodes: nodes, Workloads: workloads}
}

func TestRefusedWorkloadStillReplacesLostReplicas(t *testing.T) {
	web := runningOn("web", model.Replicated, "n0")
	web.Replicas[0].Outdated = true
	web.Template = plain("web")
	web.Template.Rejection, web.Template.RejectedWhole = "invalid", true
	result, err := sim.Run(t.Context(), clusterOf(nodesWithSlots(1, 1), web), sim.Options{Trials: 1, Lose: named("n0")})
	if err != nil {
		t.Fatal(err)
	}
	if taken := result.Cluster.Requested(1, model.Pods); taken != 1 || result.Outcomes[0].Rejection != "invalid" {
		t.Errorf("n1 holds %d replicas, and the outcome is %+v", taken, result.Outcomes[0])
	}
}

func TestDeletingANodeAlsoReplacesReplicasThatTolerateItsDeath(t *testing.T) {
	db := runningOn("db", model.Numbered, "n0")
	db.Recovery = model.WaitsForNode
	tolerant := runningOn("tolerant", model.Replicated, "n0")
	tolerant.Template.Shape.Priority = 1
	tolerant.Template.Shape.Tolerations = model.Tolerations{{AnyValue: true, Effect: model.NoExecute}}
	whatIf := run(t, clusterOf(nodesWithSlots(2, 1), db, tolerant), 1).BeginWhatIf(t.Context())
	defer whatIf.Close()
	short := whatIf.Fail(sim.Failure{Nodes: []engine.NodeID{0}}).Stranded[0]
	if short.Workload != db || short.Awaiting != 1 || short.Replaceable != 0 {
		t.Errorf("got %+v, though the one free slot goes to the replica of higher priority", short)
	}
}
