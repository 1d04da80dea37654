package controlplane

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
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

	preemptor *engine.Preemptor
	// nodesTwice lists the nodes twice over, so that a preemption can start from any. lower is memory for Below.
	nodesTwice []engine.NodeID
	lower      []engine.Resident
	// sorting is memory for replicasOn.
	sorting []indexEntry
}

func (t *Trial) ensureIndex() *replicaIndex {
	if t.index != nil {
		return t.index
	}
	x := &replicaIndex{trial: t, byNode: make([][]int32, len(t.Nodes)), budgets: &budgetIndex{trial: t}}
	x.preemptor, x.all = t.Cluster.NewPreemptor(x), make([]*Replica, 0, t.serial)
	x.priorities = make([]int32, 0, t.serial)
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
}

type indexEntry struct {
	serial          int32
	order, position int32
}

// replicasOn yields the replicas that have room on some nodes, in the order in which their workloads gained them.
func (t *Trial) replicasOn(nodes []engine.NodeID) iter.Seq[*Replica] {
	x := t.ensureIndex()
	entries := x.sorting[:0]
	for _, node := range nodes {
		for _, position := range x.byNode[node] {
			if rep := x.all[position]; rep.Occupies != nil {
				entries = append(entries, indexEntry{rep.serial, int32(len(entries)), position})
			}
		}
	}
	slices.SortFunc(entries, func(a, b indexEntry) int {
		if a.serial != b.serial {
			return cmp.Compare(a.serial, b.serial)
		}
		return cmp.Compare(a.order, b.order)
	})
	x.sorting = entries
	return func(yield func(*Replica) bool) {
		for _, entry := range entries {
			if !yield(x.all[entry.position]) {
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
