package kube

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// selectorTerm converts a label selector. Callers decide what a nil one means.
func selectorTerm(selector *metav1.LabelSelector) model.Term {
	if selector == nil {
		return nil
	}
	term := equalities(selector.MatchLabels)
	for _, r := range selector.MatchExpressions {
		term = append(term, model.Requirement{Attribute: model.Label(r.Key), Operator: model.Operator(r.Operator), Values: r.Values})
	}
	return term
}

func (s *shaper) addPeerRules() {
	for _, set := range admit.PeerTermsOf(&s.pod.Spec) {
		hard, sign := &s.shape.Affinity, int64(1)
		if set.Anti {
			hard, sign = &s.shape.AntiAffinity, -1
		}
		for i := range set.Required {
			*hard = append(*hard, s.peerRule(&set.Required[i], s.at("/spec/affinity/%s/%s/%d", set.Field, admit.RequiredField, i)))
		}
		for i := range set.Preferred {
			rule := s.peerRule(&set.Preferred[i].PodAffinityTerm, s.at("/spec/affinity/%s/%s/%d", set.Field, admit.PreferredField, i))
			rule.Weight = sign * int64(set.Preferred[i].Weight)
			s.shape.SoftAffinity = append(s.shape.SoftAffinity, rule)
		}
	}
}

func (s *shaper) peerRule(term *corev1.PodAffinityTerm, at model.Source) model.PeerRule {
	rule := model.PeerRule{Key: term.TopologyKey, Source: at}
	if term.LabelSelector == nil {
		return rule
	}
	rule.Peers = model.Peers{Namespaces: term.Namespaces, Labels: selectorTerm(term.LabelSelector)}
	switch namespaces := selectorTerm(term.NamespaceSelector); {
	case len(namespaces) > 0:
		rule.Peers.Namespaces = slices.Concat(term.Namespaces, s.namespacesMatching(namespaces))
	case term.NamespaceSelector != nil:
		rule.Peers.AnyNamespace = true
	case len(term.Namespaces) == 0:
		rule.Peers.Namespaces = []string{s.pod.Namespace}
	}
	return rule
}

func (s *shaper) namespacesMatching(term model.Term) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.namespaceLabels)) {
		if term.MatchesLabels(s.namespaceLabels[name]) {
			names = append(names, name)
		}
	}
	if len(s.namespaceLabels) > len(s.namespaces) &&
		slices.ContainsFunc(term, func(r model.Requirement) bool { return r.Key != corev1.LabelMetadataName }) {
		s.note(note.NamespaceLabels, "it selects namespaces by label (%s), and not every Namespace is in the inputs", term)
	}
	return names
}

func (b *builder) indexNamespaces() {
	b.namespaceLabels = maps.Clone(b.namespaces)
	mention := func(name string) {
		if b.namespaceLabels[name] == nil {
			b.namespaceLabels[name] = map[string]string{corev1.LabelMetadataName: name}
		}
	}
	for _, v := range b.variants {
		mention(v.namespace)
	}
	for _, c := range b.controllers.values {
		mention(c.namespace)
	}
}
