package autoscale

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// provision packs replicas as Karpenter does, and returns those that it leaves. The largest go first. Each takes the first
// node that suits it: one that exists, then a planned one with few replicas, and then a new one. Prices play no part.
func (b *batch) provision(waiting []Replica) []Replica {
	if !slices.ContainsFunc(b.karpenter, func(p *pool) bool { return b.available(p) != nil }) {
		return waiting
	}
	waiting = slices.SortedStableFunc(slices.Values(waiting), func(p, q Replica) int {
		larger := func(r model.Resource) int {
			return cmp.Compare(q.Template.Shape.Requests.Of(r), p.Template.Shape.Requests.Of(r))
		}
		return cmp.Or(larger(model.CPU), larger(model.Memory))
	})
	relaxations := map[*model.Shape][]*model.Shape{}
	domains := map[*offer]bool{}
	for _, r := range waiting {
		if shape := r.Template.Shape; relaxations[shape] == nil {
			relaxations[shape] = relaxationsOf(shape)
			b.addDomains(relaxations[shape][0], domains)
		}
	}
	return b.inPasses(waiting, func(r Replica) bool {
		pools := those(b.karpenter, func(p *pool) bool { return p.serves(r) })
		shape := r.Template.Shape
		if pools == nil {
			return false
		}
		for _, rules := range relaxations[shape] {
			if b.provisionOne(shape, rules, those(pools, func(p *pool) bool { return !p.discourages(shape) })) {
				return true
			}
		}
		// A PreferNoSchedule taint is the last thing that it gives way on.
		return b.provisionOne(shape, shape, those(pools, func(p *pool) bool { return p.discourages(shape) }))
	})
}

func (p *pool) discourages(shape *model.Shape) bool {
	return slices.ContainsFunc(p.Taints, func(t model.Taint) bool {
		return t.Effect == model.PreferNoSchedule && !shape.Tolerations.Tolerate(t)
	})
}

func (b *batch) provisionOne(shape, rules *model.Shape, pools []*pool) bool {
	if pools == nil {
		return false
	}
	if b.placeOnExisting(shape, rules) {
		return true
	}
	// Karpenter sorts its list in place, so ties fall to the last order and not to the claims' age.
	slices.SortStableFunc(b.fewestFirst, func(p, q *claim) int { return p.replicas - q.replicas })
	for _, c := range b.fewestFirst {
		if slices.Contains(pools, c.pool) && b.join(c, shape, rules) {
			return true
		}
	}
	opened := slices.ContainsFunc(pools, func(p *pool) bool { return b.open(p, b.available(p), shape, rules) })
	if opened {
		b.fewestFirst = append(b.fewestFirst, b.claims[len(b.claims)-1])
	}
	return opened
}

// addDomains has a shape's spread count every zone in which a pool could add a node, and one empty node, as Karpenter does.
// The scheduler counts only those that have nodes. added holds the offers that stand for a domain already.
func (b *batch) addDomains(shape *model.Shape, added map[*offer]bool) {
	for _, spread := range shape.Spread {
		if !spread.Hard {
			continue
		}
		seen := map[string]bool{}
		for _, p := range b.karpenter {
			for _, o := range p.offers {
				value := o.zone
				if spread.Key != b.scenario.Keys.Zone {
					value = o.node.Labels[spread.Key]
				}
				if seen[value] || p.Stopped != "" || !p.suits(o, shape) {
					continue
				}
				if !added[o] {
					b.addStandIn(o)
				}
				seen[value], added[o] = true, true
			}
		}
	}
}

// relaxationsOf returns a shape with its preferences made into rules, then with one fewer each time, and last the shape itself.
func relaxationsOf(shape *model.Shape) []*model.Shape {
	// They are built from the last to the first.
	all := []*model.Shape{shape}
	tighten := func(change func(*model.Shape)) {
		next := *all[len(all)-1]
		change(&next)
		all = append(all, &next)
	}
	for i, spread := range shape.Spread {
		// The scheduler's default spread is not in the pod, so Karpenter does not see it.
		if !spread.Hard && !spread.KeyOptional {
			tighten(func(s *model.Shape) {
				s.Spread = slices.Clone(s.Spread)
				s.Spread[i].Hard = true
			})
		}
	}
	// Of the preferred node affinities only the heaviest that is left counts.
	lighterFirst := func(a, b model.NodePreference) int { return cmp.Compare(a.Weight, b.Weight) }
	for _, preference := range slices.SortedStableFunc(slices.Values(shape.Preferences), lighterFirst) {
		rule := model.NodeRule{Kind: model.RuleNodeAffinity, AnyOf: []model.Term{preference.Term}}
		tighten(func(s *model.Shape) { s.NodeRules = append(slices.Clip(shape.NodeRules), rule) })
	}
	for _, rule := range slices.SortedStableFunc(slices.Values(shape.SoftAffinity), givenUpLastFirst) {
		tighten(func(s *model.Shape) {
			if rule.Weight < 0 {
				s.AntiAffinity = append(slices.Clip(s.AntiAffinity), rule)
			} else {
				s.Affinity = append(slices.Clip(s.Affinity), rule)
			}
		})
	}
	slices.Reverse(all)
	return all
}

// givenUpLastFirst undoes Karpenter's order, which gives up affinity before anti-affinity, and of each the heaviest first.
func givenUpLastFirst(a, b model.PeerRule) int {
	return cmp.Or(model.TrueFirst(a.Weight < 0, b.Weight < 0), cmp.Compare(max(a.Weight, -a.Weight), max(b.Weight, -b.Weight)))
}
