package html

import (
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// diffView is the part of a page that says what a change does.
type diffView struct {
	Changes     []changeRow
	Facts       []phrase.Toned
	OldProblems string
}

type changeRow struct {
	subject
	// Removed is set if the map lacks the workload.
	Removed                        bool
	Change, Before, After, Outcome string
}

// Diff writes the page of the cluster after a change, with a card for each cause of harm.
func Diff(w io.Writer, d *api.Diff) error {
	// why has no --base, so no command line of its would give the same fixes.
	view := Invocation{}.newPlanPage("diff", d.Plan, func(w *api.Workload) bool { return w.Explained })
	view.Headline = phrase.DiffHeadline(d)
	view.Context = "Both sides were planned in " + count(d.Plan.Summary.Trials, "trial") + ". The map shows the cluster after the change."
	view.Figures = []figure{
		{number(d.Summary.Added), "added", phrase.Neutral},
		{number(d.Summary.Changed), "changed", phrase.Neutral},
		{number(d.Summary.Removed), "removed", phrase.Neutral},
	}
	if d.Summary.Worse > 0 {
		view.Figures = append(view.Figures, figure{number(d.Summary.Worse), "worse off", phrase.Bad})
	}
	view.Diff = &diffView{Facts: phrase.DiffFacts(d, mostTableRows), OldProblems: phrase.OldProblems(d)}
	for _, f := range firstRows(view, d.Findings, "more finding") {
		view.Diff.Facts = append(view.Diff.Facts, phrase.NewFinding(f))
	}
	for _, c := range firstRows(view, d.Changes, "more change") {
		row := changeRow{
			subject: subject{At: view.positions[c.Workload], Name: c.Path(), Kind: c.Kind, Tone: phrase.ToneOf(c.Level)},
			Removed: c.Workload == nil, Change: string(c.Change), Before: phrase.PlacedBefore(c), After: phrase.PlacedAfter(c),
			Outcome: phrase.ChangeOutcome(c, view.Words),
		}
		view.Diff.Changes = append(view.Diff.Changes, row)
	}
	return view.write(w)
}
