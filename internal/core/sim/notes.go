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
	if record.stalled && p.scenario.NoteIfStalled != nil {
		p.base.Notes.Add(p.scenario.NoteIfStalled.Of(w.Subject()))
	}
	if len(o.waiting) > 0 && o.OnlyWaits() {
		p.base.Notes.Add(nodeAutoscalerNotes(p.scenario, w, o.waiting[0].Template)...)
	}
}

func hookNote(w *model.Workload) note.Note {
	if w.Hook.Before {
		return note.HookPhase.New("it is a hook that runs before anything else changes, and the deploy fails if it cannot").Of(w.Subject())
	}
	return note.HookPhase.New("it is a hook that runs once the rest is deployed, and the deploy fails if it cannot").Of(w.Subject())
}

// nodeAutoscalerNotes says so if an autoscaler might add the node that a replica waits for.
func nodeAutoscalerNotes(scenario *model.Scenario, w *model.Workload, waiting *model.Template) []note.Note {
	shape := waiting.Shape
	if shape.Blocked != nil || shape.Binding != model.Scheduled || len(scenario.Nodes) == 0 {
		return nil
	}
	for _, autoscaler := range scenario.NodeAutoscalers {
		if autoscaler.MayServe(shape) {
			n := note.NodeAutoscaler.New("%s might add the node that it waits for; berth adds none", autoscaler.Name)
			return []note.Note{n.Of(w.Subject())}
		}
	}
	return nil
}
