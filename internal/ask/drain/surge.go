package drain

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (q *question) describeUpgrade(document *api.Drain, found *rehearsal) error {
	u := q.Upgrade
	document.Upgrade = &api.Upgrade{
		Provider: u.Provider, Surge: u.surgeFor(q.zones(), len(q.nodes)), MaxUnavailable: u.MaxUnavailable,
		AtOnce: min(u.atOnce(), len(q.nodes)), NotReached: found.worst.notReached, Fresh: found.worst.fresh,
	}
	if document.Fit == api.Sometimes {
		// Trials differ in their tie-breaks too, so the order is to blame only if it alone mends the worst.
		o, err := q.playTrial(q.planned, found.procedure, found.worst.trial, found.working)
		if err != nil {
			return err
		}
		if o.passes() {
			document.Upgrade.WorkingOrder = found.working
		}
	}
	return q.findSurge(document, found)
}

// zones counts those of the nodes to drain.
func (q *question) zones() int {
	scenario := q.planned.Scenario()
	nodes := slices.DeleteFunc(slices.Clone(scenario.Nodes), func(node *model.Node) bool { return !q.selects(node) })
	return max(1, len(model.ValuesOf(model.Label(scenario.Keys.Zone), nodes)))
}

func (q *question) selects(node *model.Node) bool {
	return slices.ContainsFunc(q.Selectors, func(selector model.Term) bool { return selector.MatchesNode(node) })
}

// withSurge returns the upgrade with so many extra nodes. Nodes go without one only if there are none, or on EKS.
func (u Upgrade) withSurge(surge int) *Upgrade {
	u.Surge, u.MaxUnavailable = surge, max(u.MaxUnavailable, 1)
	if surge > 0 && u.Provider != api.EKS {
		u.MaxUnavailable = 0
	}
	return &u
}

// findSurge finds the least surge at which no replica waits for a node, and no quorum is lost, in any trial.
// Budgets that would block whatever the room are broken, so that their replicas count too.
func (q *question) findSurge(document *api.Drain, found *rehearsal) (err error) {
	tried := map[int]*rehearsal{}
	if u := *q.Upgrade; u.Surge != PerZone && u == *u.withSurge(u.Surge) && len(found.blockers) == 0 {
		tried[u.Surge] = found
	}
	suffices := func(surge int) bool {
		if tried[surge] == nil && err == nil {
			p := procedure{nodes: q.nodes, force: true, breaksBudgets: true, upgrade: q.Upgrade.withSurge(surge)}
			tried[surge], err = q.rehearse(q.planned, p, func(o *outcome) bool { return o.waits > 0 })
		}
		losesQuorum := func(b blocker) bool { return b.Cause == api.NoQuorum }
		return err == nil && !tried[surge].waited && !slices.ContainsFunc(tried[surge].blockers, losesQuorum)
	}
	var needed int
	switch {
	case suffices(0):
	case suffices(1):
		needed = 1
	case len(q.nodes) > 1 && suffices(min(q.zones(), len(q.nodes))):
		needed = grow.Fewest(2, min(q.zones(), len(q.nodes)), 0, suffices)
	case len(q.nodes) > 1 && suffices(len(q.nodes)):
		needed = grow.Fewest(2, len(q.nodes), 2*q.zones(), suffices)
	default:
		return err
	}
	if err != nil {
		return err
	}
	document.SurgeNeeded = &needed
	for zone := range tried[0].zones {
		if document.SurgeByZone == nil {
			document.SurgeByZone = map[string]int{}
		}
		document.SurgeByZone[zone] = max(1, tried[needed].worst.mostExtras[zone])
	}
	return nil
}
