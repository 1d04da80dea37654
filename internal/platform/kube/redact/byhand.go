package redact

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
)

// setByHand compares a live spec with what its file gives over a snapshot.
func setByHand(live, fromFile *corev1.PodSpec) *apply.ByHand {
	byHand := &apply.ByHand{}
	for _, volume := range live.Volumes {
		isSame := func(other corev1.Volume) bool { return other.Name == volume.Name }
		byHand.Mounts = byHand.Mounts || !slices.ContainsFunc(fromFile.Volumes, isSame)
	}
	inFile := map[string]corev1.Container{}
	for c := range admit.Containers(fromFile) {
		inFile[c.Name] = *c
	}
	for c := range admit.Containers(live) {
		other := inFile[c.Name]
		for _, variable := range c.Env {
			byHand.Variables = byHand.Variables || !slices.ContainsFunc(other.Env, func(v corev1.EnvVar) bool {
				return v.Name == variable.Name && v.Value == variable.Value && admit.ChoiceOf(v.ValueFrom) == admit.ChoiceOf(variable.ValueFrom)
			})
		}
		for _, mount := range c.VolumeMounts {
			isSame := func(m corev1.VolumeMount) bool { return m.Name == mount.Name }
			byHand.Mounts = byHand.Mounts || !slices.ContainsFunc(other.VolumeMounts, isSame)
		}
		byHand.Handlers = byHand.Handlers || admit.HandlersOf(c) != admit.HandlersOf(&other)
	}
	return byHand
}
