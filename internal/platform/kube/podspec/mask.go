package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/secret"
)

// MaskSecrets changes a template so that no hash of it depends on a value that looks like a secret. It says whether there was one.
func MaskSecrets(template *corev1.PodTemplateSpec) bool {
	mask := &masker{writes: true}
	maskMetadata(mask, &template.ObjectMeta)
	maskSpec(mask, &template.Spec)
	return mask.Found
}

// MetadataHoldsSecrets reports whether MaskSecrets would find one in a template's metadata. It changes nothing.
func MetadataHoldsSecrets(meta *metav1.ObjectMeta, memo *secret.Memo) bool {
	mask := &masker{Mask: secret.Mask{Memo: memo}}
	maskMetadata(mask, meta)
	return mask.Found
}

// SpecHoldsSecrets does the same for its spec.
func SpecHoldsSecrets(spec *corev1.PodSpec, memo *secret.Memo) bool {
	mask := &masker{Mask: secret.Mask{Memo: memo}}
	maskSpec(mask, spec)
	return mask.Found
}

type masker struct {
	secret.Mask
	// writes is set if masked values are to replace the template's.
	writes bool
}

func put[T any](mask *masker, field *T, value T) {
	if mask.writes {
		*field = value
	}
}

func (mask *masker) entry(values map[string]string, key string) {
	if masked := mask.Value(key, values[key]); mask.writes {
		values[key] = masked
	}
}

func maskMetadata(mask *masker, template *metav1.ObjectMeta) {
	for key := range template.Annotations {
		// berth's own are saved as they are.
		if !strings.HasPrefix(key, "berth/") {
			mask.entry(template.Annotations, key)
		}
	}
	for key, value := range template.Labels {
		if IsHashOfSecret(key, value) {
			mask.entry(template.Labels, key)
		}
	}
}

func maskSpec(mask *masker, spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			maskContainer(mask, &containers[i])
		}
	}
	for i := range spec.Volumes {
		maskVolume(mask, &spec.Volumes[i])
	}
	for i := range spec.ImagePullSecrets {
		put(mask, &spec.ImagePullSecrets[i].Name, mask.ObjectName(spec.ImagePullSecrets[i].Name))
	}
}

// IsHashOfSecret recognises a label such as secret-checksum, which a chart adds so that a new password replaces the pods.
func IsHashOfSecret(key, value string) bool {
	return (strings.Contains(key, "hash") || strings.Contains(key, "checksum")) && secret.LooksLike(key, value)
}

func maskContainer(mask *masker, c *corev1.Container) {
	command, args := mask.Command(c.Command, c.Args)
	put(mask, &c.Command, command)
	put(mask, &c.Args, args)
	for i := range c.Env {
		variable := &c.Env[i]
		put(mask, &variable.Value, mask.Value(variable.Name, variable.Value))
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			put(mask, &from.SecretKeyRef.Name, mask.ObjectName(from.SecretKeyRef.Name))
		}
	}
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil {
			put(mask, &from.SecretRef.Name, mask.ObjectName(from.SecretRef.Name))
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

func maskAction(mask *masker, exec *corev1.ExecAction, request *corev1.HTTPGetAction) {
	if exec != nil {
		command, _ := mask.Command(exec.Command, nil)
		put(mask, &exec.Command, command)
	}
	if request == nil {
		return
	}
	put(mask, &request.Path, mask.Value("", request.Path))
	for i, header := range request.HTTPHeaders {
		put(mask, &request.HTTPHeaders[i].Value, mask.Value(header.Name, header.Value))
	}
}

func maskVolume(mask *masker, volume *corev1.Volume) {
	switch {
	case volume.Secret != nil:
		put(mask, &volume.Secret.SecretName, mask.ObjectName(volume.Secret.SecretName))
	case volume.Projected != nil:
		for _, from := range volume.Projected.Sources {
			if from.Secret != nil {
				put(mask, &from.Secret.Name, mask.ObjectName(from.Secret.Name))
			}
		}
	case volume.CSI != nil:
		put(mask, &volume.CSI.VolumeAttributes, mask.Map(volume.CSI.VolumeAttributes))
	case volume.FlexVolume != nil:
		put(mask, &volume.FlexVolume.Options, mask.Map(volume.FlexVolume.Options))
	case volume.GitRepo != nil:
		put(mask, &volume.GitRepo.Repository, mask.Value("", volume.GitRepo.Repository))
	}
}
