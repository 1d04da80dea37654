// Package plantest helps tests compare what-if answers with fresh plans.
package plantest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// Run plans one trial.
func Run(t testing.TB, scenario *model.Scenario, seed uint64, lose ...model.Term) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 1, Seed: seed, Lose: lose})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Settled returns a random cluster in which nothing moves any more, so that every plan of it starts from the same state.
// Some of its rollouts are stuck half-way, and some of its replicas wait or are refused.
func Settled(t testing.TB, seed, mostNodes int) *model.Scenario {
	t.Helper()
	scenario := modeltest.NewRandom(seed).Running(mostNodes)
	// Reading the end of one plan back as inputs can give a waiting replica another chance.
	for range 3 {
		scenario = AsInputs(Run(t, scenario, 0))
	}
	return scenario
}

// AsInputs returns the scenario that a dump of the cluster would give at the end of a plan.
func AsInputs(result *sim.Result) *model.Scenario {
	scenario := *result.Scenario()
	scenario.Workloads = nil
	for _, o := range result.Outcomes {
		w := *o.Workload
		w.Replicas = nil
		for i, p := range result.Placements(o) {
			w.Replicas = append(w.Replicas, model.Replica{
				Name: fmt.Sprint(w.Name, "-", i), Template: p.Template, Node: p.Node, Pin: p.Pin, Ordinal: p.Ordinal, Outdated: p.Outdated,
			})
		}
		if w.Recovery == model.Abandons {
			w.Desired = len(w.Replicas)
		}
		if w.Mode == model.Replicated && !scenario.Behaviour.Slots {
			setRevisions(&w, o.Rejected)
		}
		scenario.Workloads = append(scenario.Workloads, &w)
	}
	ChargeQuotas(&scenario)
	return &scenario
}

// setRevisions gives a Deployment one set for its old replicas, if it has any, and one for its new ones.
func setRevisions(w *model.Workload, refused int) {
	withSurge := w.Desired + w.Rollout.Surge.Up(w.Desired)
	current := model.Revision{Template: w.Template, Current: true, SizedFor: w.Desired, SizedWithin: withSurge}
	old := current
	old.Current, current.Target = false, refused
	for i, replica := range w.Replicas {
		if replica.Outdated {
			old.Template = replica.Template
			old.Target++
		} else {
			w.Replicas[i].Revision = int32(min(1, w.Outdated()))
			current.Target++
		}
	}
	w.Revisions = []model.Revision{current}
	if old.Target > 0 {
		w.Revisions = []model.Revision{old, current}
	}
}

// ChargeQuotas gives a scenario quotas of its own, with just its existing replicas charged to them.
func ChargeQuotas(scenario *model.Scenario) {
	ledger := budget.NewLedger(scenario.Quotas)
	for _, quota := range ledger {
		for i := range quota.Limits {
			quota.Limits[i].Used = 0
		}
	}
	for _, w := range scenario.Workloads {
		for _, replica := range w.Replicas {
			if !replica.New {
				ledger.Add(replica.Template.Charges, 1)
			}
		}
	}
	scenario.Quotas = ledger
}

// Clone returns a copy whose nodes, workloads, replicas and revisions a test may replace or change.
func Clone(scenario *model.Scenario) *model.Scenario {
	clone := *scenario
	clone.Nodes, clone.Workloads = slices.Clone(scenario.Nodes), nil
	for _, original := range scenario.Workloads {
		w := *original
		w.Replicas, w.Revisions = slices.Clone(w.Replicas), slices.Clone(w.Revisions)
		clone.Workloads = append(clone.Workloads, &w)
	}
	return &clone
}
