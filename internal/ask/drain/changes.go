package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// change is one edit that might help, and has yet to be proved.
type change struct {
	edit model.Edit
	// summary is a clause that starts with a verb.
	summary, givesUp string
}

func editsOf(changes []change) (edits []model.Edit) {
	for _, c := range changes {
		edits = append(edits, c.edit)
	}
	return edits
}

// changesByBudget proposes at most one change for each budget that blocks in any trial. An operator would undo one to its own.
func changesByBudget(found *rehearsal, propose func(blocker) (change, bool)) (changes []change) {
	proposed := map[*model.Budget]bool{}
	for _, b := range found.blockers {
		if b.budget == nil || proposed[b.budget] || b.budget.Operator != "" || b.budget.Switchover {
			continue
		}
		if c, helps := propose(b); helps {
			proposed[b.budget], changes = true, append(changes, c)
		}
	}
	return changes
}

// scaleChanges adds the fewest replicas with which a budget allows an eviction.
func scaleChanges(found *rehearsal) []change {
	const mostAdded = 3
	return changesByBudget(found, func(b blocker) (change, bool) {
		w := b.workload
		if b.Cause != api.NeverAllowed || !mayScale(w) {
			return change{}, false
		}
		for added := 1; added <= mostAdded; added++ {
			b.pods.OwnersScale++
			b.pods.Selected++
			if !budget.NeverAllows(b.budget, b.pods) {
				c := change{
					edit:    model.Edit{Kind: model.EditScale, Workload: w, Amount: model.Amount{Value: int64(w.Desired + added)}},
					summary: fmt.Sprintf("scale %s from %d to %d replicas", w.Object().Path(), w.Desired, w.Desired+added),
					givesUp: "the room for the added replicas",
				}
				if w.Desired == 1 || w.Mode == model.Numbered {
					c.givesUp += ", and the application must be able to run with them"
				}
				return c, true
			}
		}
		return change{}, false
	})
}

// mayScale is false where the count would be put back, or where the workload shows that only one copy may run.
func mayScale(w *model.Workload) bool {
	if w.Template == nil || w.Owner != model.Scalable || w.Autoscaled {
		return false
	}
	if w.HostPath || w.UncheckedDisk || len(w.Template.Shape.SharedDisks) > 0 {
		return false
	}
	return w.Mode == model.Numbered || w.Mode == model.Replicated && (w.Desired > 1 || w.Rollout.Strategy == model.Rolling)
}

// budgetChanges lets one replica go at a time, or those that are not ready. A budget that is spent
// on a replica with no node is doing its job, and is left alone.
func budgetChanges(found *rehearsal) []change {
	return changesByBudget(found, func(b blocker) (change, bool) {
		changed := *b.budget
		c := change{edit: model.Edit{Kind: model.EditBudget, Budget: &changed}}
		var settings []string
		if b.Cause == api.NeverAllowed {
			changed.MinAvailable, changed.MaxUnavailable = nil, &model.Share{Value: 1}
			if budget.NeverAllows(&changed, b.pods) {
				changed.MinAvailable, changed.MaxUnavailable = &model.Share{Value: b.pods.Selected - 1}, nil
			}
			settings = append(settings, changed.Limit())
			c.givesUp = "one replica at a time while nodes are drained"
			if b.pods.Selected+b.pods.Uncreated == 1 {
				c.givesUp = "staying up: a single replica is down while it moves"
			}
		}
		if !b.ready && !changed.AlwaysEvictsUnready && b.Cause != api.NoRoom {
			changed.AlwaysEvictsUnready = true
			settings = append(settings, "unhealthyPodEvictionPolicy: AlwaysAllow")
			if c.givesUp == "" {
				c.givesUp = "protecting pods that run and are not ready, which matters if they hold data"
			}
		}
		c.summary = fmt.Sprintf("give the budget %s %s", changed.Object().Path(), strings.Join(settings, " and "))
		return c, settings != nil
	})
}

// findNodes looks for few nodes to add, with which a rehearsal leaves less wrong. It returns nil if none help.
func (q *question) findNodes(planned *sim.Result, found *rehearsal) (*change, error) {
	worst := found.worst
	if worst.passes() || len(worst.demand) == 0 || q.spent() {
		return nil, nil
	}
	problem := grow.Problem{
		Waiting: worst.demand, Short: worst.short(), Pools: q.poolsFor(planned, worst), Spent: q.spent,
		Try: func(additions []grow.Addition, bound int) (int, error) {
			if q.spent() {
				return worst.short(), nil
			}
			p := found.procedure
			p.newNodes = grow.NewNodes(additions)
			after, err := q.rehearse(planned, p, func(o *outcome) bool { return o.short() > bound })
			if err != nil {
				return 0, err
			}
			return after.mostShort, nil
		},
	}
	answer, err := grow.Search(problem)
	if err != nil || len(answer.Add) == 0 {
		return nil, err
	}
	c := &change{edit: model.Edit{Kind: model.EditAddNodes}}
	var parts []string
	for _, add := range answer.Add {
		for i := range add.Nodes {
			name := unusedName(planned.Cluster, fmt.Sprint(add.Like.Name, "-added-", i+1))
			c.edit.Nodes = append(c.edit.Nodes, nodepool.NewNodeLike(add.Like, name))
		}
		part := english.Count(add.Nodes, "node") + " like " + add.Like.Name
		if zone := add.Like.Labels[planned.Scenario().Keys.Zone]; zone != "" {
			part += " in zone " + zone
		}
		parts = append(parts, part)
	}
	c.summary, c.givesUp = "add "+english.Abridge(parts, mostNamed), "the price of the new nodes"
	if answer.Generous || q.spent() {
		c.summary += ", or perhaps fewer"
	}
	return c, nil
}

// poolsFor returns the pools whose new nodes could help, the larger first. A copy that the selectors would pick too is of no use.
func (q *question) poolsFor(planned *sim.Result, o *outcome) (pools []grow.Pool) {
	scenario := planned.Scenario()
	needs := grow.Needs{Waiting: o.demand, Keys: grow.TopologyKeys(o.demand, scenario.Keys.Zone), Outage: grow.OutageOf(planned)}
	groups := nodepool.Group(scenario.Nodes, scenario.Keys.Zone)
	slices.SortStableFunc(groups, func(a, b model.NodeGroup) int { return len(b.Members) - len(a.Members) })
	for _, group := range groups {
		var members []*model.Node
		for _, member := range group.Members {
			// Another manager would change the size of the quorum.
			if node := scenario.Nodes[member]; !node.Manager && !q.selects(nodepool.NewNodeLike(node, "")) {
				members = append(members, node)
			}
		}
		if kinds := needs.KindsAmong(members, true); kinds != nil {
			pools = append(pools, grow.Pool{Name: group.Name, Kinds: kinds, Most: min(o.short(), 2*len(q.nodes)+2) * len(kinds)})
		}
	}
	return pools
}
