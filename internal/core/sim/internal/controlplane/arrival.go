package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// This file plays the nodes that an autoscaler adds. They are in the scenario, but join only once replicas have had to wait
// for them. So a preemption still happens first, and the nodes that exist are filled first, as in a real cluster.

// holdBackNewNodes puts in the place of each a node that has no labels and no room, and that gets no daemon.
func (t *Trial) holdBackNewNodes() {
	for id, node := range t.Scenario.Nodes {
		if node.Arrival == nil {
			continue
		}
		if t.toArrive == nil {
			t.Nodes = slices.Clone(t.Nodes)
		}
		t.Nodes[id] = &model.Node{Name: node.Name, State: model.NodeAbsent}
		t.Cluster.UpdateNode(engine.NodeID(id), t.Nodes[id])
		t.toArrive = append(t.toArrive, engine.NodeID(id))
	}
}

// SettleWithNewNodes settles, and does so again after each round of the nodes that are due by some phase.
func (t *Trial) SettleWithNewNodes(phase model.Phase) {
	t.Settle()
	for t.admitRound(phase) {
		t.Settle()
	}
}

// admitAll has the nodes of a hook's phase join before the hook runs.
func (t *Trial) admitAll(phase model.Phase) (some bool) {
	for t.admitRound(phase) {
		some = true
	}
	return some
}

// admitRound has the next round of nodes join, if it is due.
func (t *Trial) admitRound(phase model.Phase) (some bool) {
	var first *model.Arrival
	for ; len(t.toArrive) > 0; t.toArrive = t.toArrive[1:] {
		id := t.toArrive[0]
		node := t.Scenario.Nodes[id]
		if node.Arrival.Phase > phase || first != nil && node.Arrival.Round != first.Round {
			break
		}
		first = node.Arrival
		t.Nodes[id] = node
		t.Cluster.UpdateNode(id, node)
		t.countNodeChange()
		t.offerToDaemons(t.Workloads, id, nil)
		t.copyOwnerlessDaemons(t.Base.Locate(node.Arrival.Like), id)
		t.hasNewNodes = true
	}
	return first != nil
}

// placeDaemonsOnNewNodes lets daemons go first. They are created as a node registers, while it is still closed to other replicas.
func (t *Trial) placeDaemonsOnNewNodes(queue []*WorkloadState) (moved bool) {
	if !t.hasNewNodes {
		return false
	}
	forNewNode := func(rep *Replica) bool { return rep.Pin >= 0 && t.Nodes[rep.Pin].Arrival != nil }
	daemons := slices.DeleteFunc(slices.Clone(queue), func(ws *WorkloadState) bool {
		return !slices.ContainsFunc(ws.queue.waiting, forNewNode)
	})
	return inTurns(daemons, func(ws *WorkloadState) bool { return ws.placeWhile((*Replica).IsDaemon) })
}

// Waiting returns the workload's replicas that have no node.
func (ws *WorkloadState) Waiting() []*Replica {
	return slices.DeleteFunc(slices.Clone(ws.queue.waiting), func(rep *Replica) bool { return !rep.pending() || rep.OnDeadNode })
}

// HasWorkOn reports whether a node has any replica but daemons.
func (s *Session) HasWorkOn(node engine.NodeID) bool {
	x := s.Trial.index
	return slices.ContainsFunc(x.byNode[node], func(position int32) bool { return !x.all[position].IsDaemon() })
}
