package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// MostProblems is how many faults, or health problems, are listed for one workload.
const MostProblems = 5

// Status sums a workload up in a few words.
func Status(w *api.Workload, trials int) string {
	placed := number(w.Placed) + " of " + number(w.Desired) + " placed"
	if w.AwaitingNodes > 0 {
		placed += " (" + awaiting(w) + ")"
	}
	status := strings.Join(slices.Concat([]string{placed}, shortfalls(w.Shortfall()), faultCounts(w), NonEmpty(w.Halted)), ", ")
	if w.HasProblem && w.CuredByNodeDeletion {
		status += " until the dead Node is deleted"
	}
	if w.Fit == api.Sometimes {
		status += "; all fit in only " + number(w.FittedTrials) + " of " + count(trials, "trial")
	}
	return status
}

// Shortfall lists the counts that are not 0, as in "2 waiting, 1 refused".
func Shortfall(s api.Shortfall) string { return strings.Join(shortfalls(s), ", ") }

func shortfalls(s api.Shortfall) (parts []string) {
	add := func(n int, state string) {
		if n > 0 {
			parts = append(parts, number(n)+" "+state)
		}
	}
	add(s.Pending, "waiting")
	add(s.Held, "held back")
	add(s.Rejected, "refused")
	add(s.Lost, "lost")
	return parts
}

// faultCounts sums faults up by kind, as in "2 not starting".
func faultCounts(workloads ...*api.Workload) (parts []string) {
	var faults []api.Fault
	for _, w := range workloads {
		faults = append(faults, Those(w.Faults, func(f api.Fault) bool { return f.Heading != "" })...)
	}
	for _, alike := range GroupBy(faults, func(f api.Fault) string { return f.Kind }) {
		total := 0
		for _, f := range alike {
			total += f.Count
		}
		parts = append(parts, number(total)+" "+alike[0].Heading)
	}
	return parts
}

// Causes lists what the cluster would say of a workload that does not run, and what holds its controller up.
func Causes(w *api.Workload) []string {
	var said []string
	if w.Message != "" {
		said = append(said, "The scheduler says: "+w.Message)
	}
	return slices.Concat(said, NotScaled(w), NonEmpty(w.Rejection), Faults(w), NonEmpty(w.Stall, w.NodeDeletion))
}

// Faults describes a workload's first few faults.
func Faults(w *api.Workload) (lines []string) {
	for _, f := range First(w.Faults, MostProblems) {
		lines = append(lines, f.Lines...)
	}
	return lines
}

// HealthLabel names a workload's health problems in a few words.
func HealthLabel(w *api.Workload) string {
	var labels []string
	for _, problem := range w.Health {
		if !slices.Contains(labels, problem.Label) {
			labels = append(labels, problem.Label)
		}
	}
	return english.Abridge(labels, 3)
}

// HealthExtent says which replicas a problem struck, how often and when.
func HealthExtent(problem api.HealthProblem) string {
	parts := []string{english.Abridge(problem.Replicas, 3)}
	if problem.Nodes != nil {
		parts[0] += " on " + english.Abridge(problem.Nodes, 3)
	}
	if problem.Restarts > 0 {
		parts = append(parts, count(problem.Restarts, "restart"))
	} else if problem.Failures > len(problem.Replicas) {
		parts = append(parts, count(problem.Failures, "time"))
	}
	if problem.Last != "" {
		parts = append(parts, "last at "+problem.Last)
	}
	if problem.Recovered {
		parts = append(parts, "ready again")
	}
	if problem.Outdated {
		parts = append(parts, "not of the newest revision")
	}
	return strings.Join(parts, "; ")
}

// Scaling shows a change of count.
func Scaling(s *api.Scaling) string { return "replicas " + number(s.From) + " → " + number(s.To) }

// Range says how many replicas each node had over the trials, and groups the nodes that had the same.
func Range(ranges api.Keyed[api.Range]) string {
	var parts []string
	for _, alike := range GroupBy(ranges, func(node api.Entry[api.Range]) api.Range { return node.Value }) {
		r := alike[0].Value
		bounds := number(r.Min)
		if r.Max > r.Min {
			bounds += " to " + number(r.Max)
		}
		parts = append(parts, bounds+" on "+english.Abridge(api.Keyed[api.Range](alike).Names(), 4))
	}
	return strings.Join(parts, "; ")
}

// Rollout says how a workload's rollout ends, and then gives its figures.
func Rollout(w *api.Workload, words api.Words) (outcome string, figures []string) {
	rollout := w.Rollout
	outcome = "The rollout completes"
	if w.Stuck() {
		outcome = "The rollout gets stuck"
	}
	old := 0
	for _, node := range rollout.Previous {
		old += node.Value
	}
	if old > 0 {
		outcome += fmt.Sprintf(" with %s left on %s", count(old, "old "+words.Replica), someNodes(rollout.Previous.Names()))
	}
	available := number(rollout.MinAvailable) + " of " + count(w.Desired, words.Replica)
	switch {
	case rollout.Failing:
		available = "No more than " + available + " stay available."
	case rollout.MinAvailable == 0 && w.Desired > 0:
		available = "For a time no " + words.Replica + " is available."
	case rollout.MinAvailable >= w.Desired:
		available = "Every " + words.Replica + " stays available."
	default:
		available = "At least " + available + " stay available."
	}
	return outcome + rollout.WhyKept + ". " + available, rolloutFigures(w, words)
}

// someNodes names a few nodes, and only counts more than that.
func someNodes(names []string) string {
	const mostLetters = 44
	if named := strings.Join(names, ", "); len(names) == 1 || len(named) <= mostLetters {
		return named
	}
	return count(len(names), "node")
}

func rolloutFigures(w *api.Workload, words api.Words) (lines []string) {
	rollout := w.Rollout
	if len(rollout.Surge) > 0 {
		lines = append(lines, fmt.Sprintf("Up to %s exist at once, and the extra ones take %s.",
			count(rollout.PeakReplicas, words.Replica), amounts(rollout.Surge)))
	}
	// With no node that it may use, there is nothing to add up.
	if slices.ContainsFunc(rollout.Free, func(free api.Entry[api.Quantity]) bool { return free.Value.Float() > 0 }) {
		lines = append(lines, "At the end, the nodes that it may use have "+amounts(rollout.Free)+" free.")
	}
	for _, peak := range rollout.QuotaPeaks {
		lines = append(lines, fmt.Sprintf("At its peak, the quota %s has %s of %s %s in use.", peak.Quota, peak.Used, peak.Hard, peak.Resource))
	}
	for _, skew := range Those(rollout.Skew, func(skew api.RolloutSkew) bool { return skew.Skew > 1 }) {
		lines = append(lines, fmt.Sprintf("At the end, one value of %s has %s than another.", skew.Key, count(skew.Skew, "more "+words.Replica)))
	}
	return lines
}

// amounts writes some resources with their names, as in "500m cpu and 1Gi memory".
func amounts(resources api.Resources) string {
	var parts []string
	for _, r := range resources {
		parts = append(parts, Measured(r.Name, int64(Amount(r.Name, r.Value)))+" "+r.Name)
	}
	return strings.Join(parts, " and ")
}
