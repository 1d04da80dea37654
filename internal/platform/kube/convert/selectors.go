// Package convert turns single values of the Kubernetes API, such as selectors, tolerations and containers, into the model's.
package convert

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Selector converts a label selector. Callers decide what a nil one means.
func Selector(selector *metav1.LabelSelector) model.Term {
	if selector == nil {
		return nil
	}
	term := Equalities(selector.MatchLabels)
	for _, r := range selector.MatchExpressions {
		term = append(term, model.Requirement{Attribute: model.Label(r.Key), Operator: model.Operator(r.Operator), Values: r.Values})
	}
	return term
}

// Equalities requires each label to have its value.
func Equalities(labels map[string]string) (term model.Term) {
	if len(labels) == 0 {
		return nil
	}
	term = make(model.Term, 0, len(labels))
	values := make([]string, len(labels))
	for key, value := range labels {
		values[0] = value
		term = append(term, model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: values[:1:1]})
		values = values[1:]
	}
	slices.SortFunc(term, func(a, b model.Requirement) int { return strings.Compare(a.Key, b.Key) })
	return term
}

// Tolerations converts those that can match a taint.
func Tolerations(given []corev1.Toleration) model.Tolerations {
	return AppendTolerations(make(model.Tolerations, 0, len(given)), given)
}

// AppendTolerations adds the Tolerations to a list.
func AppendTolerations(all model.Tolerations, given []corev1.Toleration) model.Tolerations {
	for _, t := range given {
		// Lt and Gt are behind a feature gate that is off, and then match nothing.
		if t.Operator == "" || t.Operator == corev1.TolerationOpEqual || t.Operator == corev1.TolerationOpExists {
			all = append(all, model.Toleration{
				Key: t.Key, Value: t.Value, AnyValue: t.Operator == corev1.TolerationOpExists, Effect: model.Effect(t.Effect),
				Expires: t.TolerationSeconds != nil,
			})
		}
	}
	return all
}

// Share reads a number or a percentage. A nil value gives the fallback.
func Share(value *intstr.IntOrString, fallback model.Share) (share model.Share, valid bool) {
	switch {
	case value == nil:
		return fallback, true
	case value.Type == intstr.Int:
		return model.Share{Value: int(value.IntVal)}, value.IntVal >= 0
	}
	digits, percent := strings.CutSuffix(value.StrVal, "%")
	number, err := strconv.ParseUint(digits, 10, 20)
	return model.Share{Value: int(number), Percent: true}, percent && err == nil
}

// OptionalShare returns nil for a value that is absent or not valid.
func OptionalShare(value *intstr.IntOrString) *model.Share {
	if share, valid := Share(value, model.Share{}); valid && value != nil {
		return &share
	}
	return nil
}
