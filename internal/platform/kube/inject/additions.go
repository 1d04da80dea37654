package inject

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// position is where a container goes. A native sidecar's request adds to the init containers after it.
type position uint8

const (
	firstInit position = iota
	lastInit
	regular
)

type container struct {
	corev1.Container
	position position
	// unjudged is set if its security context is not known.
	unjudged bool
}

// additions is what a pod has beyond its template.
type additions struct {
	containers   []container
	tolerations  []corev1.Toleration
	nodeSelector map[string]string
	// hostPaths are volumes, and matter only to Pod Security.
	hostPaths []corev1.Volume
}

func (a additions) size() int {
	return len(a.containers) + len(a.tolerations) + len(a.nodeSelector) + len(a.hostPaths)
}

// find returns a pod's container of some name, or nil.
func find(spec *corev1.PodSpec, name string) *corev1.Container {
	for c := range admit.Containers(spec) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// IsOverride reports whether a manifest's container holds only changes to the one that Istio injects under its name.
func IsOverride(c *corev1.Container) bool { return c.Image == "auto" && injectorOf(c.Name) == istio }

// Has reports whether a pod has a container of some name, which is more than an override.
func Has(spec *corev1.PodSpec, name string) bool {
	c := find(spec, name)
	return c != nil && !IsOverride(c)
}

// complete gives an override what it leaves to the injected container.
func (c container) complete(override *corev1.Container) {
	whole := c.DeepCopy()
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	// By the time of injection, a limit stands in for a missing request.
	for _, list := range []corev1.ResourceList{whole.Resources.Requests, override.Resources.Limits, override.Resources.Requests} {
		maps.Copy(requests, list)
	}
	maps.Copy(limits, whole.Resources.Limits)
	maps.Copy(limits, override.Resources.Limits)
	override.Image, override.Resources = whole.Image, corev1.ResourceRequirements{Requests: requests, Limits: limits}
	override.SecurityContext = cmp.Or(override.SecurityContext, whole.SecurityContext)
}

// Added reports whether a container of an existing pod was injected. With a nil template,
// only the well-known sidecars can be told from a container that a file has since removed.
func Added(name string, template *corev1.Pod) bool {
	if template == nil {
		return injectorOf(name) != nil
	}
	return !Has(&template.Spec, name)
}

// additionsOf leaves out what the API server and the DaemonSet controller add by themselves.
func additionsOf(example Example) (a additions) {
	spec := &example.Pod.Spec
	add := func(c corev1.Container, at position) {
		// The API server gives every pod a security context. One without is from an early snapshot, which kept none.
		a.containers = append(a.containers, container{c, at, spec.SecurityContext == nil && c.SecurityContext == nil})
	}
	at := firstInit
	for _, c := range spec.InitContainers {
		if Added(c.Name, example.Template) {
			add(c, at)
		} else {
			at = lastInit
		}
	}
	for _, c := range spec.Containers {
		if Added(c.Name, example.Template) {
			add(c, regular)
		}
	}
	if example.Template == nil {
		return a
	}
	written := &example.Template.Spec
	for _, toleration := range spec.Tolerations {
		builtIn := strings.HasPrefix(toleration.Key, "node.kubernetes.io/")
		if !builtIn && !holds(written.Tolerations, toleration) && !holds(example.Admitted.Tolerations, toleration) {
			a.tolerations = append(a.tolerations, toleration)
		}
	}
	for key, value := range spec.NodeSelector {
		_, isWritten := written.NodeSelector[key]
		if _, isAdmitted := example.Admitted.NodeSelector[key]; !isWritten && !isAdmitted {
			a.nodeSelector = object.WithKey(a.nodeSelector, key, value)
		}
	}
	for _, volume := range spec.Volumes {
		if volume.HostPath != nil && !hasVolume(written.Volumes, volume.Name) {
			a.hostPaths = append(a.hostPaths, volume)
		}
	}
	return a
}

func hasVolume(volumes []corev1.Volume, name string) bool {
	return slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func holds(tolerations []corev1.Toleration, wanted corev1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		anyValue := t.Operator == corev1.TolerationOpExists
		return t.Key == wanted.Key && t.Value == wanted.Value && t.Effect == wanted.Effect &&
			anyValue == (wanted.Operator == corev1.TolerationOpExists)
	})
}

// sharedWith returns the additions that are among the others too.
func (a additions) sharedWith(others additions) additions {
	shared := additions{nodeSelector: maps.Clone(a.nodeSelector)}
	for _, c := range a.containers {
		if slices.ContainsFunc(others.containers, func(other container) bool { return other.Name == c.Name }) {
			shared.containers = append(shared.containers, c)
		}
	}
	for _, toleration := range a.tolerations {
		if holds(others.tolerations, toleration) {
			shared.tolerations = append(shared.tolerations, toleration)
		}
	}
	for _, volume := range a.hostPaths {
		if hasVolume(others.hostPaths, volume.Name) {
			shared.hostPaths = append(shared.hostPaths, volume)
		}
	}
	maps.DeleteFunc(shared.nodeSelector, func(key, value string) bool { return others.nodeSelector[key] != value })
	return shared
}

// suitedTo drops what a sample owes to a RuntimeClass, or to an extended resource, that a pod does without.
func (a additions) suitedTo(pod *corev1.Pod, source *sample) additions {
	if source.runtimeClass != "" && source.runtimeClass != runtimeClassOf(pod) {
		a.tolerations, a.nodeSelector = nil, nil
	}
	a.tolerations = slices.DeleteFunc(slices.Clone(a.tolerations), func(t corev1.Toleration) bool {
		return slices.Contains(source.extended, t.Key) && !slices.Contains(extendedResources(pod), t.Key)
	})
	return a
}

// extendedResources names those of a pod, for each of which the ExtendedResourceToleration plugin adds a toleration.
func extendedResources(pod *corev1.Pod) (names []string) {
	for c := range admit.Containers(&pod.Spec) {
		for name := range c.Resources.Limits {
			if strings.Contains(string(name), "/") {
				names = append(names, string(name))
			}
		}
	}
	return names
}

// apply adds what the pod lacks. The origin completes a sentence, as in "like pod web-1".
func (a additions) apply(pod *corev1.Pod, origin string, result *Result) {
	if result.Unaltered == nil {
		result.Unaltered = pod.DeepCopy()
		// Its parts may be shared with its controller's template.
		pod.Spec = *pod.Spec.DeepCopy()
	}
	spec := &pod.Spec
	altered := func(format string, args ...any) {
		result.Alterations = append(result.Alterations, fmt.Sprintf(format, args...)+", "+origin)
	}
	for _, c := range a.containers {
		if Has(spec, c.Name) {
			continue
		}
		switch override := find(spec, c.Name); {
		case override != nil:
			c.complete(override)
			c.Container = *override
		case c.position == firstInit:
			spec.InitContainers = slices.Insert(spec.InitContainers, result.InitBefore, *c.DeepCopy())
			result.InitBefore++
		case c.position == lastInit:
			spec.InitContainers = append(spec.InitContainers, *c.DeepCopy())
		default:
			spec.Containers = append(spec.Containers, *c.DeepCopy())
		}
		result.Containers = append(result.Containers, c.Name)
		if c.unjudged {
			result.Unjudged = append(result.Unjudged, c.Name)
		}
		altered("container %s: injected with %s", c.Name, describeRequests(c.Resources.Requests))
	}
	for _, toleration := range a.tolerations {
		if !holds(spec.Tolerations, toleration) {
			spec.Tolerations = append(spec.Tolerations, toleration)
			altered("pod: toleration of %q injected", toleration.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.nodeSelector)) {
		if _, written := spec.NodeSelector[key]; written {
			continue
		}
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key] = a.nodeSelector[key]
		altered("pod: nodeSelector %s=%s injected", key, a.nodeSelector[key])
	}
	for _, volume := range a.hostPaths {
		if !hasVolume(spec.Volumes, volume.Name) {
			spec.Volumes = append(spec.Volumes, volume)
			altered("pod: hostPath volume %s injected", volume.Name)
		}
	}
}

func describeRequests(requests corev1.ResourceList) string {
	if len(requests) == 0 {
		return "no requests"
	}
	var each []string
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		value := requests[name]
		each = append(each, string(name)+"="+value.String())
	}
	return "requests " + strings.Join(each, " ")
}

// The LimitRanger plugin lists in an annotation what it has set, as in "LimitRanger plugin set: cpu, memory request for container a".
const (
	limitRangerKey    = "kubernetes.io/limit-ranger"
	limitRangerPrefix = "LimitRanger plugin set: "
)

var limitRangerEntry = regexp.MustCompile(`^([-\w./, ]+) (request|limit) for (?:init )?container ([-a-z0-9]+)$`)

// DropDefaults takes from an existing pod the requests and limits that a LimitRange gave it. A new pod gets those of today's.
func DropDefaults(pod *corev1.Pod) {
	for entry := range strings.SplitSeq(strings.TrimPrefix(pod.Annotations[limitRangerKey], limitRangerPrefix), "; ") {
		parts := limitRangerEntry.FindStringSubmatch(entry)
		if parts == nil || find(&pod.Spec, parts[3]) == nil {
			continue
		}
		resources := &find(&pod.Spec, parts[3]).Resources
		*resources = *resources.DeepCopy()
		list := resources.Requests
		if parts[2] == "limit" {
			list = resources.Limits
		}
		for name := range strings.SplitSeq(parts[1], ", ") {
			delete(list, corev1.ResourceName(name))
		}
	}
}
