package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Failure is some nodes dying at once.
type Failure struct {
	// Nodes must all be alive.
	Nodes []engine.NodeID
	// Trial picks the order of events and the tie-breaks.
	Trial int
	// Spares join the cluster just before, and start their daemons.
	Spares   []Spare
	Describe Describe
}

// Describe words why a replica of a workload waits. A nil one leaves that unsaid.
type Describe func(*model.Workload, Attempt) string

// Spare is a new node, and the node that it is a clone of.
type Spare struct {
	Node *model.Node
	Like engine.NodeID
}

// LossResult is how things stand once everything that can be replaced has been.
type LossResult struct {
	// Displaced counts the replicas that were on the nodes, daemons aside.
	Displaced  int
	QuorumLost bool
	Stranded   []Shortfall
	// Outages are the workloads that lost every ready replica, if only for a while.
	Outages []*model.Workload
}

// Shortfall is the replicas that a failure leaves one workload short of.
type Shortfall struct {
	Workload *model.Workload
	// Pending replacements have no node, and Rejected ones may not be created.
	// Lost replicas get no replacement, for the reason that Fate gives.
	Pending, Rejected, Lost int
	Replacement             Replacement
	// Awaiting counts the Lost that wait for their Node to be deleted, and Replaceable those that then get a node.
	Awaiting, Replaceable int
	// AfterFailure is set if any of the workload's replicas lost its node.
	AfterFailure bool
	// Template is that of the first replacement that waits.
	Template           *model.Template
	Message, Rejection string
}

func (s *Shortfall) replicas() int { return s.Pending + s.Rejected + s.Lost }

// Shortfall counts the stranded replicas.
func (a *LossResult) Shortfall() (total int) {
	for _, s := range a.Stranded {
		total += s.replicas()
	}
	return total
}

// Fail plays a failure out as Options.Lose would, and then undoes it.
func (s *WhatIf) Fail(failure Failure) LossResult {
	f := s.fork(failure.Trial)
	nodes := len(s.scenario.Nodes)
	defer func() {
		f.undo()
		for _, id := range failure.Nodes {
			s.isLost[id] = false
		}
		s.scenario.Nodes, s.isLost, s.residents.byNode = s.scenario.Nodes[:nodes], s.isLost[:nodes], s.residents.byNode[:nodes]
	}()
	f.certain = failure.Describe == nil && len(failure.Spares) == 0 && s.roomIsCertain(failure.Nodes)
	f.join(failure.Spares)
	aftermath := f.lose(failure.Nodes)
	slices.SortFunc(f.order, func(a, b *workloadState) int { return s.positions[a.workload] - s.positions[b.workload] })
	if failure.Trial > 0 {
		shuffle(f.random, f.order)
	}
	if failure.Trial%2 == 1 && aftermath.Displaced*nodes <= interleavingBudget && !s.scenario.Behaviour.Batches {
		f.turnLength = 1
	}
	f.settle()
	aftermath.Stranded = f.stranded(engine.NodeID(nodes), failure.Describe)
	f.playNodeDeletion(failure, engine.NodeID(nodes), aftermath.Stranded)
	return aftermath
}

// join adds nodes, and has their daemons take their room before anything else can.
func (f *fork) join(spares []Spare) {
	if len(spares) == 0 {
		return
	}
	daemons := slices.DeleteFunc(slices.Clone(f.scenario.Workloads), func(w *model.Workload) bool { return w.Mode != model.PerNode })
	for _, spare := range spares {
		id := f.cluster.AddNode(spare.Node)
		f.scenario.Nodes, f.isLost, f.index.byNode = append(f.scenario.Nodes, spare.Node), append(f.isLost, false), append(f.index.byNode, nil)
		for _, w := range daemons {
			if gets, _ := w.Eligible.Suits(spare.Node); gets {
				f.shadow(w).createOn(id, w.Template)
			}
		}
		// A daemon whose owner the inputs leave out is known only by its replicas.
		for _, i := range f.index.byNode[spare.Like] {
			if rep := f.index.all[i]; rep.alive() && rep.owner.workload.Mode == model.Listed && rep.template.Shape.Binding == model.Pinned {
				f.shadow(rep.owner.workload).createOn(id, rep.template)
			}
		}
	}
	f.settle()
}

func (f *fork) lose(nodes []engine.NodeID) (aftermath LossResult) {
	for _, id := range nodes {
		f.isLost[id] = true
	}
	_, aftermath.QuorumLost = f.countLoss(nodes)
	f.kill(nodes)
	for _, node := range nodes {
		for _, id := range f.index.byNode[node] {
			if rep := f.index.all[id]; !rep.alive() || rep.onDeadNode || rep.template.Shape.Binding == model.Pinned && !rep.holdsOnlyCopy() {
				continue
			}
			rep := f.resident(id)
			wasReady := rep.ready
			rep.owner.lose(rep)
			aftermath.Displaced++
			if wasReady && rep.owner.total.ready == 0 {
				aftermath.Outages = append(aftermath.Outages, rep.owner.workload)
			}
		}
	}
	return aftermath
}

// stranded lists the workloads that the fork leaves short.
func (f *fork) stranded(firstSpare engine.NodeID, describe Describe) (all []Shortfall) {
	for _, ws := range f.order {
		if s := ws.stranding(firstSpare, describe); s.replicas() > 0 {
			all = append(all, s)
			if s.Pending > 0 {
				f.noteNodeAutoscaler(ws.workload, s.Template)
			}
		}
	}
	return all
}

// stranding counts what a shadow is short of. A daemon that does not fit on a
// spare node was never running, and so is not missed.
func (ws *workloadState) stranding(firstSpare engine.NodeID, describe Describe) Shortfall {
	s := Shortfall{Workload: ws.workload, Rejected: ws.controller.status().uncreated, AfterFailure: len(ws.displaced) > 0}
	for _, d := range ws.displaced {
		if d.Replacement != Replaced {
			s.Lost, s.Replacement = s.Lost+1, d.Replacement
		}
		if d.Replacement == AwaitsNode {
			s.Awaiting++
		}
	}
	for _, rep := range ws.replicas {
		if !rep.waits() || rep.pin >= firstSpare {
			continue
		}
		s.Pending++
		if s.Pending > 1 {
			continue
		}
		s.Template = rep.template
		if describe != nil {
			rep.examine(func(subject Attempt) { s.Message = describe(ws.workload, subject) })
		}
	}
	if s.Rejected > 0 {
		s.Rejection = ws.rejection()
	}
	ws.countEmptyStarts(&s)
	return s
}
