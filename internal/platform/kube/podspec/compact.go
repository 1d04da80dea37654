package podspec

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Compact is a pruned pod in about a quarter of the memory, since most of a corev1.Pod's fields are empty once it is pruned.
// It never changes, and may share its values with other pods.
type Compact struct {
	Annotations map[string]string
	Namespace   string
	// Either labels and known are set, or load is.
	labels map[string]string
	known  *compactSpec
	load   func() *corev1.PodTemplateSpec
}

type compactSpec struct {
	priorityClassName, schedulerName string
	runtimeClassName                 *string
	securityContext                  *corev1.PodSecurityContext
	serviceAccountName               string
	initContainers, containers       []compactContainer
	nodeSelector                     map[string]string
	affinity                         *corev1.Affinity
	tolerations                      []corev1.Toleration
	spread                           []corev1.TopologySpreadConstraint
	volumes                          []corev1.Volume
	priority                         *int32
	preemptionPolicy                 *corev1.PreemptionPolicy
	automountToken                   *bool
	containerStatuses                []corev1.ContainerStatus
	// rest holds the other fields, and is nil if they are all empty.
	rest *corev1.Pod
}

type compactContainer struct {
	name, image      string
	ports            []corev1.ContainerPort
	envFrom          []corev1.EnvFromSource
	requests, limits corev1.ResourceList
	securityContext  *corev1.SecurityContext
	rest             *corev1.Container
}

func swap[T any](a, b *T) { *a, *b = *b, *a }

// swapWith exchanges the common fields with a pod's, but for the containers.
func (c *compactSpec) swapWith(pod *corev1.Pod) {
	spec := &pod.Spec
	swap(&c.priorityClassName, &spec.PriorityClassName)
	swap(&c.schedulerName, &spec.SchedulerName)
	swap(&c.runtimeClassName, &spec.RuntimeClassName)
	swap(&c.securityContext, &spec.SecurityContext)
	swap(&c.serviceAccountName, &spec.ServiceAccountName)
	swap(&c.nodeSelector, &spec.NodeSelector)
	swap(&c.affinity, &spec.Affinity)
	swap(&c.tolerations, &spec.Tolerations)
	swap(&c.spread, &spec.TopologySpreadConstraints)
	swap(&c.volumes, &spec.Volumes)
	swap(&c.priority, &spec.Priority)
	swap(&c.preemptionPolicy, &spec.PreemptionPolicy)
	swap(&c.automountToken, &spec.AutomountServiceAccountToken)
	swap(&c.containerStatuses, &pod.Status.ContainerStatuses)
}

func (c *compactContainer) swapWith(container *corev1.Container) {
	swap(&c.name, &container.Name)
	swap(&c.image, &container.Image)
	swap(&c.ports, &container.Ports)
	swap(&c.envFrom, &container.EnvFrom)
	swap(&c.requests, &container.Resources.Requests)
	swap(&c.limits, &container.Resources.Limits)
	swap(&c.securityContext, &container.SecurityContext)
}

// Compacted returns a pod in its compact form, which shares the pod's maps, slices and pointers.
func Compacted(pod *corev1.Pod) *Compact { return compacted(pod, false) }

// Compacted is quicker than the function of that name, for the pod that was pruned last. Only its name may have been set since.
func (p *Pruner) Compacted() *Compact { return compacted(&p.pod, true) }

func compacted(pod *corev1.Pod, asPruned bool) *Compact {
	return &Compact{labels: pod.Labels, Annotations: pod.Annotations, Namespace: pod.Namespace, known: compactSpecOf(pod, asPruned)}
}

// WithMetadata returns the pruned template that has this metadata, and shares the receiver's spec.
func (c *Compact) WithMetadata(meta *metav1.ObjectMeta) *Compact {
	return &Compact{labels: meta.Labels, Annotations: pruneAnnotations(meta.Annotations), Namespace: meta.Namespace, known: c.known}
}

// Deferred returns a pruned template whose labels and spec are seldom needed. They are not kept, but loaded each time.
func Deferred(meta *metav1.ObjectMeta, load func() *corev1.PodTemplateSpec) *Compact {
	return &Compact{Annotations: pruneAnnotations(meta.Annotations), Namespace: meta.Namespace, load: load}
}

// loaded returns a copy of a deferred template that has its labels and its spec, and any other as it is.
func (c *Compact) loaded() *Compact {
	if c.known != nil {
		return c
	}
	template := c.load()
	spec := compactSpecOf(Prune(&metav1.ObjectMeta{}, &template.Spec), true)
	return &Compact{Annotations: c.Annotations, Namespace: c.Namespace, labels: template.Labels, known: spec}
}

func (c *Compact) spec() *compactSpec { return c.loaded().known }

// Labels returns the pod's, which must not be changed.
func (c *Compact) Labels() map[string]string { return c.loaded().labels }

// Classes returns the name of the pod's PriorityClass, and that of its RuntimeClass or nil.
func (c *Compact) Classes() (priority string, runtime *string) {
	spec := c.spec()
	return spec.priorityClassName, spec.runtimeClassName
}

// Parts counts the pod's containers, tolerations, selected node labels and volumes, which is what an injector adds to.
func (c *Compact) Parts() int {
	spec := c.spec()
	return len(spec.initContainers) + len(spec.containers) + len(spec.tolerations) + len(spec.nodeSelector) + len(spec.volumes)
}

// SchedulerName is as the pod has it.
func (c *Compact) SchedulerName() string { return c.spec().schedulerName }

// HasSecurityContext reports whether the pod has one of its own, however empty.
func (c *Compact) HasSecurityContext() bool { return c.spec().securityContext != nil }

func compactSpecOf(pod *corev1.Pod, asPruned bool) *compactSpec {
	c := &compactSpec{
		initContainers: compactContainers(pod.Spec.InitContainers, asPruned), containers: compactContainers(pod.Spec.Containers, asPruned),
	}
	rest := *pod
	rest.Labels, rest.Annotations, rest.Namespace = nil, nil, ""
	rest.Spec.InitContainers, rest.Spec.Containers = nil, nil
	c.swapWith(&rest)
	if hasRareField(&rest) || !asPruned && !reflect.ValueOf(&rest).Elem().IsZero() {
		c.rest = new(rest)
	}
	return c
}

// hasRareField tests all that pruning keeps and a compactSpec has no field for. A test holds it to Prune.
func hasRareField(pod *corev1.Pod) bool {
	spec, status := &pod.Spec, &pod.Status
	return pod.Name != "" || spec.NodeName != "" || spec.Resources != nil || spec.Overhead != nil || spec.ResourceClaims != nil ||
		spec.SchedulingGates != nil || spec.SchedulingGroup != nil || spec.ActiveDeadlineSeconds != nil || spec.OS != nil ||
		spec.HostNetwork || spec.HostPID || spec.HostIPC || spec.HostUsers != nil ||
		status.Resources != nil || status.AllocatedResources != nil || status.Conditions != nil
}

// hasRareContainerField does the same for a compactContainer.
func hasRareContainerField(c *corev1.Container) bool {
	return c.RestartPolicy != nil || c.RestartPolicyRules != nil || c.Resources.Claims != nil || c.VolumeMounts != nil ||
		c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil || c.Lifecycle != nil
}

func compactContainers(containers []corev1.Container, asPruned bool) []compactContainer {
	compact := make([]compactContainer, len(containers))
	for i, rest := range containers {
		compact[i].swapWith(&rest)
		if hasRareContainerField(&rest) || !asPruned && !reflect.ValueOf(&rest).Elem().IsZero() {
			compact[i].rest = new(rest)
		}
	}
	return compact
}

// View returns the pod. Its own fields and its containers' may be changed, but nothing that they refer to.
// It is nil for a nil Compact, which is what the live scheduler has of a controller's template.
func (c *Compact) View() *corev1.Pod {
	if c == nil {
		return nil
	}
	return c.ViewIn(&corev1.Pod{})
}

// ViewIn is View in the memory of an earlier view, or of an empty pod, which it overwrites and returns.
func (c *Compact) ViewIn(pod *corev1.Pod) *corev1.Pod {
	inits, containers := pod.Spec.InitContainers, pod.Spec.Containers
	c = c.loaded()
	spec := *c.known
	*pod = corev1.Pod{}
	if spec.rest != nil {
		*pod = *spec.rest
	}
	spec.swapWith(pod)
	pod.Labels, pod.Annotations, pod.Namespace = c.labels, c.Annotations, c.Namespace
	pod.Spec.InitContainers, pod.Spec.Containers = viewContainers(inits, spec.initContainers), viewContainers(containers, spec.containers)
	return pod
}

// Volumes returns the pod's, which must not be changed.
func (c *Compact) Volumes() []corev1.Volume { return c.spec().volumes }

// WithOwnSpec is View, with a spec in which anything may be changed.
func (c *Compact) WithOwnSpec() *corev1.Pod {
	pod := c.View()
	shared := pod.Spec
	shared.DeepCopyInto(&pod.Spec)
	return pod
}

func viewContainers(spare []corev1.Container, compact []compactContainer) []corev1.Container {
	containers := resized(spare, len(compact))
	clear(containers)
	for i, c := range compact {
		if c.rest != nil {
			containers[i] = *c.rest
		}
		c.swapWith(&containers[i])
	}
	return containers
}
