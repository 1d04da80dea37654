package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestEachFaultBecomesOneError(t *testing.T) {
	for kind, want := range map[model.FaultKind]*Kind{
		model.NotStarting: notRunning, model.MayCrossBoundary: mayCrossTenant, model.NotApart: notApart, model.LeavesVolume: volumeLeftBehind,
		"aKindAddedLater": notRunning,
		// The checks that should report these see nothing here, so the safety net must.
		model.LimitTooSmall: notRunning, model.CrossesBoundary: notRunning,
	} {
		web := running(inFiles(deployment("web", 1, 100)), "a")
		web.Replicas[0].Fault = &model.Fault{Kind: kind, Cause: "It is broken."}
		if kind == model.LeavesVolume {
			web.Template.Shape.Batch = &model.Batch{}
			web.Volumes = []model.LocalVolume{{Name: "data", Source: model.Source{File: "volumes.yaml", Line: 7}}}
		}
		result := run(t, cluster(nodes(1000, "a"), web), Options{})
		expectErrors(t, result, want.ID+" web")
		found := result.Findings[0]
		if !strings.Contains(found.Problem, "It is broken.") || (found.Source.Line == 7) != (web.Volumes != nil) {
			t.Errorf("%s: the finding is %q at %s", kind, found.Problem, found.Source)
		}
	}
}

func TestOnlyPolicyFaultsCountOutsideTheFiles(t *testing.T) {
	faulty := func(name string, kind model.FaultKind) *model.Workload {
		w := running(deployment(name, 1, 100), "a")
		w.Replicas[0].Fault = &model.Fault{Kind: kind}
		return w
	}
	old := []*model.Workload{faulty("crashing", model.NotStarting), faulty("together", model.NotApart)}
	before := cluster(nodes(1000, "a"), old...)
	after := cluster(before.Nodes, append(old, inFiles(deployment("web", 1, 100)))...)
	expectErrors(t, run(t, after, Options{BeforeFiles: giving(before)}), "not-apart together")
	expectErrors(t, run(t, before, Options{}), "not-running crashing", "not-apart together")
}

func TestHarmToAnotherWorkloadPointsAtThePreemptor(t *testing.T) {
	batch := running(deployment("batch", 2, 500), "a", "a")
	neverFitted := deployment("huge", 1, 9000)
	urgent := inFiles(deployment("urgent", 1, 500))
	urgent.Template.Shape.Priority, urgent.Template.Shape.Preempts = 10, true
	before := cluster(nodes(1000, "a"), batch, neverFitted)

	result := run(t, cluster(before.Nodes, batch, neverFitted, urgent), Options{BeforeFiles: giving(before)})
	expectErrors(t, result, "harms-other-workload batch")
	if found := result.Findings[0]; found.Source != urgent.Source || !strings.Contains(found.Problem, "urgent preempts it") {
		t.Errorf("the finding is %q at %s", found.Problem, found.Source)
	}
	if !result.Facts.Asked[batch.Subject()] || result.Facts.Asked[neverFitted.Subject()] {
		t.Errorf("the question is about %v", result.Facts.Asked)
	}
}

func TestAStatefulSetOnADeadNode(t *testing.T) {
	loseA := model.Term{{Attribute: model.NodeName, Operator: model.In, Values: []string{"a"}}}
	check := func(spareCPU int64, options Options) *Result {
		db := running(deployment("db", 1, 500), "a")
		db.Mode, db.Recovery = model.Numbered, model.WaitsForNode
		scenario := cluster(slices.Concat(nodes(1000, "a"), nodes(spareCPU, "b")), db)
		return runOn(t, plan(t, scenario, sim.Options{Lose: []model.Term{loseA}}), options)
	}
	accepted := Options{Accepted: verdict.Acceptances{{Kind: note.DeadNodeDeleted}}}
	expectErrors(t, check(1000, Options{}), "awaits-node-deletion db")
	expectErrors(t, check(1000, accepted))
	// Deleting the Node is no help if the replacement has nowhere to go.
	expectErrors(t, check(100, accepted), "replicas-lost db")
}

func TestAnAuthorCannotSilenceABreachOfTenancy(t *testing.T) {
	web := running(deployment("web", 1, 100), "a")
	rule := requires("tenant")
	rule.Origin = model.FromTenancy
	web.Template.Shape.NodeRules = []model.NodeRule{rule}
	scenario := cluster(nodes(1000, "a"), web)
	ignoresAll := func(*model.Workload) (authored model.Authored) {
		for _, id := range IDs() {
			authored.Ignores = append(authored.Ignores, model.Named{Name: id})
		}
		return authored
	}
	expectErrors(t, run(t, scenario, Options{}), "running-crosses-tenant web", "rule-matches-no-node web")
	expectErrors(t, run(t, scenario, Options{Authored: ignoresAll}), "running-crosses-tenant web")
	// Whoever runs the check may.
	for name, want := range map[string][]string{"": nil, "web": nil, "shop/web": nil, "other/web": {"running-crosses-tenant web"}} {
		result := run(t, scenario, Options{Authored: ignoresAll, Ignore: []Ignore{{crossesTenant.ID, name}}})
		expectErrors(t, result, want...)
		unused := slices.ContainsFunc(result.Facts.Notes, func(n note.Note) bool { return n.Kind == note.UnusedName })
		if unused != (want != nil) {
			t.Errorf("--ignore for %q gave the notes %v", name, result.Facts.Notes)
		}
	}
}

func TestFailOnDecidesWhichFindingsAreProblems(t *testing.T) {
	// It gets an error, since it does not fit, and warnings, since it requests no memory and is on one node.
	scenario := cluster(slices.Concat(nodes(1000, "a"), nodes(1, "b")), inFiles(deployment("web", 3, 500)))
	requests := []model.Quantity{{Resource: model.CPU, Text: "500m"}}
	scenario.Workloads[0].Template.Containers = []model.Container{{Name: "app", Requests: requests}}
	for failOn, want := range map[Severity]int{"never": 0, Error: 1, Warning: 3} {
		if problems := run(t, scenario, Options{FailOn: failOn}).Facts.Problems; len(problems) != want {
			t.Errorf("--fail-on %s gives the problems %+v, want %d", failOn, problems, want)
		}
	}
}

// The rules that a finding names must leave no node, and each of them must be needed for that.
func TestTheRulesNamedAreAMinimalCause(t *testing.T) {
	labels := []string{"l0", "l1", "l2", "l3"}
	several := 0
	for seed := range 300 {
		random := modeltest.NewRandom(seed)
		all := nodes(1000, "a", "b", "c", "d")
		for _, node := range all {
			for _, label := range labels {
				if random.IntN(5) < 3 {
					node.Labels[label] = "yes"
				}
			}
		}
		web := inFiles(deployment("web", 1, 100))
		for _, label := range labels {
			web.Template.Shape.NodeRules = append(web.Template.Shape.NodeRules, requires(label))
		}
		anyMeets := func(rules []model.NodeRule) bool {
			return slices.ContainsFunc(all, func(node *model.Node) bool { return node.Meets(rules) })
		}
		result := run(t, cluster(all, web), Options{})
		if anyMeets(web.Template.Shape.NodeRules) {
			expectErrors(t, result)
			continue
		}
		expectErrors(t, result, "rule-matches-no-node web")
		problem := result.Findings[0].Problem
		var named []model.NodeRule
		for _, label := range labels {
			if strings.Contains(problem, label) {
				named = append(named, requires(label))
			}
		}
		if anyMeets(named) {
			t.Fatalf("seed %d: some node meets the rules in %q", seed, problem)
		}
		for i := range named {
			if !anyMeets(slices.Delete(slices.Clone(named), i, i+1)) {
				t.Fatalf("seed %d: %s is not needed in %q", seed, &named[i], problem)
			}
		}
		if len(named) > 1 {
			several++
		}
	}
	if several < 50 {
		t.Errorf("only %d cases needed several rules", several)
	}
}

// Check must not pass a workload that plan fails, nor fail one that plan passes.
func TestAWorkloadHasAnErrorJustWhenItHasAProblemInThePlan(t *testing.T) {
	seen := map[string]int{}
	for seed := range 400 {
		random := modeltest.NewRandom(seed)
		scenario := randomCluster(random)
		var options sim.Options
		if random.IntN(3) == 0 {
			options.Lose = []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: []string{"a"}}}}
		}
		planned := plan(t, scenario, options)
		result := runOn(t, planned, Options{})
		for _, o := range planned.Outcomes {
			at := slices.IndexFunc(result.Findings, func(f *Finding) bool { return f.Workload == o.Workload && f.Severity == Error })
			if (at >= 0) != o.HasProblem() {
				t.Fatalf("seed %d: %s is %+v in the plan, and the errors are %q", seed, o.Workload, *o, errorsOf(result))
			}
			if at >= 0 {
				seen[result.Findings[at].ID]++
			}
		}
	}
	for _, kind := range []*Kind{doesNotFit, notRunning, replicasLost, rolloutDeadlock, invalid, awaitsNodeDeletion} {
		if seen[kind.ID] < 5 {
			t.Errorf("%s was found only %d times", kind.ID, seen[kind.ID])
		}
	}
}

// randomCluster has workloads of each mode that are new, running, failing, refused or in mid-rollout.
func randomCluster(random modeltest.Random) *model.Scenario {
	scenario := cluster(nodes(modeltest.Pick[int64](random, 1000, 2000, 4000), "a", "b", "c"))
	for i := range 1 + random.IntN(3) {
		w := inFiles(deployment(fmt.Sprint("w", i), 1+random.IntN(3), modeltest.Pick[int64](random, 100, 300, 900)))
		scenario.Workloads = append(scenario.Workloads, w)
		if random.IntN(3) == 0 {
			w.Mode, w.Recovery, w.InOrder = model.Numbered, model.WaitsForNode, random.IntN(2) == 0
		}
		switch random.IntN(7) {
		case 0:
			w.Template.Rejection = "it is not valid"
		case 1:
			running(w, "a").Replicas[0].Fault = &model.Fault{Kind: model.NotStarting}
		case 2:
			running(w, "a")
		case 3:
			// A pod with no owner, which nothing replaces.
			running(w, "a")
			w.Mode, w.Recovery, w.Desired = model.Listed, model.Abandons, 1
		case 4:
			running(w, "b").Replicas[0].Outdated = true
			if w.Mode == model.Replicated {
				w.Revisions = []model.Revision{{Template: w.Template, Target: 1}}
			}
			w.Template = deployment(w.Name, 0, modeltest.Pick[int64](random, 100, 5000)).Template
			w.Rollout = model.Rollout{Strategy: model.Rolling, Unavailable: model.Share{Value: 1}}
		}
	}
	return scenario
}

func giving(scenario *model.Scenario) func() (*model.Scenario, error) {
	return func() (*model.Scenario, error) { return scenario, nil }
}
