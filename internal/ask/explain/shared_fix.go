package explain

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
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
			fix = p.withRoom(ctx, honorTaints(g), g)
		case g.Kind == group.Full || g.Kind == group.KeptOff && g.Rule.FillsNode(g.Key):
			fix = p.withRoom(ctx, remedy{}, g)
		}
		if fix != nil {
			return Advice{Fixes: []Fix{*fix}}
		}
		return p.alikeForAll(ctx, g.Members)
	})
}

func honorTaints(g *group.Group) remedy {
	r := remedy{
		summary: "Set nodeTaintsPolicy: Honor on each spread, so that nodes that are down do not count.",
		givesUp: "an even spread while a whole domain is down or tainted; the change also restarts their pods",
	}
	for _, o := range g.Members {
		for _, spread := range o.Template().Shape.Spread {
			if spread.Hard && spread.Key == g.Key && !spread.HonorTaints {
				r.edits = append(r.edits, model.Edit{
					Kind: model.EditHonorTaints, Workload: o.Workload, Rule: model.RuleSpread, Field: spread.Source.Field,
				})
			}
		}
	}
	return r
}

// withRoom proves a remedy, which may be empty, together with the new nodes that the group then needs.
// It starts from a lower bound, and adds more after the first trial that leaves some waiting.
func (p *Prover) withRoom(ctx context.Context, first remedy, g *group.Group) *Fix {
	topUp, wanted := grow.NewTopUp(p.result, slices.Concat(g.Members, p.lackRoom)), p.deservingRoom(g)
	if p.room != nil {
		topUp.StartFrom(p.room)
	}
	includesRoom := len(topUp.Additions()) > 0
	if first.edits == nil {
		topUp.Raise(p.result.End(), wanted)
	} else {
		topUp.AllowFor(g.Members)
	}
	for tries := plansForOne / 2; ; tries-- {
		r := p.andNodes(first, topUp.Additions(), includesRoom)
		if r.edits == nil {
			return nil
		}
		raised := false
		patch, result := p.planWith(ctx, r.edits, func(end sim.TrialEnd) bool {
			// The last plan runs to its end whatever it leaves waiting, so that there is something to judge.
			raised = tries > 1 && p.plansLeft > 0 && topUp.Raise(end, wanted)
			return !raised
		})
		switch {
		case raised:
			continue
		case result == nil:
			return nil
		case g.Kind == group.Full:
			p.room, p.lackRoom = topUp, g.Members
		}
		return p.judge(r, patch, result, g.Members)
	}
}

// deservingRoom tells the workloads that new nodes must be enough for: the group,
// those that lacked room already, and those that are well and must stay so.
func (p *Prover) deservingRoom(g *group.Group) func(*model.Workload) bool {
	troubled := map[note.Subject]bool{}
	for _, o := range p.result.Outcomes {
		if o.Unplaced() {
			troubled[o.Workload.Subject()] = true
		}
	}
	for _, o := range slices.Concat(g.Members, p.lackRoom) {
		delete(troubled, o.Workload.Subject())
	}
	return func(w *model.Workload) bool { return !troubled[w.Subject()] }
}

func (p *Prover) newNodesOf(additions []grow.Addition) (nodes []*model.Node) {
	for _, add := range additions {
		for number, left := 1, add.Nodes; left > 0; number++ {
			name := add.Like.Name + "-new-" + strconv.Itoa(number)
			if _, taken := p.result.Cluster.Lookup(name); !taken {
				nodes = append(nodes, nodepool.NewNodeLike(add.Like, name))
				left--
			}
		}
	}
	return nodes
}

// andNodes has a remedy add some nodes as well. With includesRoom, they are in part those of another cause's fix.
func (p *Prover) andNodes(first remedy, additions []grow.Addition, includesRoom bool) remedy {
	nodes := p.newNodesOf(additions)
	if nodes == nil {
		return first
	}
	var pools, zones, parts []string
	byPool := map[string]int{}
	for _, add := range additions {
		pools, zones = append(pools, add.Pool), append(zones, add.Like.Labels[p.result.Scenario().Keys.Zone])
		byPool[add.Pool] += add.Nodes
	}
	for i, pool := range slices.Compact(pools) {
		if i == 0 {
			parts = append(parts, english.Count(byPool[pool], "node")+" to pool "+pool)
		} else {
			parts = append(parts, english.Number(byPool[pool])+" to "+pool)
		}
	}
	summary := "add " + english.List(parts)
	if zones = slices.Compact(slices.Sorted(slices.Values(zones))); includesRoom {
		summary += "; these include the ones that the full nodes need"
	} else if zones[0] != "" {
		summary += ", in " + domains(p.result.Scenario().Keys, p.result.Scenario().Keys.Zone, zones)
	}
	adding := oneEdit(model.Edit{Kind: model.EditAddNodes, Nodes: nodes}, sentence("%s", summary), api.CostOfNodes)
	if first.edits == nil {
		return adding
	}
	return remedy{edits: slices.Concat(first.edits, adding.edits), summary: first.summary + " " + adding.summary, givesUp: first.givesUp}
}

// alikeForAll tries for a whole group what could help its first member, and stops at the first cure that does no harm.
func (p *Prover) alikeForAll(ctx context.Context, members []*sim.Outcome) Advice {
	replicas := 0
	for _, o := range members {
		replicas += o.Worst.Short
	}
	each := make([][]proposal, len(members))
	proposalsOf := func(member int) []proposal {
		if each[member] == nil {
			each[member] = p.proposalsFor(members[member], replicas)
		}
		return each[member]
	}
	var fixes []Fix
	for _, proposal := range proposalsOf(0) {
		if editsWorkload(proposal.at(1)) {
			proposal = forEachMember(proposal, members, proposalsOf)
		}
		fix := p.smallest(ctx, proposal, members)
		if fix == nil {
			continue
		}
		fixes = append(fixes, *fix)
		if fix.Cures && len(fix.Harms) == 0 && !fix.usesReservedNodes {
			break
		}
	}
	advice := rankFixes(fixes)
	advice.Fixes = advice.Fixes[:min(len(advice.Fixes), 1)]
	return advice
}

// editsWorkload is false for a remedy that changes what workloads share: nodes, a quota or an account.
func editsWorkload(r remedy) bool {
	return r.edits[0].Workload != nil && r.edits[0].Kind != model.EditQuota && r.edits[0].Kind != model.EditCreateAccount
}

// forEachMember joins to a proposal for the first member the like of it for each of the others that has one.
func forEachMember(first proposal, members []*sim.Outcome, proposalsOf func(member int) []proposal) proposal {
	alike, pattern := []proposal{first}, first.at(1).edits
	for member := 1; member < len(members); member++ {
		own := proposalsOf(member)
		at := slices.IndexFunc(own, func(p proposal) bool {
			return slices.EqualFunc(p.at(1).edits, pattern, func(a, b model.Edit) bool {
				return a.Workload == members[member].Workload && a.Kind == b.Kind && a.Rule == b.Rule && a.Taint == b.Taint &&
					a.Amount.Resource == b.Amount.Resource && a.Requirement.String() == b.Requirement.String()
			})
		})
		if at >= 0 {
			alike = append(alike, own[at])
		}
	}
	joint := first
	joint.at = func(size int) remedy {
		r, same := first.at(size), true
		for _, p := range alike[1:] {
			own := p.at(min(size, p.most))
			r.edits, same = slices.Concat(r.edits, own.edits), same && own.summary == r.summary
			r.drastic = r.drastic || own.drastic
		}
		noun := members[0].Workload.Words().Workload()
		switch {
		case len(alike) == 1:
		case same && len(alike) == len(members):
			r.summary = fmt.Sprintf("For each %s, %s", noun, lowerFirst(r.summary))
		default:
			r.summary = fmt.Sprintf("For %s, %s Do likewise for %s.", members[0].Workload, lowerFirst(r.summary),
				english.Count(len(alike)-1, "other "+noun))
		}
		return r
	}
	return joint
}
