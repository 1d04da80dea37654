package admit

import (
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"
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
