package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// stance is what a placed replica's rule asks of the newcomers that it selects.
type stance uint8

const (
	repels   stance = iota // required anti-affinity
	requires               // required affinity, which only adds to scores
	prefers                // soft affinity or anti-affinity
)

// carriedRule is a peer rule together with where the replicas that have it are.
type carriedRule struct {
	rule     *model.PeerRule
	stance   stance
	carriers tally
}

// carry returns the tallies that the shape's own peer rules are counted in.
func (c *census) carry(shape *model.Shape) []*tally {
	var tallies []*tally
	for kind, rules := range [...][]model.PeerRule{
		repels: shape.AntiAffinity, requires: shape.Affinity, prefers: shape.SoftAffinity,
	} {
		for i := range rules {
			tallies = append(tallies, &c.query(rules[i].Peers, true).carry(&rules[i], stance(kind)).carriers)
		}
	}
	return tallies
}

func (q *query) carry(rule *model.PeerRule, kind stance) *carriedRule {
	for _, known := range q.carried {
		if known.stance == kind && known.rule.Key == rule.Key && known.rule.Weight == rule.Weight {
			return known
		}
	}
	carried := &carriedRule{rule: rule, stance: kind}
	q.carried = append(q.carried, carried)
	for _, g := range q.groups {
		g.carried++
	}
	return carried
}

func (v *view) compileAffinity() {
	shape, profile := v.shape, v.shape.Profile
	v.compileRequiredAffinity()
	for i := range shape.AntiAffinity {
		rule := &shape.AntiAffinity[i]
		v.exclude(v.countPeers(rule.Peers, rule.Key), model.RulePodAntiAffinity, rule)
	}
	scored := profile.Weights[model.ScorePodAffinity] != 0 && (!profile.OwnPreferencesOnly || len(shape.SoftAffinity) > 0)
	if scored {
		for _, rule := range shape.SoftAffinity {
			v.pulls = append(v.pulls, pull{v.countPeers(rule.Peers, rule.Key), rule.Weight})
		}
	}
	for _, q := range v.group.selectedBy {
		for _, carried := range q.carried {
			rule := carried.rule
			switch {
			case carried.stance == repels:
				v.exclude(v.count(&carried.carriers, model.Label(rule.Key)), model.RuleNeighbourAntiAffinity, rule)
			case carried.stance == requires && scored:
				v.pulls = append(v.pulls, pull{v.count(&carried.carriers, model.Label(rule.Key)), profile.HardAffinityWeight})
			case scored:
				v.pulls = append(v.pulls, pull{v.count(&carried.carriers, model.Label(rule.Key)), rule.Weight})
			}
		}
	}
}

func (v *view) countPeers(peers model.Peers, key string) *counter {
	return v.count(&v.cluster.census.query(peers, true).placed, model.Label(key))
}

// exclusion refuses a node whose domain holds more rivals than are allowed.
type exclusion struct {
	rivals  *counter
	allowed int32
	refusal model.Refusal
}

func (v *view) exclude(rivals *counter, kind model.RuleKind, rule *model.PeerRule) {
	v.peerChecks = append(v.peerChecks, &exclusion{rivals: rivals, refusal: model.Refusal{Kind: kind, Peer: rule, Source: rule.Source}})
}

func (x *exclusion) refuses(node NodeID) bool {
	return x.rivals.inDomainOf(node) > x.allowed && x.rivals.topology.labelled.has(node)
}

func (x *exclusion) explain(node NodeID) model.Refusal {
	refusal := x.refusal
	refusal.Have = int64(x.rivals.inDomainOf(node))
	return refusal
}

// attachment refuses a node whose domain holds no peer.
type attachment struct {
	rule  *model.PeerRule
	peers *counter
	// founding, if set, holds the counters of all the shape's attachments: while
	// they are all zero the replica may start the group anywhere.
	founding []*counter
}

func (v *view) compileRequiredAffinity() {
	rules := v.shape.Affinity
	if len(rules) == 0 {
		return
	}
	peers := rules[0].Peers
	for _, rule := range rules[1:] {
		peers = peers.And(rule.Peers)
	}
	counters := make([]*counter, len(rules))
	for i := range rules {
		counters[i] = v.countPeers(peers, rules[i].Key)
		check := &attachment{rule: &rules[i], peers: counters[i]}
		if peers.Include(v.shape.Namespace, v.shape.Labels) {
			check.founding = counters
		}
		v.peerChecks = append(v.peerChecks, check)
	}
}

func (a *attachment) refuses(node NodeID) bool {
	switch {
	case !a.peers.topology.labelled.has(node):
		return true
	case a.peers.inDomainOf(node) > 0:
		return false
	}
	for _, k := range a.founding {
		if k.total > 0 {
			return true
		}
	}
	return a.founding == nil
}

func (a *attachment) explain(node NodeID) model.Refusal {
	return model.Refusal{
		Kind: model.RulePodAffinity, Peer: a.rule, Source: a.rule.Source,
		MissingKey: !a.peers.topology.labelled.has(node),
	}
}

// pull draws a replica towards the domains that hold certain others, or with a
// negative weight pushes it away.
type pull struct {
	others *counter
	weight int64
}

func (v *view) scorePodAffinity(entrants []entrant) {
	if len(v.pulls) == 0 {
		return
	}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range entrants {
		e := &entrants[i]
		e.raw = 0
		for _, p := range v.pulls {
			if p.others.topology.labelled.has(e.node) {
				e.raw += p.weight * int64(p.others.inDomainOf(e.node))
			}
		}
		least, most = min(least, e.raw), max(most, e.raw)
	}
	if least == most {
		return
	}
	weight := v.shape.Profile.Weights[model.ScorePodAffinity]
	for i := range entrants {
		e := &entrants[i]
		e.scores[model.ScorePodAffinity] = weight * int64(100*(float64(e.raw-least)/float64(most-least)))
	}
}
