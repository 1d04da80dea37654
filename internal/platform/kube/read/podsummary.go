package read

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// podSummary is all that is kept of a pod, as far as that does not depend on the other documents.
type podSummary struct {
	// pod has no details yet, and a SharedPod of its own.
	pod       *store.Pod
	details   store.PodDetails
	namespace string
	key       store.SharedPodKey
	// lastTransition is the latest of its conditions'.
	lastTransition int64
	selectedKeys   []string
}

// summarizePod changes the pod's own fields. isNew is set if it is yet to be created.
func (s *summarizer) summarizePod(pod *corev1.Pod, isNew bool) podSummary {
	entry := &store.Pod{Name: pod.Name, Created: pod.CreationTimestamp.Unix()}
	if pod.Status.StartTime != nil {
		entry.Started = pod.Status.StartTime.Unix()
	}
	summary := podSummary{pod: entry, namespace: pod.Namespace, details: detailsOf(pod, isNew, entry.Since())}
	for _, condition := range pod.Status.Conditions {
		summary.lastTransition = max(summary.lastTransition, podstatus.Seconds(condition.LastTransitionTime))
	}
	owner := object.OwnerOf(pod)
	if owner.Kind == "" && podstatus.FailedBeforeStart(&pod.Status) && pod.DeletionTimestamp == nil {
		// It holds no room, and is still wanted, just like a pod that is yet to be created.
		summary.details.KubeletRefusal = podstatus.SafeMessage(strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message))
		isNew = true
	}
	terminating := pod.DeletionTimestamp != nil && !isNew
	if !isNew {
		if podstatus.Finished(&pod.Status) || terminating && pod.Spec.NodeName == "" {
			return summary
		}
		entry.Node, pod.Spec.NodeName = pod.Spec.NodeName, ""
		entry.DaemonNode = podspec.TakeDaemonNode(pod)
	}
	key := &summary.key
	key.Owner, key.Bound = owner, entry.Node != ""
	key.PodState = store.PodState{IsNew: isNew, Terminating: terminating, Pinned: entry.DaemonNode != ""}
	if !key.Bound && !isNew {
		key.Nominated = pod.Status.NominatedNodeName
	}
	pruned := s.pruner.PrunePod(pod, key.Bound)
	if !key.Bound && owner.Kind == "" {
		// A bare pod that is yet to be placed is run and edited from its own text, even
		// where it replaces one that placement cannot tell from it.
		key.Alone = object.RefOf(pod)
	} else {
		key.Labels = digest.OfLabels(pod.Labels)
	}
	if key.Alone.Name != "" || podspec.OwnsClaims(&pod.Spec) {
		pruned.Name = pod.Name
	}
	entry.Shared = store.NewSharedPod(key.Signature, s.pruner.Compacted(), model.Source{})
	entry.Shared.Nominated = key.Nominated
	summary.selectedKeys = store.SelectedKeysOf(&pruned.Spec)
	return summary
}

// detailsOf takes the time at which the pod started, or else was created.
func detailsOf(pod *corev1.Pod, isNew bool, since int64) store.PodDetails {
	details := store.PodDetails{
		Unready:      podstatus.Failing(&pod.Status),
		YetToBeReady: podstatus.YetToBeReady(&pod.Status, since),
		Failures:     podstatus.FailuresOf(pod),
		EmptyDir:     slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }),
		HostPath:     podspec.WritesHostPath(&pod.Spec),
		Finalizer:    finalizerOf(pod),
		Tie:          tieOf(pod.Annotations, pod.Spec.Volumes),
	}
	if !isNew {
		details.Waiting, details.Phase = podstatus.WaitingOf(pod), pod.Status.Phase
	}
	if cost, given := pod.Annotations[corev1.PodDeletionCost]; given {
		parsed, _ := strconv.ParseInt(cost, 10, 32)
		details.DeletionCost = int32(parsed)
	}
	return details
}

// preparedPod is a pod of the cluster's that has an owner and a node. Others may be compared with it.
type preparedPod struct {
	// summary has no pod if the text has a field that berth does not know.
	summary  podSummary
	features []release.Feature
	// first is nil unless the pod may have siblings.
	first *firstSibling
}

func (p *preparer) preparePod(text []byte) (length int, prepared any) {
	if length, matched := p.matchAnySibling(text); length > 0 {
		return length, matched
	}
	pod := &p.pod
	*pod = corev1.Pod{}
	length, complete := p.borrowing.Decode(text, pod)
	if length == 0 {
		return 0, nil
	}
	if pod.Name == "" || pod.Spec.NodeName == "" || object.OwnerOf(pod).Kind == "" || podstatus.FailedBeforeStart(&pod.Status) {
		return p.prepareWhole(text, &corev1.Pod{})
	}
	result := sparePods.get()
	if mayHaveSiblings(pod) {
		result.first = p.addPattern(text[:length], pod)
	}
	if complete {
		pod.Namespace = cmp.Or(pod.Namespace, metav1.NamespaceDefault)
		pod.Spec.NodeName = p.nodeNames.of(pod.Spec.NodeName)
		result.features = featuresOf(&pod.Spec)
		result.summary = p.summarizePod(pod, false)
	}
	return length, result
}

func (r documentReader) addPreparedPod(prepared *preparedPod) (err error) {
	var pod *store.Pod
	if prepared.summary.pod == nil {
		pod, err = r.addWholePod()
	} else {
		r.markInUse(prepared.features)
		pod = r.putPod(&prepared.summary)
	}
	if prepared.first != nil {
		prepared.first.stored = pod
	}
	return err
}
