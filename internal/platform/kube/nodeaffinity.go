package kube

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

const requiredTermsPointer = "/spec/affinity/nodeAffinity/" + admit.RequiredField + "/nodeSelectorTerms"

func requiredNodeAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func (s *shaper) addNodeAffinity() {
	spec, shape := &s.pod.Spec, s.shape
	if s.pinned && requiredNodeAffinity(spec) != nil {
		// The DaemonSet controller replaces these terms by the node's name.
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
	shape.NodeRules = nodeRules(spec, s.locator)
	if shape.Binding == model.Direct {
		return
	}
	if names, narrowed := nodesNamedBy(requiredNodeAffinity(spec)); narrowed && len(names) == 0 {
		s.block(checkNamedNodes, s.at(requiredTermsPointer), "pod affinity terms conflict")
	} else if narrowed {
		shape.NodeRules = append(shape.NodeRules, namedNodes(names, s.at(requiredTermsPointer)))
	}
	shape.NodeRules = append(shape.NodeRules, s.profile.addedRules...)
	shape.Preferences = slices.Clone(s.profile.addedPreferences)
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		preferences, readable := nodePreferences(spec.Affinity.NodeAffinity)
		shape.Preferences = append(shape.Preferences, preferences...)
		if !readable {
			s.note(note.UnscorablePreference, "a preferred node affinity has a value that kube-scheduler cannot parse; it fails to score such a pod, which then waits")
		}
	}
}

// nodeRules returns a rule for each condition of a pod's nodeSelector and required
// node affinity, or one for the whole affinity where it has alternatives.
func nodeRules(spec *corev1.PodSpec, l locator) (rules []model.NodeRule) {
	add := func(at model.Source, anyOf ...model.Term) {
		rules = append(rules, model.NodeRule{Kind: model.RuleNodeAffinity, AnyOf: anyOf, Source: at})
	}
	for _, requirement := range equalities(spec.NodeSelector) {
		add(l.at("/spec/nodeSelector/%s", strings.ReplaceAll(requirement.Key, "/", "~1")), model.Term{requirement})
	}
	required := requiredNodeAffinity(spec)
	if required == nil {
		return rules
	}
	terms := nodeTerms(required)
	if len(required.NodeSelectorTerms) != 1 || len(terms) != 1 {
		add(l.at(requiredTermsPointer), terms...)
		return rules
	}
	expressions := len(required.NodeSelectorTerms[0].MatchExpressions)
	for i, requirement := range terms[0] {
		if i < expressions {
			add(l.at(requiredTermsPointer+"/0/matchExpressions/%d", i), model.Term{requirement})
		} else {
			add(l.at(requiredTermsPointer+"/0/matchFields/%d", i-expressions), model.Term{requirement})
		}
	}
	return rules
}

// nodeTerms leaves out the terms that can match nothing: empty or unparsable ones.
func nodeTerms(selector *corev1.NodeSelector) (terms []model.Term) {
	for _, given := range selector.NodeSelectorTerms {
		if term, readable := nodeTerm(given); readable && len(term) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func nodeTerm(given corev1.NodeSelectorTerm) (term model.Term, readable bool) {
	for _, r := range given.MatchExpressions {
		for _, value := range r.Values {
			_, notInteger := strconv.ParseInt(value, 10, 64)
			numeric := r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt
			if numeric && notInteger != nil || len(validation.IsValidLabelValue(value)) > 0 {
				return nil, false
			}
		}
		term = append(term, model.Requirement{Attribute: model.Label(r.Key), Operator: model.Operator(r.Operator), Values: r.Values})
	}
	for _, r := range given.MatchFields {
		if r.Key != metav1.ObjectNameField || len(r.Values) != 1 {
			return nil, false
		}
		term = append(term, model.Requirement{Attribute: model.NodeName, Operator: model.Operator(r.Operator), Values: r.Values})
	}
	return term, true
}

func nodePreferences(affinity *corev1.NodeAffinity) (preferences []model.NodePreference, allReadable bool) {
	allReadable = true
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		term, readable := nodeTerm(preferred.Preference)
		allReadable = allReadable && readable
		if len(term) > 0 {
			preferences = append(preferences, model.NodePreference{Term: term, Weight: int64(preferred.Weight)})
		}
	}
	return preferences, allReadable
}

// nodesNamedBy returns the only nodes that the scheduler looks at, if every term
// names some.
func nodesNamedBy(selector *corev1.NodeSelector) (names []string, narrowed bool) {
	if selector == nil {
		return nil, false
	}
	for _, term := range selector.NodeSelectorTerms {
		var common []string
		named := false
		for _, r := range term.MatchFields {
			switch {
			case r.Key != metav1.ObjectNameField || r.Operator != corev1.NodeSelectorOpIn:
			case named:
				common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(r.Values, name) })
			default:
				common, named = slices.Clone(r.Values), true
			}
		}
		if !named {
			return nil, false
		}
		names = append(names, common...)
	}
	return names, len(selector.NodeSelectorTerms) > 0
}

func namedNodes(names []string, at model.Source) model.NodeRule {
	return model.NodeRule{
		Kind: model.RuleNamedNodes, Source: at,
		AnyOf: []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: names}}},
	}
}

// equalities requires each label to have its value.
func equalities(labels map[string]string) (term model.Term) {
	if len(labels) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		term = append(term, model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: []string{labels[key]}})
	}
	return term
}
