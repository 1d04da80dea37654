package rebalance_test

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/rebalance"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

// platform words nothing.
type platform struct{}

func (platform) MoveCommand(model.Move) string                                { return "" }
func (platform) Wording() model.Wording                                       { return platform{} }
func (platform) Reason(*model.Shape, *model.Refusal) string                   { return "" }
func (platform) Pending(*model.Shape, iter.Seq2[[]model.Refusal, int]) string { return "" }

func find(t *testing.T, scenario *model.Scenario, maxMoves int) *api.Rebalance {
	t.Helper()
	result, err := rebalance.Find(t.Context(), plantest.Run(t, scenario, 0), rebalance.Options{MaxMoves: maxMoves, Platform: platform{}})
	if err != nil {
		t.Fatal(err)
	}
	return result.Document
}

func TestShortcutsChangeNoStep(t *testing.T) {
	steps := 0
	for seed := range 120 {
		scenario := uneven(seed)
		if r := modeltest.NewRandom(seed); seed%8 == 0 && !scenario.Behaviour.Batches {
			// The scheduler scores only a sample of so many.
			for i := range 200 {
				scenario.Nodes = append(scenario.Nodes, drawNode(r, fmt.Sprint("more", i), false, false))
			}
		}
		slow, err := rebalance.Find(t.Context(), plantest.Run(t, scenario, 0), rebalance.Options{Platform: platform{}, Slow: true})
		if err != nil {
			t.Fatal(err)
		}
		if quick := find(t, scenario, 0); !reflect.DeepEqual(quick, slow.Document) {
			t.Fatalf("seed %d gives %+v, but the slow way %+v", seed, quick, slow.Document)
		}
		steps += len(slow.Document.Steps)
	}
	if steps < 100 {
		t.Errorf("there were only %d steps", steps)
	}
}

func TestMovesLandWhereSaidAndDoNoHarm(t *testing.T) {
	seen := map[string]int{}
	for seed := range 400 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scenario := uneven(seed)
			if seed%4 == 0 {
				// These have rollouts, quotas, daemons and replicas that wait.
				scenario = plantest.Settled(t, seed, 8)
			}
			found := find(t, scenario, 0)
			if limited := find(t, scenario, 1); len(limited.Moves) > 1 || len(limited.Moves)+limited.Further < len(found.Moves) {
				t.Errorf("with a limit of 1 it gives %d moves and %d further, of %d", len(limited.Moves), limited.Further, len(found.Moves))
			}
			for _, step := range found.Steps {
				seen[string(step.Mends.Cause)]++
				seen[fmt.Sprint("cordons ", len(step.Cordons) > 0, ", restarts ", min(step.Restarts, 2))]++
				after := moved(scenario, step.Moves)
				checkLimits(t, scenario, step)
				checkLanding(t, scenario, after, step)
				checkNothingWorse(t, scenario, after, step)
				scenario = after
			}
			if found.Further > 0 {
				seen["further"]++
			}
			if again := find(t, scenario, 0); (len(again.Moves) > 0) != (found.Further > 0) {
				t.Errorf("after %+v and a promise of %d further moves, a second run gives %+v", found.Steps, found.Further, again.Steps)
			}
		})
	}
	t.Log(seen)
	if seen["further"] > 4 {
		t.Errorf("%d clusters need a second run", seen["further"])
	}
	if delete(seen, "further"); len(seen) != 5+6 {
		t.Errorf("some cause, or some kind of step, never came up: %v", seen)
	}
}

func ownerOf(scenario *model.Scenario, m api.Move) *model.Workload {
	return scenario.Workloads[slices.IndexFunc(scenario.Workloads, func(w *model.Workload) bool { return w.Object() == m.Owner() })]
}

func nodeAt(scenario *model.Scenario, name string) int {
	return slices.IndexFunc(scenario.Nodes, func(node *model.Node) bool { return node.Name == name })
}

// moved returns what a dump would hold after some moves.
func moved(scenario *model.Scenario, moves []api.Move) *model.Scenario {
	after := plantest.Clone(scenario)
	for _, m := range moves {
		replicas := ownerOf(after, m).Replicas
		replicas[slices.IndexFunc(replicas, func(r model.Replica) bool { return r.Name == m.Name && r.Node == m.From })].Node = m.To
	}
	return after
}

func checkLimits(t *testing.T, scenario *model.Scenario, step api.RebalanceStep) {
	t.Helper()
	for _, name := range step.Cordons {
		if node := scenario.Nodes[nodeAt(scenario, name)]; node.Cordoned || node.State != model.NodeActive {
			t.Errorf("%+v would open %s, which was closed before", step, name)
		}
	}
	for _, m := range step.Moves {
		tenantOf := func(node string) string { return scenario.Nodes[nodeAt(scenario, node)].Labels[model.TenantLabel] }
		if tenantOf(m.From) != tenantOf(m.To) || ownerOf(scenario, m).Stays != "" {
			t.Errorf("%+v crosses a tenant line, or leaves data behind", m)
		}
	}
}

// checkLanding plays a step on a fresh plan, with other seeds than the search had.
func checkLanding(t *testing.T, scenario, after *model.Scenario, step api.RebalanceStep) {
	t.Helper()
	first, want := step.Moves[0], map[string]int{}
	for _, r := range ownerOf(after, first).Replicas {
		want[r.Node]++
	}
	var cordons []engine.NodeID
	for _, name := range step.Cordons {
		cordons = append(cordons, engine.NodeID(nodeAt(scenario, name)))
	}
	w, whatIf := ownerOf(scenario, first), plantest.Run(t, scenario, 7).BeginWhatIf(t.Context())
	defer whatIf.Close()
	var event sim.Event = sim.Restart{Workload: w}
	for occupant := range whatIf.Occupants(engine.NodeID(nodeAt(scenario, first.From))) {
		if step.Restarts == 0 && occupant.Name == first.Name {
			event = sim.Evict{Replica: occupant.ID}
		}
	}
	start := whatIf.Checkpoint()
	for trial := range 12 {
		for _, next := range []sim.Event{sim.Cordon(cordons), event, sim.Uncordon(cordons)} {
			if err := whatIf.Play(sim.Conditions{Trial: trial}, next); err != nil {
				t.Fatal(err)
			}
		}
		got := map[string]int{}
		for r := range whatIf.Outcome(w).PlacedReplicas() {
			got[scenario.Nodes[r.Node].Name]++
		}
		effects := whatIf.Since(start)
		if len(effects.Refused)+len(effects.Shortfalls)+len(effects.Outages) > 0 || len(effects.Displaced) > 1 {
			t.Fatalf("%+v does harm in trial %d: %+v", step, trial, effects)
		}
		if !step.MayDiffer && !maps.Equal(got, want) {
			t.Fatalf("%+v leaves %v in trial %d, and not %v", step, got, trial, want)
		}
		whatIf.Rollback(start)
	}
}

func checkNothingWorse(t *testing.T, before, after *model.Scenario, step api.RebalanceStep) {
	t.Helper()
	if harms := compare.Harms(plantest.Run(t, before, 0), plantest.Run(t, after, 0)); len(harms) > 0 {
		t.Errorf("%+v harms %s: %+v", step, harms[0].After.Workload, harms[0].Regression)
	}
	for i, w := range before.Workloads {
		if w.Mode == model.PerNode || w.RollsOut() {
			continue
		}
		was, now := troubleOf(before, w), troubleOf(after, after.Workloads[i])
		softWorse := now.unpreferred > was.unpreferred || now.mostOnANode > max(was.mostOnANode, evenShare(before, w))
		if now.offItsNodes > was.offItsNodes || now.tooClose > was.tooClose || now.alone > was.alone || softWorse && !step.Mends.Needed {
			t.Errorf("%+v takes %s from %+v to %+v", step, w, was, now)
		}
	}
}

// trouble is worked out from every pair of replicas, with nothing of the search's own bookkeeping.
type trouble struct{ offItsNodes, tooClose, alone, unpreferred, mostOnANode int }

func troubleOf(scenario *model.Scenario, w *model.Workload) (found trouble) {
	onNode := map[string]int{}
	for i := range w.Replicas {
		r := &w.Replicas[i]
		if r.Node == "" {
			continue
		}
		node, shape := scenario.Nodes[nodeAt(scenario, r.Node)], r.Template.Shape
		world := modeltest.World{Nodes: []*model.Node{node}}
		if slices.Contains(world.Failed(shape, 0), model.RuleNodeAffinity) {
			found.offItsNodes++
		}
		for _, rule := range shape.AntiAffinity {
			found.tooClose += peersNear(scenario, node, rule, r)
		}
		if len(shape.Affinity) == 1 && peersNear(scenario, node, shape.Affinity[0], nil) == 0 {
			found.alone++
		}
		for _, preference := range shape.Preferences {
			if !preference.Term.MatchesNode(node) {
				found.unpreferred += int(preference.Weight)
			}
		}
		onNode[r.Node]++
		found.mostOnANode = max(found.mostOnANode, onNode[r.Node])
	}
	return found
}

func peersNear(scenario *model.Scenario, node *model.Node, rule model.PeerRule, except *model.Replica) (count int) {
	value, labelled := node.Labels[rule.Key]
	for _, w := range scenario.Workloads {
		for i := range w.Replicas {
			other := &w.Replicas[i]
			if other == except || other.Node == "" || !rule.Peers.Include(other.Template.Shape.Namespace, other.Template.Shape.Labels) {
				continue
			}
			otherValue, present := scenario.Nodes[nodeAt(scenario, other.Node)].Labels[rule.Key]
			if labelled && present && otherValue == value {
				count++
			}
		}
	}
	return count
}

// evenShare is the most replicas that a node has if they lie evenly over those that would take one.
func evenShare(scenario *model.Scenario, w *model.Workload) int {
	shape, usable := w.Template.Shape, 0
	for _, node := range scenario.Nodes {
		rules := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
		if gets, _ := rules.Suits(node); gets && !node.Cordoned {
			usable++
		}
	}
	return (len(w.Replicas) + usable - 1) / max(1, usable)
}
