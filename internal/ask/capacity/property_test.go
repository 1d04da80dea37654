package capacity_test

import (
	"fmt"
	"maps"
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
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

var domains = []model.Attribute{model.NodeName, model.Label(model.ZoneLabel)}

func assess(t *testing.T, planned *sim.Result, options capacity.Options) *capacity.Result {
	t.Helper()
	result, err := capacity.Assess(t.Context(), planned, kube.Wording{}, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func term(sweep capacity.Sweep, f *capacity.Failure) model.Term {
	return model.Term{{Attribute: sweep.Attribute, Operator: model.In, Values: []string{f.Name}}}
}

// shortfall is what one workload lacks: with no node or not created, and never replaced.
type shortfall struct{ unplaced, lost int }

// harmIn returns what each workload lacks in one plan and not in another.
func harmIn(after, before *sim.Result) map[string]shortfall {
	harm := map[string]shortfall{}
	for i, o := range after.Outcomes {
		was := before.Outcomes[i]
		lost := o.Lost - was.Lost
		missing := max(0, o.Desired-o.Running()) - max(0, was.Desired-was.Running())
		if s := (shortfall{max(0, o.Pending+o.Rejected-was.Pending-was.Rejected, missing-lost), lost}); s != (shortfall{}) {
			harm[o.Workload.Name] = s
		}
	}
	return harm
}

// Where luck decides, a sweep and a plan draw different numbers. The sweep's answer must then be one that some plan gives.
func TestSweepAgreesWithPlan(t *testing.T) {
	var failures, byLuck, survived, waited, lost, inRollout int
	for seed := range 300 {
		scenario := plantest.Settled(t, seed, 8)
		planned := plantest.Run(t, scenario, 0)
		for _, sweep := range assess(t, planned, capacity.Options{Survive: domains, Trials: 1}).Sweeps {
			for _, f := range sweep.Failures {
				got := map[string]shortfall{}
				for _, s := range f.Stranded {
					got[s.Workload.Name] = shortfall{s.Replicas() - s.Lost, s.Lost}
					waited, lost = waited+s.Pending, lost+s.Lost
					if s.Workload.RollsOut() {
						inRollout++
					}
				}
				for try := uint64(0); ; try++ {
					want := harmIn(plantest.Run(t, scenario, try, term(sweep, &f)), planned)
					if maps.Equal(got, want) {
						byLuck += int(min(try, 1))
						break
					}
					if try == 200 {
						t.Fatalf("seed %d: losing %s strands %v, but plan says %v", seed, f.Lose, got, want)
					}
				}
				failures++
				if f.Survives() && f.Displaced > 0 {
					survived++
				}
			}
		}
	}
	if survived < 100 || waited < 1000 || lost < 200 || inRollout < 100 || 20*byLuck > failures {
		t.Errorf("of %d failures %d agreed only under another seed and %d were survived; %d replicas waited, %d were lost, "+
			"and %d workloads were left short in a rollout", failures, byLuck, survived, waited, lost, inRollout)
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
		scenario := modeltest.NewRandom(seed).Running(8)
		planned := plantest.Run(t, scenario, 0)
		before := verdicts(planned)
		options := capacity.Options{Survive: slices.Concat(domains, domains), Surge: seed%2 == 0, Trials: 3}
		if o := planned.Outcomes[0]; o.Workload.Mode != model.PerNode {
			options.Fit = o
		}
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
	var grew, byQuota int
	for seed := range 600 {
		scenario := plantest.Settled(t, seed, 8)
		planned := plantest.Run(t, scenario, 0)
		w, o := scenario.Workloads[0], planned.Outcomes[0]
		if w.Mode == model.PerNode || w.Mode == model.Listed || w.RollsOut() {
			// A plan cannot scale these, or scales their old revision too.
			continue
		}
		w.Template.Shape.Preempts = false
		fit := assess(t, planned, capacity.Options{Fit: o}).Fit
		desired := w.Desired
		gainedWith := func(more int) int {
			w.Desired = desired + more
			return plantest.Run(t, scenario, 0).Outcomes[0].Running() - o.Running()
		}
		if exact, over := gainedWith(fit.More), gainedWith(fit.More+1); exact != fit.More || over != fit.More {
			t.Fatalf("seed %d: %d more are said to fit; asking for that many gives %d, and for one more %d", seed, fit.More, exact, over)
		}
		if fit.More > 0 {
			grew++
		}
		if fit.Rejection != "" {
			byQuota++
		}
	}
	if grew < 100 || byQuota < 25 {
		t.Errorf("%d workloads could grow and a quota stopped %d; both should be common", grew, byQuota)
	}
}

func withRemedy(scenario *model.Scenario, remedy *capacity.Remedy) *model.Scenario {
	grown := plantest.Clone(scenario)
	for _, add := range remedy.Add {
		like := scenario.Nodes[slices.IndexFunc(scenario.Nodes, func(n *model.Node) bool { return n.Name == add.Like })]
		for range add.Nodes {
			grown.Nodes = append(grown.Nodes, nodepool.NewNodeLike(like, fmt.Sprint("new", len(grown.Nodes))))
		}
	}
	return grown
}

// A remedy holds in the trials that proved it. Where luck decides, a plan may draw worse numbers, but not in every try.
func TestRemediesHoldInPlan(t *testing.T) {
	var proved, byLuck, withWaiting, inRollout int
	for seed := range 150 {
		scenario := plantest.Settled(t, seed, 6)
		planned := plantest.Run(t, scenario, 0)
		for _, sweep := range assess(t, planned, capacity.Options{Survive: domains, Trials: 4}).Sweeps {
			for _, f := range sweep.Worst() {
				if f.Remedy == nil || len(f.Remedy.Add) == 0 {
					continue
				}
				grown := withRemedy(scenario, f.Remedy)
				for try := uint64(0); ; try++ {
					left := 0
					for i, o := range plantest.Run(t, grown, try, term(sweep, f)).Outcomes {
						switch {
						case o.Workload.Mode == model.PerNode:
							// A daemon that fails on a new node is no harm to what ran before.
						case f.Remedy.Waited > 0:
							left += o.Shortfall()
						default:
							left += max(0, o.Shortfall()-planned.Outcomes[i].Shortfall())
						}
					}
					if left <= f.Remedy.Left {
						byLuck += int(min(try, 1))
						break
					}
					if try == 50 {
						t.Fatalf("seed %d: losing %s with %+v leaves %d short in plan", seed, f.Lose, f.Remedy, left)
					}
				}
				proved++
				withWaiting += min(1, f.Remedy.Waited)
				if slices.ContainsFunc(scenario.Workloads, (*model.Workload).RollsOut) {
					inRollout++
				}
			}
		}
	}
	if proved-withWaiting < 50 || withWaiting < 50 || inRollout < 30 || 20*byLuck > proved {
		t.Errorf("%d remedies were proved: %d only under another seed, %d with replicas that waited before, and %d in a rollout",
			proved, byLuck, withWaiting, inRollout)
	}
}

// The total holds for every failure, in a plan of the cluster with its nodes, where those of a lost zone die too.
func TestTotalHoldsInPlan(t *testing.T) {
	var proved, byLuck, dying int
	for seed := range 150 {
		scenario := plantest.Settled(t, seed, 6)
		result := assess(t, plantest.Run(t, scenario, 0), capacity.Options{Survive: domains, Trials: 4})
		total := result.Remedy
		if len(total.Add) == 0 {
			continue
		}
		grown := withRemedy(scenario, &total.Remedy)
		for _, sweep := range result.Sweeps {
			for _, f := range sweep.Failures {
				for try := uint64(0); ; try++ {
					left := 0
					for _, o := range plantest.Run(t, grown, try, term(sweep, &f)).Outcomes {
						if o.Workload.Mode != model.PerNode {
							left += o.Shortfall()
						}
					}
					if left <= total.Left {
						byLuck += int(min(try, 1))
						break
					}
					if try == 50 {
						t.Fatalf("seed %d: losing %s with %+v leaves %d short in plan", seed, f.Lose, total, left)
					}
				}
				proved++
				if slices.ContainsFunc(total.Add, func(add capacity.Addition) bool { return add.Zone == f.Name }) {
					dying++
				}
			}
		}
	}
	if proved < 300 || dying < 50 || 20*byLuck > proved {
		t.Errorf("totals held in %d failures: %d only under another seed, and in %d some of their nodes died", proved, byLuck, dying)
	}
}

// Both searches stop at a set of nodes from which none can go, and luck differs between sets. So remedies agree only on the whole.
func TestShortcutsAgreeWithTheSlowWay(t *testing.T) {
	type tally struct{ remedies, nodes, left int }
	var quick, slow tally
	add := func(to *tally, remedy *capacity.Remedy) {
		to.remedies += min(1, len(remedy.Add))
		to.left += remedy.Left
		for _, add := range remedy.Add {
			to.nodes += add.Nodes
		}
	}
	for seed := range 80 {
		planned := plantest.Run(t, plantest.Settled(t, seed, 6), 0)
		got := assess(t, planned, capacity.Options{Survive: domains, Trials: 4})
		want := assess(t, planned, capacity.Options{Survive: domains, Trials: 4, Slow: true})
		add(&quick, &got.Remedy.Remedy)
		add(&slow, &want.Remedy.Remedy)
		for i, sweep := range want.Sweeps {
			for j, f := range sweep.Failures {
				other := got.Sweeps[i].Failures[j]
				if other.SurvivedTrials != f.SurvivedTrials || !reflect.DeepEqual(other.Stranded, f.Stranded) {
					t.Fatalf("seed %d: losing %s gives %+v, and the slow way %+v", seed, f.Lose, other, f)
				}
				if f.Remedy != nil {
					add(&quick, other.Remedy)
					add(&slow, f.Remedy)
				}
			}
		}
	}
	t.Logf("quick: %+v; slow: %+v", quick, slow)
	if slow.remedies < 100 || 100*quick.remedies < 98*slow.remedies || 100*quick.left > 101*slow.left || 100*quick.nodes > 105*slow.nodes {
		t.Error("the quick search does worse than the slow one, or there are too few remedies to tell")
	}
}
