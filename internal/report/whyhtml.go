package report

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
)

// card is the explanation of one workload.
type card struct {
	subject
	Status, Source string
	Troubled       bool
	// Messages are the scheduler's and the API server's own words.
	Messages       []string
	Story          []string
	Diagnosis      *explain.Diagnosis
	Fixes          []explain.Fix
	Candidates     []explain.Candidate
	MoreCandidates int
	// Nodes is where the funnel starts. FixNote says why there are no more fixes.
	Nodes   int
	FixNote string
}

func (r *Report) card(e *entry, about subject) card {
	c := card{
		subject: about, Status: e.status(r.summary.Trials), Source: e.Workload.Source.String(), Diagnosis: e.diagnosis, Fixes: e.fixes,
		Messages: nonEmpty(e.message, e.Rejection), Story: append(e.faultLines(), nonEmpty(e.deadlock())...),
	}
	c.Nodes, c.Troubled, c.FixNote = len(r.result.Cluster.Nodes()), e.HasProblem(), e.fixNote()
	for _, row := range r.displacedRows(about, e.Displaced) {
		if row.Severity == bad {
			c.Story = append(c.Story, row.Who+": "+row.Fate+".")
		}
	}
	if rescale := e.Workload.Rescale; rescale != nil {
		c.Story = append(c.Story, nonEmpty("Scaled: "+describeRescale(rescale), rescale.Cause)...)
	}
	if e.Range != nil {
		c.Story = append(c.Story, "Over the trials: "+describeRange(e.Range), e.RangeCause)
	}
	for _, alteration := range e.alterations() {
		c.Story = append(c.Story, "Changed on admission: "+alteration)
	}
	if e.candidatesMatter() {
		c.Candidates = e.candidates[:min(len(e.candidates), mostCandidateRows)]
		c.MoreCandidates = len(e.candidates) - len(c.Candidates)
	}
	return c
}

func (c *card) cause() string {
	if c.Diagnosis != nil && c.Diagnosis.Cause != "" {
		return c.Diagnosis.Cause
	}
	return slices.Concat(c.Messages, c.Story, []string{c.Status})[0]
}
