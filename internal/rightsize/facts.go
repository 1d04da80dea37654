package rightsize

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/note"
	"github.com/berth-scheduler/berth/internal/verdict"
)

// Facts returns what the verdict is reached from. Only what the new values make worse is a problem.
func (r *Result) Facts() verdict.Facts {
	facts := verdict.Facts{Notes: slices.Clone(r.Notes), Asked: map[note.Subject]bool{}, Settled: r.Effect.After == nil}
	if after := r.Effect.After; after != nil {
		facts.Notes = append(facts.Notes, after.Notes...)
	}
	for _, o := range r.Effect.Worse {
		facts.Asked[o.Workload.Subject()] = true
		facts.Problems = append(facts.Problems, verdict.ProblemOf(o))
	}
	measured := false
	for _, w := range r.Workloads {
		facts.Asked[w.Workload.Subject()] = true
		measured = measured || slices.ContainsFunc(w.Advice, func(a *Advice) bool { return a.Recommended != nil })
	}
	if !measured {
		facts.Notes = append(facts.Notes, note.NoMeasurements.New("Prometheus has enough data for none of the containers; check the window, the selector and the address"))
	}
	return facts
}
