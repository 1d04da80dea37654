package admit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/resource"
)

// applyDefaults is what the server does on decoding a pod, before admission.
func applyDefaults(pod *corev1.Pod, o *Outcome) {
	for c := range Containers(&pod.Spec) {
		roundUp(c.Resources.Requests, c.Resources.Limits)
		if lacksAny(c.Resources.Requests, c.Resources.Limits) {
			o.fillRequests(&c.Resources.Requests, c.Resources.Limits, "container "+c.Name+": requests", "copied from its limits")
		}
		for i := range c.Ports {
			port := &c.Ports[i]
			if port.Protocol == "" {
				port.Protocol = corev1.ProtocolTCP
			}
			if pod.Spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
				o.altered("container %s: hostPort %d taken because of hostNetwork", c.Name, port.HostPort)
			}
		}
	}
	roundUp(pod.Spec.Overhead)
	if own := pod.Spec.Resources; own != nil {
		roundUp(own.Requests, own.Limits)
	}
}

func lacksAny(list, others corev1.ResourceList) bool {
	for name := range others {
		if _, present := list[name]; !present {
			return true
		}
	}
	return false
}

// HasDefaults reports whether Existing is sure to change nothing that a spec refers to, which then needs no deep copy.
func HasDefaults(spec *corev1.PodSpec) bool {
	if spec.HostNetwork || spec.Overhead != nil || spec.Resources != nil {
		return false
	}
	for c := range Containers(spec) {
		if !containerHasDefaults(c) {
			return false
		}
	}
	for term := range AffinityTerms(spec) {
		if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return len(c.MatchLabelKeys) > 0
	})
}

func containerHasDefaults(c *corev1.Container) bool {
	for _, request := range c.Resources.Requests {
		if exact := request.RoundUp(resource.Milli); !exact {
			return false
		}
	}
	for name, limit := range c.Resources.Limits {
		if _, requested := c.Resources.Requests[name]; !requested || !limit.RoundUp(resource.Milli) {
			return false
		}
	}
	return !slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.Protocol == "" })
}

// roundUp drops precision beyond thousandths.
func roundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, value := range list {
			if exact := value.RoundUp(resource.Milli); !exact {
				list[name] = value
			}
		}
	}
}

func hasPodResources(pod *corev1.Pod) bool {
	own := pod.Spec.Resources
	return own != nil && len(own.Requests)+len(own.Limits) > 0
}

// defaultPodResources completes spec.resources from the containers.
func defaultPodResources(pod *corev1.Pod, o *Outcome) {
	if !hasPodResources(pod) {
		return
	}
	defaultPodHugePages(pod, o)
	defaultPodRequests(pod, o)
	own := pod.Spec.Resources
	limits := helpers.AggregateContainerLimits(pod, helpers.PodResourcesOptions{})
	for name, limit := range limits {
		request, requested := own.Requests[name]
		if request.Cmp(limit) > 0 {
			limits[name] = request
		}
		for c := range Containers(&pod.Spec) {
			if _, limited := c.Resources.Limits[name]; !limited || !requested || !helpers.IsSupportedPodLevelResource(name) {
				delete(limits, name)
			}
		}
	}
	if filled := fill(&own.Limits, limits); filled != nil {
		o.altered("pod: limits %s taken from its containers", strings.Join(filled, ", "))
	}
}

func defaultPodHugePages(pod *corev1.Pod, o *Outcome) {
	if !hasPodResources(pod) {
		return
	}
	own := pod.Spec.Resources
	pages := helpers.AggregateContainerLimits(pod, helpers.PodResourcesOptions{})
	maps.DeleteFunc(pages, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, requested := own.Requests[name]
		return requested || !hugePages(name)
	})
	if filled := fill(&own.Limits, pages); filled != nil {
		o.altered("pod: limits %s taken from its containers", strings.Join(filled, ", "))
	}
}

func defaultPodRequests(pod *corev1.Pod, o *Outcome) {
	if !hasPodResources(pod) {
		return
	}
	own := pod.Spec.Resources
	requests := helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{})
	maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory
	})
	o.fillRequests(&own.Requests, requests, "pod: requests", "taken from its containers")
	limits := maps.Clone(own.Limits)
	maps.DeleteFunc(limits, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return !helpers.IsSupportedPodLevelResource(name)
	})
	o.fillRequests(&own.Requests, limits, "pod: requests", "copied from its limits")
}

// mergeLabelKeys writes matchLabelKeys and mismatchLabelKeys into their selectors.
// An existing pod's selector that has been merged already is left as it is.
func mergeLabelKeys(pod *corev1.Pod, existing bool, o *Outcome) {
	merge := func(what string, selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			value, present := pod.Labels[key]
			if selector == nil || !present || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
				return existing && r.Key == key && r.Operator == operator && slices.Equal(r.Values, []string{value})
			}) {
				continue
			}
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			o.altered("%s: selector narrowed to %s %s (%s) by its label keys", what, key, operator, value)
		}
	}
	for term := range AffinityTerms(&pod.Spec) {
		if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) == 0 {
			continue
		}
		what := "pod affinity over " + term.TopologyKey
		merge(what, term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(what, term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if len(spread.MatchLabelKeys) > 0 {
			merge("spread over "+spread.TopologyKey, spread.LabelSelector, spread.MatchLabelKeys, metav1.LabelSelectorOpIn)
		}
	}
}
