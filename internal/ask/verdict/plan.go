package verdict

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// OfPlan returns the facts of a whole plan.
func OfPlan(result *sim.Result) Facts {
	return OfPart(result, result.Outcomes, result.Scenario().Refused)
}

// OfPart returns the facts about a part of a plan, such as a namespace. Where files hold workloads,
// the question is about those, and about any other that the plan moves or finds a problem with.
func OfPart(result *sim.Result, outcomes []*sim.Outcome, refused []model.RefusedObject) Facts {
	if slices.ContainsFunc(outcomes, func(o *sim.Outcome) bool { return o.Workload.Intended }) {
		outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o *sim.Outcome) bool {
			return !o.Workload.Intended && !o.Changes() && !o.HasProblem()
		})
	}
	facts := OfWorkloads(result, outcomes)
	facts.NothingToPlace = false
	for range refused {
		facts.Problems = append(facts.Problems, Problem{})
	}
	return facts
}

// OfWorkloads returns the facts about some of a plan's workloads.
func OfWorkloads(result *sim.Result, outcomes []*sim.Outcome) Facts {
	facts := Facts{Notes: result.Notes, Asked: map[note.Subject]bool{}, NothingToPlace: true}
	if result.QuorumLost {
		facts.Problems = append(facts.Problems, Problem{})
	}
	for _, o := range outcomes {
		facts.Asked[o.Whole().Workload.Subject()] = true
		facts.NothingToPlace = facts.NothingToPlace && !o.Changes()
		if o.HasProblem() {
			facts.Problems = append(facts.Problems, ProblemOf(o))
		}
	}
	return facts
}

// ProblemOf describes a workload that has a problem.
func ProblemOf(o *sim.Outcome) Problem {
	problem := Problem{Workload: o.Whole().Workload.Subject(), OnlyWaits: o.OnlyWaits()}
	if o.CuredByNodeDeletion() {
		problem.Unless = note.DeadNodeDeleted
	}
	return problem
}

// OfDeploy returns the facts for a question that is only about where some workloads go, and not about how full the nodes are.
// If none of those needs a node, it does not matter that the free room is unknown.
func (f Facts) OfDeploy(outcomes []*sim.Outcome) Facts {
	if !slices.ContainsFunc(outcomes, (*sim.Outcome).Changes) {
		f.Notes = slices.DeleteFunc(slices.Clone(f.Notes), func(n note.Note) bool { return n.Kind == note.FreeRoom })
	}
	return f
}
