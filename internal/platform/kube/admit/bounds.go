package admit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// Bounds returns what LimitRanges and quotas ask of the containers of a pod, once it has requests.
func (s *Server) Bounds(pod *corev1.Pod) (bounds sizing.Bounds) {
	for _, lr := range s.LimitRanges[pod.Namespace] {
		by := "LimitRange " + lr.name
		tighten := func(bound *sizing.Bound, value int64, isMinimum bool) {
			if value > 0 && (bound.Value == 0 || value > bound.Value == isMinimum) {
				*bound = sizing.Bound{Value: value, By: by}
			}
		}
		cpuOf := func(list corev1.ResourceList) int64 { return manifest.Amount(corev1.ResourceCPU, *list.Cpu()) }
		for _, item := range lr.items {
			// A default limit comes back if the container's own is taken away.
			if cpuOf(item.Max) > 0 || cpuOf(item.MaxLimitRequestRatio) > 0 || cpuOf(item.Default) > 0 {
				bounds.CPULimitBy = cmp.Or(bounds.CPULimitBy, by)
			}
			tighten(&bounds.MaxCPU, cpuOf(item.Max), false)
			tighten(&bounds.MaxRatio, cpuOf(item.MaxLimitRequestRatio), false)
			if item.Type == corev1.LimitTypeContainer || len(pod.Spec.Containers) == 1 {
				tighten(&bounds.MinCPU, cpuOf(item.Min), true)
				tighten(&bounds.MinMemory, manifest.Amount(corev1.ResourceMemory, *item.Min.Memory()), true)
			}
		}
	}
	// Whatever its class is now, it will not be BestEffort.
	resized := pod.DeepCopy()
	resized.Spec.Containers = append(resized.Spec.Containers, corev1.Container{
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
	})
	for _, q := range s.quotas[pod.Namespace] {
		capsCPULimits := func(l model.QuotaLimit) bool { return l.Name == string(corev1.ResourceLimitsCPU) }
		if q.covers(resized) && slices.ContainsFunc(q.Limits, capsCPULimits) {
			bounds.CPULimitBy = cmp.Or(bounds.CPULimitBy, "ResourceQuota "+q.Name)
		}
	}
	return bounds
}
