package cli

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/kube"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// noteAssumptions says what a plan takes for granted of the scheduler. check has findings instead.
func (w *world) noteAssumptions(result *plan.Result) {
	noteUncompiled(result)
	for _, o := range result.Outcomes {
		if slices.ContainsFunc(o.Victims, func(d plan.Displacement) bool { return d.BreaksBudget }) && w.authored(o.Workload).Scheduler == kube.OwnScheduler {
			result.NotModelled = append(result.NotModelled, fmt.Sprintf(
				"%s is placed by breaking a disruption budget, which berth schedule does only with --break-budgets; without it the pod waits", o.Workload))
		}
	}
}

func noteUncompiled(result *plan.Result) {
	var names []string
	for _, o := range result.Outcomes {
		if template := o.Template(); template != nil && template.Uncompiled {
			names = append(names, o.Workload.String())
		}
	}
	if names != nil {
		result.NotModelled = append(result.NotModelled, fmt.Sprintf(
			"the stock scheduler ignores placement blocks and the policy, so for %s this holds only if you deploy the output of berth compile", model.Abridge(names, 3)))
	}
}

// warnOfUnscheduled tells whoever asks why something waits that the plan found room for it.
func warnOfUnscheduled(result *plan.Result, outcomes []*plan.Outcome) {
	for _, o := range outcomes {
		if n := o.Unscheduled(); n > 0 {
			result.Warnings = append(result.Warnings, fmt.Sprintf(
				"%s has %s with room but no node yet; if that lasts, check that its scheduler is running", o.Workload, model.Count(n, "replica")))
		}
	}
}
