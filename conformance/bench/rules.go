package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// In a tainted scenario, a tenth of the nodes has each of these.
var taints = []corev1.Taint{
	{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule},
	{Key: "spot", Value: "true", Effect: corev1.TaintEffectPreferNoSchedule},
}

func addNodeAffinity(spec *corev1.PodSpec, _ *metav1.LabelSelector, index int) {
	labelIn := func(key string, values ...string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}}
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{labelIn("pool", "general", []string{"compute", "memory"}[index%2])},
		},
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: labelIn("disk", "ssd")}},
	}}
	if index%3 == 0 {
		spec.Tolerations = []corev1.Toleration{{Key: taints[0].Key, Value: taints[0].Value, Effect: taints[0].Effect}}
	}
}

func addSpread(spec *corev1.PodSpec, peers *metav1.LabelSelector, _ int) {
	spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{LabelSelector: peers, MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule},
		{LabelSelector: peers, MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway},
	}
}

func addAntiAffinity(spec *corev1.PodSpec, peers *metav1.LabelSelector, _ int) {
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: peers, TopologyKey: corev1.LabelHostname}},
	}}
}

func addPreferredAffinity(spec *corev1.PodSpec, peers *metav1.LabelSelector, _ int) {
	spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 50, PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: peers, TopologyKey: corev1.LabelHostname}},
		},
	}}
}
