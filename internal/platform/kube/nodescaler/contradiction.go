package nodescaler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// onEveryNode are labels that no new node lacks. For any other, Karpenter takes an empty set of values to mean that the label is absent.
var onEveryNode = []string{
	model.InstanceTypeLabel, model.ArchLabel, corev1.LabelOSStable, model.ZoneLabel, model.CapacityTypeLabel,
	"karpenter.k8s.aws/instance-category", "karpenter.k8s.aws/instance-family", "karpenter.k8s.aws/instance-generation",
	"karpenter.k8s.aws/instance-size", "karpenter.k8s.aws/instance-cpu", "karpenter.k8s.aws/instance-memory",
}

// contradiction returns a clause if a pool lists values for a label and its own requirements rule them all out, or else "".
func contradiction(pool *model.ScaledPool) string {
	for _, key := range onEveryNode {
		own := slices.DeleteFunc(slices.Clone(pool.Requirements), func(r model.Requirement) bool { return r.Key != key })
		if value, set := pool.Labels[key]; set {
			own = append(own, model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: []string{value}})
		}
		allowed := func(value string) bool {
			return !slices.ContainsFunc(own, func(r model.Requirement) bool { return !r.Accepts(value, true) })
		}
		if slices.ContainsFunc(own, func(r model.Requirement) bool {
			return r.Operator == model.In && !slices.ContainsFunc(r.Values, allowed)
		}) {
			return "its requirements contradict each other, and leave no value for " + key
		}
	}
	return ""
}
