package podshape

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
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
	if s.shape.Spread == nil {
		s.shape.Spread = s.defaultSpread()
	}
}

// defaultSpread is the rules that pods get for want of their own, with all that those depend on.
type defaultSpread struct {
	namespace     string
	profile       *schedconfig.Profile
	ownerSelector *metav1.LabelSelector
	served        map[string]string
	rules         []model.Spread
}

// defaultSpread gives an owner's pods the very same rules, which the engine then compiles just once.
func (s *shaper) defaultSpread() []model.Spread {
	served, last := s.servedLabels(), &s.lastSpread
	if len(last.rules) > 0 && last.namespace == s.pod.Namespace && last.profile == s.profile && last.ownerSelector == s.ownerSelector &&
		maps.Equal(last.served, served) && last.rules[0].CountsSelf == last.rules[0].Peers.Labels.MatchesLabels(s.pod.Labels) {
		return last.rules
	}
	selector := joinedSelector(s.ownerSelector, served)
	if len(selector) == 0 || len(s.profile.DefaultSpread) == 0 {
		return nil
	}
	rules := make([]model.Spread, len(s.profile.DefaultSpread))
	for i, constraint := range s.profile.DefaultSpread {
		rules[i] = s.spread(constraint, selector, s.profile.At)
		rules[i].KeyOptional = s.profile.SystemSpread
	}
	*last = defaultSpread{s.pod.Namespace, s.profile, s.ownerSelector, served, rules}
	return rules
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
	if s.last != nil && len(s.last.Shape.Spread) > 0 {
		sharePeers(&spread.Peers, s.last.Shape.Spread[0].Peers)
	}
	return spread
}

// servedLabels returns those of the pod's labels that its Services select it by.
func (s *shaper) servedLabels() (served map[string]string) {
	if len(s.servicesByLabel) == 0 {
		return nil
	}
	for key, value := range s.pod.Labels {
		for _, selector := range s.servicesByLabel[serviceLabel{s.pod.Namespace, key, value}] {
			if selector.MatchesLabels(s.pod.Labels) {
				for _, r := range selector {
					served = object.WithKey(served, r.Key, r.Values[0])
				}
			}
		}
	}
	return served
}

func joinedSelector(owner *metav1.LabelSelector, served map[string]string) model.Term {
	joined := convert.Selector(owner)
	for _, r := range convert.Equalities(served) {
		if !slices.ContainsFunc(joined, func(own model.Requirement) bool { return own.String() == r.String() }) {
			joined = append(joined, r)
		}
	}
	return joined
}
