package sim_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// nearlyFull has clusters on both sides of the line between certain room and none.
func nearlyFull(seed int) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario := &model.Scenario{
		Nodes: r.Nodes(40), Keys: model.KubernetesLabels,
		Quotas: []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: r.Int64N(30)}}}},
	}
	for _, node := range scenario.Nodes {
		node.Allocatable[0].Value = 1 + r.Int64N(3)
		node.AttachLimits = map[string]int{"disks": r.IntN(3)}
	}
	profile, swarm := r.Profile(), r.OneIn(3)
	scenario.Behaviour.Batches = swarm
	disks := []*model.Claim{{Name: "a", SingleNode: true}, {Name: "b", SingleNode: true}}
	for i := range 1 + r.IntN(5) {
		shape := r.Shape(profile)
		shape.Priority = r.Int32N(2)
		shape.Preempts = !swarm
		shape.Gang = modeltest.Pick(r, 0, 0, 0, 3)
		if swarm {
			shape.Spread, shape.Affinity, shape.AntiAffinity, shape.SoftAffinity = nil, nil, nil, nil
			shape.Batch = &model.Batch{
				Peers: model.Peers{Namespaces: []string{shape.Namespace}}, MaxPerNode: r.Int64N(3),
				Levels: []model.Level{{Attribute: model.Label(model.ZoneLabel)}, {Attribute: model.Label("rack")}}[:r.IntN(3)],
			}
		}
		w := &model.Workload{Name: fmt.Sprint("w", i), Mode: model.Replicated, Template: &model.Template{Shape: shape}}
		w.Desired = r.IntN(len(scenario.Nodes))
		if !swarm && r.OneIn(3) {
			w.Mode, w.Recovery, w.InOrder = model.Numbered, model.WaitsForNode, r.OneIn(2)
			shape.Claims = []*model.Claim{{Name: w.Name, Driver: "disks", Handle: w.Name, PerReplica: r.OneIn(2)}}
		}
		if i > 0 && !swarm && r.OneIn(3) {
			friend := scenario.Workloads[0].Template.Shape
			shape.Affinity = []model.PeerRule{{
				Key: modeltest.Pick(r, model.ZoneLabel, "rack"), Peers: model.Peers{Namespaces: []string{friend.Namespace}},
			}}
		}
		if !swarm && r.OneIn(4) {
			// Few replicas have a disk to themselves, and the others wait for it.
			w.Desired, shape.SharedDisks = 1+r.IntN(4)/3, []*model.Claim{modeltest.Pick(r, disks...)}
			shape.Finishes = r.OneIn(6)
		}
		if !swarm && r.OneIn(5) {
			w.Desired, shape.Labels["clan"] = 1+r.IntN(4), w.Name
			clan := model.Term{{Attribute: model.Label("clan"), Operator: model.In, Values: []string{modeltest.Pick(r, w.Name, "w0")}}}
			shape.Affinity = []model.PeerRule{{Key: model.ZoneLabel, Peers: model.Peers{AnyNamespace: true, Labels: clan}}}
		}
		if r.OneIn(4) {
			w.Template.Charges = []model.Charge{{Amounts: []int64{1}}}
		}
		scenario.Workloads = append(scenario.Workloads, w)
	}
	return scenario
}

// shortAfterLoss loses some nodes and then removes them, and returns what each workload is short of after each step.
func shortAfterLoss(t *testing.T, whatIf *sim.WhatIf, conditions sim.Conditions, nodes []engine.NodeID) (short []string, displaced int) {
	start := whatIf.Checkpoint()
	defer whatIf.Rollback(start)
	for _, event := range []sim.Event{sim.LoseNodes(nodes), sim.RemoveNodes(nodes)} {
		play(t, whatIf, conditions, event)
		effects := whatIf.Since(start)
		awaiting := 0
		for _, s := range effects.Shortfalls {
			short = append(short, fmt.Sprint(s.Workload.Name, s.Pending, s.Rejected, s.Held, s.Lost, s.WithoutVolume))
			awaiting += s.Awaiting
		}
		displaced = len(effects.Displaced)
		if awaiting == 0 {
			break
		}
	}
	return short, displaced
}

func TestPresumingCertainRoomChangesNoEffect(t *testing.T) {
	var certain, leftShort int
	for seed := range 1200 {
		scenario := nearlyFull(seed)
		if seed%3 == 0 {
			scenario = modeltest.NewRandom(seed).Running(30)
		}
		whatIf := run(t, scenario, 1).BeginWhatIf(t.Context())
		for node := range engine.NodeID(len(scenario.Nodes)) {
			nodes := []engine.NodeID{node}
			if node%4 == 3 {
				nodes = append(nodes, node-1, node-2)
			}
			full, displaced := shortAfterLoss(t, whatIf, sim.Conditions{Trial: seed % 4}, nodes)
			if !whatIf.RoomIsCertain(nodes) {
				leftShort += min(1, len(full))
				continue
			}
			quick, _ := shortAfterLoss(t, whatIf, sim.Conditions{Trial: seed % 4, PresumeRoom: true}, nodes)
			if !slices.Equal(quick, full) {
				t.Fatalf("seed %d: losing %v gives %v, but played in full %v", seed, nodes, quick, full)
			}
			certain += min(1, displaced)
		}
	}
	if certain < 400 || leftShort < 400 {
		t.Errorf("%d failures had certain room, and %d left something short; both should be common", certain, leftShort)
	}
}

func TestRoomIsCertainOnlyWhileAPeerOutlivesTheFailure(t *testing.T) {
	for _, peersOn := range [][]string{{"n0"}, {"n0", "n0"}, {"n0", "n1"}} {
		cache, db := runningOn("cache", model.Listed, peersOn...), runningOn("db", model.Numbered, "n0")
		cache.Recovery, db.Recovery = model.Abandons, model.WaitsForNode
		db.Template.Shape.Affinity = []model.PeerRule{{Key: model.ZoneLabel, Peers: selecting("cache")}}
		scenario := clusterOf(nodesWithSlots(9, 9, 9, 9, 9, 9), cache, db)
		for _, node := range scenario.Nodes {
			node.Labels = map[string]string{model.ZoneLabel: "a"}
		}
		whatIf, lost := run(t, scenario, 1).BeginWhatIf(t.Context()), []engine.NodeID{0}
		certain := whatIf.RoomIsCertain(lost)
		play(t, whatIf, sim.Conditions{}, sim.LoseNodes(lost), sim.RemoveNodes(lost))
		want := slices.Contains(peersOn, "n1")
		if replaced := whatIf.Outcome(db).Running() == 1; certain != want || replaced != want {
			t.Errorf("with peers on %v, room is certain: %t, and db is replaced: %t; both should be %t", peersOn, certain, replaced, want)
		}
	}
}
