package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// remedy is something that might help, and is not proved yet.
type remedy struct {
	edits            []model.Edit
	summary, givesUp string
}

// proposal is a remedy in each of its sizes, from 1 to most. The smallest that does as well as the largest is kept.
type proposal struct {
	most int
	at   func(size int) remedy
}

func fixed(r remedy) proposal { return proposal{1, func(int) remedy { return r }} }

// proposals lists what could help a waiting replica.
func (s *analysis) proposals() (all []proposal) {
	w := s.workload()
	if _, kinds := s.change(); kinds != nil && !s.restoreCouldCross(kinds) {
		all = append(all, fixed(restore(w, kinds)))
	}
	all = append(append(all, s.newNodes()...), noSurgeProposals(s.outcome)...)
	const mostMisses, mostRules = 6, 3
	var misses []*nearMiss
	for _, m := range s.nearestMisses() {
		m.nodes = slices.DeleteFunc(m.nodes, func(id engine.NodeID) bool { return s.nodes[id].Down() })
		if len(m.nodes) > 0 {
			misses = append(misses, m)
		}
	}
	for _, m := range misses[:min(len(misses), mostMisses)] {
		switch {
		case len(m.rules) == 0: // it waits for its gang or its turn, not for a node
		case len(m.rules) == 1:
			all = append(all, s.remediesFor(m.rules[0], m.nodes)...)
		case len(m.rules) <= mostRules:
			all = append(all, s.remedyForAll(m)...)
			// Where it may evict, the rule that rules it out can be all that needs mending.
			if static := slices.DeleteFunc(slices.Clone(m.rules), func(o *failedRule) bool { return !o.static() }); len(static) == 1 && s.outranksSome() {
				all = append(all, s.remediesFor(static[0], m.nodes)...)
			}
		}
	}
	return all
}

func (s *analysis) outranksSome() bool {
	for n := range s.result.PlacedReplicas() {
		if n.Shape.Priority < s.attempt.Shape.Priority {
			return s.attempt.Shape.Preempts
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

func noSurgeProposals(outcome *sim.Outcome) []proposal {
	whole := outcome.Whole()
	w := whole.Workload
	r := remedy{edits: []model.Edit{{Kind: model.EditStrategy, Workload: w}}, givesUp: "one " + w.Words().Replica() + "'s capacity while the rollout runs"}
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

// remedyForAll joins the gentlest edit of the workload for each of several rules.
func (s *analysis) remedyForAll(m *nearMiss) []proposal {
	var joined remedy
	var summaries, costs []string
	for _, o := range m.rules {
		ways := s.remediesFor(o, m.nodes)
		i := slices.IndexFunc(ways, func(p proposal) bool { return p.at(1).edits[0].Workload == s.workload() })
		if i < 0 {
			return nil
		}
		r := ways[i].at(1)
		joined.edits = append(joined.edits, r.edits...)
		summaries = append(summaries, r.summary)
		costs = append(costs, r.givesUp)
	}
	costs = slices.DeleteFunc(costs, costsNothing)
	joined.summary = strings.Join(summaries, " ")
	joined.givesUp = cmp.Or(strings.Join(costs, "; "), costOfASlip)
	return []proposal{fixed(joined)}
}

// The costs of remedies that give up nothing in themselves.
const (
	costOfASlip      = "nothing, if it was a slip"
	costOfAUnitSlip  = "nothing, if the unit was a slip"
	costOfATrueLabel = "nothing if the label is true of it; other workloads that select it may move in"
)

func costsNothing(cost string) bool {
	return cost == costOfASlip || cost == costOfAUnitSlip || cost == costOfATrueLabel
}

// remediesFor lists the ways to clear one obstacle on some nodes, the gentlest first.
func (s *analysis) remediesFor(o *failedRule, nodes []engine.NodeID) (ways []proposal) {
	if s.protected(o) {
		return nil
	}
	edit := func(kind model.EditKind) model.Edit {
		return model.Edit{Kind: kind, Workload: s.workload(), Rule: o.Kind, Field: o.Source.Field}
	}
	offer := func(e model.Edit, givesUp, format string, args ...any) {
		ways = append(ways, fixed(remedy{[]model.Edit{e}, sentence(format, args...), givesUp}))
	}
	switch o.Kind {
	case model.RuleNodeAffinity, model.RuleConstraint:
		meant, sure := s.correction(o)
		for _, r := range meant {
			e, givesUp := edit(model.EditCorrect), "the choice of nodes as it is written; berth cannot tell which value was meant"
			e.Requirement = r
			if sure {
				givesUp = costOfASlip
			}
			if !s.protectedKey(r.Key) {
				offer(e, givesUp, "correct %s to %s", o.name(), r)
			}
		}
		ways = append(ways, s.relabel(o, nodes)...)
		e := edit(model.EditSoften)
		e.Requirement, _ = o.soleRequirement()
		if o.Kind == model.RuleConstraint {
			offer(e, "that constraint: tasks may run on nodes that fail it", "drop %s", o.name())
		} else if o.Rule.Origin == model.FromBlock && e.Requirement.Scope == model.InName {
			offer(e, "the pin: replicas may run on other nodes", "drop %s", o.name())
		} else {
			offer(e, "the guarantee: replicas may run on nodes that fail it", "make %s a preference", o.name())
		}
	case model.RuleCordon:
		ways = append(ways, s.reopen("uncordon", nodes))
	case model.RuleNodeState:
		if o.State.SetByOperator() {
			ways = append(ways, s.reopen("activate", nodes))
		}
	case model.RuleTaint:
		// A node that is failing, starting or leaving is no place to send a replica.
		if !nodepool.IsTransient(o.Taint) {
			e := edit(model.EditTolerate)
			e.Taint, e.Field = o.Taint, ""
			offer(e, "what the taint keeps "+s.names(o.nodes)+" for", "tolerate exactly %s", o.name())
		}
	case model.RuleSpread:
		if !o.Spread.HonorTaints && !o.MissingKey {
			offer(edit(model.EditHonorTaints), "an even spread when a whole domain is tainted or down",
				"set nodeTaintsPolicy: Honor on %s, so that tainted nodes do not count", o.name())
		}
		offer(edit(model.EditSoften), "the guarantee of an even spread", "make %s a preference, with whenUnsatisfiable: ScheduleAnyway", o.name())
	case model.RulePodAffinity, model.RulePodAntiAffinity:
		offer(edit(model.EditSoften), "the guarantee: replicas may run where the rule does not hold", "make %s a preference", o.name())
	case model.RuleNeighbourAntiAffinity:
		if blockers := s.blockers(o, nodes); blockers != nil && blockers[0].Workload.Template != nil {
			if other := blockers[0].Workload; ownAntiAffinity(other.Template.Shape, o.Peer) != nil {
				offer(model.Edit{Kind: model.EditSoften, Workload: other, Rule: model.RulePodAntiAffinity, Field: ownAntiAffinity(other.Template.Shape, o.Peer).Source.Field},
					"the isolation of "+other.Name+", which is also restarted", "make the anti-affinity of %s to %s a preference", other, peersText(o.Peer))
			}
		}
	case model.RuleClaimInUse:
		ways = append(ways, recreateProposals(s.outcome.Whole())...)
	case model.RuleReplicaCap:
		ways = append(ways, proposal{s.outcome.Shortfall(), func(more int) remedy {
			e := edit(model.EditRaiseCap)
			e.Amount.Value = o.Need + int64(more)
			return remedy{[]model.Edit{e}, sentence("raise max_replicas_per_node to %d", e.Amount.Value), "some safety: losing one node then takes more tasks"}
		}})
	case model.RuleResource:
		if meant := s.inSmallerUnit(o); meant > 0 {
			ways = append(ways, lower(s.workload(), o.Resource, o.Need, meant, costOfAUnitSlip))
		} else if to := s.largestThatFits(o, nodes); to > 0 {
			ways = append(ways, lower(s.workload(), o.Resource, o.Need, to, headroom))
		}
	}
	return ways
}

func (s *analysis) someNodes(ids []engine.NodeID, edit model.Edit, describe func(names string) (summary, givesUp string)) proposal {
	return proposal{min(len(ids), s.outcome.Shortfall()), func(size int) remedy {
		e := edit
		for _, id := range ids[:size] {
			e.Nodes = append(e.Nodes, s.nodes[id])
		}
		summary, givesUp := describe(s.names(ids[:size]))
		return remedy{[]model.Edit{e}, summary, givesUp}
	}}
}

func (s *analysis) reopen(verb string, nodes []engine.NodeID) proposal {
	return s.someNodes(nodes, model.Edit{Kind: model.EditUncordon}, func(names string) (string, string) {
		return sentence("%s %s", verb, names), "whatever it was closed for; check that its maintenance is over"
	})
}

// relabel offers to add a label where it is absent. One that states a fact about a machine is not for berth to invent.
func (s *analysis) relabel(o *failedRule, nodes []engine.NodeID) []proposal {
	r, simple := o.soleRequirement()
	if !simple || !selectsValues(r) || r.Scope != model.InLabels || strings.Contains(r.Key, "kubernetes.io/") || r.Key == s.result.Scenario().Keys.Zone {
		return nil
	}
	bare := slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool {
		_, present := s.nodes[id].Get(r.Attribute)
		return present
	})
	if len(bare) == 0 {
		return nil
	}
	return []proposal{s.someNodes(bare, model.Edit{Kind: model.EditLabel, Requirement: r}, func(names string) (string, string) {
		return sentence("label %s with %s=%s", names, r.Key, r.Values[0]), costOfATrueLabel
	})}
}
