package podshape

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

type serviceLabel struct{ namespace, key, value string }

// IndexServices replaces the Services whose selectors shape the default spread.
func (b *Builder) IndexServices(services []store.Service) {
	b.servicesByLabel = map[serviceLabel][]model.Term{}
	for _, s := range services {
		if len(s.Selector) > 0 {
			label := serviceLabel{s.Namespace, s.Selector[0].Key, s.Selector[0].Values[0]}
			b.servicesByLabel[label] = append(b.servicesByLabel[label], s.Selector)
		}
	}
}

func (s *shaper) addSpread() {
	// The placement block may have given it some.
	all := append(s.parts.spread.start(), s.shape.Spread...)
	for i, constraint := range s.pod.Spec.TopologySpreadConstraints {
		spread := s.spread(constraint, s.parts.selector(constraint.LabelSelector), s.atSpread(i))
		spread.CountsSelf = spread.CountsSelf && constraint.LabelSelector != nil
		all = append(all, spread)
	}
	if len(all) == 0 {
		all = s.appendDefaultSpread(all)
	}
	s.shape.Spread = s.parts.spread.keepFunc(all, sameSpread)
}

// firstSpreadPointers spare most pods the making of theirs.
var firstSpreadPointers = []string{"/spec/topologySpreadConstraints/0", "/spec/topologySpreadConstraints/1"}

func (s *shaper) atSpread(i int) model.Source {
	if i < len(firstSpreadPointers) {
		return s.AtPointer(firstSpreadPointers[i])
	}
	return s.At("/spec/topologySpreadConstraints/%d", i)
}

func (s *shaper) appendDefaultSpread(all []model.Spread) []model.Spread {
	if selector := s.defaultSelector(); len(selector) > 0 {
		for _, constraint := range s.profile.DefaultSpread {
			spread := s.spread(constraint, selector, s.profile.At)
			spread.KeyOptional = s.profile.SystemSpread
			all = append(all, spread)
		}
	}
	return all
}

func (s *shaper) spread(c corev1.TopologySpreadConstraint, selector model.Term, at model.Source) model.Spread {
	spread := model.Spread{
		Key: c.TopologyKey, MaxSkew: c.MaxSkew, MinDomains: ptr.Deref(c.MinDomains, 1),
		Hard: c.WhenUnsatisfiable == corev1.DoNotSchedule, CountsSelf: selector.MatchesLabels(s.pod.Labels),
		HonorAffinity: c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		HonorTaints:   c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
		Source:        at,
	}
	// An empty selector matches the pod itself, yet the scheduler counts no pods for it.
	if len(selector) > 0 {
		spread.Peers = model.Peers{Namespaces: s.parts.onlyNamespace(s.pod.Namespace), Labels: selector}
	}
	return spread
}

// defaultSelector joins the selectors of the pod's Services and of its owner.
func (s *shaper) defaultSelector() model.Term {
	joined := s.parts.selector(s.ownerSelector)
	if len(s.servicesByLabel) == 0 {
		return joined
	}
	var served model.Term
	for key, value := range s.pod.Labels {
		for _, selector := range s.servicesByLabel[serviceLabel{s.pod.Namespace, key, value}] {
			if !selector.MatchesLabels(s.pod.Labels) {
				continue
			}
			for _, r := range selector {
				if !slices.ContainsFunc(joined, r.Equal) && !slices.ContainsFunc(served, r.Equal) {
					served = append(served, r)
				}
			}
		}
	}
	if served == nil {
		return joined
	}
	slices.SortFunc(served, func(a, b model.Requirement) int { return strings.Compare(a.Key, b.Key) })
	return slices.Concat(joined, served)
}
