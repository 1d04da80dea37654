package controlplane

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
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

func (t *Trial) isDead(id engine.NodeID) bool { return id >= 0 && t.health[id] != untouched }

// DeadNodes returns those that have been lost, and those that the inputs show down.
func (t *Trial) DeadNodes() (ids []engine.NodeID) {
	for id, node := range t.Nodes {
		if t.health[id] == dead || t.health[id] == untouched && node.Down() {
			ids = append(ids, engine.NodeID(id))
		}
	}
	return ids
}

// setHealth moves nodes on to a worse state, and returns those that were not in it yet.
func (t *Trial) setHealth(ids []engine.NodeID, health nodeHealth) (changed []engine.NodeID) {
	t.countNodeChange()
	for _, id := range ids {
		was := t.health[id]
		if was >= health {
			continue
		}
		if was == untouched {
			t.Cluster.UpdateNode(id, t.Scenario.Behaviour.Dead(t.Nodes[id]))
		}
		t.health[id] = health
		t.onRollback(func() { t.health[id] = was })
		changed = append(changed, id)
	}
	if s := t.session; s != nil {
		clear(s.budgets)
		s.hints.NodeDied = true
		s.hints.NodeRemoved = s.hints.NodeRemoved || health == removed
	}
	return changed
}

func (t *Trial) countNodeChange() {
	remember(t, &t.nodeChanges)
	t.nodeChanges++
}

// LoseNodes makes nodes die. Their replicas are evicted as the node controller would evict them, whatever the budgets.
func (t *Trial) LoseNodes(ids []engine.NodeID) {
	ids = t.setHealth(ids, dead)
	remember(t, &t.losses)
	t.losses = t.losses.AfterLosing(t.Scenario, t.Nodes, ids)
	t.Notes.Add(t.losses.ZoneNotes(t.Scenario)...)
	for rep := range t.replicasOn(ids) {
		if rep.alive() && !rep.OnDeadNode {
			rep.Owner.lose(rep)
		}
	}
	t.loseWaitingDaemons()
}

// loseWaitingDaemons gives up the daemons that were waiting for room on a node that is now dead.
func (t *Trial) loseWaitingDaemons() {
	workloads := t.Workloads
	if t.session != nil {
		workloads = t.session.waiting
	}
	for _, ws := range workloads {
		if ws.Workload.Mode == model.PerNode && ws.Refused != nil {
			// It may have been refused a replica for one of these nodes.
			ws.wake()
			ws.dirty = true
		}
		for _, rep := range ws.queue.waiting {
			if !rep.pending() || !t.isDead(rep.Pin) {
				continue
			}
			if !rep.OnDeadNode {
				ws.lose(rep)
			}
			if rep.IsDaemon() && t.health[rep.Pin] == removed {
				rep.discharge()
				ws.resumeRollout()
			}
		}
	}
}

// resumeRollout has a daemon's controller look again, once a replica that may have held its rollout back has gone with its node.
func (ws *WorkloadState) resumeRollout() {
	if ws.Lack.outdated > 0 {
		ws.wake()
		ws.dirty = true
	}
}

// RemoveNodes deletes Nodes, dead or alive. That ends their replicas, so that even a StatefulSet replaces them.
func (t *Trial) RemoveNodes(ids []engine.NodeID) {
	remember(t, &t.losses)
	for _, id := range ids {
		if t.health[id] == untouched {
			t.losses.CountManager(t.Nodes[id], -1)
		}
	}
	ids = t.setHealth(ids, removed)
	for rep := range t.replicasOn(ids) {
		ws := rep.Owner
		switch {
		case rep.Deleted:
		case !rep.IsDaemon():
			ws.disrupt(rep)
			ws.evict(rep, new(rep.displacement(losses.NodeLost)))
			rep.OnDeadNode = false
		case !rep.OnDeadNode:
			ws.lose(rep)
		}
		rep.release()
		if rep.IsDaemon() {
			ws.resumeRollout()
		}
	}
	t.loseWaitingDaemons()
	remember(t, &t.removedInEngine)
	t.removedInEngine = append(t.removedInEngine, ids...)
}

// blankRemovedNodes keeps a hard spread from counting removed nodes as empty domains, and a replica that tolerates dead
// nodes from landing on one. The engine forgets no node, but one with no labels and no room is as good as gone.
// Changing labels has the engine load its shapes again, so that waits until a replica depends on it.
func (t *Trial) blankRemovedNodes(shape *model.Shape) {
	if len(t.removedInEngine) == 0 {
		return
	}
	spreads := slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.Hard })
	if !spreads && shape.Binding != model.Direct && t.Scenario.Behaviour.AvoidsDeadNodes(shape) {
		return
	}
	for _, id := range t.removedInEngine {
		t.Cluster.UpdateNode(id, t.Scenario.Behaviour.Dead(&model.Node{Name: t.Nodes[id].Name, Images: t.Nodes[id].Images}))
	}
	remember(t, &t.removedInEngine)
	t.removedInEngine = nil
}

// SetCordon closes a node to new replicas, or opens it. On a platform whose nodes have states it pauses the node.
func (s *Session) SetCordon(id engine.NodeID, cordoned bool) {
	t := s.Trial
	if t.health[id] == removed {
		return
	}
	was, node := t.Nodes[id], *t.Nodes[id]
	switch {
	case !cordoned:
		node.Cordoned = false
		node.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(taint model.Taint) bool { return taint == model.CordonTaint })
		if node.State.SetByOperator() {
			node.State = model.NodeActive
		}
		s.hints.Room = true
	case t.Scenario.Behaviour.DeadState == model.NodeActive:
		node.Cordoned = true
	case node.State == model.NodeActive:
		node.State = model.NodePaused
	}
	t.countNodeChange()
	t.Nodes[id] = &node
	t.onRollback(func() { t.Nodes[id] = was })
	if t.isDead(id) {
		t.Cluster.UpdateNode(id, t.Scenario.Behaviour.Dead(&node))
		return
	}
	t.Cluster.UpdateNode(id, &node)
	t.offerToDaemons(s.daemons, id, was)
}

// AddNode adds an empty node. It also gets the daemons that the node named like has, where the inputs leave out their owner.
func (s *Session) AddNode(node *model.Node, like string) error {
	t, index := s.Trial, s.Trial.index
	original := t.Base.Locate(like)
	switch {
	case t.Base.Locate(node.Name) != UnknownNode:
		return fmt.Errorf("a new node cannot have the name %q", node.Name)
	case original == UnknownNode:
		return fmt.Errorf("there is no node %q to copy", like)
	}
	id := t.Cluster.AddNode(node)
	t.countNodeChange()
	t.Nodes, t.health, index.byNode = append(t.Nodes, node), append(t.health, untouched), append(index.byNode, nil)
	t.onRollback(func() { t.Nodes, t.health, index.byNode = t.Nodes[:id], t.health[:id], index.byNode[:id] })
	remember(t, &t.losses)
	t.losses.CountManager(node, 1)
	s.hints.Room = true
	remember(t, &t.hasNewNodes)
	t.hasNewNodes = t.hasNewNodes || node.Arrival != nil
	t.offerToDaemons(s.daemons, id, nil)
	t.copyOwnerlessDaemons(original, id)
	return nil
}

// copyOwnerlessDaemons gives a new node those daemons of another whose owner the inputs leave out.
func (t *Trial) copyOwnerlessDaemons(original, id engine.NodeID) {
	if original < 0 || !t.Base.hasOwnerless && t.index == nil {
		return
	}
	index := t.ensureIndex()
	for _, position := range index.byNode[original] {
		rep := index.all[position]
		_, ownerless := rep.Owner.controller.(*listedController)
		if ownerless && rep.alive() && rep.IsDaemon() && rep.Listed != nil && !rep.Listed.New && rep.Template.Shape.WantsCopyOn(t.Nodes[id]) {
			rep.Owner.wake()
			rep.Owner.controller.(*listedController).addDaemon(rep.Template, id)
		}
	}
}

// offerToDaemons wakes the DaemonSets and global services whose wish for a node has changed. A new node was nil.
func (t *Trial) offerToDaemons(workloads []*WorkloadState, id engine.NodeID, was *model.Node) {
	for _, ws := range workloads {
		if ws.Workload.Mode != model.PerNode {
			continue
		}
		wanted := false
		if was != nil {
			wanted, _ = ws.Workload.Eligible.Suits(was)
		}
		wants, _ := ws.Workload.Eligible.Suits(t.Nodes[id])
		if _, runs := ws.controller.(*slotController); runs && wants != wanted {
			ws.wake()
			ws.controller.(*slotController).setWanted(id, wants, was == nil)
		}
	}
}

// NoteLoss notes what losing some nodes does to the orchestrator, and says whether that costs it its quorum.
func (b *Baseline) NoteLoss(lost []engine.NodeID) (quorumLost bool) {
	after := b.losses.AfterLosing(b.scenario, b.scenario.Nodes, lost)
	b.Notes.Add(after.ZoneNotes(b.scenario)...)
	if !after.QuorumLost(b.scenario) {
		return false
	}
	b.Notes.Add(note.QuorumLost.New("only %d of %d managers are left, so the swarm loses its quorum; "+
		"it replaces no task until that is restored, and this plan shows what happens then", after.ManagersLeft, after.Managers))
	return true
}

// QuorumLost reports whether nodes have died, and too few of a swarm's managers are left.
func (t *Trial) QuorumLost() bool { return t.losses.QuorumLost(t.Scenario) }
