package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// affinityKind is what a placed replica's rule asks of the new replicas that it selects.
type affinityKind uint8

const (
	hardAntiAffinity affinityKind = iota
	hardAffinity                  // adds to the scores of the replicas that it selects, and refuses none
	softAffinity                  // preferred affinity or anti-affinity
)

// placedRule is a pod affinity or anti-affinity rule, with the nodes of the replicas that have it.
// Such a rule bears on every new replica that it selects, and not only on its owner.
type placedRule struct {
	rule   *model.PeerRule
	kind   affinityKind
	owners nodeset.Counts
}

// registerRules records a shape's affinity rules, and returns the counts that each of its replicas adds to.
func (x *selectorIndex) registerRules(shape *model.Shape) []*nodeset.Counts {
	var counts []*nodeset.Counts
	for kind, rules := range [...][]model.PeerRule{
		hardAntiAffinity: shape.AntiAffinity, hardAffinity: shape.Affinity, softAffinity: shape.SoftAffinity,
	} {
		for i := range rules {
			counts = append(counts, &x.selection(rules[i].Peers, true).register(&rules[i], affinityKind(kind)).owners)
		}
	}
	return counts
}

func (sel *selection) register(rule *model.PeerRule, kind affinityKind) *placedRule {
	for _, known := range sel.placedRules {
		if known.kind == kind && known.rule.Key == rule.Key && known.rule.Weight == rule.Weight {
			return known
		}
	}
	placed := &placedRule{rule: rule, kind: kind}
	sel.placedRules = append(sel.placedRules, placed)
	for _, g := range sel.groups {
		g.placedRules++
	}
	return placed
}

func (cs *compiledShape) compileAffinity() {
	shape, profile := cs.shape, cs.shape.Profile
	cs.compileRequiredAffinity()
	for i := range shape.AntiAffinity {
		rule := &shape.AntiAffinity[i]
		cs.exclude(cs.countPeers(rule.Peers, rule.Key), model.RulePodAntiAffinity, rule)
	}
	scored := profile.Weights[model.ScorePodAffinity] != 0 && (!profile.OwnPreferencesOnly || len(shape.SoftAffinity) > 0)
	if scored {
		for _, rule := range shape.SoftAffinity {
			cs.preferred = append(cs.preferred, preferredAffinity{cs.countPeers(rule.Peers, rule.Key), rule.Weight})
		}
	}
	for _, sel := range cs.group.selectedBy {
		for _, placed := range sel.placedRules {
			rule := placed.rule
			if placed.kind != hardAntiAffinity && !scored {
				continue
			}
			owners := cs.count(&placed.owners, model.Label(rule.Key))
			switch placed.kind {
			case hardAntiAffinity:
				cs.exclude(owners, model.RuleNeighbourAntiAffinity, rule)
			case hardAffinity:
				cs.preferred = append(cs.preferred, preferredAffinity{owners, profile.HardAffinityWeight})
			case softAffinity:
				cs.preferred = append(cs.preferred, preferredAffinity{owners, rule.Weight})
			}
		}
	}
}

func (cs *compiledShape) countPeers(peers model.Peers, key string) *domainCounter {
	return cs.count(&cs.cluster.selectors.selection(peers, true).placed, model.Label(key))
}

// peerLimit refuses a node whose topology domain holds more peers than are allowed.
// It serves anti-affinity, host ports and the cap on replicas per node.
type peerLimit struct {
	peers   *domainCounter
	allowed int32
	refusal model.Refusal
}

func (cs *compiledShape) exclude(peers *domainCounter, kind model.RuleKind, rule *model.PeerRule) {
	cs.peerChecks = append(cs.peerChecks, &peerLimit{peers: peers, refusal: model.Refusal{Kind: kind, Peer: rule, Source: rule.Source}})
}

func (x *peerLimit) refuses(node NodeID) bool {
	return x.peers.inDomainOf(node) > x.allowed && x.peers.topology.Labelled.Has(node)
}

func (x *peerLimit) explain(node NodeID) model.Refusal {
	refusal := x.refusal
	refusal.Have = int64(x.peers.inDomainOf(node))
	return refusal
}

// requiredAffinity refuses a node whose topology domain holds no peer.
type requiredAffinity struct {
	rule  *model.PeerRule
	peers *domainCounter
	// firstOfGroup is set if the replica matches its own rules. It holds the counters of all of them:
	// while those are all zero, the replica is the first of its group and may go anywhere.
	firstOfGroup []*domainCounter
}

func (cs *compiledShape) compileRequiredAffinity() {
	rules := cs.shape.Affinity
	if len(rules) == 0 {
		return
	}
	peers := rules[0].Peers
	for _, rule := range rules[1:] {
		peers = peers.And(rule.Peers)
	}
	counters := make([]*domainCounter, len(rules))
	for i := range rules {
		counters[i] = cs.countPeers(peers, rules[i].Key)
		check := &requiredAffinity{rule: &rules[i], peers: counters[i]}
		if peers.Include(cs.shape.Namespace, cs.shape.Labels) {
			check.firstOfGroup = counters
		}
		cs.peerChecks = append(cs.peerChecks, check)
	}
}

func (a *requiredAffinity) refuses(node NodeID) bool {
	switch {
	case !a.peers.topology.Labelled.Has(node):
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
		MissingKey: !a.peers.topology.Labelled.Has(node),
	}
}

// preferredAffinity adds its weight to a node's score for each peer in its domain. Anti-affinity has a negative weight.
type preferredAffinity struct {
	peers  *domainCounter
	weight int64
}

func (cs *compiledShape) scorePodAffinity(candidates []candidate) {
	if len(cs.preferred) == 0 {
		return
	}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range candidates {
		cand := &candidates[i]
		cand.raw = 0
		for _, p := range cs.preferred {
			if p.peers.topology.Labelled.Has(cand.node) {
				cand.raw += p.weight * int64(p.peers.inDomainOf(cand.node))
			}
		}
		least, most = min(least, cand.raw), max(most, cand.raw)
	}
	if least == most {
		return
	}
	weight := cs.shape.Profile.Weights[model.ScorePodAffinity]
	for i := range candidates {
		cand := &candidates[i]
		cand.scores[model.ScorePodAffinity] = weight * int64(100*(float64(cand.raw-least)/float64(most-least)))
	}
}
