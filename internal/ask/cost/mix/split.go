package mix

// Pools that share no replica, such as those that taints set apart, are searched one at a time. A trial of one part costs a
// fraction of the whole's, and a part that has been proved is not put at risk by each change to another. What the parts
// come to is then tried as one mix, with a seed that none of them has seen.

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// split returns a search for each part. It returns nil if there is only one, or if the whole is too small to gain by it.
func (s *search) split() (searches []*search) {
	const leastTrialWork = 150
	// A quota that refuses replicas would refuse fewer in a part.
	rejects := slices.ContainsFunc(s.planned.Outcomes, func(o *sim.Outcome) bool { return o.Worst.Rejected > 0 })
	if len(s.parts) < 2 || s.trialWork < leastTrialWork || rejects {
		return nil
	}
	reach := s.reachOfWorkloads()
	var classes []*class
	for _, w := range s.fresh.originals {
		if set, placed := reach[w]; placed {
			classes = append(classes, &class{takers: set})
		}
	}
	parts := connected(classes)
	if len(parts) < 2 {
		return nil
	}
	for at, part := range parts {
		inner := newSearch(s.ctx, s.marketWithin(part, reach))
		inner.isSplit, inner.whole, inner.scope, inner.parts = true, s, part, []offerSet{part}
		inner.seed += uint64(1+at) * partSeedStep
		searches = append(searches, inner)
	}
	s.isSplit = true
	s.shareWork(searches)
	return searches
}

// shareWork gives the parts what is left of the work once each has had its trials and the whole has had its own.
// Half is shared equally, since a small part has as many swaps to try as a large one.
func (s *search) shareWork(parts []*search) {
	const trialsNeeded = 100
	left := max(0, workBudget-trialsNeeded*s.trialWork)
	for _, part := range parts {
		part.allowance = (left/len(parts) + left*part.trialWork/s.trialWork) / 2
		part.budget = part.allowance
	}
}

// reachOfWorkloads returns, for each workload with replicas to place, the columns that it may use, and those of its rules' peers.
func (m *market) reachOfWorkloads() map[*model.Workload]offerSet {
	reach := map[*model.Workload]offerSet{}
	extend := func(w *model.Workload, more offerSet) {
		if known, found := reach[w]; found {
			more = more.union(known)
		}
		reach[w] = more
	}
	byNamespace := map[string][]*demand{}
	for _, d := range m.demands {
		byNamespace[d.shape.Namespace] = append(byNamespace[d.shape.Namespace], d)
	}
	for _, d := range m.demands {
		extend(d.original, d.takers)
		for _, peers := range peersBeyondOwnNodes(d.shape) {
			others := m.demands
			if !peers.AnyNamespace && len(peers.Namespaces) == 1 {
				others = byNamespace[peers.Namespaces[0]]
			}
			for _, other := range others {
				if other.takers != d.takers && peers.Include(other.shape.Namespace, other.shape.Labels) {
					extend(d.original, other.takers)
				}
			}
		}
	}
	for at, w := range m.fresh.Workloads {
		hosts := map[string]bool{}
		for _, replica := range w.Replicas {
			if replica.Node != "" {
				hosts[replica.Node] = true
			}
		}
		if _, placed := reach[m.fresh.originals[at]]; placed && len(hosts) > 0 {
			extend(m.fresh.originals[at], newOfferSet(len(m.columns), func(column int) bool { return hosts[m.columns[column].node.Name] }))
		}
	}
	return reach
}

// peersBeyondOwnNodes returns the replicas that may decide whether a shape fits, even from nodes that it cannot use.
func peersBeyondOwnNodes(shape *model.Shape) (all []model.Peers) {
	for _, rule := range shape.Affinity {
		all = append(all, rule.Peers)
	}
	for _, rule := range shape.AntiAffinity {
		if rule.Key != model.HostnameLabel {
			all = append(all, rule.Peers)
		}
	}
	for _, spread := range shape.Spread {
		if spread.Hard {
			all = append(all, spread.Peers)
		}
	}
	return all
}

// marketWithin leaves out the workloads of the other parts. Those of no part, such as daemons, stay.
func (m *market) marketWithin(part offerSet, reach map[*model.Workload]offerSet) *market {
	isOwn := func(w *model.Workload) bool {
		set, placed := reach[w]
		return placed && set.within(part)
	}
	inner, fresh := *m, &freshScenario{Scenario: m.fresh.Scenario}
	fresh.Workloads = nil
	for at, original := range m.fresh.originals {
		if _, placed := reach[original]; !placed || isOwn(original) {
			fresh.Workloads, fresh.originals = append(fresh.Workloads, m.fresh.Workloads[at]), append(fresh.originals, original)
		}
	}
	inner.fresh = fresh
	inner.demands = slices.DeleteFunc(slices.Clone(m.demands), func(d *demand) bool { return !isOwn(d.original) })
	inner.presences = nil
	for _, p := range m.presences {
		if isOwn(p.Workload) {
			inner.presences = append(inner.presences, p)
		}
	}
	return &inner
}

// joinParts searches each part, and tries what they come to as one mix. A part that then lacks something gets more nodes.
// It leaves no best mix if that does not end with one that holds.
func (s *search) joinParts(parts []*search) error {
	const mostRounds = 8
	for _, part := range parts {
		if err := part.run(); err != nil || part.best == nil {
			return err
		}
	}
	for round := 0; round < mostRounds && len(parts) > 0; round++ {
		purchase := s.joined(parts)
		if !s.necessary.Allows(purchase) {
			break
		}
		found, lacks, err := s.consider(purchase)
		if found != nil {
			found.addTrialsOf(parts)
		}
		if err != nil || lacks == nil {
			return err
		}
		for _, part := range parts {
			own := slices.DeleteFunc(slices.Clone(lacks), func(l lack) bool { return l.helpers.intersection(part.scope).empty() })
			if len(own) == 0 {
				continue
			}
			if err := part.replaceBest(own); err != nil {
				return err
			}
		}
	}
	return nil
}

// joined returns the best purchases of the parts, and the nodes that only the workloads of no part need.
func (s *search) joined(parts []*search) (purchase cover.Purchase) {
	for _, part := range parts {
		for _, e := range part.best.purchase {
			purchase = purchase.With(e.Item, e.Count)
		}
	}
	b := &rowBuilder{market: s.market}
	for i := range s.presences {
		b.addPresence(&s.presences[i])
	}
	return s.problem(b.otherRows).Complete(purchase)
}

// addTrialsOf counts the trials that every part of a mix has passed by itself, and names what waited in those.
func (c *candidate) addTrialsOf(parts []*search) {
	fewest := parts[0].best.trials
	for _, part := range parts {
		fewest = min(fewest, part.best.trials)
		for _, u := range part.best.unhelped {
			if part.places(u.Object) {
				c.addUnhelped(u)
			}
		}
	}
	c.trials += fewest
}

func (m *market) places(workload api.Object) bool {
	return slices.ContainsFunc(m.demands, func(d *demand) bool { return d.original.Object() == workload })
}

// isForAnotherPart is true of a replica, such as a hook's, that has no demand and waits for the nodes of another part.
func (s *search) isForAnotherPart(shape *model.Shape) bool {
	return s.whole != nil && shape.Binding == model.Scheduled && s.sites.taking(shape).intersection(s.scope).empty()
}
