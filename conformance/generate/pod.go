package generate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pod returns a pod as its author would write it. Most are valid. Each kind of
// rule is used with about the chance given.
func (d Dice) pod(name, namespace string, chance int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: d.podLabels()}}
	spec, app := &pod.Spec, pod.Labels[appLabel]
	d.addContainers(spec, chance)
	if d.Percent(chance / 2) {
		spec.Resources = d.podResources()
	}
	if d.Percent(chance / 2) {
		spec.RuntimeClassName = new(pick(d, runtimeClassNames...))
	}
	if d.Percent(chance / 2) {
		spec.NodeSelector = d.nodeSelector()
	}
	if d.Percent(2 * chance) {
		spec.Tolerations = several(d, 1, 3, d.toleration)
	}
	spec.Affinity = &corev1.Affinity{}
	if d.Percent(chance) {
		spec.Affinity.NodeAffinity = d.nodeAffinity()
		if d.Percent(5) {
			addUnreadableTerm(spec.Affinity.NodeAffinity)
		}
	}
	if d.Percent(chance) {
		spec.Affinity.PodAffinity = d.podAffinity(app)
	}
	if d.Percent(chance) {
		spec.Affinity.PodAntiAffinity = d.podAntiAffinity(app)
	}
	if d.Percent(3 * chance / 2) {
		spec.TopologySpreadConstraints = d.spread(app)
	}
	if d.Percent(chance / 2) {
		spec.Volumes = d.claimedVolumes()
	}
	if d.Percent(chance / 3) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "model", VolumeSource: corev1.VolumeSource{
			Image: &corev1.ImageVolumeSource{Reference: pick(d, podImages...)},
		}})
	}
	if d.Percent(chance / 4) {
		d.needFeature(spec)
	}
	return pod
}

func (d Dice) addContainers(spec *corev1.PodSpec, chance int) {
	// Each container has a port number of its own, or the pod would clash with itself.
	ports := some(d, 6, 6, int32(80), 81, 443, 8080, 9000, 9001)
	container := func() corev1.Container {
		i := len(spec.Containers) + len(spec.InitContainers)
		c := corev1.Container{Name: fmt.Sprintf("c%d", i), Image: pick(d, podImages...), Resources: d.containerResources()}
		if d.Percent(chance / 2) {
			c.Ports = []corev1.ContainerPort{{
				ContainerPort: ports[i], HostPort: pick(d, ports[i], ports[i], 0),
				Protocol: pick(d, "", corev1.ProtocolTCP, corev1.ProtocolUDP), HostIP: pick(d, "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
			}}
		}
		return c
	}
	for range pick(d, 1, 1, 1, 2, 3) {
		spec.Containers = append(spec.Containers, container())
	}
	for range pick(d, 0, 0, 0, 0, 1, 2, 3) {
		c := container()
		c.RestartPolicy = perhaps(d, 50, corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, c)
	}
	spec.HostNetwork = d.Percent(chance / 3)
}

// needFeature makes the pod need something that a node must declare.
func (d Dice) needFeature(spec *corev1.PodSpec) {
	c := &spec.Containers[0]
	c.RestartPolicy = new(corev1.ContainerRestartPolicyNever)
	c.RestartPolicyRules = []corev1.ContainerRestartRule{{
		Action:    pick(d, corev1.ContainerRestartRuleActionRestartAllContainers, corev1.ContainerRestartRuleActionRestartAllContainers, corev1.ContainerRestartRuleActionRestart),
		ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
	}}
}

// needGatedFeature does the same with fields that a server takes only once a
// feature gate is on, so it is for a pod that has been admitted already.
func (d Dice) needGatedFeature(spec *corev1.PodSpec) {
	if spec.HostNetwork {
		spec.HostUsers = new(false)
		return
	}
	c := &spec.Containers[0]
	c.VolumeMounts = append(slices.Clip(c.VolumeMounts), corev1.VolumeMount{Name: "scratch", MountPath: "/scratch", BindMountOptions: []string{"noexec"}})
}
