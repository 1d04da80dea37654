package cli

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// noteAssumptions says what a plan takes for granted of the scheduler. check has findings instead.
func (w *world) noteAssumptions(result *sim.Result) {
	for _, o := range result.Outcomes {
		subject := o.Workload.Subject()
		if template := o.Template(); template != nil && template.Uncompiled {
			result.Notes = append(result.Notes, note.NotCompiled.New(
				"the stock scheduler ignores placement blocks and the policy, so this holds only if you deploy the output of berth compile for %s", subject).On(subject))
		}
		if slices.ContainsFunc(o.Victims, func(d sim.Displacement) bool { return d.BreaksBudget }) && w.authored(o.Workload).Scheduler == object.OwnScheduler {
			result.Notes = append(result.Notes, note.BreaksBudget.New(
				"%s is placed by breaking a disruption budget, which berth schedule does only with --break-budgets; without it the pod waits", subject).On(subject))
		}
	}
}

// noteUnscheduled tells whoever asks why something waits that the plan found room for it.
func noteUnscheduled(result *sim.Result, outcomes []*sim.Outcome) {
	for _, o := range outcomes {
		if n := o.Unscheduled(); n > 0 {
			result.Notes = append(result.Notes, note.NotYetScheduled.New("%s has %s with room but no node yet; if that lasts, check that its scheduler is running",
				o.Workload, english.Count(n, "replica")).On(o.Whole().Workload.Subject()))
		}
	}
}
