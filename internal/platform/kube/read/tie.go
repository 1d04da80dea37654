package read

import (
	corev1 "k8s.io/api/core/v1"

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
