package prove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/explaintest"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func advise(t *testing.T, result *sim.Result, outcome *sim.Outcome, onTry func([]model.Edit)) Advice {
	t.Helper()
	advice, err := NewProver(result, &modelEditor{result.Scenario(), onTry}).Advise(t.Context(), outcome)
	if err != nil {
		t.Fatal(err)
	}
	return advice
}

func TestBestFix(t *testing.T) {
	cordoned := explaintest.Cluster(explaintest.Deployment("web", 2, 2000))
	cordoned.Nodes[1].Cordoned = true
	// The quota has room for two of the four replicas.
	limited := explaintest.Cluster(explaintest.Deployment("web", 4, 500))
	limited.Quotas = []model.Quota{{Name: "q", Limits: []model.QuotaLimit{{Name: "requests.cpu", Resource: model.CPU, Hard: 1000}}}}
	limited.Workloads[0].Template.Charges = []model.Charge{{Amounts: []int64{500}}}

	for name, c := range map[string]struct {
		scenario *model.Scenario
		want     model.EditKind
	}{
		"a misspelt label": {explaintest.Cluster(explaintest.Deployment("web", 1, 100, explaintest.Selector("disk", "sdd"))),
			model.EditCorrect},
		"a missing label": {explaintest.Cluster(explaintest.Deployment("web", 1, 100, explaintest.Selector("team", "web"))),
			model.EditLabel},
		"cores for millicores": {explaintest.Cluster(explaintest.Deployment("web", 1, 500_000)), model.EditLower},
		"a full cluster":       {explaintest.Cluster(explaintest.Deployment("web", 3, 2000)), model.EditAddNodes},
		"a cordon":             {cordoned, model.EditAddNodes},
	} {
		result := explaintest.Plan(t, c.scenario)
		fixes := advise(t, result, result.Outcomes[0], nil).Fixes
		if len(fixes) == 0 || fixes[0].tried.Risk() != c.want || !fixes[0].Cures || len(fixes[0].tried.Edits[0].Nodes) > 1 {
			t.Errorf("%s: the fixes are %+v, want first a cure of kind %d with one node at most", name, fixes, c.want)
		}
	}

	// No node could hold big, and none has room for a tenth of it.
	crowded := explaintest.Cluster(explaintest.Deployment("small", 2, 1900), explaintest.Deployment("big", 1, 3000))
	result := explaintest.Plan(t, crowded)
	if fixes := advise(t, result, result.Outcomes[1], nil).Fixes; len(fixes) != 1 || !fixes[0].Cures ||
		!strings.HasPrefix(fixes[0].Summary, "Lower its cpu request from 3 to 1800m. Add 1 node") {
		t.Errorf("a replica that is too big for a full cluster has the fixes %+v", fixes)
	}

	result = explaintest.Plan(t, limited)
	proposals := remedy.For(result, result.Outcomes[0], 2)
	if want := "Lower its cpu request from 500m to 250m."; len(proposals) != 1 || proposals[0].At(1).Summary != want {
		t.Errorf("a full quota gives %d proposals, want just %q", len(proposals), want)
	}
}

// nameRules gives each node rule a field of its own, by which an edit can find it.
func nameRules(_ modeltest.Random, scenario *model.Scenario) {
	for _, w := range scenario.Workloads {
		for i := range w.Template.Shape.NodeRules {
			w.Template.Shape.NodeRules[i].Source.Field = fmt.Sprint("/rule/", i)
		}
	}
}

func TestFixesHelpAndAreOrderedByHarm(t *testing.T) {
	mixed := 0
	explaintest.EachWaiting(t, 200, nameRules, func(seed int, result *sim.Result, outcome *sim.Outcome) {
		fixes := advise(t, result, outcome, nil).Fixes
		var harmful []bool
		for _, fix := range fixes {
			_, scenario, _ := (&modelEditor{scenario: result.Scenario()}).Try(fix.tried.Edits)
			replanned := explaintest.Plan(t, scenario)
			after := compare.Find(replanned, outcome.Workload)
			if gain := after.Placed - outcome.Placed; gain <= 0 || gain != fix.Places {
				t.Errorf("seed %d: %q places %d more, and claims %d", seed, fix.Summary, gain, fix.Places)
			}
			harms := slices.ContainsFunc(compare.Harms(result, replanned), func(h compare.Harm) bool { return h.After != after })
			if harms && fix.Caution == "" {
				t.Errorf("seed %d: %q does harm, and does not say so", seed, fix.Summary)
			}
			harmful = append(harmful, harms)
		}
		if !slices.IsSortedFunc(harmful, model.FalseFirst) {
			t.Errorf("seed %d: a harmful fix comes before a harmless one: %v", seed, harmful)
		}
		if slices.Contains(harmful, true) && slices.Contains(harmful, false) {
			mixed++
		}
	})
	if mixed < 5 {
		t.Errorf("only %d workloads had both a harmful fix and a harmless one", mixed)
	}
}

func TestNoFixRelaxesTenancyOrResidency(t *testing.T) {
	keys := model.KubernetesLabels
	keys.Country = "example.com/land"
	addBoundaries := func(r modeltest.Random, scenario *model.Scenario) {
		nameRules(r, scenario)
		scenario.Keys = keys
		for _, node := range scenario.Nodes {
			// A node with no label invites a fix that adds one, and "acne" one that corrects the rule.
			if tenant := modeltest.Pick(r, "acme", "acne", ""); tenant != "" {
				node.Labels[keys.Tenant], node.Labels[keys.Country], node.Labels["site"] = tenant, tenant, tenant
			}
			if r.OneIn(4) {
				node.Taints = append(node.Taints, model.Taint{Key: keys.Tenant, Value: "other", Effect: model.NoSchedule})
			}
		}
		for _, w := range scenario.Workloads {
			// Only its origin shows that the rule on "site" is a boundary, and only their keys that the others are.
			rule := explaintest.Selector(modeltest.Pick(r, keys.Tenant, keys.Country, "site"), "acme")
			if rule.AnyOf[0][0].Key == "site" {
				rule.Origin = modeltest.Pick(r, model.FromTenancy, model.FromResidency)
			}
			rule.Source.Field = "/boundary"
			w.Template.Shape.NodeRules = append(w.Template.Shape.NodeRules, rule)
		}
	}
	tried := 0
	explaintest.EachWaiting(t, 100, addBoundaries, func(seed int, result *sim.Result, outcome *sim.Outcome) {
		advise(t, result, outcome, func(edits []model.Edit) {
			tried++
			for _, e := range edits {
				onBoundaryLabel := slices.Contains([]string{keys.Tenant, keys.Country, "site"}, e.Requirement.Key)
				if e.Field == "/boundary" || e.Taint.Key == keys.Tenant || onBoundaryLabel {
					t.Errorf("seed %d: the prover tried %+v", seed, e)
				}
			}
		})
	})
	if tried < 100 {
		t.Errorf("the prover tried only %d edits", tried)
	}
}

func TestCancellationStopsTheProver(t *testing.T) {
	result := explaintest.Plan(t, explaintest.Cluster(explaintest.Deployment("web", 30, 1000)))
	uncancelled := 0
	advise(t, result, result.Outcomes[0], func([]model.Edit) { uncancelled++ })

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tried := 0
	editor := &modelEditor{result.Scenario(), func([]model.Edit) {
		tried++
		cancel()
	}}
	advice, err := NewProver(result, editor).Advise(ctx, result.Outcomes[0])
	if !errors.Is(err, context.Canceled) || advice.Fixes != nil || tried != 1 || uncancelled < 2 {
		t.Errorf("after %d of %d tries it returned %+v and %v", tried, uncancelled, advice, err)
	}
}

func TestAProverThatRunsOutSaysSo(t *testing.T) {
	result := explaintest.Plan(t, explaintest.Cluster(explaintest.Deployment("web", 30, 1000)))
	prover := NewProver(result, &modelEditor{scenario: result.Scenario()})
	prover.plansLeft, prover.favoured = 1, 0
	if advice, _ := prover.Advise(t.Context(), result.Outcomes[0]); !advice.CutShort || len(advice.Fixes) != 1 {
		t.Errorf("with one plan to spend it gave %+v", advice)
	}
}

func TestShortcutsFindWhatWholePlansFind(t *testing.T) {
	describe := func(advice Advice) (all []string) {
		for _, fix := range advice.Fixes {
			// Of two pools that do equally well, either may be the one.
			all = append(all, fmt.Sprint(fix.tried.Risk(), len(fix.tried.Edits[0].Nodes), fix.tried.Edits[0].Amount, fix.Effect, fix.GivesUp))
		}
		return all
	}
	compared := 0
	explaintest.EachWaiting(t, 100, nameRules, func(seed int, planned *sim.Result, waiting *sim.Outcome) {
		result, err := sim.Run(t.Context(), planned.Scenario(), sim.Options{Trials: 4})
		if err != nil {
			t.Fatal(err)
		}
		outcome := compare.Find(result, waiting.Workload)
		slow := NewProver(result, &modelEditor{scenario: result.Scenario()})
		slow.plansInFull = true
		want, _ := slow.Advise(t.Context(), outcome)
		got := advise(t, result, outcome, nil)
		compared += len(want.Fixes)
		// Where workloads compete, the sizes that do are not all above some least one, and two searches may settle on different ones.
		competes := slices.ContainsFunc(want.Fixes, func(fix Fix) bool { return len(fix.Harms) > 0 || !fix.Cures })
		if len(got.Fixes) < len(want.Fixes) || !competes && !slices.Equal(describe(got), describe(want)) {
			t.Errorf("seed %d: with shortcuts the fixes are\n%q\nand without them\n%q", seed, describe(got), describe(want))
		}
	})
	if compared < 50 {
		t.Errorf("only %d fixes were compared", compared)
	}
}
