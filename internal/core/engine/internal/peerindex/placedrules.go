package peerindex

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// AffinityKind is what a placed replica's rule asks of the new replicas that it selects.
type AffinityKind uint8

const (
	HardAntiAffinity AffinityKind = iota
	HardAffinity                  // adds to the scores of the replicas that it selects, and refuses none
	SoftAffinity                  // preferred affinity or anti-affinity
)

// PlacedRule is a pod affinity or anti-affinity rule, with the nodes of the replicas that have it.
// Such a rule bears on every new replica that it selects, and not only on its owner.
type PlacedRule struct {
	Rule   *model.PeerRule
	Kind   AffinityKind
	Owners nodeset.Counts
}

// RegisterRules records a shape's affinity rules, and returns the counts that each of its replicas adds to.
func (x *Index) RegisterRules(shape *model.Shape) []*nodeset.Counts {
	var counts []*nodeset.Counts
	for kind, rules := range [...][]model.PeerRule{
		HardAntiAffinity: shape.AntiAffinity, HardAffinity: shape.Affinity, SoftAffinity: shape.SoftAffinity,
	} {
		for i := range rules {
			counts = append(counts, &x.Selection(rules[i].Peers, true).register(&rules[i], AffinityKind(kind)).Owners)
		}
	}
	return counts
}

func (sel *Selection) register(rule *model.PeerRule, kind AffinityKind) *PlacedRule {
	for _, known := range sel.PlacedRules {
		if known.Kind == kind && known.Rule.Key == rule.Key && known.Rule.Weight == rule.Weight {
			return known
		}
	}
	placed := &PlacedRule{Rule: rule, Kind: kind}
	sel.PlacedRules = append(sel.PlacedRules, placed)
	for _, g := range sel.groups {
		g.PlacedRules++
	}
	return placed
}
