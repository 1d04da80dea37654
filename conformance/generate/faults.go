package generate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Applicant makes a pod for the default namespace, to be tried against Policies.
// About one in three has a doubtful edit, which may or may not make it invalid.
func (d Dice) Applicant(name string) *corev1.Pod {
	pod := d.pod(name, metav1.NamespaceDefault, 30)
	if d.Percent(40) {
		pod.Spec.PriorityClassName = pick(d, pick(d, priorityClassNames...), pick(d, priorityClassNames...), "system-node-critical")
	}
	pod.Spec.ActiveDeadlineSeconds = perhaps[int64](d, 25, 60)
	if d.Percent(35) {
		pick(d, d.editResources, d.editResources, d.editContainers, d.editClasses, d.editTolerations,
			d.editNodeAffinity, d.editPeerTerms, d.editSpread, d.editRest)(pod)
	}
	return pod
}

func (d Dice) oneOf(edits ...func()) { pick(d, edits...)() }

func (d Dice) doubtfulKey() string {
	return pick(d, "", "two words", "a/b/c", "example.com/fine", appLabel, releaseLabel)
}

func (d Dice) doubtfulValue() string { return pick(d, "", "two words", "-dash", "Fine_1") }

func (d Dice) anyContainer(spec *corev1.PodSpec) *corev1.Container {
	if len(spec.InitContainers) > 0 && d.Percent(50) {
		return &spec.InitContainers[d.IntN(len(spec.InitContainers))]
	}
	return &spec.Containers[d.IntN(len(spec.Containers))]
}

func (d Dice) editResources(pod *corev1.Pod) {
	given := &d.anyContainer(&pod.Spec).Resources
	if d.Percent(35) {
		pod.Spec.Resources = d.podResources()
		given = pod.Spec.Resources
	}
	name := pick(d, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourceStorage, corev1.ResourcePods,
		hugePages, "hugepages-big", gpu, battery, "gpu", "requests.example.com/gpu", "example.com/two words")
	amount := resource.MustParse(pick(d, "-1", "0", "100u", "500m", "1", "3Mi", "4Mi", "1Ti"))
	for _, list := range some(d, 1, 2, given.Requests, given.Limits) {
		list[name] = amount
	}
}

func (d Dice) editContainers(pod *corev1.Pod) {
	spec, c := &pod.Spec, d.anyContainer(&pod.Spec)
	port := corev1.ContainerPort{ContainerPort: 7000, HostPort: 7000}
	d.oneOf(
		func() { spec.Containers = nil },
		func() { c.Name = pick(d, "", "c0", "Upper") },
		func() { c.Image = "" },
		func() {
			c.RestartPolicy = new(pick[corev1.ContainerRestartPolicy](d, "Always", "Never", "OnFailure", "Sometimes"))
		},
		func() { c.Ports = append(c.Ports, port, port) },
		func() { c.Ports, spec.Containers[0].Ports = []corev1.ContainerPort{port}, []corev1.ContainerPort{port} },
		func() {
			spec.HostNetwork = d.Percent(50)
			c.Ports = []corev1.ContainerPort{{
				ContainerPort: pick[int32](d, 0, 7000, 7000, 7000, 70000), HostPort: pick[int32](d, -1, 0, 7000, 7001, 70000),
				Protocol: pick(d, "", "", corev1.ProtocolSCTP, "tcp"),
			}}
		},
	)
}

func (d Dice) editClasses(pod *corev1.Pod) {
	spec := &pod.Spec
	d.oneOf(
		func() { spec.PriorityClassName = "absent" },
		func() { spec.Priority = new(pick[int32](d, 0, 1000)) },
		func() {
			spec.PreemptionPolicy = new(pick(d, corev1.PreemptNever, corev1.PreemptLowerPriority, "Sometimes"))
		},
		func() { spec.RuntimeClassName = new("absent") },
		func() { spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")} },
	)
}

func (d Dice) editTolerations(pod *corev1.Pod) {
	t := d.toleration()
	d.oneOf(
		func() { t.Key = d.doubtfulKey() },
		func() { t.Value = d.doubtfulValue() },
		func() { t.Operator, t.Value = pick[corev1.TolerationOperator](d, "In", "Gt"), "1" },
		func() { t.Effect = "Evict" },
		func() { t.TolerationSeconds = new(int64(30)) },
	)
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, t)
}

func (d Dice) editNodeAffinity(pod *corev1.Pod) {
	r, weight := d.nodeExpression(), d.weight()
	byField := d.Percent(30)
	if byField {
		r = nameField(corev1.NodeSelectorOpIn, nodeName(0))
	}
	d.oneOf(
		func() { r.Key = d.doubtfulKey() },
		func() { r.Operator = pick[corev1.NodeSelectorOperator](d, "Equals", "Exists", "Gt", "NotIn") },
		func() { r.Values = several(d, 0, 2, d.doubtfulValue) },
		func() { weight = pick[int32](d, 0, 101) },
	)
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r}}
	if byField {
		term = corev1.NodeSelectorTerm{MatchFields: term.MatchExpressions}
	}
	pod.Spec.Affinity.NodeAffinity = pick(d,
		&corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: weight, Preference: term}}},
		&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: pick(d, []corev1.NodeSelectorTerm{term}, []corev1.NodeSelectorTerm{term}, nil),
		}})
}

func (d Dice) doubtfulSelector() *metav1.LabelSelector {
	r := d.labelExpression(pick(d, releaseLabel, d.doubtfulKey()), []string{"1", d.doubtfulValue()})
	r.Operator = pick(d, r.Operator, r.Operator, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpExists, "Gt")
	return pick(d, nil,
		&metav1.LabelSelector{MatchLabels: map[string]string{d.doubtfulKey(): d.doubtfulValue()}},
		&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{r}},
		&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{r, r}})
}

func (d Dice) editPeerTerms(pod *corev1.Pod) {
	term, weight := d.peerTerm(pod.Labels[appLabel]), d.weight()
	d.oneOf(
		func() { term.TopologyKey = d.doubtfulKey() },
		func() { term.LabelSelector = d.doubtfulSelector() },
		func() { term.LabelSelector, term.MatchLabelKeys = d.doubtfulSelector(), []string{releaseLabel} },
		func() { term.NamespaceSelector = d.doubtfulSelector() },
		func() { term.Namespaces = []string{d.doubtfulValue()} },
		func() { term.MatchLabelKeys = several(d, 1, 2, d.doubtfulKey) },
		func() { term.MismatchLabelKeys = several(d, 1, 2, d.doubtfulKey) },
		func() { weight = pick[int32](d, 0, 101) },
	)
	terms := pick(d,
		&corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}},
		&corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: weight, PodAffinityTerm: term}}})
	pod.Spec.Affinity = pick(d, &corev1.Affinity{PodAffinity: terms}, &corev1.Affinity{PodAntiAffinity: (*corev1.PodAntiAffinity)(terms)})
}

func (d Dice) editSpread(pod *corev1.Pod) {
	all := d.spread(pod.Labels[appLabel])
	c := &all[0]
	d.oneOf(
		func() { c.MaxSkew = pick[int32](d, 0, -1) },
		func() { c.TopologyKey = d.doubtfulKey() },
		func() { c.WhenUnsatisfiable = pick[corev1.UnsatisfiableConstraintAction](d, "", "Never") },
		func() { c.MinDomains = new(pick[int32](d, 0, 2)) },
		func() { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicy("Respect")) },
		func() { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicy("")) },
		func() { c.LabelSelector = d.doubtfulSelector() },
		func() { c.LabelSelector, c.MatchLabelKeys = d.doubtfulSelector(), []string{releaseLabel} },
		func() { c.MatchLabelKeys = several(d, 1, 2, d.doubtfulKey) },
		func() { all = append(all, *c.DeepCopy()) },
	)
	pod.Spec.TopologySpreadConstraints = all
}

func (d Dice) editRest(pod *corev1.Pod) {
	spec := &pod.Spec
	gates := several(d, 1, 2, func() corev1.PodSchedulingGate { return corev1.PodSchedulingGate{Name: d.doubtfulKey()} })
	d.oneOf(
		func() { pod.Labels[d.doubtfulKey()] = d.doubtfulValue() },
		func() { spec.NodeSelector = map[string]string{d.doubtfulKey(): d.doubtfulValue()} },
		func() { spec.NodeName = pick(d, nodeName(0), "Two Words") },
		func() { spec.SchedulingGates, spec.NodeName = gates, pick(d, "", "", nodeName(0)) },
		func() { spec.ActiveDeadlineSeconds = new(pick[int64](d, 0, 1, 1<<31)) },
		func() { spec.OS = &corev1.PodOS{Name: pick(d, corev1.Linux, corev1.Windows)} },
	)
}
