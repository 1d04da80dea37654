package sim

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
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
			p.base.Notes.Add(nodeDeletionNote(o.Workload))
		}
		for j := range o.Displaced {
			displaced := &o.Displaced[j]
			displaced.Replaceable = displaced.Replacement == AwaitsNode && (d.Cures || !d.Evicts && then.runsReplica(displaced.Name))
		}
	}
	return nil
}

// runsReplica reports whether the replica of this name has a node, and has one in every trial.
func (o *Outcome) runsReplica(name string) bool {
	if name == "" || o.Shortfall() != o.Worst.Short {
		return false
	}
	return slices.ContainsFunc(slices.Concat(o.placed, o.previous), func(rep *controlplane.Replica) bool {
		return rep.Node >= 0 && rep.Name() == name
	})
}

func nodeDeletionNote(w *model.Workload) note.Note {
	const message = "a replica on a dead node is replaced only once that Node is deleted, and there is then a node for it"
	return note.DeadNodeDeleted.New(message).Of(w.Subject())
}
