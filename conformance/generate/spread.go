package generate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// spreadWithoutSelectors suits a scheduler's default constraints as it is.
func (d Dice) spreadWithoutSelectors() (constraints []corev1.TopologySpreadConstraint) {
	for range d.between(1, 3) {
		c := corev1.TopologySpreadConstraint{
			TopologyKey: d.topologyKey(), MaxSkew: pick[int32](d, 1, 1, 2, 5),
			WhenUnsatisfiable:  pick(d, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			NodeAffinityPolicy: perhaps(d, 40, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
			NodeTaintsPolicy:   perhaps(d, 40, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
		}
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			c.MinDomains = perhaps[int32](d, 25, 1, 2, 4, 9)
		}
		if !slices.ContainsFunc(constraints, func(earlier corev1.TopologySpreadConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			constraints = append(constraints, c)
		}
	}
	return constraints
}

func (d Dice) spread(ownApp string) []corev1.TopologySpreadConstraint {
	constraints := d.spreadWithoutSelectors()
	for i := range constraints {
		c := &constraints[i]
		c.LabelSelector = d.podSelector(ownApp)
		if c.LabelSelector != nil && d.Percent(20) {
			c.MatchLabelKeys = []string{releaseLabel}
		}
	}
	return constraints
}

// service feeds the default spread of the pods that it selects.
func (d Dice) service(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace(), Name: name},
		Spec: corev1.ServiceSpec{Selector: pick(d,
			map[string]string{appLabel: pick(d, apps...)}, map[string]string{tierLabel: pick(d, tiers...)}, d.podLabels(), nil)},
	}
}
