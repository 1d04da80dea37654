package sim

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

func (p *planner) noteOutcome(o *Outcome, record *trialStats) {
	w := o.Workload
	p.noteDisks(o)
	runsNowhere := w.Mode == model.PerNode && o.Desired == 0
	if runsNowhere && (w.Intended || p.scenario.Behaviour.EnforcesConstraints) && w.Template.Rejection == "" && len(p.scenario.Nodes) > 0 {
		p.base.Notes.Add(note.RunsNowhere.New("no node suits %s, so it runs nowhere", w).At(w.Source).On(w.Subject()))
	}
	if w.Hook.Runs() && o.HasProblem() {
		p.base.Notes.Add(hookNote(w))
	}
	if record.batchStats != nil && record.stalled && p.scenario.NoteIfStalled != nil {
		p.base.Notes.Add(p.scenario.NoteIfStalled.Of(w.Subject()))
	}
}

func hookNote(w *model.Workload) note.Note {
	if w.Hook.Before {
		return note.HookPhase.New("it is a hook that runs before anything else changes, and the deploy fails if it cannot").Of(w.Subject())
	}
	return note.HookPhase.New("it is a hook that runs once the rest is deployed, and the deploy fails if it cannot").Of(w.Subject())
}
