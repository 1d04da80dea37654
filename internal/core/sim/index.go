package sim

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// replicaIndex finds replicas by node, and workloads by disruption budget. Most trials of a plan never need one.
type replicaIndex struct {
	trial *trial
	// all holds each replica that has had room on a node since the index was made. Many may have left again.
	all    []*replica
	byNode [][]int // positions in all

	// Budgets are known by their position in the scenario. A budget covers only its own namespace.
	budgetsIn   map[string][]int
	workloadsIn map[string][]*workloadState
	// The rest remembers answers.
	covering map[*model.Shape]coveringBudgets
	covered  map[int][]*workloadState
	allowed  map[int]int
}

// coveringBudgets are those that select a replica. Preemption and eviction read an empty selector differently.
type coveringBudgets struct{ forEviction, forPreemption []int }

func (t *trial) replicaIndex() *replicaIndex {
	if t.index != nil {
		return t.index
	}
	x := &replicaIndex{
		trial: t, byNode: make([][]int, len(t.nodes)), budgetsIn: map[string][]int{},
		covering: map[*model.Shape]coveringBudgets{}, covered: map[int][]*workloadState{},
	}
	for _, ws := range t.order {
		for _, rep := range ws.replicas {
			if rep.alive() {
				x.add(rep)
			}
		}
		for _, rep := range ws.terminating {
			x.add(rep)
		}
	}
	for _, rep := range t.inGracePeriod {
		// One that the inputs show terminating has been added with its workload's.
		if rep.listed == nil || !rep.listed.Template.Shape.Terminating {
			x.add(rep)
		}
	}
	for i := range t.scenario.Budgets {
		for _, namespace := range t.scenario.Budgets[i].Peers.Namespaces {
			x.budgetsIn[namespace] = append(x.budgetsIn[namespace], i)
		}
	}
	t.index = x
	return x
}

func (x *replicaIndex) add(rep *replica) {
	if rep.occupies == nil {
		return
	}
	node, position := rep.node, len(x.all)
	x.byNode[node] = append(x.byNode[node], position)
	x.all = append(x.all, rep)
	if x.trial.session != nil {
		x.trial.onRollback(func() { x.all, x.byNode[node] = x.all[:position], x.byNode[node][:len(x.byNode[node])-1] })
	}
}

// replicasOn returns the replicas that have room on some nodes, in the order in which their workloads gained them.
func (t *trial) replicasOn(nodes []engine.NodeID) (replicas []*replica) {
	x := t.replicaIndex()
	for _, node := range nodes {
		for _, position := range x.byNode[node] {
			if rep := x.all[position]; rep.occupies != nil {
				replicas = append(replicas, rep)
			}
		}
	}
	slices.SortStableFunc(replicas, func(a, b *replica) int { return cmp.Compare(a.serial, b.serial) })
	return replicas
}

func (x *replicaIndex) budgetsOf(shape *model.Shape) coveringBudgets {
	budgets, known := x.covering[shape]
	if known {
		return budgets
	}
	for _, i := range x.budgetsIn[shape.Namespace] {
		spec := &x.trial.scenario.Budgets[i]
		if budget.Covers(spec, shape) {
			budgets.forEviction = append(budgets.forEviction, i)
		}
		if budget.CoversForPreemption(spec, shape) {
			budgets.forPreemption = append(budgets.forPreemption, i)
		}
	}
	x.covering[shape] = budgets
	return budgets
}

// workloadsUnder returns the workloads of which a budget selects any replica, listed or to come.
func (x *replicaIndex) workloadsUnder(position int) []*workloadState {
	if workloads, known := x.covered[position]; known {
		return workloads
	}
	if x.workloadsIn == nil {
		x.workloadsIn = map[string][]*workloadState{}
		for _, ws := range x.trial.workloads {
			for template := range ws.templates() {
				x.workloadsIn[template.Shape.Namespace] = append(x.workloadsIn[template.Shape.Namespace], ws)
				break
			}
		}
	}
	var workloads []*workloadState
	spec := &x.trial.scenario.Budgets[position]
	for _, namespace := range spec.Peers.Namespaces {
		for _, ws := range x.workloadsIn[namespace] {
			for template := range ws.templates() {
				if budget.Covers(spec, template.Shape) {
					workloads = append(workloads, ws)
					break
				}
			}
		}
	}
	x.covered[position] = workloads
	return workloads
}

// templates yields those of a workload's listed replicas, and those from which it makes or has made others. Some come twice.
func (ws *workloadState) templates() iter.Seq[*model.Template] {
	return func(yield func(*model.Template) bool) {
		w := ws.workload
		if w.Template != nil && !yield(w.Template) {
			return
		}
		for _, set := range w.Revisions {
			if set.Template != nil && !yield(set.Template) {
				return
			}
		}
		for i := range w.Replicas {
			if !yield(w.Replicas[i].Template) {
				return
			}
		}
		for _, rep := range ws.replicas {
			if rep.listed == nil && !yield(rep.template) {
				return
			}
		}
	}
}

// budgetStatus works out a budget's status as its controller would have by now.
func (x *replicaIndex) budgetStatus(position int) budget.Status {
	spec := &x.trial.scenario.Budgets[position]
	covers := func(t *model.Template) bool { return budget.Covers(spec, t.Shape) }
	var pods budget.Pods
	for _, ws := range x.workloadsUnder(position) {
		w := ws.workload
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
	return budget.StatusOf(spec, pods)
}
