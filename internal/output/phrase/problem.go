package phrase

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Problem is one cause, put the same way whether it strikes one workload or many.
type Problem struct {
	Tone          Tone
	Title, Source string
	Cause         string
	// Quotes are the cluster's own words, and what holds a controller up.
	Evidence, Quotes []string
	Fixes            []api.Fix
	FixNote          string
	// Whose is "its" or "their", for Effect.
	Whose string
}

// Problems lists a plan's causes.
func Problems(plan *api.Plan) (problems []Problem) {
	for _, cause := range plan.Causes {
		problems = append(problems, problemOf(cause, plan))
	}
	return problems
}

// CausesOfHarm lists the causes of what a change makes worse.
func CausesOfHarm(d *api.Diff) (problems []Problem) {
	harms := map[*api.Workload]api.WorkloadChange{}
	for _, change := range Those(d.Changes, func(c api.WorkloadChange) bool { return c.Harm != "" }) {
		if change.Workload == nil || !change.Workload.HasProblem {
			// The harm says all. The cause of a workload that runs is only why it got its node.
			problems = append(problems, Problem{Tone: Bad, Title: Harm(change)})
			continue
		}
		harms[change.Workload] = change
	}
	for _, cause := range d.Plan.Causes {
		harmed := Those(cause.Workloads, func(w *api.Workload) bool { return harms[w].Harm != "" })
		if harmed == nil {
			continue
		}
		problem := problemOf(cause, d.Plan)
		problem.Tone = Bad
		problem.Title = pathsOf(harmed, d.Plan.Cluster.Words) + "."
		if len(harmed) == 1 {
			problem.Title = Harm(harms[harmed[0]])
		}
		problems = append(problems, problem)
	}
	return problems
}

func problemOf(cause api.Cause, plan *api.Plan) Problem {
	if len(cause.Workloads) > 1 {
		problem := Problem{
			Tone: ToneOf(cause.Level), Title: pathsOf(cause.Workloads, plan.Cluster.Words),
			Cause: cause.Summary, Evidence: append(NotScaledForAll(cause), cause.Evidence...), FixNote: cause.FixNote, Whose: "their",
		}
		if cause.Fix != nil {
			problem.Fixes = []api.Fix{*cause.Fix}
		}
		return problem
	}
	w := cause.Workloads[0]
	problem := Problem{
		Tone: ToneOf(w.Level), Title: w.String() + ": " + Status(w, plan.Summary.Trials), Source: w.Source,
		Cause: w.Cause, Evidence: w.Evidence, Quotes: slices.Concat(Causes(w), NonEmpty(w.StallCommand)),
		Fixes: w.Fixes, FixNote: w.FixNote, Whose: "its",
	}
	if w.Change != nil {
		problem.Evidence = slices.Concat([]string{w.Change.Summary}, w.Evidence)
	}
	for _, group := range First(Displacements(w.Displaced, plan.Cluster.Words), 2) {
		problem.Quotes = append(problem.Quotes, group.Who+": "+Join(group.Fate)+".")
	}
	for _, health := range First(w.Health, 2) {
		problem.Quotes = append(problem.Quotes, "Unhealthy: "+health.Summary)
	}
	return problem
}

func pathsOf(workloads []*api.Workload, words api.Words) string {
	var paths []string
	for _, w := range workloads {
		paths = append(paths, w.Path())
	}
	return count(len(paths), words.Workload) + ": " + english.Abridge(paths, 3)
}
