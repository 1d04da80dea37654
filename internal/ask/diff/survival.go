package diff

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
)

// AddSurvival compares the sweeps of the two sides, which are of the same kinds of failure.
// accepted says whether the user has accepted that a workload waits for its dead Node to be deleted.
func (r *Result) AddSurvival(before, after []api.Sweep, accepted func(api.Object) bool) {
	for i, sweep := range after {
		was, now := strandedBy(before[i], accepted), strandedBy(sweep, accepted)
		change := api.SurvivalChange{Lose: sweep.Noun, Before: was.worst == nil, After: now.worst == nil}
		if now.worst != nil {
			change.Worse = r.worseFailure(was, now)
		}
		if change.Worse != nil {
			r.Facts.Problems = append(r.Facts.Problems, verdict.Problem{})
		}
		r.Document.Survival = append(r.Document.Survival, change)
	}
	// Whether replacements fit depends on the room that everything else takes.
	r.Facts.NothingToPlace = r.Facts.NothingToPlace && (len(after) == 0 || len(r.Document.Changes) == 0)
}

// stranding sums up the failures of one sweep that are not survived.
type stranding struct {
	// worst strands the most replicas. It is nil if every failure is survived.
	worst *api.Failure
	most  int
	// workloads has, for each that is stranded, the worst failure that does so.
	workloads map[api.Object]*api.Failure
}

func strandedBy(sweep api.Sweep, accepted func(api.Object) bool) stranding {
	s := stranding{workloads: map[api.Object]*api.Failure{}}
	for _, failure := range slices.Backward(sweep.Worst) {
		total := 0
		for _, shortage := range failure.Stranded {
			if shortage.Replaceable < shortage.Total() || !accepted(shortage.Object) {
				total += shortage.Total()
				s.workloads[shortage.Object] = failure
			}
		}
		if (total > 0 || failure.QuorumLost) && total >= s.most {
			s.worst = failure
			s.most = total
		}
	}
	return s
}

// worseFailure returns a failure that the change is to blame for, or nil. Where some were not survived before, which rival
// is stranded is luck. Then it counts only a workload that the change touches, or more stranded for more being asked.
func (r *Result) worseFailure(was, now stranding) *api.Failure {
	if was.worst == nil {
		return now.worst
	}
	for _, change := range r.Document.Changes {
		if failure := now.workloads[change.Object]; failure != nil && was.workloads[change.Object] == nil && failure.SurvivedTrials == 0 {
			return failure
		}
	}
	asksForMore := slices.ContainsFunc(r.Document.Requests, func(c api.RequestChange) bool { return c.After.Float() > c.Before.Float() })
	hasFewerNodes := len(r.after.Result.Scenario().Nodes) < len(r.before.Result.Scenario().Nodes)
	if now.most > was.most && (asksForMore || hasFewerNodes) {
		return now.worst
	}
	return nil
}
