package controlplane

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
	trial *Trial
	// all holds each replica that has had room on a node since the index was made. Many may have left again.
	all    []*Replica
	byNode [][]int32 // positions in all

	// Budgets are known by their position in the scenario. A budget covers only its own namespace.
	budgetsIn   map[string][]int
	workloadsIn map[string][]*WorkloadState
	// The rest remembers answers.
	covering map[*model.Shape]coveringBudgets
	covered  map[int][]*WorkloadState
	shapes   map[*WorkloadState][]*model.Shape
	allowed  []allowance

	preemptor *engine.Preemptor
	// nodesTwice lists the nodes twice over, so that a preemption can start from any. lower is memory for Below.
	nodesTwice []engine.NodeID
	lower      []engine.Resident
	// sorting is memory for replicasOn.
	sorting []indexEntry
}

// coveringBudgets are those that select a replica. Preemption and eviction read an empty selector differently.
type coveringBudgets struct{ forEviction, forPreemption []int }

func (t *Trial) ensureIndex() *replicaIndex {
	if t.index != nil {
		return t.index
	}
	x := &replicaIndex{
		trial: t, byNode: make([][]int32, len(t.Nodes)), budgetsIn: map[string][]int{},
		covering: map[*model.Shape]coveringBudgets{}, covered: map[int][]*WorkloadState{},
		shapes: map[*WorkloadState][]*model.Shape{}, allowed: make([]allowance, len(t.Scenario.Budgets)),
	}
	x.preemptor, x.all = t.Cluster.NewPreemptor(x), make([]*Replica, 0, t.serial)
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
	for i := range t.Scenario.Budgets {
		for _, namespace := range t.Scenario.Budgets[i].Peers.Namespaces {
			x.budgetsIn[namespace] = append(x.budgetsIn[namespace], i)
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
	x.all = append(x.all, rep)
}

// truncate forgets all but the first so many replicas. The others must still have their nodes.
func (x *replicaIndex) truncate(kept int) {
	for _, rep := range x.all[kept:] {
		x.byNode[rep.Node] = x.byNode[rep.Node][:len(x.byNode[rep.Node])-1]
	}
	x.all = x.all[:kept]
}

type indexEntry struct {
	serial          int64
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

func (x *replicaIndex) budgetsOf(shape *model.Shape) coveringBudgets {
	budgets, known := x.covering[shape]
	if known {
		return budgets
	}
	for _, i := range x.budgetsIn[shape.Namespace] {
		spec := &x.trial.Scenario.Budgets[i]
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
func (x *replicaIndex) workloadsUnder(position int) []*WorkloadState {
	if workloads, known := x.covered[position]; known {
		return workloads
	}
	if x.workloadsIn == nil {
		x.workloadsIn = map[string][]*WorkloadState{}
		for _, ws := range x.trial.Workloads {
			for template := range ws.templates() {
				x.workloadsIn[template.Shape.Namespace] = append(x.workloadsIn[template.Shape.Namespace], ws)
				break
			}
		}
	}
	var workloads []*WorkloadState
	spec := &x.trial.Scenario.Budgets[position]
	for _, namespace := range spec.Peers.Namespaces {
		for _, ws := range x.workloadsIn[namespace] {
			if slices.ContainsFunc(x.shapesOf(ws), func(shape *model.Shape) bool { return budget.Covers(spec, shape) }) {
				workloads = append(workloads, ws)
			}
		}
	}
	x.covered[position] = workloads
	return workloads
}

// shapesOf returns those of a workload's templates. Some come twice.
func (x *replicaIndex) shapesOf(ws *WorkloadState) []*model.Shape {
	shapes, known := x.shapes[ws]
	if !known {
		for template := range ws.templates() {
			if len(shapes) == 0 || template.Shape != shapes[len(shapes)-1] {
				shapes = append(shapes, template.Shape)
			}
		}
		x.shapes[ws] = shapes
	}
	return shapes
}

// forgetCovered is for when a workload gets a template that budgets may see differently.
func (x *replicaIndex) forgetCovered() {
	clear(x.covered)
	clear(x.allowed)
	clear(x.shapes)
}

// templates yields those of a workload's listed replicas, and those from which it makes or has made others. Some come twice.
func (ws *WorkloadState) templates() iter.Seq[*model.Template] {
	return func(yield func(*model.Template) bool) {
		w := ws.Workload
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
		for _, rep := range ws.Replicas {
			if rep.Listed == nil && !yield(rep.Template) {
				return
			}
		}
	}
}

// budgetStatus works out a budget's status as its controller would have by now.
func (x *replicaIndex) budgetStatus(position int) budget.Status {
	return budget.StatusOf(&x.trial.Scenario.Budgets[position], x.podsUnder(position))
}

func (x *replicaIndex) podsUnder(position int) budget.Pods {
	spec := &x.trial.Scenario.Budgets[position]
	var tested *model.Shape
	var covered bool
	covers := func(t *model.Template) bool {
		if t.Shape != tested {
			tested, covered = t.Shape, budget.Covers(spec, t.Shape)
		}
		return covered
	}
	var pods budget.Pods
	for _, ws := range x.workloadsUnder(position) {
		w := ws.Workload
		for i := range w.Replicas {
			if listed := &w.Replicas[i]; listed.Node != "" && !listed.Unready && !listed.Template.Shape.Terminating && covers(listed.Template) {
				pods.HealthyWhenRead++
			}
		}
		before := pods.Selected
		for _, rep := range ws.Replicas {
			if rep.alive() && covers(rep.Template) {
				pods.Selected++
				if rep.Ready {
					pods.Healthy++
				}
			}
		}
		switch {
		case pods.Selected == before:
		case w.Owner == model.Scalable:
			desired := ws.controller.status().Desired
			pods.OwnersScale += desired
			pods.Uncreated += max(0, desired-ws.Total.Alive)
			pods.Deployed = pods.Deployed || w.Intended || w.RescaledByAutoscaler || w.RaisedAtPeak() || w.Desired != ws.Original.Desired
		case w.Owner == model.Unscalable:
			pods.OwnerLacksScale = true
			pods.Deployed = pods.Deployed || w.Intended || w.RaisedAtPeak()
		}
	}
	return pods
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
