package read

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// tieOf returns what should keep a pod where it is. The annotations are those that node autoscalers obey.
// As for them, any hostPath counts: a pod that only reads a folder loses no data, but another node may lack the folder.
func tieOf(annotations map[string]string, volumes []corev1.Volume) model.Tie {
	safe := annotations[object.SafeToEvictAnnotation]
	// On a pod this may be a duration. berth reads no clock, and so takes it not to have passed.
	undisturbed := annotations[object.DoNotDisruptAnnotation]
	switch {
	case safe == "false" || undisturbed != "" && undisturbed != "false":
		return model.TiedByAnnotation
	case safe == "true":
		return model.NotTied
	}
	var disposable []string
	if listed, found := annotations[object.SafeVolumesAnnotation]; found {
		disposable = strings.Split(listed, ",")
	}
	for i := range volumes {
		switch volume := &volumes[i]; {
		case slices.Contains(disposable, volume.Name):
		case volume.HostPath != nil:
			return model.TiedByHostPath
		case volume.EmptyDir != nil || volume.Ephemeral != nil:
			return model.TiedByScratch
		}
	}
	return model.NotTied
}

// protectionOf returns the annotation that keeps autoscalers from removing a node, or "".
func protectionOf(annotations map[string]string) string {
	for _, key := range []string{object.DoNotDisruptAnnotation, object.ScaleDownDisabledAnnotation} {
		if annotations[key] == "true" {
			return key
		}
	}
	return ""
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
