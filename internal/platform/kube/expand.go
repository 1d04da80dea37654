package kube

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// newPod returns a pod as the controller would send it, before its own additions.
func (c *controller) newPod() *corev1.Pod {
	pod := c.template.DeepCopy()
	pod.Name = c.name
	return pod
}

// revisionHash is the label value that the pods of the controller's template have.
func (c *controller) revisionHash() string {
	if live := c.inCluster(); c.kind == kindStatefulSet && live.fingerprint == c.fingerprint && live.revisionValue != "" {
		return live.revisionValue
	}
	return c.standInHash()
}

func (b *builder) expandStatefulSet(w *model.Workload, c *controller) {
	spec := c.stateful
	w.Mode = model.Numbered
	w.InOrder = spec.PodManagementPolicy != appsv1.ParallelPodManagement
	if spec.Ordinals != nil {
		w.FirstOrdinal = int(spec.Ordinals.Start)
	}
	// Replicas differ only in their identity labels and their claims. Where neither
	// can matter they share one template, and so are placed at full speed.
	identified := b.selectedKeys[appsv1.StatefulSetPodNameLabel] || b.selectedKeys[appsv1.PodIndexLabel]
	provisioned := len(spec.VolumeClaimTemplates) > 0 && len(b.storageClasses.values)+len(b.volumes.values) > 0
	build := func(ordinal string) *model.Template {
		pod := c.newPod()
		pod.Labels = withLabel(pod.Labels, appsv1.ControllerRevisionHashLabelKey, c.revisionHash())
		if ordinal != anyOrdinal {
			pod.Name += "-" + ordinal
			pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, ordinal
		}
		for _, claim := range spec.VolumeClaimTemplates {
			pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.claimName(claim.Name, ordinal)},
			}})
		}
		return b.newTemplate(c, pod, c.selector)
	}
	w.Template, w.ByOrdinal = build(anyOrdinal), map[int]*model.Template{}
	if identified || provisioned {
		if !b.allowsDistinct(w) {
			return
		}
	} else if len(spec.VolumeClaimTemplates) == 0 || len(b.claims.values) == 0 {
		return
	}
	for i := range w.Desired {
		ordinal := strconv.Itoa(w.FirstOrdinal + i)
		if identified || provisioned || slices.ContainsFunc(spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool {
			_, exists := b.claims.get(ref{c.namespace, c.claimName(claim.Name, ordinal)})
			return exists
		}) {
			w.ByOrdinal[w.FirstOrdinal+i] = build(ordinal)
		}
	}
}

// maxDistinct bounds the replicas that are given a template each, at several KiB apiece.
const maxDistinct = 100_000

func (b *builder) allowsDistinct(w *model.Workload) bool {
	b.distinct += w.Desired
	if b.distinct > maxDistinct && b.excess == nil {
		b.excess = document.Errorf(w.Source, "with %s more than %d replicas have a volume claim or a selected index of their own, which is berth's limit", w, maxDistinct)
	}
	return b.excess == nil
}

// anyOrdinal stands in for the number in names that no real object can have.
const anyOrdinal = "N"

func (c *controller) claimName(template, ordinal string) string {
	return template + "-" + c.name + "-" + ordinal
}

// daemonTolerations are what the DaemonSet controller adds to its pods.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule},
}

func addDaemonTolerations(pod *corev1.Pod) {
	for _, toleration := range daemonTolerations {
		if toleration.Key != corev1.TaintNodeNetworkUnavailable || pod.Spec.HostNetwork {
			toleration.Operator = corev1.TolerationOpExists
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
}

func (b *builder) expandDaemonSet(w *model.Workload, c *controller) {
	pod := c.newPod()
	pod.Labels = withLabel(pod.Labels, appsv1.ControllerRevisionHashLabelKey, c.revisionHash())
	addDaemonTolerations(pod)
	// The controller picks nodes from the template, before admission adds to it.
	w.Mode, w.Desired = model.PerNode, 0
	w.Eligible = model.Eligibility{Rules: nodeRules(&pod.Spec, c.locator()), Tolerations: tolerations(pod.Spec.Tolerations)}
	if name := pod.Spec.NodeName; name != "" {
		w.Eligible.Rules = append(w.Eligible.Rules, namedNodes([]string{name}, c.at))
	}
	// The cluster's own DaemonSet knows nothing of blocks or policy, and so removes no pod for them.
	if intent, _ := b.intentOf(pod, c.locator(), true); c.intended {
		w.Eligible.Rules = append(w.Eligible.Rules, hardRules(&intent)...)
	} else {
		w.Eligible.ForNew = hardRules(&intent)
	}
	w.Template = b.newTemplate(c, pod, nil)
}

func (b *builder) expandJob(w *model.Workload, f *family, c *controller) {
	active := w.Active()
	build := func(index int) *model.Template {
		pod := c.newPod()
		if manual := c.job.spec.ManualSelector; manual == nil || !*manual {
			for _, key := range jobLabels {
				if pod.Labels[key] == "" {
					pod.Labels = withLabel(pod.Labels, key, c.name[:min(len(c.name), 63)])
				}
			}
		}
		if index >= 0 {
			pod.Labels = withLabel(pod.Labels, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(index))
		}
		return b.newTemplate(c, pod, nil)
	}
	w.Template = build(-1)
	b.noteFailedIndexes(w, c.inCluster().job)
	if c.job.indexed() && b.selectedKeys[batchv1.JobCompletionIndexAnnotation] && active == 0 && b.allowsDistinct(w) {
		w.Mode, w.ByOrdinal = model.Numbered, map[int]*model.Template{}
		for index := range w.Desired {
			w.ByOrdinal[index] = build(index)
		}
	}
	if c.kind != kindCronJob || active == 0 {
		return
	}
	// A run that is under way is the one run, unless the file changes what runs next.
	if c.inCluster().fingerprint == c.fingerprint || w.Desired == 0 {
		w.Desired = active
		return
	}
	for i := range w.Replicas {
		w.Replicas[i].Outdated = true
	}
	b.addRevisions(w, f, nil)
}
