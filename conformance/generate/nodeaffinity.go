package generate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (d Dice) nodeLabelPool() (key string, values []string) {
	switch d.IntN(7) {
	case 0:
		return corev1.LabelHostname, []string{nodeName(0), nodeName(1), nodeName(2), "shared", ""}
	case 1, 2:
		return diskLabel, disks
	case 3:
		return rackLabel, racks
	}
	return corev1.LabelTopologyZone, zones
}

func (d Dice) nodeSelector() map[string]string {
	selector := map[string]string{}
	for range pick(d, 1, 1, 1, 2) {
		key, values := d.nodeLabelPool()
		selector[key] = pick(d, values...)
	}
	return selector
}

func (d Dice) nodeExpression() corev1.NodeSelectorRequirement {
	key, values := d.nodeLabelPool()
	r := corev1.NodeSelectorRequirement{Key: key, Operator: pick(d,
		corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpNotIn,
		corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)}
	switch r.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		r.Values = some(d, 1, 3, values...)
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		r.Key, r.Values = rackLabel, []string{pick(d, "1", "2", "7")}
	}
	return r
}

func nameField(operator corev1.NodeSelectorOperator, node string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: operator, Values: []string{node}}
}

func (d Dice) nodeTerm() (term corev1.NodeSelectorTerm) {
	byName := func() corev1.NodeSelectorRequirement {
		return nameField(pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), nodeName(d.IntN(6)))
	}
	switch {
	case d.Percent(4):
		// An empty term matches no node.
	case d.Percent(20):
		term.MatchFields = several(d, 1, 2, byName)
		term.MatchExpressions = several(d, 0, 1, d.nodeExpression)
	default:
		term.MatchExpressions = several(d, 1, 2, d.nodeExpression)
	}
	return term
}

func (d Dice) requiredNodes() *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: several(d, 1, 3, d.nodeTerm)}
}

func (d Dice) nodeAffinity() *corev1.NodeAffinity {
	affinity := &corev1.NodeAffinity{}
	if d.Percent(55) {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = d.requiredNodes()
	}
	affinity.PreferredDuringSchedulingIgnoredDuringExecution = several(d, 0, 3, func() corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: d.weight(), Preference: d.nodeTerm()}
	})
	return affinity
}

// addUnreadableTerm adds a required term that is valid, yet that the scheduler cannot parse.
func addUnreadableTerm(affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: rackLabel, Operator: corev1.NodeSelectorOpGt, Values: []string{"spare"}}},
		})
	}
}

// pin ties a pod to one node as the DaemonSet controller does.
func pin(spec *corev1.PodSpec, node string) {
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{nameField(corev1.NodeSelectorOpIn, node)}}},
	}
}
