package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// References names the objects without which a pod's containers do not start.
type References struct{ ConfigMaps, Secrets []string }

// rootCertificate is in every namespace, and in every pod's token volume.
const rootCertificate = "kube-root-ca.crt"

// ReferencesOf leaves out what is optional, and the volumes that the container does not mount, which the kubelet skips.
func ReferencesOf(c *corev1.Container, volumes []corev1.Volume) (r References) {
	need := func(names *[]string, name string, optional *bool) {
		if name != "" && name != rootCertificate && (optional == nil || !*optional) && !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	for _, from := range c.EnvFrom {
		if config := from.ConfigMapRef; config != nil {
			need(&r.ConfigMaps, config.Name, config.Optional)
		}
		if secret := from.SecretRef; secret != nil {
			need(&r.Secrets, secret.Name, secret.Optional)
		}
	}
	for _, variable := range c.Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
			need(&r.ConfigMaps, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		}
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			need(&r.Secrets, from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		}
	}
	for i := range volumes {
		volume := &volumes[i]
		switch {
		case !slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name }):
		case volume.ConfigMap != nil:
			need(&r.ConfigMaps, volume.ConfigMap.Name, volume.ConfigMap.Optional)
		case volume.Secret != nil:
			need(&r.Secrets, volume.Secret.SecretName, volume.Secret.Optional)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if config := source.ConfigMap; config != nil {
					need(&r.ConfigMaps, config.Name, config.Optional)
				}
				if secret := source.Secret; secret != nil {
					need(&r.Secrets, secret.Name, secret.Optional)
				}
			}
		}
	}
	return r
}
