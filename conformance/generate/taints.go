package generate

import corev1 "k8s.io/api/core/v1"

var taints = []corev1.Taint{
	{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule},
	{Key: "dedicated", Value: "web", Effect: corev1.TaintEffectNoExecute},
	{Key: "dedicated", Effect: corev1.TaintEffectPreferNoSchedule},
	{Key: "spot", Value: "true", Effect: corev1.TaintEffectPreferNoSchedule},
	{Key: "old", Effect: corev1.TaintEffectPreferNoSchedule},
	{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
}

func (d Dice) toleration() corev1.Toleration {
	taint := pick(d, taints...)
	toleration := corev1.Toleration{Key: taint.Key, Effect: pick(d, taint.Effect, taint.Effect, "", corev1.TaintEffectNoSchedule)}
	switch {
	case d.Percent(10):
		toleration.Key, toleration.Operator = "", corev1.TolerationOpExists
	case d.Percent(40):
		toleration.Operator = corev1.TolerationOpExists
	default:
		toleration.Operator = pick(d, "", corev1.TolerationOpEqual)
		toleration.Value = pick(d, taint.Value, taint.Value, "other")
	}
	return toleration
}
