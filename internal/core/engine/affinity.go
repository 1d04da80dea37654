package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/peerindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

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
	for _, sel := range cs.group.SelectedBy {
		for _, placed := range sel.PlacedRules {
			rule := placed.Rule
			if placed.Kind != peerindex.HardAntiAffinity && !scored {
				continue
			}
			owners := cs.count(&placed.Owners, model.Label(rule.Key))
			switch placed.Kind {
			case peerindex.HardAntiAffinity:
				cs.exclude(owners, model.RuleNeighbourAntiAffinity, rule)
			case peerindex.HardAffinity:
				cs.preferred = append(cs.preferred, preferredAffinity{owners, profile.HardAffinityWeight})
			case peerindex.SoftAffinity:
				cs.preferred = append(cs.preferred, preferredAffinity{owners, rule.Weight})
			}
		}
	}
}

func (cs *compiledShape) countPeers(peers model.Peers, key string) *domainCounter {
	return cs.count(cs.cluster.peersByNode(peers, true), model.Label(key))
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
