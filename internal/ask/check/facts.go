package check

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// curedByMoreNodes are the findings that a gap can lift, if it is about nodes that an autoscaler may add.
var curedByMoreNodes = []*Kind{doesNotFit, matchesNoNode, rolloutDeadlock, harmsOther}

// facts returns what the verdict is reached from. Each finding as severe as FailOn is a problem.
func (c *checker) facts(checked []*workloadChecker) verdict.Facts {
	facts := verdict.Facts{Notes: c.notes, Asked: make(map[note.Subject]bool, len(checked))}
	onlyWaits := map[*model.Workload]bool{}
	for _, s := range checked {
		facts.Asked[s.Workload.Subject()] = true
		if s.OnlyWaits() {
			onlyWaits[s.Workload] = true
		}
	}
	for _, o := range c.affected {
		facts.Asked[o.Workload.Subject()] = true
		onlyWaits[o.Workload] = o.OnlyWaits()
	}
	for _, f := range c.result.Findings {
		if !f.Severity.AtLeast(c.FailOn) {
			continue
		}
		var problem verdict.Problem
		if f.Workload != nil {
			problem.Workload = f.Workload.Subject()
			problem.OnlyWaits = onlyWaits[f.Workload] && slices.Contains(curedByMoreNodes, f.Kind)
		}
		facts.Problems = append(facts.Problems, problem)
	}
	return facts
}
