package controlplane

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/lists"
)

// replicaIndex finds replicas by node, and disruption budgets by replica. Most trials of a plan never need one.
type replicaIndex struct {
	trial *Trial
	// all holds each replica that has had room on a node since the index was made. Many may have left again.
	all     []*Replica
	byNode  [][]int32 // positions in all
	budgets *budgetIndex
	// priorities has that of each of all. It spares Below from looking up most replicas.
	priorities []int32
	// residents has what Below last returned for the first so many of all, or the zero value.
	residents []engine.Resident

	preemptor *engine.Preemptor
	// nodesTwice lists the nodes twice over, so that a preemption can start from any. lower is memory for Below.
	nodesTwice []engine.NodeID
	lower      []engine.Resident
	// found and keys are memory for replicasOn.
	found []*Replica
	keys  []int64
}

func (t *Trial) ensureIndex() *replicaIndex {
	if t.index != nil {
		return t.index
	}
	x := &replicaIndex{trial: t, byNode: make([][]int32, len(t.Nodes)), budgets: &budgetIndex{trial: t}}
	// Losing a zone replaces about a third of the replicas.
	room := int(t.serial) * 4 / 3
	x.preemptor, x.all = t.Cluster.NewPreemptor(x), make([]*Replica, 0, room)
	x.priorities = make([]int32, 0, room)
	// One block gives each node its share, which spares most of them growing.
	share := room / max(1, len(t.Nodes))
	block := make([]int32, share*len(t.Nodes))
	for node := range x.byNode {
		x.byNode[node] = block[node*share:][:0:share]
	}
	for _, ws := range t.Order {
		for _, rep := range ws.Replicas {
			if rep.alive() {
				x.add(rep)
			}
		}
		for _, rep := range ws.Terminating {
			x.add(rep)
		}
	}
	for _, rep := range t.inGracePeriod {
		// One that the inputs show terminating has been added with its workload's.
		if rep.Listed == nil || !rep.Listed.Template.Shape.Terminating {
			x.add(rep)
		}
	}
	t.index = x
	return x
}

func (x *replicaIndex) add(rep *Replica) {
	if rep.Occupies == nil {
		return
	}
	x.byNode[rep.Node] = append(x.byNode[rep.Node], int32(len(x.all)))
	x.all, x.priorities = append(x.all, rep), append(x.priorities, rep.Occupies.Priority)
}

// truncate forgets all but the first so many replicas. The others must still have their nodes.
func (x *replicaIndex) truncate(kept int) {
	for _, rep := range x.all[kept:] {
		x.byNode[rep.Node] = x.byNode[rep.Node][:len(x.byNode[rep.Node])-1]
	}
	x.all, x.priorities = x.all[:kept], x.priorities[:kept]
	x.residents = x.residents[:min(len(x.residents), kept)]
}

// replicasOn yields the replicas that have room on some nodes, in the order in which their workloads gained them.
func (t *Trial) replicasOn(nodes []engine.NodeID) iter.Seq[*Replica] {
	x := t.ensureIndex()
	// A key has a replica's serial in its upper half, and its place in found in the lower.
	found, keys := x.found[:0], x.keys[:0]
	for _, node := range nodes {
		for _, position := range x.byNode[node] {
			if rep := x.all[position]; rep.Occupies != nil {
				keys = lists.Push(keys, int64(rep.serial)<<32|int64(len(found)))
				found = lists.Push(found, rep)
			}
		}
	}
	slices.Sort(keys)
	x.found, x.keys = found, keys
	return func(yield func(*Replica) bool) {
		for _, key := range keys {
			if !yield(found[uint32(key)]) {
				return
			}
		}
	}
}

// Occupants yields the replicas that have room on a node.
func (s *Session) Occupants(node engine.NodeID) iter.Seq2[ReplicaID, *Replica] {
	index := s.Trial.index
	return func(yield func(ReplicaID, *Replica) bool) {
		for _, position := range index.byNode[node] {
			if rep := index.all[position]; rep.Occupies != nil && !yield(ReplicaID(position), rep) {
				return
			}
		}
	}
}
