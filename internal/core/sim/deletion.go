package sim

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// NodeDeletion is what deleting the dead Nodes does for a workload whose controller waits for that.
type NodeDeletion struct {
	// Awaiting counts its replicas on dead nodes, and Replaceable those whose replacement gets a node.
	Awaiting, Replaceable int
	// Cures is set if nothing is then wrong with the workload, in any trial.
	Cures bool
	// Evicts is set if a replacement gets its node only by leaving another workload short.
	Evicts bool
	// Plan is the one in which they are deleted, and Outcome the workload's part in it.
	Plan    *Result
	Outcome *Outcome
}

// CuredByNodeDeletion reports whether the workload waits only for dead Nodes to be deleted.
func (o *Outcome) CuredByNodeDeletion() bool {
	deletion := o.Whole().NodeDeletion
	return deletion != nil && deletion.Cures
}

// awaitingDeletion counts the replicas on dead nodes that nothing replaces while those Nodes exist.
func (o *Outcome) awaitingDeletion() (count int) {
	if o.Workload.Recovery != model.WaitsForNode {
		return 0
	}
	for _, d := range o.Displaced {
		if d.Replacement == AwaitsNode {
			count++
		}
	}
	for _, f := range o.Faults {
		if f.Kind == model.NodeFailed {
			count += f.Count
		}
	}
	return count
}

// checkNodeDeletion plans again with the dead Nodes deleted, if any workload waits for that.
func (r *Result) checkNodeDeletion(ctx context.Context) error {
	p := r.planner
	awaits := func(o *Outcome) bool {
		// A new replica may land on a lost node in some trials, and not in the one reported.
		inOtherTrials := o.Workload.Recovery == model.WaitsForNode && o.Fit == Sometimes && len(p.lost) > 0
		return inOtherTrials || o.awaitingDeletion() > 0
	}
	if p.options.deleting || p.options.evicting || p.options.forComparison || !slices.ContainsFunc(r.Outcomes, awaits) {
		return nil
	}
	options := p.options
	options.Trials, options.Progress, options.deleting = r.Trials, nil, true
	after, err := Run(ctx, p.scenario, options)
	if err != nil {
		return err
	}
	shorter := map[*model.Workload]bool{}
	for i, o := range r.Outcomes {
		shorter[o.Workload] = after.Outcomes[i].Worst.Short > o.Worst.Short
	}
	for i, o := range r.Outcomes {
		if !awaits(o) {
			continue
		}
		then := after.Outcomes[i]
		d := &NodeDeletion{Awaiting: o.awaitingDeletion(), Plan: after, Outcome: then}
		d.Evicts = slices.ContainsFunc(then.Victims, func(v Displacement) bool { return shorter[v.Workload] })
		if !d.Evicts {
			d.Cures, d.Replaceable = !then.HasProblem(), max(0, d.Awaiting-then.Worst.Short)
		}
		o.NodeDeletion = d
		if d.Cures {
			p.noteNodeDeletion(o.Workload)
		}
		for j := range o.Displaced {
			o.Displaced[j].Replaceable = o.Displaced[j].Replacement == AwaitsNode && (d.Cures || !d.Evicts && then.runsReplica(o.Displaced[j].Name))
		}
	}
	return nil
}

// runsReplica reports whether the replica of this name has a node, and has one in every trial.
func (o *Outcome) runsReplica(name string) bool {
	return name != "" && o.Shortfall() == o.Worst.Short && slices.ContainsFunc(slices.Concat(o.placed, o.previous), func(rep *replica) bool {
		return rep.node >= 0 && rep.displacement(NodeLost).Name == name
	})
}

func (p *planner) noteNodeDeletion(w *model.Workload) {
	p.notes.Add(note.DeadNodeDeleted.New("a replica on a dead node is replaced only once that Node is deleted, and there is then a node for it").Of(w.Subject()))
}

// deleteDeadNodes does what follows when the Nodes that have failed or were lost are deleted.
func (t *trial) deleteDeadNodes() {
	var dead []engine.NodeID
	for id, node := range t.scenario.Nodes {
		if t.isLost[id] || node.Down() {
			dead = append(dead, engine.NodeID(id))
		}
	}
	t.kill(dead)
	for _, ws := range t.order {
		ws.rollout.ended = true
		for _, rep := range slices.Concat(ws.replicas, ws.terminating) {
			if rep.node >= 0 && (t.isLost[rep.node] || t.scenario.Nodes[rep.node].Down()) {
				t.onDeadNodes = append(t.onDeadNodes, rep)
			}
		}
	}
	t.clearDeadNodes(dead)
}

// clearDeadNodes ends the replicas on some dead nodes, so that their controllers replace them.
func (t *trial) clearDeadNodes(dead []engine.NodeID) {
	spreads := false
	for _, rep := range t.onDeadNodes {
		shape := rep.template.Shape
		if shape.Binding == model.Pinned {
			continue
		}
		if rep.alive() {
			spreads = spreads || slices.ContainsFunc(shape.Spread, func(s model.Spread) bool { return s.Hard })
			rep.owner.evict(rep, new(rep.displacement(NodeLost)))
			rep.onDeadNode = false
		}
		rep.release()
	}
	if !spreads {
		return
	}
	// A deleted Node no longer counts as an empty domain. The engine forgets no node, but it
	// counts none that has no labels. That costs a new index, so it is done only where it matters.
	for _, id := range dead {
		t.cluster.UpdateNode(id, t.scenario.Behaviour.Dead(&model.Node{Name: t.scenario.Nodes[id].Name}))
	}
}

// playNodeDeletion goes on from a failure to the deletion of its Nodes, and notes whose replacements then find a node.
func (f *fork) playNodeDeletion(failure Failure, firstSpare engine.NodeID, stranded []Shortfall) {
	if !slices.ContainsFunc(stranded, func(s Shortfall) bool { return s.Awaiting > 0 }) {
		return
	}
	before := map[*model.Workload]int{}
	for _, s := range stranded {
		before[s.Workload] = s.replicas()
	}
	for _, node := range failure.Nodes {
		for _, id := range f.index.byNode[node] {
			if f.index.all[id].template.Shape.Binding != model.Pinned {
				f.onDeadNodes = append(f.onDeadNodes, f.resident(id))
			}
		}
	}
	f.clearDeadNodes(failure.Nodes)
	f.settle()
	leftShort := func(victim Displacement) bool {
		then := f.shadows[victim.Workload].stranding(firstSpare, nil)
		return then.replicas() > before[victim.Workload]
	}
	for i := range stranded {
		s, ws := &stranded[i], f.shadows[stranded[i].Workload]
		if s.Awaiting == 0 {
			continue
		}
		then := ws.stranding(firstSpare, failure.Describe)
		s.Replaceable = min(s.Awaiting, max(0, s.Awaiting-(then.replicas()-s.replicas())))
		if s.Replaceable < s.Awaiting {
			s.Template, s.Message, s.Rejection = then.Template, then.Message, then.Rejection
		}
		if slices.ContainsFunc(ws.victims, leftShort) {
			s.Replaceable = 0
		}
		if s.Template == nil {
			s.Template = ws.workload.Template
		}
		if s.Replaceable == s.replicas() {
			f.noteNodeDeletion(ws.workload)
		}
	}
}

// HoldReplacements gives room, from now until Close, to the replacements that some
// workloads get once the Nodes that are dead already have been deleted.
func (s *WhatIf) HoldReplacements(outcomes []*Outcome, assumed func(*model.Workload) bool) {
	var f *fork
	for _, o := range outcomes {
		if !o.CuredByNodeDeletion() || !assumed(o.Workload) {
			continue
		}
		if f == nil {
			f = s.fork(0)
		}
		ws := f.shadow(o.Workload)
		for _, rep := range slices.Concat(o.NodeDeletion.Outcome.placed, o.NodeDeletion.Outcome.previous) {
			if rep.replacesDead(o) {
				ws.create(ws.extraReplica(noNode, rep.template)).charged = false
			}
		}
	}
	if f != nil {
		f.settle()
		f.keep()
	}
}

// replacesDead reports whether a replica of the plan with the Nodes deleted runs on no live node in the plan without.
func (rep *replica) replacesDead(without *Outcome) bool {
	return rep.placedAt > 0 && !slices.ContainsFunc(slices.Concat(without.placed, without.previous), func(other *replica) bool {
		return other.ordinal == rep.ordinal && other.node >= 0 && !other.owner.trial.scenario.Nodes[other.node].Down()
	})
}
