package plan

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// SchedulerNotes say what a plan takes for granted of the scheduler. check has findings instead.
func SchedulerNotes(result *sim.Result, scheduledByBerth func(*model.Workload) bool) (notes []note.Note) {
	for _, o := range result.Outcomes {
		subject := o.Workload.Subject()
		if template := o.Template(); template != nil && template.Uncompiled {
			notes = append(notes, note.NotCompiled.New("the default scheduler ignores placement blocks and the policy, "+
				"so this holds only if you deploy the output of berth compile for %s", subject).On(subject))
		}
		if slices.ContainsFunc(o.Victims, func(d sim.Displacement) bool { return d.BreaksBudget }) && scheduledByBerth(o.Workload) {
			notes = append(notes, note.BreaksBudget.New("%s is placed by breaking a disruption budget, "+
				"which berth schedule does only with --break-budgets; without it the pod waits", subject).On(subject))
		}
	}
	return notes
}

// UnscheduledNotes tell whoever asks why something waits that the plan found room for it.
func UnscheduledNotes(outcomes []*sim.Outcome) (notes []note.Note) {
	for _, o := range outcomes {
		if n := o.Unscheduled(); n > 0 {
			notes = append(notes, note.NotYetScheduled.New("%s has %s with room but no node yet; if that lasts, check that its scheduler is running",
				o.Workload, english.Count(n, "replica")).On(o.Whole().Workload.Subject()))
		}
	}
	return notes
}
