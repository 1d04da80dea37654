package sim

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// replicaIndex knows who is on each node, for preemption.
type replicaIndex struct {
	trial  *trial
	all    []*replica
	byNode [][]int // positions in all
	// covering remembers the budgets that cover each shape.
	covering map[*model.Shape][]int
	// allowed remembers each budget's room for the length of one preemption.
	allowed map[int]int
}

func newReplicaIndex(t *trial) *replicaIndex {
	rs := &replicaIndex{trial: t, byNode: make([][]int, len(t.scenario.Nodes)), covering: map[*model.Shape][]int{}}
	for _, ws := range t.order {
		for _, rep := range ws.replicas {
			if rep.alive() {
				rs.add(rep)
			}
		}
		for _, rep := range ws.terminating {
			rs.add(rep)
		}
	}
	for _, rep := range t.inGracePeriod {
		if rep.listed == nil || !rep.listed.Template.Shape.Terminating { // else it is among those leaving
			rs.add(rep)
		}
	}
	return rs
}

func (rs *replicaIndex) add(rep *replica) {
	if rep.occupies != nil {
		rs.byNode[rep.node] = append(rs.byNode[rep.node], len(rs.all))
		rs.all = append(rs.all, rep)
	}
}

func (rs *replicaIndex) Below(node engine.NodeID, priority int32) (lower []engine.Resident) {
	for _, id := range rs.byNode[node] {
		rep := rs.all[id]
		if rep.occupies == nil || rep.occupies.Priority >= priority {
			continue
		}
		// A replica with no start time counts as having started just now.
		started := math.MaxInt64/2 + rep.placedAt
		if rep.listed != nil && rep.listed.Started != 0 {
			started = rep.listed.Started
		}
		lower = append(lower, engine.Resident{ID: id, Shape: rep.occupies, Started: started, Budgets: rs.budgetsOf(rep.occupies)})
	}
	return lower
}

func (rs *replicaIndex) budgetsOf(shape *model.Shape) []int {
	budgets, known := rs.covering[shape]
	if !known {
		for i := range rs.trial.scenario.Budgets {
			if budget.CoversForPreemption(&rs.trial.scenario.Budgets[i], shape) {
				budgets = append(budgets, i)
			}
		}
		rs.covering[shape] = budgets
	}
	return budgets
}

// Allowed works a budget's room out as its controller would have by now.
func (rs *replicaIndex) Allowed(index int) int {
	if allowed, known := rs.allowed[index]; known {
		return allowed
	}
	spec := &rs.trial.scenario.Budgets[index]
	covers := func(t *model.Template) bool { return budget.Covers(spec, t.Shape) }
	var pods budget.Pods
	for _, ws := range rs.trial.order {
		w := ws.workload
		if (len(w.Replicas) == 0 || !covers(w.Replicas[0].Template)) && (w.Template == nil || !covers(w.Template)) {
			continue
		}
		for _, listed := range w.Replicas {
			if listed.Node != "" && !listed.Unready && !listed.Template.Shape.Terminating && covers(listed.Template) {
				pods.HealthyWhenRead++
			}
		}
		before := pods.Selected
		for _, rep := range ws.replicas {
			if rep.alive() && covers(rep.template) {
				pods.Selected++
				if rep.ready {
					pods.Healthy++
				}
			}
		}
		switch {
		case pods.Selected == before:
		case w.Owner == model.Scalable:
			pods.OwnersScale += ws.controller.status().desired
		case w.Owner == model.Unscalable:
			pods.OwnerLacksScale = true
		}
	}
	rs.allowed[index] = budget.StatusOf(spec, pods).Allowed
	return rs.allowed[index]
}

func (t *trial) mayPreempt(rep *replica) bool {
	shape := rep.template.Shape
	return rep.pin != unknownNode && shape.Preempts && shape.Priority > t.lowestPriority && len(t.scenario.Nodes) > 0
}

// choosePreemption finds whom to evict for a replica that fits nowhere, if evicting others can help.
func (t *trial) choosePreemption(rep *replica) (engine.Preemption, bool) {
	if t.index == nil {
		t.index = newReplicaIndex(t)
	}
	t.index.allowed = map[int]int{}
	nodes := []engine.NodeID{rep.pin}
	if rep.pin == noNode {
		nodes = make([]engine.NodeID, len(t.scenario.Nodes))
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
		victim := t.resident(resident.ID)
		if victim.alive() {
			d := victim.displacement(Preempted)
			d.By, d.BreaksBudget = rep.owner.workload, resident.BreaksBudget
			victim.owner.evict(victim, &d)
			rep.owner.victims = append(rep.owner.victims, d)
		}
		victim.release()
	}
}
