package remedy

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// HonorTaints keeps nodes that are down out of the count of a group's spreads.
func HonorTaints(g *group.Group) Remedy {
	r := Remedy{
		Summary: "Set nodeTaintsPolicy: Honor on each spread, so that nodes that are down do not count.",
		GivesUp: "an even spread while a whole domain is down or tainted; the change also restarts their pods",
	}
	for _, o := range g.Members {
		for _, spread := range o.Template().Shape.Spread {
			if spread.Hard && spread.Key == g.Key && !spread.HonorTaints {
				r.Edits = append(r.Edits, model.Edit{
					Kind: model.EditHonorTaints, Workload: o.Workload, Rule: model.RuleSpread, Field: spread.Source.Field,
				})
			}
		}
	}
	return r
}

func newNodesOf(result *sim.Result, additions []grow.Addition) (nodes []*model.Node) {
	for _, add := range additions {
		for number, left := 1, add.Nodes; left > 0; number++ {
			name := add.Like.Name + "-new-" + strconv.Itoa(number)
			if _, taken := result.Cluster.Lookup(name); !taken {
				nodes = append(nodes, nodepool.NewNodeLike(add.Like, name))
				left--
			}
		}
	}
	return nodes
}

// AndNodes has a remedy add some nodes as well. With includesRoom, they are in part those of another cause's fix.
func AndNodes(result *sim.Result, first Remedy, additions []grow.Addition, includesRoom bool) Remedy {
	nodes := newNodesOf(result, additions)
	if nodes == nil {
		return first
	}
	var pools, zones, parts []string
	byPool := map[string]int{}
	for _, add := range additions {
		pools, zones = append(pools, add.Pool), append(zones, add.Like.Labels[result.Scenario().Keys.Zone])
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
		summary += ", in " + explain.Domains(result.Scenario().Keys, result.Scenario().Keys.Zone, zones)
	}
	return first.and(oneEdit(model.Edit{Kind: model.EditAddNodes, Nodes: nodes}, english.Sentence("%s", summary), api.CostOfNodes))
}

// and joins to a remedy another that only makes room for it. Either may be empty.
func (r Remedy) and(room Remedy) Remedy {
	switch {
	case room.Edits == nil:
		return r
	case r.Edits == nil:
		return room
	}
	return Remedy{Edits: slices.Concat(r.Edits, room.Edits), Summary: r.Summary + " " + room.Summary, GivesUp: r.GivesUp}
}

// EditsWorkload is false for a remedy that changes what workloads share: nodes, a quota, an account or a device class.
func EditsWorkload(r Remedy) bool {
	first := r.Edits[0]
	return first.Workload != nil && first.Kind != model.EditQuota && first.Kind != model.EditCreateAccount &&
		(first.Devices == nil || first.Devices.Class == "")
}

// ForEachMember joins to a proposal for the first member the like of it for each of the others that has one.
func ForEachMember(first Proposal, members []*sim.Outcome, proposalsOf func(member int) []Proposal) Proposal {
	alike, pattern := []Proposal{first}, first.At(1).Edits
	for member := 1; member < len(members); member++ {
		own := proposalsOf(member)
		at := slices.IndexFunc(own, func(p Proposal) bool {
			return slices.EqualFunc(p.At(1).Edits, pattern, func(a, b model.Edit) bool {
				return a.Workload == members[member].Workload && a.Kind == b.Kind && a.Rule == b.Rule && a.Taint == b.Taint &&
					a.Amount.Resource == b.Amount.Resource && a.Requirement.String() == b.Requirement.String()
			})
		})
		if at >= 0 {
			alike = append(alike, own[at])
		}
	}
	joint := first
	joint.At = func(size int) Remedy {
		r, same := first.At(size), true
		for _, p := range alike[1:] {
			own := p.At(min(size, p.Most))
			r.Edits, same = slices.Concat(r.Edits, own.Edits), same && own.Summary == r.Summary
			r.Drastic = r.Drastic || own.Drastic
		}
		noun := members[0].Workload.Words().Workload()
		switch {
		case len(alike) == 1:
		case same && len(alike) == len(members):
			r.Summary = fmt.Sprintf("For each %s, %s", noun, english.LowerFirst(r.Summary))
		default:
			r.Summary = fmt.Sprintf("For %s, %s Do likewise for %s.", members[0].Workload, english.LowerFirst(r.Summary),
				english.Count(len(alike)-1, "other "+noun))
		}
		return r
	}
	return joint
}
