package rightsize

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Facts returns what the verdict is reached from. Only what the new values make worse is a problem.
func (r *Result) Facts() verdict.Facts {
	facts := verdict.Facts{Notes: slices.Clone(r.Notes), Asked: map[note.Subject]bool{}, NothingToPlace: r.Impact.After == nil}
	if after := r.Impact.After; after != nil {
		facts.Notes = append(facts.Notes, after.Notes...)
	}
	for _, o := range r.Impact.Worse {
		facts.Asked[o.Workload.Subject()] = true
		facts.Problems = append(facts.Problems, verdict.ProblemOf(o))
	}
	for _, w := range r.Workloads {
		facts.Asked[w.Workload.Subject()] = true
	}
	if tally := r.Counts(); tally.Changed+tally.Kept == 0 && (tally.Withheld > 0 || tally.OptedOut == 0) {
		none := note.NoMeasurements.New("Prometheus has no data that any container can be sized by; the notes on each say why")
		facts.Notes = append(facts.Notes, none)
	}
	return facts
}

// Counts counts the containers by their advice.
func (r *Result) Counts() (t api.SizedCounts) {
	for _, w := range r.Workloads {
		for _, a := range w.Advice {
			switch {
			case a.Init:
			case a.OptedOut:
				t.OptedOut++
			case a.Recommended == nil:
				t.Withheld++
			case a.Changes():
				t.Changed++
			default:
				t.Kept++
			}
			if a.Adjusted {
				t.Adjusted++
			}
		}
	}
	return t
}
