package sim_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

func play(t testing.TB, whatIf *sim.WhatIf, conditions sim.Conditions, events ...sim.Event) {
	t.Helper()
	if err := whatIf.Play(conditions, events...); err != nil {
		t.Fatal(err)
	}
}

// situation is one change, both as events and as the inputs of a fresh plan.
type situation struct {
	events []sim.Event
	edited *model.Scenario
	lose   []model.Term
}

// A change makes a situation from a random node and workload. It adds no event if it does not apply to them.
type change func(s *situation, node engine.NodeID, w, edited *model.Workload, whatIf *sim.WhatIf)

var changes = map[string]change{
	"lose": func(s *situation, node engine.NodeID, _, _ *model.Workload, _ *sim.WhatIf) {
		s.events, s.lose = append(s.events, sim.LoseNodes{node}), named(s.edited.Nodes[node].Name)
	},
	"remove": removeNode,
	"add": func(s *situation, node engine.NodeID, _, _ *model.Workload, _ *sim.WhatIf) {
		added := nodepool.NewNodeLike(s.edited.Nodes[node], "added")
		s.events, s.edited.Nodes = append(s.events, sim.AddNode{Node: added}), append(s.edited.Nodes, added)
	},
	"uncordon": func(s *situation, _ engine.NodeID, _, _ *model.Workload, _ *sim.WhatIf) {
		for id, node := range s.edited.Nodes {
			if opened := *node; node.Cordoned {
				opened.Cordoned = false
				s.events, s.edited.Nodes[id] = append(s.events, sim.Uncordon{engine.NodeID(id)}), &opened
			}
		}
	},
	"cordon and evict": cordonAndEvict,
	"scale": func(s *situation, node engine.NodeID, w, edited *model.Workload, _ *sim.WhatIf) {
		if w.Mode == model.Replicated || w.Mode == model.Numbered {
			by := max(-w.Desired, 3*int(node)-2)
			s.events, edited.Desired = append(s.events, sim.Scale{Workload: w, By: by}), w.Desired+by
		}
	},
	"restart": func(s *situation, _ engine.NodeID, w, edited *model.Workload, _ *sim.WhatIf) {
		if w.Mode != model.Listed {
			s.events = append(s.events, sim.Restart{Workload: w})
			startRollout(edited, 0)
		}
	},
	"update": func(s *situation, _ engine.NodeID, w, edited *model.Workload, _ *sim.WhatIf) {
		if w.Mode != model.Listed {
			startRollout(edited, 1500)
			s.events = append(s.events, sim.Deploy{Workload: edited, Updates: w})
		}
	},
	"deploy": func(s *situation, _ engine.NodeID, w, _ *model.Workload, _ *sim.WhatIf) {
		added := *w
		added.Name, added.Replicas, added.Revisions = "added", nil, nil
		s.events, s.edited.Workloads = append(s.events, sim.Deploy{Workload: &added}), append(s.edited.Workloads, &added)
	},
}

func removeNode(s *situation, node engine.NodeID, _, _ *model.Workload, _ *sim.WhatIf) {
	name := s.edited.Nodes[node].Name
	s.events, s.edited.Nodes = append(s.events, sim.RemoveNodes{node}), slices.Delete(s.edited.Nodes, int(node), int(node)+1)
	for _, w := range s.edited.Workloads {
		for i, replica := range w.Replicas {
			if replica.Node == name && w.Mode == model.Listed && w.Recovery == model.Replaces {
				w.Replicas[i].Node, w.Replicas[i].New = "", true
			}
		}
		w.Replicas = slices.DeleteFunc(w.Replicas, func(r model.Replica) bool { return r.Node == name || r.Pin == name })
		if w.Rollout.Partition > 0 {
			// A plan knows the old revision only through its replicas, so these inputs cannot show the same situation.
			s.events = nil
		}
	}
	plantest.ChargeQuotas(s.edited)
}

func cordonAndEvict(s *situation, node engine.NodeID, w, edited *model.Workload, whatIf *sim.WhatIf) {
	for occupant := range whatIf.Occupants(node) {
		if occupant.Workload != w || w.Mode == model.Listed || w.Rollout.Partition > 0 {
			continue
		}
		closed := *s.edited.Nodes[node]
		closed.Cordoned = true
		s.edited.Nodes[node] = &closed
		edited.Replicas[slices.IndexFunc(w.Replicas, func(r model.Replica) bool { return r.Name == occupant.Name })].Evicted = true
		s.events = append(s.events, sim.Cordon{node}, sim.Evict{Replica: occupant.ID, IgnoreBudgets: true})
		return
	}
}

// startRollout gives a workload a new template, which asks for some more of its second resource.
func startRollout(w *model.Workload, more int64) {
	template, shape := *w.Template, *w.Template.Shape
	shape.Requests = slices.Clone(shape.Requests)
	shape.Requests[1].Value += more
	w.Template, template.Shape = &template, &shape
	for i := range w.Replicas {
		w.Replicas[i].Outdated = true
	}
	for i := range w.Revisions {
		w.Revisions[i].Current = false
	}
}

func countsOf(o *sim.Outcome) string {
	return fmt.Sprintf("%s: %d new, %d running, %d pending, %d refused; ", o.Workload.Name, o.Placed, o.Running(), o.Pending, o.Rejected)
}

// pick applies a change to the node and the workload that a number chooses.
func pick(scenario *model.Scenario, whatIf *sim.WhatIf, apply change, number int) situation {
	s, at := situation{edited: plantest.Clone(scenario)}, number%len(scenario.Workloads)
	apply(&s, engine.NodeID(number%len(scenario.Nodes)), scenario.Workloads[at], s.edited.Workloads[at], whatIf)
	return s
}

func (s situation) play(t *testing.T, scenario *model.Scenario, whatIf *sim.WhatIf, trial int) (counts string) {
	start := whatIf.Checkpoint()
	defer whatIf.Rollback(start)
	play(t, whatIf, sim.Conditions{Trial: trial}, s.events...)
	for _, w := range slices.Concat(scenario.Workloads, s.edited.Workloads[len(scenario.Workloads):]) {
		counts += countsOf(whatIf.Outcome(w))
	}
	return counts
}

func (s situation) plan(t *testing.T, seed int) (counts string) {
	for _, o := range plantest.Run(t, s.edited, uint64(seed), s.lose...).Outcomes {
		counts += countsOf(o)
	}
	return counts
}

// A fresh plan wakes every workload and keeps no journal, so it is the slow twin of an event. Where luck decides,
// the two draw different numbers, so they must then agree under some seed.
func TestEventsAgreeWithAFreshPlan(t *testing.T) {
	type tally struct{ cases, atOnce, changed, inRollout int }
	tallies := map[string]*tally{}
	for seed := range 400 {
		scenario := plantest.Settled(t, seed, 6)
		whatIf := plantest.Run(t, scenario, 0).BeginWhatIf(t.Context())
		before := situation{edited: scenario}.plan(t, 0)
		for name, apply := range changes {
			s := pick(scenario, whatIf, apply, seed)
			if s.events == nil {
				continue
			}
			played, planned := []string{s.play(t, scenario, whatIf, 0)}, []string{s.plan(t, 0)}
			for try := 1; !slices.ContainsFunc(played, func(counts string) bool { return slices.Contains(planned, counts) }); try++ {
				if try == 64 {
					t.Errorf("seed %d: %s gives\n%s\nbut a fresh plan\n%s\nfrom\n%s", seed, name, played[0], planned[0], before)
					break
				}
				played, planned = append(played, s.play(t, scenario, whatIf, try)), append(planned, s.plan(t, try))
			}
			sum := cmp.Or(tallies[name], &tally{})
			tallies[name] = sum
			sum.cases++
			if len(played) == 1 {
				sum.atOnce++
			}
			if played[0] != before {
				sum.changed++
			}
			if slices.ContainsFunc(scenario.Workloads, (*model.Workload).RollsOut) {
				sum.inRollout++
			}
		}
	}
	for name := range changes {
		if sum := cmp.Or(tallies[name], &tally{}); 100*sum.atOnce < 90*sum.cases || sum.changed < 15 || sum.inRollout < 15 {
			t.Errorf("%s: %+v; nine in ten should agree at once, and changes and rollouts should be common", name, *sum)
		}
	}
}

// fingerprint describes all that can be seen of a what-if's state.
func fingerprint(result *sim.Result, whatIf *sim.WhatIf) (seen []any) {
	for _, w := range result.Scenario().Workloads {
		o := whatIf.Outcome(w)
		seen = append(seen, countsOf(o), o.Desired, o.Lost, slices.Collect(o.PlacedReplicas()), result.Cluster.Inspect(w.Template.Shape))
	}
	for id := range result.Cluster.Nodes() {
		seen = append(seen, slices.Collect(whatIf.Occupants(engine.NodeID(id))))
	}
	return append(seen, slices.Clone(result.Cluster.Nodes()), whatIf.Quotas(), whatIf.DeadNodes())
}

// randomEvent returns one that is valid in the what-if's present state.
func randomEvent(r modeltest.Random, result *sim.Result, whatIf *sim.WhatIf) sim.Event {
	nodes := result.Cluster.Nodes()
	node, w := engine.NodeID(r.IntN(len(nodes))), modeltest.Pick(r, result.Scenario().Workloads...)
	events := []sim.Event{
		sim.LoseNodes{node}, sim.RemoveNodes{node}, sim.Cordon{node}, sim.Uncordon{node},
		sim.AddNode{Node: nodepool.NewNodeLike(result.Scenario().Nodes[0], fmt.Sprint("added", len(nodes))), Like: nodes[node].Name},
		sim.Deploy{Workload: &model.Workload{Name: "added", Mode: model.Replicated, Desired: 3, Template: w.Template}},
	}
	if w.Mode != model.Listed {
		events = append(events, sim.Restart{Workload: w})
	}
	if w.Mode == model.Replicated || w.Mode == model.Numbered {
		events = append(events, sim.Scale{Workload: w, By: max(-whatIf.Outcome(w).Desired, r.IntN(8)-3)})
	}
	if occupants := slices.Collect(whatIf.Occupants(node)); len(occupants) > 0 && !nodes[node].Down() {
		evict := sim.Evict{Replica: modeltest.Pick(r, occupants...).ID}
		events = append(events, evict, evict)
	}
	return modeltest.Pick(r, events...)
}

// Two what-ifs play the same chain of events. One also strays into other events at each step, and undoes them.
func TestUndoneEventsLeaveNoTrace(t *testing.T) {
	displaced := 0
	for seed := range 300 {
		scenario := modeltest.NewRandom(seed).Running(8)
		direct, straying := run(t, scenario, 1), run(t, scenario, 1)
		a, b := direct.BeginWhatIf(t.Context()), straying.BeginWhatIf(t.Context())
		opening, atFirst := b.Checkpoint(), fingerprint(straying, b)
		r := modeltest.NewRandom(seed)
		for step := range 6 {
			start, before := b.Checkpoint(), fingerprint(straying, b)
			for range 3 {
				play(t, b, sim.Conditions{Trial: r.IntN(8), Step: r.OneIn(4)}, randomEvent(r, straying, b))
				if r.OneIn(2) {
					b.Checkpoint()
				}
			}
			b.Rollback(start)
			if !reflect.DeepEqual(fingerprint(straying, b), before) {
				t.Fatalf("seed %d: step %d is not undone", seed, step)
			}
			// A controller's own state shows only in what it does next.
			event, conditions := randomEvent(r, direct, a), sim.Conditions{Trial: 8 + step}
			play(t, a, conditions, event)
			play(t, b, conditions, event)
			for _, w := range scenario.Workloads {
				x, y := a.Outcome(w), b.Outcome(w)
				if countsOf(x) != countsOf(y) || !reflect.DeepEqual(direct.Nodes(x), straying.Nodes(y)) {
					t.Fatalf("seed %d: at step %d, %#v gives %s but after undone events %s", seed, step, event, countsOf(x), countsOf(y))
				}
			}
		}
		displaced += len(b.Since(opening).Displaced)
		b.Close()
		if !reflect.DeepEqual(fingerprint(straying, straying.BeginWhatIf(t.Context())), atFirst) {
			t.Fatalf("seed %d: closing does not undo everything", seed)
		}
		if !reflect.DeepEqual(scenario, modeltest.NewRandom(seed).Running(8)) {
			t.Fatalf("seed %d: events changed the scenario", seed)
		}
	}
	if displaced < 500 {
		t.Errorf("only %d replicas were displaced", displaced)
	}
}

func TestBadEventsAreErrors(t *testing.T) {
	web, pods := runningOn("web", model.Replicated, "n0"), runningOn("pods", model.Listed, "n0")
	scenario := clusterOf(nodesWithSlots(2), web, pods)
	whatIf := run(t, scenario, 1).BeginWhatIf(t.Context())
	for _, events := range [][]sim.Event{
		{sim.LoseNodes{1}}, {sim.Cordon{-1}}, {sim.Evict{Replica: 9}}, {sim.LoseNodes{0}, sim.AddNode{Node: scenario.Nodes[0]}},
		{sim.AddNode{Node: &model.Node{Name: "new"}, Like: "absent"}}, {sim.Scale{Workload: web, By: -2}}, {sim.Restart{Workload: pods}},
		{sim.Deploy{Workload: web}}, {sim.Restart{Workload: &model.Workload{}}}, {sim.Deploy{Workload: pods, Updates: web}},
	} {
		start := whatIf.Checkpoint()
		if whatIf.Play(sim.Conditions{}, events...) == nil {
			t.Errorf("%#v is accepted", events)
		}
		whatIf.Rollback(start)
		if running := whatIf.Outcome(web).Running(); running != 1 {
			t.Errorf("after %#v is undone, web has %d replicas", events, running)
		}
	}
}

func TestCancelledPlayIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	web := runningOn("web", model.Replicated, "n0")
	whatIf := run(t, clusterOf(nodesWithSlots(9), web), 1).BeginWhatIf(ctx)
	cancel()
	err := whatIf.Play(sim.Conditions{}, sim.Scale{Workload: web, By: 5})
	if !errors.Is(err, context.Canceled) || whatIf.Outcome(web).Running() != 1 {
		t.Errorf("the error is %v, and %d replicas run", err, whatIf.Outcome(web).Running())
	}
}

// Each node has the same replicas at every size, so the time for one loss should hardly grow with the workloads.
func BenchmarkLoseNode(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(4*nodes, " workloads"), func(b *testing.B) {
			scenario := clusterOf(nodesWithSlots(slices.Repeat([]int64{20}, nodes)...))
			daemon := runningOn("daemon", model.PerNode)
			daemon.Template.Shape.Binding = model.Pinned
			scenario.Workloads = append(scenario.Workloads, daemon)
			for i := range 4 * nodes {
				on := func(step int) string { return scenario.Nodes[(i+step)%nodes].Name }
				scenario.Workloads = append(scenario.Workloads, runningOn(fmt.Sprint("w", i), model.Replicated, on(0), on(1), on(2)))
			}
			whatIf := plantest.Run(b, scenario, 0).BeginWhatIf(b.Context())
			for node := 0; b.Loop(); node++ {
				lost, start := []engine.NodeID{engine.NodeID(node % nodes)}, whatIf.Checkpoint()
				play(b, whatIf, sim.Conditions{PresumeRoom: whatIf.RoomIsCertain(lost)}, sim.LoseNodes(lost))
				whatIf.Since(start)
				whatIf.Rollback(start)
			}
		})
	}
}
