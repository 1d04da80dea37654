package html

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

const mostCandidateRows = 8

// card is the explanation of one workload.
type card struct {
	subject
	Workload *api.Workload
	Status   string
	// Messages are the scheduler's and the API server's own words.
	Messages       []string
	Story          []string
	Candidates     []api.Candidate
	MoreCandidates int
	// Nodes is where the funnel starts. FixNote says why there are no more fixes.
	Nodes   int
	FixNote string
}

func newCard(plan *api.Plan, w *api.Workload, about subject) card {
	c := card{
		subject: about, Workload: w, Status: phrase.Status(w, plan.Summary.Trials), Nodes: len(plan.Cluster.Nodes), FixNote: w.FixNote,
		Messages: phrase.NonEmpty(w.Message, w.Rejection), Story: append(phrase.Faults(w), phrase.NonEmpty(w.Stall, w.StallCommand)...),
	}
	for _, group := range phrase.Displacements(w.Displaced, plan.Cluster.Words) {
		if group.Level == api.Problem {
			c.Story = append(c.Story, group.Who+": "+phrase.Join(group.Fate)+".")
		}
	}
	if w.Scaled != nil {
		c.Story = append(c.Story, phrase.NonEmpty("Scaled: "+phrase.Scaling(w.Scaled), w.Scaled.Cause)...)
	}
	if w.Range != nil {
		c.Story = append(c.Story, "Over the trials: "+phrase.Range(w.Range), w.RangeCause)
	}
	for _, alteration := range w.NotableAlterations {
		c.Story = append(c.Story, "Changed on admission: "+alteration)
	}
	if w.CandidatesMatter {
		c.Candidates = phrase.First(w.Candidates, mostCandidateRows)
		c.MoreCandidates = len(w.Candidates) - len(c.Candidates)
	}
	return c
}

func (c *card) cause() string {
	return slices.Concat(phrase.NonEmpty(c.Workload.Cause), c.Messages, c.Story, []string{c.Status})[0]
}
