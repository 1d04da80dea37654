package podshape

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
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
	for i, constraint := range s.pod.Spec.TopologySpreadConstraints {
		spread := s.spread(constraint, convert.Selector(constraint.LabelSelector), s.At("/spec/topologySpreadConstraints/%d", i))
		spread.CountsSelf = spread.CountsSelf && constraint.LabelSelector != nil
		s.shape.Spread = append(s.shape.Spread, spread)
	}
	if s.shape.Spread != nil {
		return
	}
	if selector := s.defaultSelector(); len(selector) > 0 {
		for _, constraint := range s.profile.DefaultSpread {
			spread := s.spread(constraint, selector, s.profile.At)
			spread.KeyOptional = s.profile.SystemSpread
			s.shape.Spread = append(s.shape.Spread, spread)
		}
	}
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
		spread.Peers = model.Peers{Namespaces: []string{s.pod.Namespace}, Labels: selector}
	}
	return spread
}

// defaultSelector joins the selectors of the pod's Services and of its owner.
func (s *shaper) defaultSelector() model.Term {
	var served map[string]string
	for key, value := range s.pod.Labels {
		for _, selector := range s.servicesByLabel[serviceLabel{s.pod.Namespace, key, value}] {
			if selector.MatchesLabels(s.pod.Labels) {
				for _, r := range selector {
					served = object.WithKey(served, r.Key, r.Values[0])
				}
			}
		}
	}
	joined := convert.Selector(s.ownerSelector)
	for _, r := range convert.Equalities(served) {
		if !slices.ContainsFunc(joined, func(own model.Requirement) bool { return own.String() == r.String() }) {
			joined = append(joined, r)
		}
	}
	return joined
}
