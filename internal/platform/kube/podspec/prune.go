// Package podspec works on a pod's spec as Kubernetes writes it: it prunes it to what bears on placement, fills in
// the API server's defaults, masks its secrets and takes its fingerprint.
package podspec

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
)

// Prune returns the part of a pod that bears on admission and placement. It shares memory with
// the original, and holds no environment, command or other place for a secret.
func Prune(meta *metav1.ObjectMeta, spec *corev1.PodSpec) *corev1.Pod {
	return new(Pruner).Prune(meta, spec)
}

// PrunePod is Prune for a pod, not a template. bound says whether it has a node.
func PrunePod(pod *corev1.Pod, bound bool) *corev1.Pod { return new(Pruner).PrunePod(pod, bound) }

// Pruner prunes one pod after another into the same memory, since a corev1.Pod is large. A result is valid until the next call,
// and Compacted keeps it for longer. The zero value is ready to use.
type Pruner struct {
	pod      corev1.Pod
	security podsecurity.Copier
}

// Prune is as the function of that name.
func (p *Pruner) Prune(meta *metav1.ObjectMeta, spec *corev1.PodSpec) *corev1.Pod {
	pod := &p.pod
	*pod = corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Labels: meta.Labels},
		Spec: corev1.PodSpec{
			InitContainers: pruneContainers(pod.Spec.InitContainers, spec.InitContainers),
			Containers:     pruneContainers(pod.Spec.Containers, spec.Containers),
			Resources:      spec.Resources, Overhead: spec.Overhead, RuntimeClassName: spec.RuntimeClassName,
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
			PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
			SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates, SchedulingGroup: spec.SchedulingGroup,
			ServiceAccountName: cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount),
			HostNetwork:        spec.HostNetwork, HostUsers: spec.HostUsers, OS: spec.OS,
			ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds, AutomountServiceAccountToken: spec.AutomountServiceAccountToken,
		},
	}
	pod.Annotations = pruneAnnotations(meta.Annotations)
	pod.Spec.ResourceClaims = spec.ResourceClaims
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
	p.security.CopyFields(&pod.Spec, spec)
	copyConfigMaps(pod.Spec.InitContainers, spec.InitContainers, spec.Volumes)
	copyConfigMaps(pod.Spec.Containers, spec.Containers, spec.Volumes)
	return pod
}

func pruneAnnotations(all map[string]string) (kept map[string]string) {
	for key, value := range all {
		if keepsAnnotation(key, value) {
			kept = object.WithKey(kept, key, value)
		}
	}
	if _, static := all[corev1.MirrorPodAnnotationKey]; static {
		// Its value differs from node to node, and would keep like pods apart.
		kept = object.WithKey(kept, corev1.MirrorPodAnnotationKey, "")
	}
	return kept
}

func keepsAnnotation(key, value string) bool {
	return key == object.BlockAnnotation || key == object.IgnoreAnnotation || inject.Reads(key, value) || podsecurity.Reads(key)
}

// resized returns count containers, which the caller must overwrite. They are in the spare memory if they fit.
func resized(spare []corev1.Container, count int) []corev1.Container {
	if spare == nil || cap(spare) < count {
		return make([]corev1.Container, count)
	}
	return spare[:count]
}

func pruneContainers(spare, containers []corev1.Container) []corev1.Container {
	pruned := resized(spare, len(containers))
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
func pruneStatus(pod *corev1.Pod) corev1.PodStatus {
	status := &pod.Status
	pruned := corev1.PodStatus{Resources: status.Resources, AllocatedResources: status.AllocatedResources}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodResizePending {
			pruned.Conditions = append(pruned.Conditions, corev1.PodCondition{Type: condition.Type, Reason: condition.Reason})
		}
	}
	if pruned.Resources == nil && pruned.AllocatedResources == nil && pruned.Conditions == nil &&
		repeatsSpec(status.InitContainerStatuses, pod.Spec.InitContainers) && repeatsSpec(status.ContainerStatuses, pod.Spec.Containers) {
		return pruned
	}
	for _, statuses := range [...][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for _, c := range statuses {
			if c.Resources != nil || c.AllocatedResources != nil {
				pruned.ContainerStatuses = append(pruned.ContainerStatuses,
					corev1.ContainerStatus{Name: c.Name, Resources: c.Resources, AllocatedResources: c.AllocatedResources})
			}
		}
	}
	return pruned
}

// repeatsSpec reports whether the kubelet gives each container just what its spec asks for.
func repeatsSpec(statuses []corev1.ContainerStatus, containers []corev1.Container) bool {
	equal := func(a, b corev1.ResourceList) bool { return maps.EqualFunc(a, b, resource.Quantity.Equal) }
	for i := range statuses {
		status := &statuses[i]
		at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		if at < 0 {
			return false
		}
		asked := &containers[at].Resources
		if given := status.Resources; given != nil && (!equal(given.Requests, asked.Requests) || !equal(given.Limits, asked.Limits)) {
			return false
		}
		if status.AllocatedResources != nil && !equal(status.AllocatedResources, asked.Requests) {
			return false
		}
	}
	return true
}

// copyConfigMaps gives each pruned container the names of the ConfigMaps that it cannot start without. However it
// uses them, they are kept as envFrom, which holds no key, variable or path.
func copyConfigMaps(pruned, whole []corev1.Container, volumes []corev1.Volume) {
	for i := range whole {
		for _, name := range admit.ReferencesOf(&whole[i], volumes).ConfigMaps {
			reference := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
			pruned[i].EnvFrom = append(pruned[i].EnvFrom, corev1.EnvFromSource{ConfigMapRef: reference})
		}
	}
}

// PrunePod is as the function of that name.
func (p *Pruner) PrunePod(pod *corev1.Pod, bound bool) *corev1.Pod {
	pruned := p.Prune(&pod.ObjectMeta, &pod.Spec)
	if bound {
		pruned.Status = pruneStatus(pod)
		// These matter only until a pod starts, and can differ from pod to pod.
		pruned.Spec.ServiceAccountName = ""
	}
	if bound && pod.Status.Phase != corev1.PodPending {
		for c := range admit.Containers(&pruned.Spec) {
			c.EnvFrom = nil
		}
	}
	return pruned
}

// savedAnnotationKeys bear on placement or diagnosis. kubernetes.io/change-cause is
// not among them, as it often holds a command line.
var savedAnnotationKeys = []string{
	"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
	"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
	appsv1.DeprecatedTemplateGeneration, "kubectl.kubernetes.io/restartedAt", batchv1.JobCompletionIndexAnnotation,
	corev1.PodDeletionCost, corev1.MirrorPodAnnotationKey,
	object.SafeToEvictAnnotation, object.SafeVolumesAnnotation, object.ScaleDownDisabledAnnotation, object.DoNotDisruptAnnotation,
	object.DefaultClassAnnotation, object.BetaDefaultClassAnnotation, corev1.BetaStorageClassAnnotation,
	object.BindCompletedAnnotation, object.BoundByControllerAnnotation, object.SelectedNodeAnnotation,
	corev1.MigratedPluginsAnnotationKey, object.ReleaseAnnotation,
	resourcev1.PodResourceClaimAnnotation, resourcev1.ExtendedResourceClaimAnnotation,
}

// SavedAnnotations returns those that a snapshot keeps.
func SavedAnnotations(all map[string]string) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, value string) bool {
		return !slices.Contains(savedAnnotationKeys, key) && !sizing.IsKey(key) && !keepsAnnotation(key, value)
	})
	return kept
}
