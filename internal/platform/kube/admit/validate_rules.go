package admit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

func (v *validator) affinity(path *field.Path, spec *corev1.PodSpec) {
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		v.nodeAffinity(path.Child("nodeAffinity"), spec.Affinity.NodeAffinity)
	}
	for _, set := range PeerTermsOf(spec) {
		for i := range set.Required {
			v.peerTerm(path.Child(set.Field, RequiredField).Index(i), &set.Required[i])
		}
		for i := range set.Preferred {
			path := path.Child(set.Field, PreferredField).Index(i)
			v.weight(path, set.Preferred[i].Weight)
			v.peerTerm(path.Child("podAffinityTerm"), &set.Preferred[i].PodAffinityTerm)
		}
	}
}

// ValidateNodeAffinity returns what the server would find wrong with a node affinity.
func ValidateNodeAffinity(path *field.Path, affinity *corev1.NodeAffinity) field.ErrorList {
	var v validator
	v.nodeAffinity(path, affinity)
	return v.errs
}

func (v *validator) nodeAffinity(path *field.Path, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		path := path.Child(RequiredField, "nodeSelectorTerms")
		if len(required.NodeSelectorTerms) == 0 {
			v.add(field.Required(path, "must have at least one node selector term"))
		}
		for i, term := range required.NodeSelectorTerms {
			v.nodeTerm(path.Index(i), term, v.release.Has(release.NodeAffinityValuesChecked))
		}
	}
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		path := path.Child(PreferredField).Index(i)
		v.weight(path, preferred.Weight)
		v.nodeTerm(path.Child("preference"), preferred.Preference, false)
	}
}

func (v *validator) weight(path *field.Path, weight int32) {
	if weight < 1 || weight > 100 {
		v.add(field.Invalid(path.Child("weight"), weight, "must be in the range 1-100"))
	}
}

func (v *validator) nodeTerm(path *field.Path, term corev1.NodeSelectorTerm, checkValues bool) {
	for i, r := range term.MatchExpressions {
		path := path.Child("matchExpressions").Index(i)
		values := path.Child("values")
		switch r.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			if len(r.Values) == 0 {
				v.add(field.Required(values, "must be specified when `operator` is 'In' or 'NotIn'"))
			}
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			if len(r.Values) > 0 {
				v.add(field.Forbidden(values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"))
			}
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if len(r.Values) != 1 {
				v.add(field.Required(values, "must be specified single value when `operator` is 'Lt' or 'Gt'"))
			}
		default:
			v.add(field.Invalid(path.Child("operator"), r.Operator, "not a valid selector operator"))
		}
		v.labelKey(path.Child("key"), r.Key)
		for j, value := range r.Values {
			if checkValues {
				v.text(values.Index(j), value, checkLabelValue)
			}
		}
	}
	for i, r := range term.MatchFields {
		path := path.Child("matchFields").Index(i)
		if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpNotIn {
			v.add(field.Invalid(path.Child("operator"), r.Operator, "not a valid selector operator"))
		} else if len(r.Values) != 1 {
			v.add(field.Required(path.Child("values"), "must be only one value when `operator` is 'In' or 'NotIn' for node field selector"))
		}
		if r.Key != metav1.ObjectNameField {
			v.add(field.Invalid(path.Child("key"), r.Key, "not a valid field selector key"))
			continue
		}
		for j, value := range r.Values {
			v.text(path.Child("values").Index(j), value, validation.IsDNS1123Subdomain)
		}
	}
}

func (v *validator) selector(path *field.Path, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	// The library walks matchLabels in map order, which would shuffle the message.
	v.labels(path.Child("matchLabels"), selector.MatchLabels)
	v.add(metavalidation.ValidateLabelSelector(&metav1.LabelSelector{MatchExpressions: selector.MatchExpressions},
		metavalidation.LabelSelectorValidationOptions{}, path)...)
}

func (v *validator) peerTerm(path *field.Path, term *corev1.PodAffinityTerm) {
	v.selector(path.Child("labelSelector"), term.LabelSelector)
	v.selector(path.Child("namespaceSelector"), term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		v.text(path.Child("namespace"), namespace, checkDNSLabel)
	}
	v.labelKeys(path.Child("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	v.labelKeys(path.Child("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector)
	v.unrepeatedKeys(path, term.MatchLabelKeys, term.LabelSelector, true)
	for i, key := range term.MatchLabelKeys {
		if slices.Contains(term.MismatchLabelKeys, key) {
			v.add(field.Invalid(path.Child("matchLabelKeys").Index(i), key, "exists in both matchLabelKeys and mismatchLabelKeys"))
		}
	}
	if term.TopologyKey == "" {
		v.add(field.Required(path.Child("topologyKey"), "can not be empty"))
		return
	}
	v.labelKey(path.Child("topologyKey"), term.TopologyKey)
}

func (v *validator) labelKeys(path *field.Path, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		v.add(field.Forbidden(path, "must not be specified when labelSelector is not set"))
	}
	for i, key := range keys {
		v.labelKey(path.Index(i), key)
	}
}

// unrepeatedKeys refuses a label key that the selector has too. The keys that the pod has as labels were merged
// into the selector already, so one mention is allowed. A server that does not merge allows none of the user's own.
func (v *validator) unrepeatedKeys(path *field.Path, keys []string, selector *metav1.LabelSelector, serverMerges bool) {
	if selector == nil {
		return
	}
	for i, key := range keys {
		mentions := 0
		if _, present := selector.MatchLabels[key]; present {
			mentions++
		}
		for _, r := range selector.MatchExpressions {
			if r.Key == key {
				mentions++
			}
		}
		_, merged := v.podLabels[key]
		if mentions > 1 || mentions == 1 && !serverMerges && !merged {
			v.add(field.Invalid(path.Index(i), key, "exists in both matchLabelKeys and labelSelector"))
		}
	}
}

func (v *validator) spread(path *field.Path, constraints []corev1.TopologySpreadConstraint) {
	for i, c := range constraints {
		path := path.Index(i)
		if c.MaxSkew <= 0 {
			v.add(field.Invalid(path.Child("maxSkew"), c.MaxSkew, "must be greater than zero"))
		}
		if c.TopologyKey == "" {
			v.add(field.Required(path.Child("topologyKey"), "can not be empty"))
		}
		oneOf(v, path.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if slices.ContainsFunc(constraints[i+1:], func(later corev1.TopologySpreadConstraint) bool {
			return later.TopologyKey == c.TopologyKey && later.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			v.add(field.Duplicate(path.Child("{topologyKey, whenUnsatisfiable}"),
				fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable)))
		}
		if c.MinDomains != nil && *c.MinDomains <= 0 {
			v.add(field.Invalid(path.Child("minDomains"), *c.MinDomains, "must be greater than zero"))
		}
		if c.MinDomains != nil && c.WhenUnsatisfiable != corev1.DoNotSchedule {
			v.add(field.Invalid(path.Child("minDomains"), *c.MinDomains,
				"can only use minDomains if whenUnsatisfiable=DoNotSchedule, not "+string(c.WhenUnsatisfiable)))
		}
		v.inclusionPolicy(path.Child("nodeAffinityPolicy"), c.NodeAffinityPolicy)
		v.inclusionPolicy(path.Child("nodeTaintsPolicy"), c.NodeTaintsPolicy)
		v.labelKeys(path.Child("matchLabelKeys"), c.MatchLabelKeys, c.LabelSelector)
		v.unrepeatedKeys(path, c.MatchLabelKeys, c.LabelSelector, v.release.Has(release.SpreadSelectorMerge))
		v.selector(path.Child("labelSelector"), c.LabelSelector)
	}
}

func (v *validator) inclusionPolicy(path *field.Path, policy *corev1.NodeInclusionPolicy) {
	if policy != nil {
		oneOf(v, path, *policy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	}
}

// ValidateSpread returns what the server would find wrong with spread constraints.
func ValidateSpread(path *field.Path, constraints []corev1.TopologySpreadConstraint) field.ErrorList {
	var v validator
	v.spread(path, constraints)
	return v.errs
}

// ValidateSelector returns what the server would find wrong with a label selector.
func ValidateSelector(path *field.Path, selector *metav1.LabelSelector) field.ErrorList {
	var v validator
	v.selector(path, selector)
	return v.errs
}
