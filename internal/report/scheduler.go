package report

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/plan"
)

// Holdup is a running scheduler's own word on a workload's waiting replicas.
type Holdup struct {
	// Message and Cause are those of the first. Others has a line for each other cause.
	Message, Cause string
	Others         []string
	// ByNodes is set if the nodes' refusals are what holds the first back.
	ByNodes bool
}

// ExplainWaiting is Explain for a cluster as it is, with no fixes.
func (r *Report) ExplainWaiting(holdupOf func(*plan.Outcome) Holdup) {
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
		e.message, e.diagnosis.Cause = holdup.Message, holdup.Cause
		e.diagnosis.Evidence = slices.Concat(e.diagnosis.Evidence, holdup.Others)
	}
}

// WriteSchedulerHTML writes the page of a running scheduler. The context says what it is doing.
func (r *Report) WriteSchedulerHTML(w io.Writer, context string) error {
	view := r.htmlPage("schedule", (*entry).Troubled)
	if view.Context = context; len(r.entries) == 0 {
		view.Tone, view.Verdict = good, "There are no pods"
	}
	for i := range view.Cards {
		view.Cards[i].FixNote = "berth why, run against this cluster, looks for fixes and proves them."
	}
	return view.write(w, r.clusterMap())
}
