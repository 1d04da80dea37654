package capacity

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
)

// addFacts adds to the plan's own problems a failure that is not survived and a surge that does not fit.
func (a *assessor) addFacts(result *Result) {
	facts := &result.Facts
	facts.Notes = a.notes
	if result.Fit != nil {
		facts.Asked[result.Fit.Workload.Subject()] = true
	}
	if result.Surge != nil {
		facts.Asked = nil
		facts.Problems = appendProblems(facts.Problems, result.Surge.Short)
	}
	for _, sweep := range result.Sweeps {
		facts.Asked = nil
		if len(sweep.Failures) == 0 {
			facts.Problems = append(facts.Problems, verdict.Problem{})
		}
		for _, failure := range sweep.Failures {
			if failure.QuorumLost {
				facts.Problems = append(facts.Problems, verdict.Problem{})
			}
			facts.Problems = appendProblems(facts.Problems, failure.Stranded)
		}
	}
}

func appendProblems(problems []verdict.Problem, shortages []Shortage) []verdict.Problem {
	problems = slices.Grow(problems, len(shortages))
	for _, s := range shortages {
		onlyWaits := s.Pending > 0 && s.Pending+s.Held == s.Replicas()
		problems = append(problems, verdict.Problem{Workload: s.Workload.Subject(), OnlyWaits: onlyWaits})
	}
	return problems
}
