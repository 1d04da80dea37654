package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeHealth is what events have done to a node. One that the inputs show down is untouched until an event names it.
type nodeHealth uint8

const (
	untouched nodeHealth = iota
	// dead nodes stay in the cluster, as real ones do.
	dead
	// removed nodes have been deleted. They keep their NodeID, and take no replica.
	removed
)

func (t *trial) isDead(id engine.NodeID) bool { return id >= 0 && t.health[id] != untouched }

// deadNodes returns those that have been lost, and those that the inputs show down.
func (t *trial) deadNodes() (ids []engine.NodeID) {
	for id, node := range t.nodes {
		if t.health[id] == dead || t.health[id] == untouched && node.Down() {
			ids = append(ids, engine.NodeID(id))
		}
	}
	return ids
}

// setHealth moves nodes on to a worse state, and returns those that were not in it yet.
func (t *trial) setHealth(ids []engine.NodeID, health nodeHealth) (changed []engine.NodeID) {
	t.countNodeChange()
	for _, id := range ids {
		was := t.health[id]
		if was >= health {
			continue
		}
		if was == untouched {
			t.cluster.UpdateNode(id, t.scenario.Behaviour.Dead(t.nodes[id]))
		}
		t.health[id] = health
		t.onRollback(func() { t.health[id] = was })
		changed = append(changed, id)
	}
	if s := t.session; s != nil {
		clear(s.budgets)
		s.hints.nodeDied = true
		s.hints.nodeRemoved = s.hints.nodeRemoved || health == removed
	}
	return changed
}

func (t *trial) countNodeChange() {
	remember(t, &t.nodeChanges)
	t.nodeChanges++
}

// loseNodes makes nodes die. Their replicas are evicted as the node controller would evict them, whatever the budgets.
func (t *trial) loseNodes(ids []engine.NodeID) {
	ids = t.setHealth(ids, dead)
	remember(t, &t.losses)
	t.losses = t.losses.afterLosing(t.scenario, t.nodes, ids)
	t.notes.Add(t.losses.zoneNotes(t.scenario)...)
	for _, rep := range t.replicasOn(ids) {
		if rep.alive() && !rep.onDeadNode {
			rep.owner.lose(rep)
		}
	}
	t.loseWaitingDaemons()
}

// loseWaitingDaemons gives up the daemons that were waiting for room on a node that is now dead.
func (t *trial) loseWaitingDaemons() {
	workloads := t.workloads
	if t.session != nil {
		workloads = t.session.waiting
	}
	for _, ws := range workloads {
		if ws.workload.Mode == model.PerNode && ws.refused != nil {
			// It may have been refused a replica for one of these nodes.
			ws.wake()
			ws.dirty = true
		}
		for _, rep := range ws.queue.waiting {
			if !rep.waits() || !t.isDead(rep.pin) {
				continue
			}
			if !rep.onDeadNode {
				ws.lose(rep)
			}
			if rep.isDaemon() && t.health[rep.pin] == removed {
				rep.discharge()
			}
		}
	}
}

// removeNodes deletes Nodes, dead or alive. That ends their replicas, so that even a StatefulSet replaces them.
func (t *trial) removeNodes(ids []engine.NodeID) {
	remember(t, &t.losses)
	for _, id := range ids {
		if t.health[id] == untouched {
			t.losses.countManager(t.nodes[id], -1)
		}
	}
	ids = t.setHealth(ids, removed)
	for _, rep := range t.replicasOn(ids) {
		ws := rep.owner
		switch {
		case rep.deleted:
		case !rep.isDaemon():
			ws.disrupt(rep)
			ws.evict(rep, new(rep.displacement(NodeLost)))
			rep.onDeadNode = false
		case !rep.onDeadNode:
			ws.lose(rep)
		}
		rep.release()
	}
	t.loseWaitingDaemons()
	remember(t, &t.removedInEngine)
	t.removedInEngine = append(t.removedInEngine, ids...)
}

// blankRemovedNodes keeps a hard spread from counting removed nodes as empty domains, and a replica that tolerates dead
// nodes from landing on one. The engine forgets no node, but one with no labels and no room is as good as gone.
// Changing labels costs the engine a new index, so that waits until a replica depends on it.
func (t *trial) blankRemovedNodes(shape *model.Shape) {
	if len(t.removedInEngine) == 0 {
		return
	}
	spreads := slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.Hard })
	if !spreads && shape.Binding != model.Direct && t.scenario.Behaviour.AvoidsDeadNodes(shape) {
		return
	}
	for _, id := range t.removedInEngine {
		t.cluster.UpdateNode(id, t.scenario.Behaviour.Dead(&model.Node{Name: t.nodes[id].Name}))
	}
	remember(t, &t.removedInEngine)
	t.removedInEngine = nil
}

// setCordon closes a node to new replicas, or opens it. On a platform whose nodes have states it pauses the node.
func (s *session) setCordon(id engine.NodeID, cordoned bool) {
	t := s.trial
	if t.health[id] == removed {
		return
	}
	was, node := t.nodes[id], *t.nodes[id]
	switch {
	case !cordoned:
		node.Cordoned = false
		node.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(taint model.Taint) bool { return taint == model.CordonTaint })
		if node.State.SetByOperator() {
			node.State = model.NodeActive
		}
		s.hints.room = true
	case t.scenario.Behaviour.DeadState == model.NodeActive:
		node.Cordoned = true
	case node.State == model.NodeActive:
		node.State = model.NodePaused
	}
	t.countNodeChange()
	t.nodes[id] = &node
	t.onRollback(func() { t.nodes[id] = was })
	if t.isDead(id) {
		t.cluster.UpdateNode(id, t.scenario.Behaviour.Dead(&node))
		return
	}
	t.cluster.UpdateNode(id, &node)
	s.offerToDaemons(id, was)
}

// addNode adds an empty node. It also gets the daemons that the node named like has, where the inputs leave out their owner.
func (s *session) addNode(node *model.Node, like string) error {
	t, index := s.trial, s.trial.index
	original := t.base.locate(like)
	switch {
	case t.base.locate(node.Name) != unknownNode:
		return fmt.Errorf("a new node cannot have the name %q", node.Name)
	case original == unknownNode:
		return fmt.Errorf("there is no node %q to copy", like)
	}
	id := t.cluster.AddNode(node)
	t.countNodeChange()
	t.nodes, t.health, index.byNode = append(t.nodes, node), append(t.health, untouched), append(index.byNode, nil)
	t.onRollback(func() { t.nodes, t.health, index.byNode = t.nodes[:id], t.health[:id], index.byNode[:id] })
	remember(t, &t.losses)
	t.losses.countManager(node, 1)
	s.hints.room = true
	s.offerToDaemons(id, nil)
	if original == noNode {
		return nil
	}
	for _, position := range index.byNode[original] {
		rep := index.all[position]
		_, ownerless := rep.owner.controller.(*listedController)
		if ownerless && rep.alive() && rep.isDaemon() && rep.listed != nil && !rep.listed.New {
			rep.owner.wake()
			rep.owner.controller.(*listedController).addDaemon(rep.template, id)
		}
	}
	return nil
}

// offerToDaemons wakes the DaemonSets and global services whose wish for a node has changed. A new node was nil.
func (s *session) offerToDaemons(id engine.NodeID, was *model.Node) {
	for _, ws := range s.daemons {
		wanted := false
		if was != nil {
			wanted, _ = ws.workload.Eligible.Suits(was)
		}
		wants, _ := ws.workload.Eligible.Suits(s.trial.nodes[id])
		if _, runs := ws.controller.(*slotController); runs && wants != wanted {
			ws.wake()
			ws.controller.(*slotController).setWanted(id, wants)
		}
	}
}
