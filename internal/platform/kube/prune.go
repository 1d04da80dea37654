package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
)

// prune returns the part of a pod that bears on admission and placement. It shares memory with
// the original, and holds no environment, command or other place for a secret.
func prune(meta *metav1.ObjectMeta, spec *corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Labels: meta.Labels},
		Spec: corev1.PodSpec{
			InitContainers: pruneContainers(spec.InitContainers), Containers: pruneContainers(spec.Containers),
			Resources: spec.Resources, Overhead: spec.Overhead, RuntimeClassName: spec.RuntimeClassName,
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
			PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
			SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates, SchedulingGroup: spec.SchedulingGroup,
			ServiceAccountName: cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount),
			HostNetwork:        spec.HostNetwork, HostUsers: spec.HostUsers, OS: spec.OS,
			ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds, AutomountServiceAccountToken: spec.AutomountServiceAccountToken,
		},
	}
	for key, value := range meta.Annotations {
		if keepsAnnotation(key, value) {
			pod.Annotations = withLabel(pod.Annotations, key, value)
		}
	}
	if _, static := meta.Annotations[corev1.MirrorPodAnnotationKey]; static {
		// Its value differs from node to node, and would keep like pods apart.
		pod.Annotations = withLabel(pod.Annotations, corev1.MirrorPodAnnotationKey, "")
	}
	for _, claim := range spec.ResourceClaims {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: claim.Name})
	}
	for _, volume := range spec.Volumes {
		kept := corev1.VolumeSource{
			PersistentVolumeClaim: volume.PersistentVolumeClaim, Ephemeral: volume.Ephemeral, Image: volume.Image,
			GCEPersistentDisk: volume.GCEPersistentDisk, AWSElasticBlockStore: volume.AWSElasticBlockStore,
			ISCSI: volume.ISCSI, RBD: volume.RBD,
		}
		if kept != (corev1.VolumeSource{}) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: kept})
		}
	}
	podsecurity.CopyFields(&pod.Spec, spec)
	copyConfigMaps(pod.Spec.InitContainers, spec.InitContainers, spec.Volumes)
	copyConfigMaps(pod.Spec.Containers, spec.Containers, spec.Volumes)
	return pod
}

func keepsAnnotation(key, value string) bool {
	return key == blockAnnotation || key == ignoreAnnotation || inject.Reads(key, value) || podsecurity.Reads(key)
}

func pruneContainers(containers []corev1.Container) []corev1.Container {
	pruned := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		pruned[i] = corev1.Container{
			Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: c.Resources,
			RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
		}
		for _, mount := range c.VolumeMounts {
			if len(mount.BindMountOptions) > 0 {
				pruned[i].VolumeMounts = append(pruned[i].VolumeMounts, mount)
			}
		}
	}
	return pruned
}

// pruneStatus keeps what a resize in progress adds to a bound pod's requests.
func pruneStatus(status *corev1.PodStatus) corev1.PodStatus {
	pruned := corev1.PodStatus{Resources: status.Resources, AllocatedResources: status.AllocatedResources}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if c.Resources != nil || c.AllocatedResources != nil {
			pruned.ContainerStatuses = append(pruned.ContainerStatuses,
				corev1.ContainerStatus{Name: c.Name, Resources: c.Resources, AllocatedResources: c.AllocatedResources})
		}
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodResizePending {
			pruned.Conditions = append(pruned.Conditions, corev1.PodCondition{Type: condition.Type, Reason: condition.Reason})
		}
	}
	return pruned
}
