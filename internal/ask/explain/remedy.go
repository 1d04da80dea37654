package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// remedy is something that might help, and is not proved yet.
type remedy struct {
	edits            []model.Edit
	summary, givesUp string
	// free is set if it gives up nothing in itself, so that givesUp is only a caveat.
	free bool
	// noLastingCost is set if it mends a mistake, or if what it gives up comes back when a rollout or an outage ends.
	noLastingCost bool
	// drastic is set if it cuts a request by more than half.
	drastic bool
}

// risk is the least safe kind among the edits.
func (r remedy) risk() model.EditKind {
	return slices.MaxFunc(r.edits, func(a, b model.Edit) int { return cmp.Compare(a.Kind, b.Kind) }).Kind
}

// rank orders remedies, the safest first. It leaves room between two kinds of edit.
type rank int

func rankOf(kind model.EditKind) rank { return 2 * rank(kind) }

// rank goes by risk, except that a remedy with no lasting cost comes before buying nodes.
func (r remedy) rank() rank {
	if r.noLastingCost {
		return min(rankOf(r.risk()), rankOf(model.EditAddNodes)-1)
	}
	return rankOf(r.risk())
}

// proposal is a remedy in each of its sizes, from 1 to most. The smallest that does as well as the largest is kept.
type proposal struct {
	most int
	// start, if set, is the size that is likeliest to be the smallest.
	start int
	at    func(size int) remedy

	// The Prover fills these in. usesReservedNodes is as in a Fix.
	rank              rank
	usesReservedNodes bool
}

func fixed(r remedy) proposal { return proposal{most: 1, at: func(int) remedy { return r }} }

// proposals lists what could help a waiting replica.
func (an *analysis) proposals() (all []proposal) {
	w := an.workload()
	if _, kinds := an.change(); kinds != nil && !an.restoreCouldCross(kinds) {
		all = append(all, fixed(restore(w, kinds)))
	}
	all = slices.Concat(all, an.newNodes(an.attempt.Shape), noSurgeProposals(an.outcome))
	all = append(all, an.claimProposals()...)
	const mostMisses, mostRules = 6, 3
	var misses []*nearMiss
	for _, m := range an.nearestMisses() {
		m.nodes = slices.DeleteFunc(m.nodes, func(id engine.NodeID) bool { return an.nodes[id].Down() })
		if len(m.nodes) > 0 {
			misses = append(misses, m)
		}
	}
	for _, m := range misses[:min(len(misses), mostMisses)] {
		switch {
		case len(m.rules) == 0: // it waits for its gang or its turn, not for a node
		case len(m.rules) == 1:
			all = append(all, an.remediesFor(m.rules[0], m.nodes)...)
		case len(m.rules) <= mostRules:
			all = append(all, an.remedyForAll(m)...)
			// Preemption may clear the other rules, once the static one is out of the way.
			static := slices.DeleteFunc(slices.Clone(m.rules), func(f *failedRule) bool { return !f.static() })
			if len(static) == 1 && an.outranksSome() {
				all = append(all, an.remediesFor(static[0], m.nodes)...)
			}
		}
	}
	return append(all, an.shrunkOntoNewNodes()...)
}

// outranksSome reports whether the replica may preempt any that is placed.
func (an *analysis) outranksSome() bool {
	for n := range an.result.PlacedReplicas() {
		if n.Shape.Priority < an.attempt.Shape.Priority {
			return an.attempt.Shape.Preempts
		}
	}
	return false
}

func restore(w *model.Workload, kinds []model.RuleKind) remedy {
	r := remedy{summary: "Revert that edit, and keep the rest of the change.", givesUp: "whatever the edit was for"}
	for _, kind := range kinds {
		r.edits = append(r.edits, model.Edit{Kind: model.EditRestore, Workload: w, Rule: kind})
	}
	return r
}

// noSurgeProposals offers to let each old replica go before its replacement starts.
func noSurgeProposals(outcome *sim.Outcome) []proposal {
	whole := outcome.Whole()
	w := whole.Workload
	r := remedy{edits: []model.Edit{{Kind: model.EditStrategy, Workload: w}}, noLastingCost: whole.Desired > 1}
	r.givesUp = "one " + w.Words().Replica() + "'s capacity while the rollout runs"
	if whole.Desired == 1 {
		r.givesUp = "availability: its only " + w.Words().Replica() + " is down until the new one starts"
	}
	switch {
	case whole.Rollout == nil:
		return nil
	case w.Rollout.Strategy == model.StartFirst:
		r.summary = "Update with order stop-first, so that each old task makes room for its replacement."
	case w.Rollout.Strategy == model.Rolling && w.Rollout.Surge.Value > 0:
		r.summary = fmt.Sprintf("Roll out with maxSurge 0 and maxUnavailable %d, so that each old replica makes room for its replacement.",
			max(1, w.Rollout.Unavailable.Down(w.Desired)))
	default:
		return nil
	}
	return []proposal{fixed(r)}
}

// What the correction of a mistake gives up.
const (
	costOfTypo      = "nothing, if it was a typing mistake"
	costOfWrongUnit = "nothing, if the unit was a mistake"
)

// joinRemedies returns a remedy that does all of these.
func joinRemedies(remedies ...remedy) (joined remedy) {
	var summaries, costs []string
	for _, r := range remedies {
		joined.edits = append(joined.edits, r.edits...)
		joined.drastic = joined.drastic || r.drastic
		summaries = append(summaries, r.summary)
		if !r.free {
			costs = append(costs, r.givesUp)
		}
	}
	joined.summary = strings.Join(summaries, " ")
	joined.givesUp = cmp.Or(strings.Join(costs, "; "), costOfTypo)
	joined.free = len(costs) == 0
	return joined
}

// remediesFor lists the ways to get past one rule on some nodes, the gentlest first.
func (an *analysis) remediesFor(f *failedRule, nodes []engine.NodeID) []proposal {
	if !f.Kind.Traits().Relaxable || an.isBoundary(f) {
		return nil
	}
	return f.explainer().remedies(an, f, nodes)
}

// remedyForAll joins the gentlest edit of the workload for each rule that some nodes fail.
func (an *analysis) remedyForAll(m *nearMiss) []proposal {
	var each []remedy
	for _, f := range m.rules {
		ways := an.remediesFor(f, m.nodes)
		i := slices.IndexFunc(ways, func(p proposal) bool { return p.at(1).edits[0].Workload == an.workload() })
		if i < 0 {
			return nil
		}
		each = append(each, ways[i].at(1))
	}
	return []proposal{fixed(joinRemedies(each...))}
}

// editOf starts an edit of the workload at the place where a rule is written.
func (an *analysis) editOf(f *failedRule, kind model.EditKind) model.Edit {
	return model.Edit{Kind: kind, Workload: an.workload(), Rule: f.Kind, Field: f.Source.Field}
}

// oneEdit returns a remedy of one edit.
func oneEdit(edit model.Edit, summary, givesUp string) remedy {
	return remedy{edits: []model.Edit{edit}, summary: summary, givesUp: givesUp}
}

// onSomeNodes proposes an edit of the first few of some nodes. The function describes it, given their names.
func (an *analysis) onSomeNodes(ids []engine.NodeID, edit model.Edit, describe func(names string) remedy) proposal {
	return proposal{most: min(len(ids), an.wanted), at: func(size int) remedy {
		r := describe(an.names(ids[:size]))
		r.edits = []model.Edit{edit}
		for _, id := range ids[:size] {
			r.edits[0].Nodes = append(r.edits[0].Nodes, an.nodes[id])
		}
		return r
	}}
}
