package generate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	hugePages corev1.ResourceName = "hugepages-2Mi"
	gpu       corev1.ResourceName = "example.com/gpu"
	licence   corev1.ResourceName = "vendor.io/licence"
	// A name under kubernetes.io is not an extended resource, so it cannot be ignored.
	battery corev1.ResourceName = "kubernetes.io/battery"
)

// resourceKind is one resource with the amounts of it, in rising order, that
// containers ask for and that nodes have.
type resourceKind struct {
	name           corev1.ResourceName
	asked, offered []string
	askChance      int
	// exact resources need a limit that equals the request.
	exact bool
}

var resourceKinds = []resourceKind{
	{corev1.ResourceCPU, []string{"0", "1500u", "50m", "100m", "333m", "0.5", "1", "2"}, []string{"2", "3900m", "8", "16", "64"}, 75, false},
	{corev1.ResourceMemory, []string{"0", "1000500m", "64Mi", "200M", "256Mi", "1Gi", "1.5Gi", "3e9"}, []string{"4Gi", "7777Mi", "16G", "64Gi", "1Ti"}, 75, false},
	{corev1.ResourceEphemeralStorage, []string{"0", "100Mi", "1Gi", "8Gi"}, []string{"", "10Gi", "100Gi", "100Gi"}, 12, false},
	{hugePages, []string{"0", "2Mi", "64Mi"}, []string{"", "0", "128Mi", "1Gi"}, 5, true},
	{gpu, []string{"0", "1", "2"}, []string{"", "0", "2", "8"}, 6, true},
	{licence, []string{"1", "3"}, []string{"", "4", "100"}, 3, true},
	{battery, []string{"500m", "2"}, []string{"", "5", "50"}, 2, false},
}

func (d Dice) nodeResources() corev1.ResourceList {
	list := corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pick(d, "3", "8", "30", "110", "110"))}
	for _, kind := range resourceKinds {
		if amount := pick(d, kind.offered...); amount != "" && !d.Percent(2) {
			list[kind.name] = resource.MustParse(amount)
		}
	}
	return list
}

func (d Dice) containerResources() corev1.ResourceRequirements {
	given := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	if d.Percent(12) {
		return given
	}
	fixed := d.Percent(20)
	for _, kind := range resourceKinds {
		if !d.Percent(kind.askChance) {
			continue
		}
		low := d.IntN(len(kind.asked))
		high := d.between(low, len(kind.asked)-1)
		if kind.exact || fixed {
			high = low
		}
		limited := kind.exact || fixed || d.Percent(50)
		if limited {
			given.Limits[kind.name] = resource.MustParse(kind.asked[high])
		}
		if !limited || d.Percent(75) {
			given.Requests[kind.name] = resource.MustParse(kind.asked[low])
		}
	}
	return given
}

// podResources are usually, not always, enough for the containers.
func (d Dice) podResources() *corev1.ResourceRequirements {
	given := &corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	set := func(list corev1.ResourceList, chance int, name corev1.ResourceName, amounts ...string) {
		if d.Percent(chance) {
			list[name] = resource.MustParse(pick(d, amounts...))
		}
	}
	set(given.Requests, 50, corev1.ResourceCPU, "0", "1", "2500m", "3")
	set(given.Requests, 50, corev1.ResourceMemory, "0", "1.5Gi", "4Gi", "5Gi")
	set(given.Limits, 40, corev1.ResourceCPU, "3", "4")
	set(given.Limits, 40, corev1.ResourceMemory, "5Gi", "6.5Gi")
	set(given.Limits, 10, hugePages, "64Mi", "128Mi")
	return given
}

func (d Dice) cpuAndMemory() corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, kind := range resourceKinds[:2] {
		if d.Percent(85) {
			list[kind.name] = resource.MustParse(pick(d, kind.asked...))
		}
	}
	return list
}

// resize gives a running pod the status of an in-place resize that is under way.
func (d Dice) resize(pod *corev1.Pod) {
	actuated := func() (*corev1.ResourceRequirements, corev1.ResourceList) {
		return pick(d, &corev1.ResourceRequirements{Requests: d.cpuAndMemory()}, &corev1.ResourceRequirements{Requests: d.cpuAndMemory()}, nil),
			pick(d, d.cpuAndMemory(), d.cpuAndMemory(), nil)
	}
	statuses := func(containers []corev1.Container) (all []corev1.ContainerStatus) {
		for _, c := range containers {
			status := corev1.ContainerStatus{Name: c.Name}
			status.Resources, status.AllocatedResources = actuated()
			all = append(all, status)
		}
		return all
	}
	status := &pod.Status
	status.InitContainerStatuses = statuses(pod.Spec.InitContainers)
	status.ContainerStatuses = statuses(pod.Spec.Containers)
	if pod.Spec.Resources != nil || d.Percent(30) {
		status.Resources, status.AllocatedResources = actuated()
	}
	if d.Percent(50) {
		status.Conditions = append(status.Conditions, corev1.PodCondition{
			Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: pick(d, corev1.PodReasonInfeasible, corev1.PodReasonDeferred),
		})
	}
}
