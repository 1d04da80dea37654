package check

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// toldByThePlan are the kinds that, for a workload with a problem, only say again what its outcome does.
var toldByThePlan = []*Kind{matchesNoNode, doesNotFit, notRunning, rolloutDeadlock, rejectedByQuota, rejectedByLimitRange, invalid}

// Traps returns the errors and warnings of some workloads that the plan itself does not show. For those in whole it
// returns the rest too, and it adds the findings about disruption budgets. The plan must have nodes.
func Traps(ctx context.Context, planned *sim.Result, options Options, asked, whole map[note.Subject]bool) ([]api.Finding, error) {
	c := newChecker(ctx, planned, options)
	defer c.close()
	for _, o := range planned.Outcomes {
		if !asked[o.Workload.Subject()] {
			continue
		}
		first := len(c.result.Findings)
		if s := c.checkAsItRuns(o); s.template != nil {
			s.checkAsWritten()
		}
		kept := slices.DeleteFunc(c.result.Findings[first:], func(f *Finding) bool {
			if f.NeedsNodes && c.scenario.NodesUnread {
				return true
			}
			return f.Severity == Note || o.HasProblem() && !whole[o.Workload.Subject()] && slices.Contains(toldByThePlan, f.Kind)
		})
		c.result.Findings = c.result.Findings[:first+len(kept)]
	}
	c.checkBudgets(false)
	c.silence()
	c.sortFindings()
	return c.result.Document().Findings, ctx.Err()
}
