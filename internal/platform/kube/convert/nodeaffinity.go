package convert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// RequiredTermsPointer leads from a pod to the terms of its required node affinity.
const RequiredTermsPointer = "/spec/affinity/nodeAffinity/" + admit.RequiredField + "/nodeSelectorTerms"

// NodeRules returns a rule for each condition of a pod's nodeSelector and required
// node affinity, or one for the whole affinity where it has alternatives.
func NodeRules(spec *corev1.PodSpec, l object.Locator) (rules []model.NodeRule) {
	add := func(at model.Source, anyOf ...model.Term) {
		rules = append(rules, model.NodeRule{Kind: model.RuleNodeAffinity, AnyOf: anyOf, Source: at})
	}
	for _, requirement := range Equalities(spec.NodeSelector) {
		add(l.At("/spec/nodeSelector/%s", strings.ReplaceAll(requirement.Key, "/", "~1")), model.Term{requirement})
	}
	required := podspec.RequiredNodeAffinity(spec)
	if required == nil {
		return rules
	}
	terms := NodeTerms(required)
	if len(required.NodeSelectorTerms) != 1 || len(terms) != 1 {
		add(l.At(RequiredTermsPointer), terms...)
		return rules
	}
	expressions := len(required.NodeSelectorTerms[0].MatchExpressions)
	for i, requirement := range terms[0] {
		if i < expressions {
			add(l.At(RequiredTermsPointer+"/0/matchExpressions/%d", i), model.Term{requirement})
		} else {
			add(l.At(RequiredTermsPointer+"/0/matchFields/%d", i-expressions), model.Term{requirement})
		}
	}
	return rules
}

// NodeTerms leaves out the terms that can match nothing: empty or unparsable ones.
func NodeTerms(selector *corev1.NodeSelector) (terms []model.Term) {
	for _, given := range selector.NodeSelectorTerms {
		if term, readable := NodeTerm(given); readable && len(term) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

// NodeTerm converts one term of a node affinity. readable is false if the scheduler could not parse it.
func NodeTerm(given corev1.NodeSelectorTerm) (term model.Term, readable bool) {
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

// NodePreferences converts the preferred terms. allReadable is false if the scheduler could not parse one of them.
func NodePreferences(affinity *corev1.NodeAffinity) (preferences []model.NodePreference, allReadable bool) {
	allReadable = true
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		term, readable := NodeTerm(preferred.Preference)
		allReadable = allReadable && readable
		if len(term) > 0 {
			preferences = append(preferences, model.NodePreference{Term: term, Weight: int64(preferred.Weight)})
		}
	}
	return preferences, allReadable
}

// NodesNamedBy returns the only nodes that the scheduler looks at, if every term
// names some.
func NodesNamedBy(selector *corev1.NodeSelector) (names []string, narrowed bool) {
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

// NamedNodes returns the rule that admits only the nodes with these names.
func NamedNodes(names []string, at model.Source) model.NodeRule {
	return model.NodeRule{
		Kind: model.RuleNamedNodes, Source: at,
		AnyOf: []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: names}}},
	}
}

// NodeSelectorTerm is the reverse of NodeTerm, for one requirement.
func NodeSelectorTerm(r model.Requirement) corev1.NodeSelectorTerm {
	one := []corev1.NodeSelectorRequirement{{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values}}
	if r.Scope == model.InName {
		one[0].Key = metav1.ObjectNameField
		return corev1.NodeSelectorTerm{MatchFields: one}
	}
	return corev1.NodeSelectorTerm{MatchExpressions: one}
}

// LabelTerms converts a volume's node affinity. The scheduler matches it against
// a node that has only labels, and then passes over any matchFields.
func LabelTerms(selector *corev1.NodeSelector) []model.Term {
	terms := NodeTerms(selector)
	for i, term := range terms {
		terms[i] = slices.DeleteFunc(term, func(r model.Requirement) bool { return r.Scope == model.InName })
	}
	return terms
}

// AssuredRules returns the node rules that will hold however a spec's variables are filled in. It changes the spec.
func AssuredRules(spec *corev1.PodSpec) []model.NodeRule {
	for _, term := range cmp.Or(podspec.RequiredNodeAffinity(spec), &corev1.NodeSelector{}).NodeSelectorTerms {
		for i, r := range term.MatchExpressions {
			// As it stands its term admits no node, and so would be passed over.
			if _, readable := NodeTerm(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}); !readable {
				term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpExists}
			}
		}
	}
	return NodeRules(spec, object.Locator{})
}
