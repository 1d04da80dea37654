package sim

import (
	"context"
	"iter"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// WhatIf plays events on the cluster as a plan left it. Plays follow one another, and can be rolled back.
// Each costs only the workloads that it touches, and those waiting replicas that it may help.
//
// It changes the Result's own replicas and cluster. Read those only while nothing is played, or after Close.
// It is for one goroutine, and a Result has at most one at a time.
type WhatIf struct {
	session *controlplane.Session
	planner *planner
	// judged holds the cases for which NoteWaiting has asked the autoscalers.
	judged map[waitingCase]bool
}

// BeginWhatIf borrows the result's cluster until Close. Once the context is cancelled, Play returns its error.
func (r *Result) BeginWhatIf(ctx context.Context) *WhatIf {
	return &WhatIf{session: r.final.OpenSession(ctx, r.Notes), planner: r.planner, judged: map[waitingCase]bool{}}
}

// Close undoes every event.
func (w *WhatIf) Close() { w.session.Close() }

// Conditions say how events are played.
type Conditions struct {
	// Trial picks the order in which controllers act, and the tie-breaks, as in a plan. Changing it costs a pass over the nodes.
	Trial int
	// Step stops where real controllers would wait: a replica that gets a node does not become ready.
	Step         bool
	NoPreemption bool
	// PresumeRoom counts replacements as running without choosing their nodes. It is sound only for
	// losing and then removing nodes for which RoomIsCertain holds, and only until those plays are rolled back.
	PresumeRoom bool
	// Observer, if set, is told of each replica that comes or goes. Unlike WhatIf.Since, that needs no checkpoint.
	Observer Observer
}

// Play has some events happen together, and then runs the controllers and the scheduler until nothing moves.
// After an error, roll back or close.
func (w *WhatIf) Play(c Conditions, events ...Event) error {
	options := controlplane.TrialOptions{Number: c.Trial, Step: c.Step, NoPreemption: c.NoPreemption, PresumeRoom: c.PresumeRoom}
	options.Observer = c.Observer
	return w.session.Play(options, func() error {
		for _, event := range events {
			if err := event.apply(w.session); err != nil {
				return err
			}
		}
		return nil
	})
}

// Checkpoint is a state that a WhatIf can return to, or be compared with.
type Checkpoint struct{ at controlplane.Checkpoint }

// Checkpoint names the present state.
func (w *WhatIf) Checkpoint() Checkpoint { return Checkpoint{w.session.Checkpoint()} }

// Rollback undoes the events since a checkpoint, at the cost of what they changed. Later checkpoints become invalid.
func (w *WhatIf) Rollback(c Checkpoint) { w.session.Rollback(c.at) }

// RoomIsCertain reports whether, if some nodes are lost, every replacement is sure to find a node.
// It is quick, and may say no where the answer is yes.
func (w *WhatIf) RoomIsCertain(nodes []engine.NodeID) bool { return w.session.RoomIsCertain(nodes) }

// Outcome returns a workload's counts and replicas as they are now, or nil for one that is not there.
// It is valid until the next play or rollback, and has none of the fields that sum up a plan's trials.
func (w *WhatIf) Outcome(workload *model.Workload) *Outcome {
	ws, err := w.session.Find(workload)
	if err != nil {
		return nil
	}
	return outcomeOf(ws)
}

// Attempts counts the tries at placing a replica so far, as a measure of work. A rollback takes none back.
func (w *WhatIf) Attempts() int { return w.session.Trial.Work.Attempts }

// Ready counts a workload's ready replicas, of any revision.
func (w *WhatIf) Ready(workload *model.Workload) int { return w.session.Ready(workload) }

// Occupant is a replica that holds room on a node.
type Occupant struct {
	ID ReplicaID
	// Name is empty for one that the plan or an event created, unless its ordinal names it.
	Name               string
	Workload           *model.Workload
	Template           *model.Template
	Ordinal            int
	Ready, Terminating bool
	// LacksVolume is set if it cannot start, since a volume is attached to another node or cannot be made.
	LacksVolume bool
}

// Occupants yields the replicas that hold room on a node.
func (w *WhatIf) Occupants(node engine.NodeID) iter.Seq[Occupant] {
	return func(yield func(Occupant) bool) {
		for id, rep := range w.session.Occupants(node) {
			occupant := Occupant{
				id, rep.Name(), rep.Owner.Original, rep.Template, int(rep.Ordinal), rep.Ready, rep.Occupies.Terminating, rep.LacksVolume(),
			}
			if !yield(occupant) {
				return
			}
		}
	}
}

// TemplatesOn yields the template of each of a node's Occupants.
func (w *WhatIf) TemplatesOn(node engine.NodeID) iter.Seq[*model.Template] {
	return func(yield func(*model.Template) bool) {
		for _, rep := range w.session.Occupants(node) {
			if !yield(rep.Template) {
				return
			}
		}
	}
}

// DeadNodes returns the nodes that have been lost or that the inputs show down, less those that have been removed.
func (w *WhatIf) DeadNodes() []engine.NodeID { return w.session.Trial.DeadNodes() }

// Quotas returns the quotas with what is charged to them at the end of the plan. They must not be changed.
func (r *Result) Quotas() []model.Quota { return r.final.Quotas }

// Quotas returns the quotas with what is charged to them now.
func (w *WhatIf) Quotas() []model.Quota { return budget.NewLedger(w.session.Trial.Quotas) }

// Notes returns the plan's notes, and those that have been raised since. A rollback takes none back.
func (w *WhatIf) Notes() []note.Note { return w.session.Trial.Notes.All }

// NoteNodeDeletion raises the note that a workload runs again once a dead Node is deleted.
func (w *WhatIf) NoteNodeDeletion(workload *model.Workload) {
	w.session.Trial.Notes.Add(nodeDeletionNote(workload))
}
