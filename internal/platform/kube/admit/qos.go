package admit

import (
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/internal/core/sizing"
)

var computeResources = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// QoS returns the quality-of-service class of a pod that has its defaults.
func QoS(pod *corev1.Pod) corev1.PodQOSClass {
	anySet, allFixed := false, true
	judge := func(given *corev1.ResourceRequirements) {
		for _, name := range computeResources {
			request, limit := given.Requests[name], given.Limits[name]
			anySet = anySet || !request.IsZero() || !limit.IsZero()
			allFixed = allFixed && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	if helpers.IsPodLevelResourcesSet(pod) {
		judge(pod.Spec.Resources)
	} else {
		for c := range Containers(&pod.Spec) {
			judge(&c.Resources)
		}
	}
	switch {
	case !anySet:
		return corev1.PodQOSBestEffort
	case allFixed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

// QoSOf returns the class of a pod whose containers have these values, defaults included.
func QoSOf(containers []sizing.Values) string {
	list := func(given sizing.Quantities) corev1.ResourceList {
		cpu, _ := ParseQuantity(given.CPU)
		memory, _ := ParseQuantity(given.Memory)
		return corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}
	}
	var pod corev1.Pod
	for _, values := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Resources: corev1.ResourceRequirements{Requests: list(values.Requests), Limits: list(values.Limits)},
		})
	}
	return string(QoS(&pod))
}
