// Package explain says why a replica waits, or why it went where it did.
//
// An Analysis groups every node's refusals of one replica by rule, and Diagnose words it. All that differs between kinds of rule
// is in explainerOf. Beneath this package, group finds the workloads with one cause, remedy lists the edits that could help,
// and prove keeps those that do.
package explain

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Message returns the scheduler's words for the workload's first waiting replica,
// or "" if none waits.
func Message(result *sim.Result, outcome *sim.Outcome, wording model.Wording) (message string) {
	if outcome.Pending > 0 {
		result.Examine(outcome, func(s sim.Attempt) { message = Waiting(s, wording) })
	}
	return message
}

// Candidate is how one node looked to a replica.
type Candidate struct {
	Node    *model.Node
	Reasons []Reason
	// Scores is nil unless the node was ranked against another.
	Scores *model.Scores
	// Chosen marks the replica's node, and Running that it was there before the plan.
	Chosen, Running bool

	// These order the nodes that refuse it, the nearest to fitting first.
	lost    bool
	fails   int
	shortBy float64
}

// Reason is one rule that a node fails.
type Reason struct {
	Message, Detail string
	Source          model.Source
	// Echo is set if another of the node's reasons says the same.
	Echo bool
}

// Candidates returns every node as the workload's first waiting replica saw it, or
// else as its last placed one did. The best come first.
func Candidates(result *sim.Result, outcome *sim.Outcome, wording model.Wording) (candidates []Candidate) {
	result.Examine(outcome, func(attempt sim.Attempt) {
		candidates = unsortedCandidates(attempt, wording, !result.Scenario().Behaviour.Batches)
		for _, name := range result.LostNodes {
			id, _ := result.Cluster.Lookup(name)
			candidates[id].lost = candidates[id].fails > 0
		}
		candidates = slices.DeleteFunc(candidates, func(c Candidate) bool { return c.Node.State == model.NodeAbsent })
		slices.SortStableFunc(candidates, compareCandidates)
	})
	return candidates
}

// CandidatesOf is Candidates for a replica that belongs to no plan.
func CandidatesOf(attempt sim.Attempt, wording model.Wording) []Candidate {
	candidates := unsortedCandidates(attempt, wording, true)
	slices.SortStableFunc(candidates, compareCandidates)
	return candidates
}

// unsortedCandidates gives scores only if the scheduler scores nodes, and has more than one to choose from.
func unsortedCandidates(attempt sim.Attempt, wording model.Wording, scored bool) []Candidate {
	results := attempt.Verdicts()
	candidates := make([]Candidate, len(results))
	var feasible []int
	for id, node := range attempt.Nodes() {
		candidate := Candidate{Node: node, Chosen: node == attempt.Node, Running: node == attempt.Node && attempt.Running}
		refusals := results[id].Refusals
		for i := range refusals {
			refusals[i] = withShortage(refusals[i], attempt, attempt.Shape, engine.NodeID(id))
			refusal := &refusals[i]
			repeated := isDuplicate(*refusal, refusals)
			reason := Reason{wording.Reason(attempt.Shape, refusal), explainerOf(refusal).detail(refusal, node), refusal.Source, repeated}
			candidate.Reasons = append(candidate.Reasons, reason)
			if !repeated {
				candidate.fails++
				candidate.shortBy += shortBy(refusal, node)
			}
		}
		if len(refusals) == 0 {
			feasible = append(feasible, id)
		}
		candidates[id] = candidate
	}
	if scored && len(feasible) > 1 {
		for _, id := range feasible {
			candidates[id].Scores = &results[id].Scores
		}
	}
	return candidates
}

func compareCandidates(a, b Candidate) int {
	switch {
	case a.Chosen || b.Chosen:
		return model.TrueFirst(a.Chosen, b.Chosen)
	case a.Scores != nil && b.Scores != nil:
		return cmp.Compare(b.Scores.Total(), a.Scores.Total())
	}
	return cmp.Or(model.FalseFirst(a.lost, b.lost), cmp.Compare(a.fails, b.fails), cmp.Compare(a.shortBy, b.shortBy))
}

// shortBy measures how far a node is from fitting: the share of a request that it lacks, 1 or more for devices, and 1 for any other rule.
// A node that would be too small even when empty is further than any that is only full.
func shortBy(r *model.Refusal, node *model.Node) float64 {
	if r.Devices != nil && r.Devices.Shortage != nil {
		return 1 + float64(model.DevicesInUse-r.Devices.Shortage.Lack)
	}
	if r.Kind != model.RuleResource {
		return 1
	}
	share := 1 - float64(max(r.Have, 0))/float64(r.Need)
	if node.Allocatable.Of(r.Resource) < r.Need {
		return 1 + share
	}
	return share
}
