package admit

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"
)

// Containers yields a pod's init containers and then its others.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Requests returns a pod's effective requests.
func Requests(pod *corev1.Pod, options helpers.PodResourcesOptions) corev1.ResourceList {
	return helpers.PodRequests(unshared(pod), options)
}

// unshared guards a pod from the helpers, which add overhead to a pod-level
// quantity in place when it is too precise for an int64.
func unshared(pod *corev1.Pod) *corev1.Pod {
	if pod.Spec.Resources == nil {
		return pod
	}
	clone := *pod
	clone.Spec.Resources = pod.Spec.Resources.DeepCopy()
	return &clone
}

// names orders a list's resources, so that messages do not depend on map order.
func names(list corev1.ResourceList) []corev1.ResourceName {
	if len(list) == 0 {
		return nil
	}
	sorted := slices.AppendSeq(make([]corev1.ResourceName, 0, len(list)), maps.Keys(list))
	slices.Sort(sorted)
	return sorted
}

// fill copies into a list the entries that it lacks, and describes them.
func fill(list *corev1.ResourceList, from corev1.ResourceList) (filled []string) {
	for _, name := range names(from) {
		if _, present := (*list)[name]; present {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		value := from[name].DeepCopy()
		(*list)[name] = value
		filled = append(filled, string(name)+"="+value.String())
	}
	return filled
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// native resources are those that Kubernetes itself defines.
func native(name corev1.ResourceName) bool {
	return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func overcommittable(name corev1.ResourceName) bool { return native(name) && !hugePages(name) }
