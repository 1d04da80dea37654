package convert

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Containers lists a pod's init containers and then its others, with their requests and limits.
func Containers(spec *corev1.PodSpec) (containers []model.Container) {
	for c := range admit.Containers(spec) {
		containers = append(containers, model.Container{
			Name: c.Name, Requests: quantities(c.Resources.Requests), Limits: quantities(c.Resources.Limits),
			Init: len(containers) < len(spec.InitContainers) && !podspec.IsSidecar(c),
		})
	}
	return containers
}

func quantities(list corev1.ResourceList) []model.Quantity {
	if len(list) == 0 {
		return nil
	}
	all := make([]model.Quantity, 0, len(list))
	for name, value := range list {
		all = append(all, model.Quantity{Resource: model.Resource(name), Text: value.String()})
	}
	slices.SortFunc(all, func(a, b model.Quantity) int { return model.CompareResources(a.Resource, b.Resource) })
	return all
}

// SetByInit finds the init containers that decide a pod's request. Each runs with the sidecars before it.
func SetByInit(spec *corev1.PodSpec) map[model.Resource]string {
	if len(spec.InitContainers) == 0 {
		return nil
	}
	names := map[model.Resource]string{}
	running := map[corev1.ResourceName]int64{}
	peak := map[corev1.ResourceName]int64{}
	inits := len(spec.InitContainers)
	for c := range admit.Containers(spec) {
		inits--
		for name, request := range c.Resources.Requests {
			switch total := min(running[name]+manifest.Amount(name, request), model.MaxAmount); {
			case inits < 0 || podspec.IsSidecar(c):
				running[name] = total
			case total > peak[name]:
				peak[name], names[model.Resource(name)] = total, c.Name
			}
		}
	}
	for name, most := range peak {
		if _, shared := cmp.Or(spec.Resources, &corev1.ResourceRequirements{}).Requests[name]; shared || most <= running[name] {
			delete(names, model.Resource(name))
		}
	}
	return names
}
