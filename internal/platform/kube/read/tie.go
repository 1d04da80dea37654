package read

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// tieOf returns what should keep a rebalance from moving a pod. The annotations are those that node autoscalers obey.
func tieOf(pod *corev1.Pod) store.Tie {
	safe := pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]
	switch {
	case safe == "false" || pod.Annotations["karpenter.sh/do-not-disrupt"] == "true":
		return store.TiedByAnnotation
	case safe == "true":
		return store.NotTied
	}
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.HostPath != nil:
			return store.TiedByHostPath
		case volume.EmptyDir != nil || volume.Ephemeral != nil:
			return store.TiedByScratch
		}
	}
	return store.NotTied
}

func writesHostPath(pod *corev1.Pod) bool {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		// A snapshot keeps no mounts, and so does not show one to be read-only.
		readsOnly := false
		for j := 0; volume.HostPath != nil && j < len(pod.Spec.Containers); j++ {
			for _, mount := range pod.Spec.Containers[j].VolumeMounts {
				if mount.Name == volume.Name && !mount.ReadOnly {
					return true
				}
				readsOnly = readsOnly || mount.Name == volume.Name
			}
		}
		if volume.HostPath != nil && !readsOnly {
			return true
		}
	}
	return false
}

// finalizerOf returns one that holds a terminating pod, other than those that Kubernetes itself removes at once.
func finalizerOf(pod *corev1.Pod) string {
	for _, name := range pod.Finalizers {
		if pod.DeletionTimestamp != nil && name != batchv1.JobTrackingFinalizer && name != metav1.FinalizerDeleteDependents {
			return name
		}
	}
	return ""
}
