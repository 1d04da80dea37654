package admit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// validator gathers what is wrong with a pod. It covers the fields that bear on
// placement, and leaves the rest (probes, mounts, security) to the real server.
type validator struct {
	release   release.Release
	podLabels map[string]string
	errs      field.ErrorList
}

func (v *validator) add(errs ...*field.Error) { v.errs = append(v.errs, errs...) }

// text reports a value for each complaint that a check has about it.
func (v *validator) text(path *field.Path, value string, check func(string) []string) {
	for _, complaint := range check(value) {
		v.add(field.Invalid(path, value, complaint))
	}
}

func oneOf[T ~string](v *validator, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		v.add(field.NotSupported(path, value, allowed))
	}
}

func (v *validator) labelKey(path *field.Path, key string) {
	if !isUsualQualifiedName(key) {
		v.add(metavalidation.ValidateLabelName(key, path)...)
	}
}

func (v *validator) labels(path *field.Path, labels map[string]string) {
	usual := true
	for key, value := range labels {
		usual = usual && isUsualQualifiedName(key) && isUsualName(value, "-_.")
	}
	if usual {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		v.labelKey(path, key)
		v.text(path, labels[key], checkLabelValue)
	}
}

func validateLabels(pod *corev1.Pod, _ release.Release) field.ErrorList {
	var v validator
	v.labels(labelsPath, pod.Labels)
	return v.errs
}

var (
	labelsPath       = field.NewPath("metadata", "labels")
	specPath         = field.NewPath("spec")
	podResourcesPath = specPath.Child("resources")
	nodeSelectorPath = specPath.Child("nodeSelector")
	affinityPath     = specPath.Child("affinity")
	spreadPath       = specPath.Child("topologySpreadConstraints")
	tolerationsPath  = specPath.Child("tolerations")
)

func validate(pod *corev1.Pod, r release.Release) field.ErrorList {
	v := validator{release: r, podLabels: pod.Labels}
	spec, path := &pod.Spec, specPath
	v.labels(labelsPath, pod.Labels)
	if !hasUsualContainers(spec) {
		v.containers(path, spec)
	}
	v.podResources(podResourcesPath, pod)
	v.labels(nodeSelectorPath, spec.NodeSelector)
	v.affinity(affinityPath, spec)
	v.gates(path, spec)
	v.deviceClaims(path, spec)
	v.spread(spreadPath, spec.TopologySpreadConstraints)
	v.tolerations(tolerationsPath, spec.Tolerations)
	if spec.NodeName != "" {
		v.text(path.Child("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	}
	if deadline := spec.ActiveDeadlineSeconds; deadline != nil && (*deadline < 1 || *deadline > math.MaxInt32) {
		v.add(field.Invalid(path.Child("activeDeadlineSeconds"), *deadline, "must be between 1 and 2147483647, inclusive"))
	}
	return v.errs
}

func (v *validator) containers(path *field.Path, spec *corev1.PodSpec) {
	if len(spec.Containers) == 0 {
		v.add(field.Required(path.Child("containers"), ""))
	}
	var seen []string
	check := func(path *field.Path, c *corev1.Container, hostPorts map[string]bool) {
		switch {
		case c.Name == "":
			v.add(field.Required(path.Child("name"), ""))
		case slices.Contains(seen, c.Name):
			v.add(field.Duplicate(path.Child("name"), c.Name))
		default:
			v.text(path.Child("name"), c.Name, checkDNSLabel)
		}
		seen = append(seen, c.Name)
		if c.Image == "" {
			v.add(field.Required(path.Child("image"), ""))
		}
		if c.RestartPolicy != nil {
			oneOf(v, path.Child("restartPolicy"), *c.RestartPolicy,
				corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyNever, corev1.ContainerRestartPolicyOnFailure)
		}
		for i, rule := range c.RestartPolicyRules {
			if !v.release.Has(release.RestartAllContainersOnContainerExits) {
				oneOf(v, path.Child("restartPolicyRules").Index(i).Child("action"), rule.Action, corev1.ContainerRestartRuleActionRestart)
			}
		}
		v.ports(path.Child("ports"), c.Ports, hostPorts)
		v.resources(path.Child("resources"), &c.Resources, v.containerResourceName)
	}
	together := map[string]bool{}
	for i := range spec.Containers {
		c, path := &spec.Containers[i], path.Child("containers").Index(i)
		check(path, c, together)
		for j, port := range c.Ports {
			if spec.HostNetwork && port.HostPort != port.ContainerPort {
				v.add(field.Invalid(path.Child("ports").Index(j).Child("hostPort"), port.HostPort,
					"must match `containerPort` when `hostNetwork` is true"))
			}
		}
	}
	for i := range spec.InitContainers {
		check(path.Child("initContainers").Index(i), &spec.InitContainers[i], map[string]bool{})
	}
}

func (v *validator) ports(path *field.Path, ports []corev1.ContainerPort, taken map[string]bool) {
	for i, port := range ports {
		path := path.Index(i)
		for _, complaint := range validation.IsValidPortNum(int(port.ContainerPort)) {
			v.add(field.Invalid(path.Child("containerPort"), port.ContainerPort, complaint))
		}
		oneOf(v, path.Child("protocol"), port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
		if port.HostPort == 0 {
			continue
		}
		for _, complaint := range validation.IsValidPortNum(int(port.HostPort)) {
			v.add(field.Invalid(path.Child("hostPort"), port.HostPort, complaint))
		}
		name := fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort)
		if taken[name] {
			v.add(field.Duplicate(path.Child("hostPort"), name))
		}
		taken[name] = true
	}
}

func (v *validator) gates(path *field.Path, spec *corev1.PodSpec) {
	for i, gate := range spec.SchedulingGates {
		v.text(path.Child("schedulingGates").Index(i), gate.Name, checkQualifiedName)
		if slices.Contains(spec.SchedulingGates[:i], gate) {
			v.add(field.Duplicate(path.Child("schedulingGates").Index(i), gate.Name))
		}
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		v.add(field.Forbidden(path.Child("nodeName"), "cannot be set until all schedulingGates have been cleared"))
	}
}

func (v *validator) tolerations(path *field.Path, tolerations []corev1.Toleration) {
	for i, t := range tolerations {
		if slices.Contains(defaultTolerations, t) {
			continue
		}
		path := path.Index(i)
		operator := path.Child("operator")
		if t.Key != "" {
			v.labelKey(path.Child("key"), t.Key)
		} else if t.Operator != corev1.TolerationOpExists {
			v.add(field.Invalid(operator, t.Operator,
				"operator must be Exists when `key` is empty, which means \"match all values and all keys\""))
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			v.add(field.Invalid(path.Child("effect"), t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set"))
		}
		switch {
		case t.Operator == "" || t.Operator == corev1.TolerationOpEqual:
			v.text(operator, t.Value, checkLabelValue)
		case t.Operator != corev1.TolerationOpExists:
			oneOf(v, operator, t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
		case t.Value != "":
			v.add(field.Invalid(operator, t.Value, "value must be empty when `operator` is 'Exists'"))
		}
		if t.Effect != "" {
			oneOf(v, path.Child("effect"), t.Effect, manifest.TaintEffects...)
		}
	}
}
