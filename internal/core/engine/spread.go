package engine

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (cs *compiledShape) compileSpread() {
	var counted *model.Spread
	var byNode *nodeset.Counts
	for i := range cs.shape.Spread {
		rule := &cs.shape.Spread[i]
		if !rule.Hard && cs.shape.Profile.Weights[model.ScoreSpread] == 0 {
			continue
		}
		scope := cs.cluster.index.ScopeOf(cs.filter, cs.shape, rule)
		// A shape's spreads mostly have one selector.
		if counted == nil || !counted.Peers.Equal(rule.Peers) {
			counted, byNode = rule, cs.cluster.peersByNode(rule.Peers, false)
		}
		peers := cs.count(byNode, model.Label(rule.Key))
		peers.counted = &scope.Nodes
		if !rule.Hard {
			soft := softSpread{rule: rule, peers: peers, byNode: rule.Key == model.HostnameLabel}
			peers.splitsClasses = peers.splitsClasses || soft.byNode
			cs.softSpread = append(cs.softSpread, soft)
			continue
		}
		peers.minimum = &runningMinimum{scope: scope}
		cs.peerChecks = append(cs.peerChecks, &hardSpread{
			rule: rule, peers: peers, scope: scope, alone: cs.shape.Binding == model.Pinned && rule.HonorAffinity,
		})
	}
}

// hardSpread refuses a node whose domain is too far ahead of the emptiest.
type hardSpread struct {
	rule  *model.Spread
	peers *domainCounter
	scope *nodeindex.SpreadScope
	// alone is set when the replica's pin leaves its own node as the only one counted.
	alone bool
}

// hasEnoughDomains is false if the rule takes the emptiest domain to be empty, whatever it holds.
func (s *hardSpread) hasEnoughDomains() bool { return s.scope.Domains >= max(s.rule.MinDomains, 1) }

func (s *hardSpread) counts(node NodeID) (here, least int32) {
	switch {
	case s.alone:
		if s.peers.counted.Has(node) {
			here = s.peers.byNode[node]
		}
		if s.rule.MinDomains <= 1 {
			least = here
		}
		return here, least
	case s.hasEnoughDomains():
		least = s.peers.minimum.least
	}
	return s.peers.inDomainOf(node), least
}

func (s *hardSpread) refuses(node NodeID) bool {
	here, least := s.counts(node)
	return s.exceeds(node, here-least)
}

// exceeds reports whether the rule refuses a node whose domain is so far ahead of the emptiest.
func (s *hardSpread) exceeds(node NodeID, ahead int32) bool {
	if s.rule.CountsSelf {
		ahead++
	}
	return ahead > s.rule.MaxSkew || !s.peers.topology.Labelled.Has(node)
}

func (s *hardSpread) explain(node NodeID) model.Refusal {
	here, least := s.counts(node)
	return model.Refusal{
		Kind: model.RuleSpread, Spread: s.rule, Source: s.rule.Source,
		MissingKey: !s.peers.topology.Labelled.Has(node), Have: int64(here), Least: int64(least),
	}
}

// softSpread favours nodes whose domain holds few peers.
type softSpread struct {
	rule  *model.Spread
	peers *domainCounter
	// byNode treats each node as a domain, even where two share a hostname.
	byNode bool

	// weight is ln(domains + 2), kept from the last time that it was needed.
	domains int32
	weight  float64
}

// scoreSpread ranks candidates by how crowded their domains are. Those that lack a
// label which a rule requires score 0 and take no part in the others' scores.
func (cs *compiledShape) scoreSpread(candidates []candidate) {
	if len(cs.softSpread) == 0 {
		return
	}
	for i := range candidates {
		cand := &candidates[i]
		cand.unlabelled = slices.ContainsFunc(cs.softSpread, func(s softSpread) bool {
			return !s.rule.KeyOptional && !s.peers.topology.Labelled.Has(cand.node)
		})
	}
	for i := range cs.softSpread {
		s := &cs.softSpread[i]
		if domains := cs.domainsAmong(s, candidates); domains != s.domains {
			s.domains, s.weight = domains, math.Log(float64(domains+2))
		}
	}
	least, most := int64(math.MaxInt64), int64(0)
	for i := range candidates {
		if cand := &candidates[i]; !cand.unlabelled {
			cand.raw = cs.crowding(cand.node)
			least, most = min(least, cand.raw), max(most, cand.raw)
		}
	}
	weight := cs.shape.Profile.Weights[model.ScoreSpread]
	for i := range candidates {
		switch cand := &candidates[i]; {
		case cand.unlabelled:
		case most == 0:
			cand.scores[model.ScoreSpread] = weight * 100
		default:
			cand.scores[model.ScoreSpread] = weight * (100 * (most + least - cand.raw) / most)
		}
	}
}

func (cs *compiledShape) domainsAmong(s *softSpread, candidates []candidate) int32 {
	t, domains := s.peers.topology, int32(0)
	seen := cs.cluster.scratch.seen.reset(len(t.Values))
	for i := range candidates {
		switch cand := &candidates[i]; {
		case cand.unlabelled:
		case s.byNode || t.PerNode && t.Labelled.Has(cand.node):
			domains += cand.represents
		case seen.first(t.DomainOf[cand.node]):
			domains++
		}
	}
	return domains
}

func (cs *compiledShape) crowding(node NodeID) int64 {
	var sum float64
	for i := range cs.softSpread {
		s := &cs.softSpread[i]
		if !s.peers.topology.Labelled.Has(node) {
			continue
		}
		count := s.peers.inDomainOf(node)
		if s.byNode {
			count = s.peers.byNode[node]
		}
		// The outer conversion forbids a fused multiply-add, which rounds differently.
		sum += float64(float64(count)*s.weight) + float64(s.rule.MaxSkew-1)
	}
	return int64(math.Round(sum))
}

// visited is a set of small numbers that can be emptied in constant time.
type visited struct {
	round  uint64
	seenIn []uint64
}

func (s *visited) reset(size int) *visited {
	if size > len(s.seenIn) {
		s.seenIn = make([]uint64, size)
	}
	s.round++
	return s
}

func (s *visited) first(n int32) bool {
	first := s.seenIn[n] != s.round
	s.seenIn[n] = s.round
	return first
}
