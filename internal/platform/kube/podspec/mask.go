package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/secret"
)

// MaskSecrets changes a template so that no hash of it depends on a value that looks like a secret. It says whether there was one.
func MaskSecrets(template *corev1.PodTemplateSpec) bool {
	var mask secret.Mask
	for key, value := range template.Annotations {
		// berth's own are saved as they are.
		if !strings.HasPrefix(key, "berth/") {
			template.Annotations[key] = mask.Value(key, value)
		}
	}
	for key, value := range template.Labels {
		if IsHashOfSecret(key, value) {
			template.Labels[key] = mask.Value(key, value)
		}
	}
	spec := &template.Spec
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			maskContainer(&mask, &containers[i])
		}
	}
	for i := range spec.Volumes {
		maskVolume(&mask, &spec.Volumes[i])
	}
	for i := range spec.ImagePullSecrets {
		spec.ImagePullSecrets[i].Name = mask.ObjectName(spec.ImagePullSecrets[i].Name)
	}
	return mask.Found
}

// IsHashOfSecret recognises a label such as secret-checksum, which a chart adds so that a new password replaces the pods.
func IsHashOfSecret(key, value string) bool {
	return (strings.Contains(key, "hash") || strings.Contains(key, "checksum")) && secret.LooksLike(key, value)
}

func maskContainer(mask *secret.Mask, c *corev1.Container) {
	c.Command, c.Args = mask.Command(c.Command, c.Args)
	for i := range c.Env {
		variable := &c.Env[i]
		variable.Value = mask.Value(variable.Name, variable.Value)
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			from.SecretKeyRef.Name = mask.ObjectName(from.SecretKeyRef.Name)
		}
	}
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil {
			from.SecretRef.Name = mask.ObjectName(from.SecretRef.Name)
		}
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		if probe != nil {
			maskAction(mask, probe.Exec, probe.HTTPGet)
		}
	}
	if c.Lifecycle == nil {
		return
	}
	for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
		if hook != nil {
			maskAction(mask, hook.Exec, hook.HTTPGet)
		}
	}
}

func maskAction(mask *secret.Mask, exec *corev1.ExecAction, request *corev1.HTTPGetAction) {
	if exec != nil {
		exec.Command, _ = mask.Command(exec.Command, nil)
	}
	if request == nil {
		return
	}
	request.Path = mask.Value("", request.Path)
	for i, header := range request.HTTPHeaders {
		request.HTTPHeaders[i].Value = mask.Value(header.Name, header.Value)
	}
}

func maskVolume(mask *secret.Mask, volume *corev1.Volume) {
	switch {
	case volume.Secret != nil:
		volume.Secret.SecretName = mask.ObjectName(volume.Secret.SecretName)
	case volume.Projected != nil:
		for _, from := range volume.Projected.Sources {
			if from.Secret != nil {
				from.Secret.Name = mask.ObjectName(from.Secret.Name)
			}
		}
	case volume.CSI != nil:
		volume.CSI.VolumeAttributes = mask.Map(volume.CSI.VolumeAttributes)
	case volume.FlexVolume != nil:
		volume.FlexVolume.Options = mask.Map(volume.FlexVolume.Options)
	case volume.GitRepo != nil:
		volume.GitRepo.Repository = mask.Value("", volume.GitRepo.Repository)
	}
}
