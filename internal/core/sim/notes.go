package sim

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// noteTemplate gives the notes of a template, now that one of its replicas needs a node.
func (t *trial) noteTemplate(w *model.Workload, template *model.Template) {
	// With no nodes, only admission is being asked about.
	if len(template.Notes) == 0 || t.noted[template] || len(t.scenario.Nodes) == 0 {
		return
	}
	t.noted[template] = true
	for _, n := range template.Notes {
		if n.Subject == (note.Subject{}) {
			t.notes.Add(n.Of(w.Subject()))
		} else {
			t.notes.Add(n.On(w.Subject()))
		}
	}
}

func (p *planner) noteOutcome(o *Outcome, record *trialStats) {
	w := o.Workload
	p.noteDisks(o)
	if w.Mode == model.PerNode && o.Desired == 0 && (w.Intended || p.scenario.Behaviour.EnforcesConstraints) && w.Template.Rejection == "" && len(p.scenario.Nodes) > 0 {
		p.notes.Add(note.RunsNowhere.New("no node suits %s, so it runs nowhere", w).At(w.Source).On(w.Subject()))
	}
	if record.stalled && p.scenario.NoteIfStalled != nil {
		p.notes.Add(p.scenario.NoteIfStalled.Of(w.Subject()))
	}
	if len(o.waiting) > 0 && o.OnlyWaits() {
		p.noteNodeAutoscaler(w, o.waiting[0].template)
	}
}

// noteNodeAutoscaler says so if an autoscaler might add the node that a replica waits for.
func (p *planner) noteNodeAutoscaler(w *model.Workload, waiting *model.Template) {
	shape := waiting.Shape
	if shape.Blocked != nil || shape.Binding != model.Scheduled || len(p.scenario.Nodes) == 0 {
		return
	}
	for _, autoscaler := range p.scenario.NodeAutoscalers {
		if autoscaler.MayServe(shape) {
			p.notes.Add(note.NodeAutoscaler.New("%s might add the node that it waits for; berth adds none", autoscaler.Name).Of(w.Subject()))
			return
		}
	}
}
