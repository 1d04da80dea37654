package podshape

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

func (s *shaper) addNodeAffinity() {
	spec, shape := &s.pod.Spec, s.shape
	if s.Pinned && podspec.RequiredNodeAffinity(spec) != nil {
		// The DaemonSet controller replaces these terms by the node's name.
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
	shape.NodeRules = convert.NodeRules(spec, s.Locator)
	if shape.Binding == model.Direct {
		return
	}
	if names, narrowed := convert.NodesNamedBy(podspec.RequiredNodeAffinity(spec)); narrowed && len(names) == 0 {
		s.block(storage.CheckNamedNodes, s.At(convert.RequiredTermsPointer), "pod affinity terms conflict")
	} else if narrowed {
		shape.NodeRules = append(shape.NodeRules, convert.NamedNodes(names, s.At(convert.RequiredTermsPointer)))
	}
	shape.NodeRules = append(shape.NodeRules, s.profile.AddedRules...)
	shape.Preferences = slices.Clone(s.profile.AddedPreferences)
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		preferences, readable := convert.NodePreferences(spec.Affinity.NodeAffinity)
		shape.Preferences = append(shape.Preferences, preferences...)
		if !readable {
			s.note(note.UnscorablePreference,
				"a preferred node affinity has a value that kube-scheduler cannot parse; it fails to score such a pod, which then waits")
		}
	}
}

// addBlockRules gives the shape just what its compiled form would have.
func (s *shaper) addBlockRules() {
	shape := s.shape
	shape.NodeRules = append(shape.NodeRules, placement.HardRules(&s.asked)...)
	shape.Gang = s.asked.Gang
	s.addBlockAntiAffinity()
	if shape.Binding == model.Direct {
		return
	}
	// The scheduler narrows its search to a named node only if every term names one, and an empty term stays empty.
	required := cmp.Or(podspec.RequiredNodeAffinity(&s.pod.Spec), &corev1.NodeSelector{})
	narrows := !s.Pinned && len(convert.NodeTerms(required)) == len(required.NodeSelectorTerms)
	for _, rule := range s.asked.Hard {
		if rule.Scope == model.InName && narrows {
			named := convert.NamedNodes(rule.Values, rule.Source)
			named.Origin = rule.Origin
			shape.NodeRules = append(shape.NodeRules, named)
		}
	}
	for _, rule := range s.asked.Soft {
		shape.Preferences = append(shape.Preferences, model.NodePreference{
			Term: model.Term{rule.Requirement}, Weight: placement.PreferenceWeight,
		})
	}
	for _, level := range s.asked.Spread {
		constraint := placement.SpreadOver(level.Key, s.pod.Labels)
		selector := convert.Selector(constraint.LabelSelector)
		for _, key := range constraint.MatchLabelKeys {
			selector = append(selector, convert.Equalities(map[string]string{key: s.pod.Labels[key]})...)
		}
		shape.Spread = append(shape.Spread, s.spread(constraint, selector, level.Source))
	}
}

// addBlockAntiAffinity gives the shape the anti-affinity that its compiled form would have.
func (s *shaper) addBlockAntiAffinity() {
	for _, other := range s.asked.AntiAffinities {
		s.shape.AntiAffinity = append(s.shape.AntiAffinity, model.PeerRule{
			Key: corev1.LabelHostname, Peers: other.Peers(s.pod.Namespace), Source: other.Source,
		})
	}
}

func (s *shaper) addPeerRules() {
	for _, set := range admit.PeerTermsOf(&s.pod.Spec) {
		hard, sign := &s.shape.Affinity, int64(1)
		if set.Anti {
			hard, sign = &s.shape.AntiAffinity, -1
		}
		for i := range set.Required {
			*hard = append(*hard, s.peerRule(&set.Required[i], s.At("/spec/affinity/%s/%s/%d", set.Field, admit.RequiredField, i)))
		}
		for i := range set.Preferred {
			rule := s.peerRule(&set.Preferred[i].PodAffinityTerm, s.At("/spec/affinity/%s/%s/%d", set.Field, admit.PreferredField, i))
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
	rule.Peers = model.Peers{Namespaces: term.Namespaces, Labels: s.parts.selector(term.LabelSelector)}
	switch namespaces := convert.Selector(term.NamespaceSelector); {
	case len(namespaces) > 0:
		rule.Peers.Namespaces = slices.Concat(term.Namespaces, s.namespacesMatching(namespaces))
	case term.NamespaceSelector != nil:
		rule.Peers.AnyNamespace = true
	case len(term.Namespaces) == 0:
		rule.Peers.Namespaces = s.parts.onlyNamespace(s.pod.Namespace)
	}
	return rule
}

func (s *shaper) namespacesMatching(term model.Term) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.namespaceLabels)) {
		if term.MatchesLabels(s.namespaceLabels[name]) {
			names = append(names, name)
		}
	}
	if len(s.namespaceLabels) > len(s.store.Namespaces) &&
		slices.ContainsFunc(term, func(r model.Requirement) bool { return r.Key != corev1.LabelMetadataName }) {
		s.note(note.NamespaceLabels, "it selects namespaces by label (%s), and not every Namespace is in the inputs", term)
	}
	return names
}
