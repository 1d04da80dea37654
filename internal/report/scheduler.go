package report

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/input/contact"
)

// Holdup is a running scheduler's own word on a workload's waiting replicas.
type Holdup struct {
	// Message and Cause are those of the first. Others has a line for each other cause.
	Message, Cause string
	Others         []string
	// ByNodes is set if the nodes' refusals are what holds the first back.
	ByNodes bool
	// Overruled is set if Message is the word of a scheduler that knows more than berth, so that berth's view of the nodes would mislead.
	Overruled bool
}

// ExplainWaiting is Explain for a cluster as it is, with no fixes.
func (r *Report) ExplainWaiting(holdupOf func(*sim.Outcome) Holdup) {
	for i := range r.entries {
		e := &r.entries[i]
		if e.Pending == 0 {
			continue
		}
		holdup := holdupOf(e.Outcome)
		r.diagnose(e)
		if !holdup.ByNodes {
			e.diagnosis.Evidence = nil
		}
		if holdup.Overruled {
			e.candidates, e.diagnosis.Funnel = nil, nil
		}
		e.message, e.diagnosis.Cause = holdup.Message, holdup.Cause
		e.diagnosis.Evidence = slices.Concat(e.diagnosis.Evidence, holdup.Others)
	}
}

// WriteSchedulerHTML writes the page of a running scheduler. The role says what it is doing.
func (r *Report) WriteSchedulerHTML(w io.Writer, role string, status contact.Status) error {
	view := r.htmlPage("schedule", (*entry).HasProblem)
	view.Context = role
	if len(r.entries) == 0 {
		view.Tone, view.Verdict = headline(r.judgement, "There are no pods")
	}
	for i := range view.Cards {
		view.Cards[i].FixNote = "berth why, run against this cluster, looks for fixes and proves them."
	}
	view.showContact(status)
	return view.write(w, r.clusterMap())
}

// WriteSchedulerJSON writes the Plan document, and how fresh it is.
func (r *Report) WriteSchedulerJSON(w io.Writer, status contact.Status) error {
	return writeJSON(w, &struct {
		planDocument
		contactJSON
	}{r.document(), contactJSONOf(status)})
}
