package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// affinityKind is what a placed replica's rule asks of the newcomers that it selects.
type affinityKind uint8

const (
	hardAntiAffinity affinityKind = iota // required anti-affinity
	hardAffinity                         // required affinity, which only adds to scores
	softAffinity                         // soft affinity or anti-affinity
)

// placedRule is a peer rule together with where the replicas that have it are.
type placedRule struct {
	rule   *model.PeerRule
	kind   affinityKind
	owners nodeCounts
}

// registerRules returns the tallies that the shape's own peer rules are counted in.
func (c *selectorIndex) registerRules(shape *model.Shape) []*nodeCounts {
	var tallies []*nodeCounts
	for kind, rules := range [...][]model.PeerRule{
		hardAntiAffinity: shape.AntiAffinity, hardAffinity: shape.Affinity, softAffinity: shape.SoftAffinity,
	} {
		for i := range rules {
			tallies = append(tallies, &c.selection(rules[i].Peers, true).register(&rules[i], affinityKind(kind)).owners)
		}
	}
	return tallies
}

func (q *selection) register(rule *model.PeerRule, kind affinityKind) *placedRule {
	for _, known := range q.placedRules {
		if known.kind == kind && known.rule.Key == rule.Key && known.rule.Weight == rule.Weight {
			return known
		}
	}
	carried := &placedRule{rule: rule, kind: kind}
	q.placedRules = append(q.placedRules, carried)
	for _, g := range q.groups {
		g.placedRules++
	}
	return carried
}

func (v *compiledShape) compileAffinity() {
	shape, profile := v.shape, v.shape.Profile
	v.compileRequiredAffinity()
	for i := range shape.AntiAffinity {
		rule := &shape.AntiAffinity[i]
		v.exclude(v.countPeers(rule.Peers, rule.Key), model.RulePodAntiAffinity, rule)
	}
	scored := profile.Weights[model.ScorePodAffinity] != 0 && (!profile.OwnPreferencesOnly || len(shape.SoftAffinity) > 0)
	if scored {
		for _, rule := range shape.SoftAffinity {
			v.preferred = append(v.preferred, preferredAffinity{v.countPeers(rule.Peers, rule.Key), rule.Weight})
		}
	}
	for _, q := range v.group.selectedBy {
		for _, carried := range q.placedRules {
			rule := carried.rule
			switch {
			case carried.kind == hardAntiAffinity:
				v.exclude(v.count(&carried.owners, model.Label(rule.Key)), model.RuleNeighbourAntiAffinity, rule)
			case carried.kind == hardAffinity && scored:
				v.preferred = append(v.preferred, preferredAffinity{v.count(&carried.owners, model.Label(rule.Key)), profile.HardAffinityWeight})
			case scored:
				v.preferred = append(v.preferred, preferredAffinity{v.count(&carried.owners, model.Label(rule.Key)), rule.Weight})
			}
		}
	}
}

func (v *compiledShape) countPeers(peers model.Peers, key string) *domainCounter {
	return v.count(&v.cluster.selectors.selection(peers, true).placed, model.Label(key))
}

// peerLimit refuses a node whose domain holds more rivals than are allowed.
type peerLimit struct {
	peers   *domainCounter
	allowed int32
	refusal model.Refusal
}

func (v *compiledShape) exclude(rivals *domainCounter, kind model.RuleKind, rule *model.PeerRule) {
	v.peerChecks = append(v.peerChecks, &peerLimit{peers: rivals, refusal: model.Refusal{Kind: kind, Peer: rule, Source: rule.Source}})
}

func (x *peerLimit) refuses(node NodeID) bool {
	return x.peers.inDomainOf(node) > x.allowed && x.peers.topology.labelled.has(node)
}

func (x *peerLimit) explain(node NodeID) model.Refusal {
	refusal := x.refusal
	refusal.Have = int64(x.peers.inDomainOf(node))
	return refusal
}

// requiredAffinity refuses a node whose domain holds no peer.
type requiredAffinity struct {
	rule  *model.PeerRule
	peers *domainCounter
	// firstOfGroup, if set, holds the counters of all the shape's attachments: while
	// they are all zero the replica may start the group anywhere.
	firstOfGroup []*domainCounter
}

func (v *compiledShape) compileRequiredAffinity() {
	rules := v.shape.Affinity
	if len(rules) == 0 {
		return
	}
	peers := rules[0].Peers
	for _, rule := range rules[1:] {
		peers = peers.And(rule.Peers)
	}
	counters := make([]*domainCounter, len(rules))
	for i := range rules {
		counters[i] = v.countPeers(peers, rules[i].Key)
		check := &requiredAffinity{rule: &rules[i], peers: counters[i]}
		if peers.Include(v.shape.Namespace, v.shape.Labels) {
			check.firstOfGroup = counters
		}
		v.peerChecks = append(v.peerChecks, check)
	}
}

func (a *requiredAffinity) refuses(node NodeID) bool {
	switch {
	case !a.peers.topology.labelled.has(node):
		return true
	case a.peers.inDomainOf(node) > 0:
		return false
	}
	for _, k := range a.firstOfGroup {
		if k.total > 0 {
			return true
		}
	}
	return a.firstOfGroup == nil
}

func (a *requiredAffinity) explain(node NodeID) model.Refusal {
	return model.Refusal{
		Kind: model.RulePodAffinity, Peer: a.rule, Source: a.rule.Source,
		MissingKey: !a.peers.topology.labelled.has(node),
	}
}

// preferredAffinity draws a replica towards the domains that hold certain others, or with a
// negative weight pushes it away.
type preferredAffinity struct {
	peers  *domainCounter
	weight int64
}

func (v *compiledShape) scorePodAffinity(entrants []candidate) {
	if len(v.preferred) == 0 {
		return
	}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range entrants {
		e := &entrants[i]
		e.raw = 0
		for _, p := range v.preferred {
			if p.peers.topology.labelled.has(e.node) {
				e.raw += p.weight * int64(p.peers.inDomainOf(e.node))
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
