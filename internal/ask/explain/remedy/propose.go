package remedy

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// proposer lists what could help one waiting replica.
type proposer struct {
	*explain.Analysis
	// wanted is how many replicas a change to the nodes should make room for.
	wanted int
}

// waysPast returns the function that lists the ways to get past a kind of rule on some nodes. It is nil unless the kind is Relaxable.
func waysPast(kind model.RuleKind) func(*proposer, *explain.FailedRule, []engine.NodeID) []Proposal {
	//exhaustive:ignore A test holds this to the table of kinds.
	switch kind {
	case model.RuleNodeAffinity, model.RuleConstraint:
		return (*proposer).nodeRuleRemedies
	case model.RuleCordon:
		return (*proposer).cordonRemedies
	case model.RuleTaint:
		return (*proposer).taintRemedies
	case model.RuleNodeState:
		return (*proposer).stateRemedies
	case model.RuleResource:
		return (*proposer).resourceRemedies
	case model.RuleClaimInUse:
		return (*proposer).claimInUseRemedies
	case model.RuleSpread:
		return (*proposer).spreadRemedies
	case model.RulePodAffinity, model.RulePodAntiAffinity:
		return (*proposer).affinityRemedies
	case model.RuleNeighbourAntiAffinity:
		return (*proposer).neighbourRemedies
	case model.RuleReplicaCap:
		return (*proposer).capRemedies
	case model.RuleDevices:
		return (*proposer).deviceRemedies
	}
	return nil
}

// proposals lists what could help a waiting replica.
func (pr *proposer) proposals() (all []Proposal) {
	w := pr.Workload()
	if _, kinds := pr.Change(); kinds != nil && !pr.restoreCouldCross(kinds) {
		all = append(all, fixed(restore(w, kinds)))
	}
	all = slices.Concat(all, RaisedLimits(pr.Result, pr.Outcome), pr.newNodes(pr.Attempt.Shape), noSurgeProposals(pr.Outcome))
	all = slices.Concat(all, pr.claimProposals(), pr.misnamedDevices(), pr.fewerReplicas())
	const mostMisses, mostRules = 6, 3
	var misses []*explain.NearMiss
	for _, m := range pr.NearestMisses() {
		m.Nodes = slices.DeleteFunc(m.Nodes, func(id engine.NodeID) bool { return pr.Nodes[id].Down() })
		if len(m.Nodes) > 0 {
			misses = append(misses, m)
		}
	}
	for _, m := range misses[:min(len(misses), mostMisses)] {
		switch {
		case len(m.Rules) == 0: // it waits for its gang or its turn, not for a node
		case len(m.Rules) == 1:
			all = append(all, pr.remediesFor(m.Rules[0], m.Nodes)...)
		case len(m.Rules) <= mostRules:
			all = append(all, pr.remedyForAll(m)...)
			// Preemption may clear the other rules, once the static one is out of the way.
			static := slices.DeleteFunc(slices.Clone(m.Rules), func(f *explain.FailedRule) bool { return !f.Static() })
			if len(static) == 1 && pr.outranksSome() {
				all = append(all, pr.remediesFor(static[0], m.Nodes)...)
			}
		}
	}
	return append(all, pr.shrunkOntoNewNodes()...)
}

// outranksSome reports whether the replica may preempt any that is placed.
func (pr *proposer) outranksSome() bool {
	for n := range pr.Result.PlacedReplicas() {
		if n.Shape.Priority < pr.Attempt.Shape.Priority {
			return pr.Attempt.Shape.Preempts
		}
	}
	return false
}

// remediesFor lists the ways to get past one rule on some nodes, the gentlest first.
func (pr *proposer) remediesFor(f *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	if !f.Kind.Traits().Relaxable || pr.isBoundary(f) {
		return nil
	}
	return waysPast(f.Kind)(pr, f, nodes)
}

// remedyForAll joins the gentlest edit of the workload for each rule that some nodes fail.
func (pr *proposer) remedyForAll(m *explain.NearMiss) []Proposal {
	var each []Remedy
	for _, f := range m.Rules {
		ways := pr.remediesFor(f, m.Nodes)
		i := slices.IndexFunc(ways, func(p Proposal) bool { return p.At(1).Edits[0].Workload == pr.Workload() })
		if i < 0 {
			return nil
		}
		each = append(each, ways[i].At(1))
	}
	return []Proposal{fixed(joinRemedies(each...))}
}

// editOf starts an edit of the workload at the place where a rule is written.
func (pr *proposer) editOf(f *explain.FailedRule, kind model.EditKind) model.Edit {
	return model.Edit{Kind: kind, Workload: pr.Workload(), Rule: f.Kind, Field: f.Source.Field}
}

// onSomeNodes proposes an edit of the first few of some nodes. The function describes it, given their names.
func (pr *proposer) onSomeNodes(ids []engine.NodeID, edit model.Edit, describe func(names string) Remedy) Proposal {
	return Proposal{Most: min(len(ids), pr.wanted), At: func(size int) Remedy {
		r := describe(pr.Names(ids[:size]))
		r.Edits = []model.Edit{edit}
		for _, id := range ids[:size] {
			r.Edits[0].Nodes = append(r.Edits[0].Nodes, pr.Nodes[id])
		}
		return r
	}}
}

// For lists what could help a workload. Those that change nodes are sized for so many replicas.
// The safest come first, in case the budget runs out.
func For(result *sim.Result, outcome *sim.Outcome, replicas int) (proposals []Proposal) {
	var unselected []model.Taint
	if outcome.Pending > 0 {
		result.Examine(outcome, func(attempt sim.Attempt) {
			pr := &proposer{explain.Analyse(result, outcome, attempt), replicas}
			proposals, unselected = pr.proposals(), pr.unselectedTaints()
		})
	} else if outcome.Rejection != "" {
		proposals = rejectionProposals(outcome, replicas)
	}
	whole := outcome.Whole()
	proposals = slices.Concat(proposals, pinProposals(result, whole), diskProposals(result, whole), minimumProposals(whole))
	for i := range proposals {
		r := proposals[i].At(1)
		proposals[i].rank = r.Rank()
		proposals[i].UsesReservedNodes = slices.ContainsFunc(r.Edits, func(e model.Edit) bool {
			return e.Kind == model.EditTolerate && slices.Contains(unselected, e.Taint)
		})
	}
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return cmp.Compare(a.rank, b.rank) })
	return proposals
}
