package cli

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// noteUncompiled says where a plan holds only for the files' compiled form. check has findings for that.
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
