package admit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// hasUsualContainers holds only if validator.containers would find nothing wrong. It is many times quicker, since
// it spells out the path of no field.
func hasUsualContainers(spec *corev1.PodSpec) bool {
	names := make([]string, 0, 8)
	for c := range Containers(spec) {
		if slices.Contains(names, c.Name) || !isUsualContainer(c) {
			return false
		}
		names = append(names, c.Name)
	}
	return len(spec.Containers) > 0 && !spec.HostNetwork
}

func isUsualContainer(c *corev1.Container) bool {
	for i := range c.Ports {
		port := &c.Ports[i]
		if port.ContainerPort < 1 || port.ContainerPort > math.MaxUint16 || port.HostPort != 0 || port.Protocol != corev1.ProtocolTCP {
			return false
		}
	}
	return isUsualName(c.Name, "-") && c.Image != "" && c.RestartPolicy == nil && len(c.RestartPolicyRules) == 0 &&
		hasUsualResources(&c.Resources)
}

// hasUsualResources holds for CPU and memory alone, within their limits.
func hasUsualResources(given *corev1.ResourceRequirements) bool {
	others := len(given.Requests) + len(given.Limits)
	for _, name := range computeResources {
		request, requested := given.Requests[name]
		limit, limited := given.Limits[name]
		if request.Sign() < 0 || limited && request.Cmp(limit) > 0 {
			return false
		}
		if requested {
			others--
		}
		if limited {
			others--
		}
	}
	return others == 0
}
