package controlplane

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

func (t *Trial) mayPreempt(rep *Replica) bool {
	shape := rep.Template.Shape
	return !t.options.NoPreemption && rep.Pin != UnknownNode && shape.Preempts && shape.Priority > t.lowestPriority && len(t.Nodes) > 0
}

// choosePreemption finds whom to evict for a replica that fits nowhere, if evicting others can help.
func (t *Trial) choosePreemption(rep *Replica) (engine.Preemption, bool) {
	x, nodes := t.ensureIndex(), []engine.NodeID{rep.Pin}
	if count := len(t.Nodes); rep.Pin == NoNode {
		if len(x.nodesTwice) != 2*count {
			x.nodesTwice = make([]engine.NodeID, 2*count)
			for i := range x.nodesTwice {
				x.nodesTwice[i] = engine.NodeID(i % count)
			}
		}
		nodes = x.nodesTwice[t.random.IntN(count):][:count]
	}
	t.Work.ShapeChanges += 20 // trial evictions cost about as much
	return x.preemptor.Preempt(rep.Template.Shape, nodes)
}

func (t *Trial) evictFor(rep *Replica, victims []engine.Resident) {
	for _, resident := range victims {
		victim := t.index.all[resident.ID]
		if victim.alive() {
			d := victim.displacement(losses.Preempted)
			d.By, d.BreaksBudget = rep.Owner.Original, resident.BreaksBudget
			victim.Owner.evict(victim, &d)
			rep.Owner.Victims = append(rep.Owner.Victims, d)
		}
		victim.release()
	}
}

// Below returns the replicas on a node that one of this priority may preempt.
func (x *replicaIndex) Below(node engine.NodeID, priority int32) []engine.Resident {
	lower := x.lower[:0]
	if missing := len(x.all) - len(x.residents); missing > 0 {
		x.residents = append(slices.Grow(x.residents, cap(x.all)-len(x.residents)), make([]engine.Resident, missing)...)
	}
	for _, id := range x.byNode[node] {
		rep := x.all[id]
		if x.priorities[id] >= priority || rep.Occupies == nil {
			continue
		}
		if x.residents[id].Shape != rep.Occupies || x.trial.options.Afresh {
			x.residents[id] = x.asResident(id)
		}
		lower = append(lower, x.residents[id])
	}
	x.lower = lower
	return lower
}

func (x *replicaIndex) asResident(id int32) engine.Resident {
	rep := x.all[id]
	// A replica with no start time counts as having started just now.
	started := math.MaxInt64/2 + int64(rep.PlacedAt)
	if rep.Listed != nil && rep.Listed.Started != 0 {
		started = rep.Listed.Started
	}
	return engine.Resident{ID: int(id), Shape: rep.Occupies, Started: started, Budgets: x.budgets.of(rep.Occupies).ForPreemption}
}

// Allowed is how many more disruptions a budget allows.
func (x *replicaIndex) Allowed(position int) int { return x.budgets.allows(position) }
