package controlplane

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine"
)

func (t *Trial) mayPreempt(rep *Replica) bool {
	shape := rep.Template.Shape
	return !t.options.NoPreemption && rep.Pin != UnknownNode && shape.Preempts && shape.Priority > t.lowestPriority && len(t.Nodes) > 0
}

// choosePreemption finds whom to evict for a replica that fits nowhere, if evicting others can help.
func (t *Trial) choosePreemption(rep *Replica) (engine.Preemption, bool) {
	t.ensureIndex().allowed = map[int]int{}
	nodes := []engine.NodeID{rep.Pin}
	if rep.Pin == NoNode {
		nodes = make([]engine.NodeID, len(t.Nodes))
		offset := t.random.IntN(len(nodes))
		for i := range nodes {
			nodes[i] = engine.NodeID((offset + i) % len(nodes))
		}
	}
	t.Work.ShapeChanges += 20 // trial evictions cost about as much
	return t.Cluster.Preempt(rep.Template.Shape, nodes, t.index)
}

func (t *Trial) evictFor(rep *Replica, victims []engine.Resident) {
	for _, resident := range victims {
		victim := t.index.all[resident.ID]
		if victim.alive() {
			d := victim.displacement(Preempted)
			d.By, d.BreaksBudget = rep.Owner.Original, resident.BreaksBudget
			victim.Owner.evict(victim, &d)
			rep.Owner.Victims = append(rep.Owner.Victims, d)
		}
		victim.release()
	}
}

// Below returns the replicas on a node that one of this priority may preempt.
func (x *replicaIndex) Below(node engine.NodeID, priority int32) (lower []engine.Resident) {
	for _, id := range x.byNode[node] {
		rep := x.all[id]
		if rep.Occupies == nil || rep.Occupies.Priority >= priority {
			continue
		}
		// A replica with no start time counts as having started just now.
		started := math.MaxInt64/2 + rep.PlacedAt
		if rep.Listed != nil && rep.Listed.Started != 0 {
			started = rep.Listed.Started
		}
		budgets := x.budgetsOf(rep.Occupies).forPreemption
		lower = append(lower, engine.Resident{ID: id, Shape: rep.Occupies, Started: started, Budgets: budgets})
	}
	return lower
}

// Allowed is how many more disruptions a budget allows. The answer holds for the length of one preemption.
func (x *replicaIndex) Allowed(position int) int {
	allowed, known := x.allowed[position]
	if !known {
		allowed = x.budgetStatus(position).Allowed
		x.allowed[position] = allowed
	}
	return allowed
}
