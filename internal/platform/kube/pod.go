package kube

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// podEntry is what is kept of one pod. A dump can hold hundreds of thousands, so
// all that they have in common is in their variant.
type podEntry struct {
	variant          *variant // nil once the pod has finished
	name             string
	node, pin        string
	at               model.Source
	order            int
	created, started int64
	deletionCost     int32
	unready          bool
	yetToBeReady     bool
	intended         bool
	symptoms         *symptoms
	report           *podReport
	phase            corev1.PodPhase
	// kubeletRefusal is why its node has failed a bare pod without starting it.
	kubeletRefusal string
}

func (r reading) addPod() error {
	pod, err := read[corev1.Pod](r)
	if err != nil {
		return err
	}
	if err := r.checkBlockPlace(pod, ""); err != nil {
		return err
	}
	release.WalkPod(&pod.Spec, r.gatedFieldVisitor("/spec", nil))
	bound := pod.Spec.NodeName != ""
	isNew := r.origin == FromFile && !serverWritten(pod) && (!bound || pod.Status.Phase == "")
	earlier, exists := r.pods.get(refOf(pod))
	if exists && isNew && r.applyOverPod(pod, earlier) {
		return nil
	}
	bare := ownerOf(pod).kind == ""
	if bare && r.origin == FromCluster && pod.ResourceVersion != "" {
		r.keepLive(ownerRef{kindPod, refOf(pod)}, bytes.Clone(r.doc.JSON))
	}
	entry := podEntry{
		name: pod.Name, at: r.doc.Start, order: r.added, created: pod.CreationTimestamp.Unix(), intended: r.origin == FromFile,
		unready: failing(&pod.Status), symptoms: symptomsOf(pod),
	}
	if pod.Status.StartTime != nil {
		entry.started = pod.Status.StartTime.Unix()
	}
	if !isNew {
		entry.report = reportOf(pod)
		entry.phase = pod.Status.Phase
		r.noteKubeletRefusal(pod)
	}
	if bare && failedBeforeStart(&pod.Status) && pod.DeletionTimestamp == nil {
		// It holds no room, and is still wanted, just like a pod that is yet to be created.
		entry.kubeletRefusal = quotable(strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message))
		isNew = true
	}
	for _, condition := range pod.Status.Conditions {
		r.noteTime(seconds(condition.LastTransitionTime))
	}
	entry.yetToBeReady = yetToBeReady(&pod.Status, entry.since())
	r.noteTime(entry.since())
	if cost, given := pod.Annotations[corev1.PodDeletionCost]; given {
		parsed, _ := strconv.ParseInt(cost, 10, 32)
		entry.deletionCost = int32(parsed)
	}
	terminating := pod.DeletionTimestamp != nil && !isNew
	if isNew || !finished(&pod.Status) && (bound || !terminating) {
		if !isNew {
			entry.node, pod.Spec.NodeName = pod.Spec.NodeName, ""
			entry.pin = takeDaemonPin(pod)
		}
		entry.variant = r.variantOf(pod, traits{isNew, terminating, entry.pin != ""}, entry.node != "")
	}
	r.pods.put(refOf(pod), entry)
	return nil
}

func finished(status *corev1.PodStatus) bool {
	return status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
}

// failing tells a pod that is not ready from one that has only not started yet.
func failing(status *corev1.PodStatus) bool {
	if status.Phase == corev1.PodRunning {
		return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
		})
	}
	return slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses), waitsOnError)
}

func waitsOnError(c corev1.ContainerStatus) bool {
	return c.State.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.State.Waiting.Reason)
}

// takeDaemonPin removes the affinity with which the DaemonSet controller ties a
// pod to one node, and returns that node. Its pods are then all alike.
func takeDaemonPin(pod *corev1.Pod) string {
	required := requiredNodeAffinity(&pod.Spec)
	if ownerOf(pod).kind != kindDaemonSet || required == nil || len(required.NodeSelectorTerms) != 1 {
		return ""
	}
	term := required.NodeSelectorTerms[0]
	if len(term.MatchExpressions) != 0 || len(term.MatchFields) != 1 {
		return ""
	}
	if field := term.MatchFields[0]; field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
		pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		return field.Values[0]
	}
	return ""
}

func (in *Inputs) noteSelectedKeys(spec *corev1.PodSpec) {
	note := func(selector *metav1.LabelSelector, keys ...[]string) {
		for _, requirement := range selectorTerm(selector) {
			in.selectedKeys[requirement.Key] = true
		}
		for _, key := range slices.Concat(keys...) {
			in.selectedKeys[key] = true
		}
	}
	for term := range admit.AffinityTerms(spec) {
		note(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
	}
	for _, spread := range spec.TopologySpreadConstraints {
		note(spread.LabelSelector, spread.MatchLabelKeys)
	}
}
