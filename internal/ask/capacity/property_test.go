package capacity_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

var domains = []model.Attribute{model.NodeName, model.Label(model.ZoneLabel)}

// runningScenario has every replica on a node already, so that each plan of it
// starts from the same state.
func runningScenario(t *testing.T, seed int, preempts bool) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario := &model.Scenario{
		Nodes: r.Nodes(8), Keys: model.KubernetesLabels,
		Quotas: []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: 5 + r.Int64N(30)}}}},
	}
	profile := r.Profile()
	for i := range 1 + r.IntN(6) {
		w := &model.Workload{
			Name: fmt.Sprint("w", i), Mode: model.Replicated, Desired: 1 + r.IntN(8), Template: &model.Template{Shape: r.Shape(profile)},
			Rollout: model.Rollout{Strategy: model.Rolling, Surge: model.Share{Value: 25, Percent: true}},
		}
		switch r.IntN(8) {
		case 0:
			w.Mode, w.Recovery, w.Rollout = model.Numbered, model.WaitsForNode, model.Rollout{}
		case 1:
			w.Recovery = model.Abandons
		}
		if preempts {
			w.Template.Shape.Priority, w.Template.Shape.Preempts = r.Int32N(3), true
		}
		if r.OneIn(3) {
			w.Template.Charges = []model.Charge{{Amounts: []int64{1}}}
		}
		scenario.Workloads = append(scenario.Workloads, w)
	}
	first := run(t, scenario, sim.Options{Trials: 1})
	for _, o := range first.Outcomes {
		w := o.Workload
		for _, n := range first.Nodes(o) {
			for range n.Replicas {
				w.Replicas = append(w.Replicas, model.Replica{Template: w.Template, Node: n.Name, Ordinal: len(w.Replicas)})
			}
		}
		w.Desired = len(w.Replicas)
		if w.Template.Charges != nil {
			scenario.Quotas[0].Limits[0].Used += int64(w.Desired)
		}
	}
	return scenario
}

func run(t *testing.T, scenario *model.Scenario, options sim.Options) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func assess(t *testing.T, planned *sim.Result, options capacity.Options) *capacity.Result {
	t.Helper()
	result, err := capacity.Assess(t.Context(), planned, kube.Wording{}, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// shortfall is what one workload lacks: with no node or not created, and never replaced.
type shortfall struct{ unplaced, lost int }

// withoutLuck returns what plan leaves short after a loss, if that is the same for many seeds.
func withoutLuck(t *testing.T, scenario *model.Scenario, lose model.Term) (agreed map[string]shortfall, certain bool) {
	for seed := range uint64(24) {
		short := map[string]shortfall{}
		// Only the second trial shuffles, but the first is reported if it is no better.
		for _, o := range run(t, scenario, sim.Options{Trials: 1 + int(seed%3), Seed: seed, Lose: []model.Term{lose}}).Outcomes {
			if o.Shortfall() > 0 {
				short[o.Workload.Name] = shortfall{o.Shortfall() - o.Lost, o.Lost}
			}
		}
		if seed > 0 && !reflect.DeepEqual(short, agreed) {
			return nil, false
		}
		agreed = short
	}
	return agreed, true
}

func TestSweepAgreesWithPlan(t *testing.T) {
	var survived, waited, lost int
	for seed := range 80 {
		scenario := runningScenario(t, seed, seed%3 == 0)
		for _, sweep := range assess(t, run(t, scenario, sim.Options{Trials: 1}), capacity.Options{Survive: domains, Trials: 1}).Sweeps {
			for _, f := range sweep.Failures {
				want, certain := withoutLuck(t, scenario, model.Term{{Attribute: sweep.Attribute, Operator: model.In, Values: []string{f.Name}}})
				if !certain {
					continue
				}
				got := map[string]shortfall{}
				for _, s := range f.Stranded {
					got[s.Workload.Name] = shortfall{s.Replicas() - s.Lost, s.Lost}
					waited, lost = waited+s.Pending, lost+s.Lost
				}
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d: losing %s strands %v, but plan says %v", seed, f.Lose, got, want)
				}
				if f.Survives() && f.Displaced > 0 {
					survived++
				}
			}
		}
	}
	if survived == 0 || waited == 0 || lost == 0 {
		t.Errorf("%d failures were survived, %d replicas waited and %d were lost; all should occur", survived, waited, lost)
	}
}

// verdicts is how every node looks to every workload, which any leftover change would alter.
func verdicts(planned *sim.Result) (all [][]engine.NodeResult) {
	for _, o := range planned.Outcomes {
		all = append(all, planned.Cluster.Inspect(o.Workload.Template.Shape))
	}
	return all
}

func TestQuestionsLeaveNoTrace(t *testing.T) {
	for seed := range 60 {
		scenario := runningScenario(t, seed, true)
		planned := run(t, scenario, sim.Options{Trials: 1})
		before := verdicts(planned)
		options := capacity.Options{Survive: slices.Concat(domains, domains), Fit: planned.Outcomes[0], Surge: seed%2 == 0, Trials: 3}
		first := assess(t, planned, options)
		if !slices.Equal(planned.Cluster.Nodes(), scenario.Nodes) || !reflect.DeepEqual(verdicts(planned), before) {
			t.Fatalf("seed %d: the cluster has changed", seed)
		}
		// Quotas and the index of replicas show only in the answers that follow.
		if !reflect.DeepEqual(first.Sweeps[:2], first.Sweeps[2:]) || !reflect.DeepEqual(assess(t, planned, options), first) {
			t.Fatalf("seed %d: asking again gives another answer", seed)
		}
	}
}

func TestFitIsTheMostThatPlans(t *testing.T) {
	var checked, byQuota int
	for seed := range 300 {
		scenario := runningScenario(t, seed, false)
		planned := run(t, scenario, sim.Options{Trials: 1})
		w := scenario.Workloads[0]
		fit := assess(t, planned, capacity.Options{Fit: planned.Outcomes[0]}).Fit
		shortWith := func(more int) int {
			w.Desired = len(w.Replicas) + more
			return run(t, scenario, sim.Options{Trials: 1}).Shortfall()
		}
		if exact, over := shortWith(fit.More), shortWith(fit.More+1); exact != 0 || over != 1 {
			t.Fatalf("seed %d: %d more are said to fit; that many leave %d short, and one more %d", seed, fit.More, exact, over)
		}
		if fit.More > 0 {
			checked++
		}
		if fit.Rejection != "" {
			byQuota++
		}
	}
	if checked == 0 || byQuota == 0 {
		t.Errorf("%d workloads could grow and a quota stopped %d; both should occur", checked, byQuota)
	}
}

func TestRemediesHoldInPlan(t *testing.T) {
	proved, withWaiting := 0, 0
	for seed := range 60 {
		scenario := runningScenario(t, seed, false)
		if seed%2 == 1 {
			// Scaling up until some replicas wait makes them rivals for the new nodes.
			w := scenario.Workloads[0]
			w.Desired, w.Template.Charges = w.Desired+200, nil
			full := run(t, scenario, sim.Options{Trials: 1})
			w.Replicas = nil
			for _, n := range full.Nodes(full.Outcomes[0]) {
				for range n.Replicas {
					w.Replicas = append(w.Replicas, model.Replica{Template: w.Template, Node: n.Name, Ordinal: len(w.Replicas)})
				}
			}
			w.Desired = len(w.Replicas) + min(3, full.Outcomes[0].Shortfall())
		}
		for _, sweep := range assess(t, run(t, scenario, sim.Options{Trials: 1}), capacity.Options{Survive: domains, Trials: 4}).Sweeps {
			for _, f := range sweep.Worst() {
				if f.Remedy == nil || len(f.Remedy.Add) == 0 {
					continue
				}
				grown := *scenario
				for _, add := range f.Remedy.Add {
					like := scenario.Nodes[slices.IndexFunc(scenario.Nodes, func(n *model.Node) bool { return n.Name == add.Like })]
					for range add.Nodes {
						grown.Nodes = append(slices.Clip(grown.Nodes), nodepool.NewNodeLike(like, fmt.Sprint("new", len(grown.Nodes))))
					}
				}
				short, certain := withoutLuck(t, &grown, model.Term{{Attribute: sweep.Attribute, Operator: model.In, Values: []string{f.Name}}})
				if !certain {
					continue
				}
				left := 0
				for _, s := range short {
					left += s.unplaced + s.lost
				}
				if f.Remedy.Waited > 0 {
					withWaiting++
				}
				proved++
				if left != f.Remedy.Left {
					t.Fatalf("seed %d: losing %s with %+v leaves %d short in plan", seed, f.Lose, f.Remedy, left)
				}
			}
		}
	}
	if proved == withWaiting || withWaiting == 0 {
		t.Errorf("%d remedies were proved, %d of them with replicas that waited before; both kinds should occur", proved, withWaiting)
	}
}
