package sim

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine"
)

func (t *trial) mayPreempt(rep *replica) bool {
	shape := rep.template.Shape
	return !t.options.noPreemption && rep.pin != unknownNode && shape.Preempts && shape.Priority > t.lowestPriority && len(t.nodes) > 0
}

// choosePreemption finds whom to evict for a replica that fits nowhere, if evicting others can help.
func (t *trial) choosePreemption(rep *replica) (engine.Preemption, bool) {
	t.replicaIndex().allowed = map[int]int{}
	nodes := []engine.NodeID{rep.pin}
	if rep.pin == noNode {
		nodes = make([]engine.NodeID, len(t.nodes))
		offset := t.random.IntN(len(nodes))
		for i := range nodes {
			nodes[i] = engine.NodeID((offset + i) % len(nodes))
		}
	}
	t.shapeChanges += 20 // trial evictions cost about as much
	return t.cluster.Preempt(rep.template.Shape, nodes, t.index)
}

func (t *trial) evictFor(rep *replica, victims []engine.Resident) {
	for _, resident := range victims {
		victim := t.index.all[resident.ID]
		if victim.alive() {
			d := victim.displacement(Preempted)
			d.By, d.BreaksBudget = rep.owner.original, resident.BreaksBudget
			victim.owner.evict(victim, &d)
			rep.owner.victims = append(rep.owner.victims, d)
		}
		victim.release()
	}
}

// Below returns the replicas on a node that one of this priority may preempt.
func (x *replicaIndex) Below(node engine.NodeID, priority int32) (lower []engine.Resident) {
	for _, id := range x.byNode[node] {
		rep := x.all[id]
		if rep.occupies == nil || rep.occupies.Priority >= priority {
			continue
		}
		// A replica with no start time counts as having started just now.
		started := math.MaxInt64/2 + rep.placedAt
		if rep.listed != nil && rep.listed.Started != 0 {
			started = rep.listed.Started
		}
		lower = append(lower, engine.Resident{ID: id, Shape: rep.occupies, Started: started, Budgets: x.budgetsOf(rep.occupies).forPreemption})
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
