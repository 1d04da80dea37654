package admit

import (
	"cmp"
	"iter"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateEntries finds what a merge can make of two valid specs: a field with two of its alternatives, or two entries of one name.
func ValidateEntries(path *field.Path, spec *corev1.PodSpec) (errs field.ErrorList) {
	atMostOne := func(path *field.Path, what string, set int) {
		if set > 1 {
			errs = append(errs, field.Forbidden(path, "may not specify more than 1 "+what))
		}
	}
	for i, volume := range spec.Volumes {
		atMostOne(path.Child("volumes").Index(i), "volume type", countSet(volume.VolumeSource))
	}
	for path, c := range containersAt(path, spec) {
		for i, variable := range c.Env {
			if variable.ValueFrom == nil {
				continue
			}
			from := path.Child("env").Index(i).Child("valueFrom")
			if variable.Value != "" {
				errs = append(errs, field.Invalid(from, "", "may not be specified when `value` is not empty"))
			}
			atMostOne(from, "source", countSet(*variable.ValueFrom))
		}
		probes := []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe}
		for i, name := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
			if probes[i] != nil {
				atMostOne(path.Child(name), "handler type", countSet(probes[i].ProbeHandler))
			}
		}
		if hooks := c.Lifecycle; hooks != nil && hooks.PostStart != nil {
			atMostOne(path.Child("lifecycle", "postStart"), "handler type", countSet(*hooks.PostStart))
		}
		if hooks := c.Lifecycle; hooks != nil && hooks.PreStop != nil {
			atMostOne(path.Child("lifecycle", "preStop"), "handler type", countSet(*hooks.PreStop))
		}
		named := map[string]bool{}
		for i, port := range c.Ports {
			if port.Name != "" && named[port.Name] {
				errs = append(errs, field.Duplicate(path.Child("ports").Index(i).Child("name"), port.Name))
			}
			named[port.Name] = true
		}
	}
	return errs
}

// ValidateMounts finds the mounts that name no volume. The claims are a StatefulSet's templates.
func ValidateMounts(path *field.Path, spec *corev1.PodSpec, claims []corev1.PersistentVolumeClaim) (errs field.ErrorList) {
	volumes := map[string]bool{}
	for _, volume := range spec.Volumes {
		volumes[volume.Name] = true
	}
	for _, claim := range claims {
		volumes[claim.Name] = true
	}
	for path, c := range containersAt(path, spec) {
		for i, mount := range c.VolumeMounts {
			if !volumes[mount.Name] {
				errs = append(errs, field.NotFound(path.Child("volumeMounts").Index(i).Child("name"), mount.Name))
			}
		}
	}
	return errs
}

// containersAt yields each container with its path, given that of the spec.
func containersAt(path *field.Path, spec *corev1.PodSpec) iter.Seq2[*field.Path, *corev1.Container] {
	return func(yield func(*field.Path, *corev1.Container) bool) {
		for i := range spec.Containers {
			if !yield(path.Child("containers").Index(i), &spec.Containers[i]) {
				return
			}
		}
		for i := range spec.InitContainers {
			if !yield(path.Child("initContainers").Index(i), &spec.InitContainers[i]) {
				return
			}
		}
	}
}

// countSet counts the fields that are set in a struct of alternatives.
func countSet[T any](alternatives T) (set int) {
	for _, value := range reflect.ValueOf(alternatives).Fields() {
		if !value.IsZero() {
			set++
		}
	}
	return set
}

// ChoiceOf names the first field that is set in a struct of alternatives. It is empty for nil.
func ChoiceOf[T any](alternatives *T) string {
	if alternatives == nil {
		return ""
	}
	for choice, value := range reflect.ValueOf(*alternatives).Fields() {
		if !value.IsZero() {
			return choice.Name
		}
	}
	return ""
}

// Handlers has the type of the handler of each of a container's probes and hooks.
type Handlers struct{ Liveness, Readiness, Startup, PostStart, PreStop string }

// HandlersOf is zero for a container that has none.
func HandlersOf(c *corev1.Container) Handlers {
	ofProbe := func(probe *corev1.Probe) string { return ChoiceOf(&cmp.Or(probe, &corev1.Probe{}).ProbeHandler) }
	hooks := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	return Handlers{
		Liveness: ofProbe(c.LivenessProbe), Readiness: ofProbe(c.ReadinessProbe), Startup: ofProbe(c.StartupProbe),
		PostStart: ChoiceOf(hooks.PostStart), PreStop: ChoiceOf(hooks.PreStop),
	}
}
