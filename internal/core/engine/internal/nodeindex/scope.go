package nodeindex

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// SpreadScope is the nodes whose replicas one spread rule counts: those that pass the rule's
// policies, and have the labels of all the shape's rules of the same strength.
type SpreadScope struct {
	scopePolicy
	required []*Topology
	Nodes    nodeset.Set
	// The rest is kept only for a hard rule. members counts the nodes by domain, and domains those that have any.
	members []int32
	Domains int32
}

type scopePolicy struct {
	topology                           *Topology
	hard, honorsAffinity, honorsTaints bool
}

// ScopeOf returns the scope of one of a shape's spread rules, given the shape's filter.
func (x *Index) ScopeOf(f *Filter, shape *model.Shape, rule *model.Spread) *SpreadScope {
	policy := scopePolicy{x.Topology(model.Label(rule.Key)), rule.Hard, rule.HonorAffinity, rule.HonorTaints}
	required := make([]*Topology, 0, 4)
	for i := range shape.Spread {
		if other := &shape.Spread[i]; other.Hard == rule.Hard && !other.KeyOptional {
			required = append(required, x.Topology(model.Label(other.Key)))
		}
	}
	for _, known := range f.scopes {
		if known.scopePolicy == policy && slices.Equal(known.required, required) {
			return known
		}
	}
	scope := &SpreadScope{scopePolicy: policy, required: slices.Clone(required), Nodes: nodeset.None(len(x.Nodes))}
	for node := range nodeset.ID(len(x.Nodes)) {
		if scope.covers(f, node) {
			scope.flip(node)
		}
	}
	f.scopes = append(f.scopes, scope)
	return scope
}

func (s *SpreadScope) covers(f *Filter, node nodeset.ID) bool {
	for _, t := range s.required {
		if !t.Labelled.Has(node) {
			return false
		}
	}
	return (!s.honorsAffinity || f.selected.Has(node)) && (!s.honorsTaints || f.untainted.Has(node))
}

// flip takes a node in, or out.
func (s *SpreadScope) flip(node nodeset.ID) {
	s.Nodes.Flip(node)
	if !s.hard {
		return
	}
	s.members = WithLength(s.members, len(s.topology.Values))
	members := &s.members[s.topology.DomainOf[node]]
	if *members == 0 {
		s.Domains++
	}
	if s.Nodes.Has(node) {
		*members++
	} else {
		*members--
	}
	if *members == 0 {
		s.Domains--
	}
}
