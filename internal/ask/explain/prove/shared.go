package prove

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// AdviseGroup finds one fix for all of a group, and proves it for them together. It fails only if the context ends.
// Ask first about a group that lacks room, since a fix that lets other replicas start has to find room for both.
func (p *Prover) AdviseGroup(ctx context.Context, g *group.Group) (Advice, error) {
	return p.withinBudget(ctx, func() Advice {
		var fix *Fix
		switch {
		case g.Kind == group.SpreadCountsDeadDomain:
			fix = p.withRoom(ctx, remedy.HonorTaints(g), g)
		case needsRoom(g):
			if p.hasPlansToSpare() {
				fix = p.withLeastLimit(ctx, g.Members)
			}
			if fix == nil {
				fix = p.withRoom(ctx, remedy.Remedy{}, g)
			}
		}
		if fix != nil {
			return Advice{Fixes: []Fix{*fix}}
		}
		return p.alikeForAll(ctx, g.Members)
	})
}

// AddSharedFix completes the advice for a workload that has no harmless cure of its own. Where many wait for one cause,
// the others take whatever room is made for one, and only the fix for them all helps it.
func (p *Prover) AddSharedFix(ctx context.Context, outcome *sim.Outcome, own Advice) (Advice, error) {
	if !outcome.HasProblem() || slices.ContainsFunc(own.Fixes, Fix.curesHarmlessly) {
		return own, nil
	}
	groups := group.Find(p.result, p.result.Outcomes)
	at := slices.IndexFunc(groups, func(g *group.Group) bool { return slices.Contains(g.Members, outcome.Whole()) })
	if at < 0 || explain.WhatToDo(groups[at]) != "" {
		return own, nil
	}
	g := groups[at]
	full := slices.IndexFunc(groups, func(other *group.Group) bool { return other.Kind == group.Full })
	if full >= 0 && full != at && needsRoom(g) {
		if _, err := p.AdviseGroup(ctx, groups[full]); err != nil {
			return own, err
		}
	}
	shared, err := p.AdviseGroup(ctx, g)
	if err != nil || len(shared.Fixes) == 0 {
		return own, err
	}
	fix := shared.Fixes[0]
	fix.Effect = fix.Each[slices.Index(g.Members, outcome.Whole())]
	if fix.Places <= 0 && !fix.Cures || slices.ContainsFunc(own.Fixes, func(other Fix) bool { return other.Text == fix.Text }) {
		return own, nil
	}
	workloads := english.Count(len(g.Members), outcome.Whole().Workload.Words().Workload())
	fix.Summary = "One change for the " + workloads + " that have this cause: " + english.LowerFirst(fix.Summary)
	own.Fixes = append(slices.Clip(own.Fixes), fix)
	slices.SortStableFunc(own.Fixes, compareFixes)
	return own, nil
}

// needsRoom reports whether a group's fix adds nodes, among which are those that any full nodes need.
func needsRoom(g *group.Group) bool {
	return g.Kind == group.SpreadCountsDeadDomain || g.Kind == group.Full || g.Kind == group.KeptOff && g.Rule.FillsNode(g.Key)
}

// alikeForAll tries for a whole group what could help its first member, and stops at the first cure that does no harm.
func (p *Prover) alikeForAll(ctx context.Context, members []*sim.Outcome) Advice {
	replicas := 0
	for _, o := range members {
		replicas += o.Worst.Short
	}
	each := make([][]remedy.Proposal, len(members))
	proposalsOf := func(member int) []remedy.Proposal {
		if each[member] == nil {
			each[member] = remedy.For(p.result, members[member], replicas)
		}
		return each[member]
	}
	var fixes []Fix
	for _, proposal := range proposalsOf(0) {
		if remedy.EditsWorkload(proposal.At(1)) {
			proposal = remedy.ForEachMember(proposal, members, proposalsOf)
		}
		fix := p.smallest(ctx, proposal, members)
		if fix == nil {
			continue
		}
		fixes = append(fixes, *fix)
		if fix.curesHarmlessly() && !fix.usesReservedNodes {
			break
		}
	}
	advice := rankFixes(fixes)
	advice.Fixes = advice.Fixes[:min(len(advice.Fixes), 1)]
	return advice
}
