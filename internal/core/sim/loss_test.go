package sim_test

import (
	"testing"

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
	start := whatIf.Checkpoint()
	play(t, whatIf, sim.Conditions{}, sim.LoseNodes{0})
	if short := whatIf.Since(start).Shortfalls; len(short) != 2 || short[0].Awaiting != 1 || short[1].Replacement != sim.NeverEvicted {
		t.Errorf("got %+v, though both replicas stay on the dead node", short)
	}
	play(t, whatIf, sim.Conditions{}, sim.RemoveNodes{0})
	if short := whatIf.Since(start).Shortfalls; len(short) != 1 || short[0].Workload != db || short[0].Pending != 1 || short[0].Lost != 0 {
		t.Errorf("got %+v, though the one free slot goes to the replica of higher priority", short)
	}
}

func TestOrderedReplacementsWaitForEachOther(t *testing.T) {
	db := runningOn("db", model.Numbered, "n0", "n0", "n0")
	db.Recovery, db.InOrder = model.WaitsForNode, true
	whatIf := run(t, clusterOf(nodesWithSlots(3, 1), db), 1).BeginWhatIf(t.Context())
	start := whatIf.Checkpoint()
	play(t, whatIf, sim.Conditions{}, sim.RemoveNodes{0})
	if short := whatIf.Since(start).Shortfalls; len(short) != 1 || short[0].Pending != 1 || short[0].Held != 1 {
		t.Errorf("got %+v; db-1 should wait for a node, and db-2 for db-1", short)
	}
}

func TestQuotaFreedByALossGoesToWhoeverAsksFirst(t *testing.T) {
	refused := &model.Workload{Name: "refused", Mode: model.Replicated, Desired: 1, Template: plain("refused")}
	web := runningOn("web", model.Replicated, "n0")
	refused.Template.Charges = []model.Charge{{Amounts: []int64{1}}}
	web.Template.Charges = refused.Template.Charges
	scenario := clusterOf(nodesWithSlots(1, 5), refused, web)
	scenario.Quotas = []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: 1, Used: 1}}}}
	whatIf := run(t, scenario, 1).BeginWhatIf(t.Context())
	start := whatIf.Checkpoint()
	play(t, whatIf, sim.Conditions{}, sim.LoseNodes{0})
	if short := whatIf.Since(start).Shortfalls; len(short) != 1 || short[0].Workload != web || short[0].Rejected != 1 {
		t.Errorf("got %+v, though the workload that was refused takes the quota before web's replacement", short)
	}
}
