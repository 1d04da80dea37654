package drain

import (
	"context"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// TrialEnd is the cluster as one trial of a plain drain leaves it.
type TrialEnd struct {
	Number int
	// Document describes this trial alone, and has no fixes.
	Document *api.Drain
	Notes    []note.Note
	// WhatIf may be played on further. Start is where the drain began.
	WhatIf *sim.WhatIf
	Start  sim.Checkpoint
}

// EachTrial replays the drain of some nodes just as Rehearse does, and shows the end of each trial to a function until that
// returns false. It leaves out the trials before the one numbered first. Of the options it takes only Trials and Platform.
func EachTrial(ctx context.Context, planned *sim.Result, nodes []string, first int, options Options, goOn func(TrialEnd) bool) error {
	q := &question{Options: Options{Trials: options.Trials, Platform: options.Platform}, ctx: ctx, planned: planned, nodes: nodes}
	q.firstTrial = first
	wanted := true
	q.atEnd = func(r *replay, o *outcome) {
		wanted = goOn(TrialEnd{r.trial, q.describe(&rehearsal{trials: 1, worst: o}), o.notes, r.whatIf, r.start})
	}
	_, err := q.rehearse(planned, procedure{nodes: nodes}, func(*outcome) bool { return !wanted })
	return err
}
