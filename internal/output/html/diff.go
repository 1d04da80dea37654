package html

import (
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Diff writes the page of the cluster after a change, with a card for each workload that fares worse.
func Diff(w io.Writer, d *api.Diff) error {
	// why has no --base, so no command line of its would give the same fixes.
	view := Invocation{}.newPlanPage("diff", d.Plan, func(w *api.Workload) bool { return w.Explained })
	view.Headline = phrase.DiffHeadline(d)
	return view.write(w)
}
