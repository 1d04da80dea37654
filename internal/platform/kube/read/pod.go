package read

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// addPod keeps a few fields of each pod, and one pruned copy of all the pods that are alike.
func (r documentReader) addPod() error {
	switch prepared := r.doc.Prepared.(type) {
	case *sibling:
		if r.addSibling(prepared) {
			return nil
		}
	case *firstSibling:
		return r.addFirstSibling(prepared)
	}
	_, err := r.addWholePod()
	return err
}

// addWholePod returns what it stores, if anything.
func (r documentReader) addWholePod() (*store.Pod, error) {
	pod, err := decodeObject[corev1.Pod](r)
	if err != nil {
		return nil, err
	}
	if err := r.checkBlockPlace(pod, ""); err != nil {
		return nil, err
	}
	release.WalkPod(&pod.Spec, r.gatedFieldVisitor("/spec", nil))
	bound := pod.Spec.NodeName != ""
	isNew := r.origin == store.FromFile && !object.WrittenByServer(pod) && (!bound || pod.Status.Phase == "")
	previous, exists := r.store.Pods.Get(object.RefOf(pod))
	if exists && isNew && r.applyOverPod(pod, *previous) {
		return nil, nil
	}
	bare := object.OwnerOf(pod).Kind == ""
	if bare && r.origin == store.FromCluster && pod.ResourceVersion != "" {
		r.keepLive(object.ID{Kind: object.Pod, Ref: object.RefOf(pod)})
	}
	entry := store.Pod{
		Name: pod.Name, At: r.doc.Start, Order: r.store.Added, Created: pod.CreationTimestamp.Unix(), FromFile: r.origin == store.FromFile,
		Unready: podstatus.Failing(&pod.Status), Failures: podstatus.FailuresOf(pod),
	}
	entry.EmptyDir = slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	entry.HostPath = podspec.WritesHostPath(&pod.Spec)
	entry.Finalizer = finalizerOf(pod)
	entry.Tie = tieOf(pod.Annotations, pod.Spec.Volumes)
	if pod.Status.StartTime != nil {
		entry.Started = pod.Status.StartTime.Unix()
	}
	if !isNew {
		entry.Waiting = podstatus.WaitingOf(pod)
		entry.Phase = pod.Status.Phase
		r.store.RecordKubeletRefusal(pod)
	}
	if bare && podstatus.FailedBeforeStart(&pod.Status) && pod.DeletionTimestamp == nil {
		// It holds no room, and is still wanted, just like a pod that is yet to be created.
		entry.KubeletRefusal = podstatus.SafeMessage(strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message))
		isNew = true
	}
	for _, condition := range pod.Status.Conditions {
		r.store.ObserveTime(podstatus.Seconds(condition.LastTransitionTime))
	}
	entry.YetToBeReady = podstatus.YetToBeReady(&pod.Status, entry.Since())
	r.store.ObserveTime(entry.Since())
	if cost, given := pod.Annotations[corev1.PodDeletionCost]; given {
		parsed, _ := strconv.ParseInt(cost, 10, 32)
		entry.DeletionCost = int32(parsed)
	}
	terminating := pod.DeletionTimestamp != nil && !isNew
	if isNew || !podstatus.Finished(&pod.Status) && (bound || !terminating) {
		if !isNew {
			entry.Node, pod.Spec.NodeName = pod.Spec.NodeName, ""
			entry.DaemonNode = podspec.TakeDaemonNode(pod)
		}
		state := store.PodState{IsNew: isNew, Terminating: terminating, Pinned: entry.DaemonNode != ""}
		entry.Shared = r.sharedPodOf(pod, state, entry.Node != "")
	}
	r.store.Pods.Put(object.RefOf(pod), &entry)
	return &entry, nil
}

func (r documentReader) sharedPodOf(pod *corev1.Pod, t store.PodState, bound bool) *store.SharedPod {
	pruned, owner := r.pruner.PrunePod(pod, bound), object.OwnerOf(pod)
	// A bare pod that is yet to be placed is run and edited from its own text, even
	// where it replaces one that placement cannot tell from it.
	alone := !bound && owner.Kind == ""
	if alone || podspec.OwnsClaims(&pod.Spec) {
		pruned.Name = pod.Name
	}
	signature, nominated := store.Signature{Owner: owner, PodState: t}, ""
	if !bound && !t.IsNew {
		nominated = pod.Status.NominatedNodeName
	}
	if alone {
		// It is compared with no other, so its name can stand for it.
		signature.Encoded = object.RefOf(pod).String()
	}
	// Encoding is slow, and most owners have one kind of pod. So the first of each is kept without an encoding.
	key := signature.Key(bound, nominated)
	if first, found := r.store.SharedPods.Get(key); found && !alone {
		signature.Encoded = podspec.Encode(pruned)
		if signature.Encoded == r.encodingOf(first) {
			return first
		}
		key = signature.Key(bound, nominated)
		if known, found := r.store.SharedPods.Get(key); found {
			return known
		}
	}
	shared := store.NewSharedPod(signature, pruned, r.doc.Start)
	shared.Nominated = nominated
	if !bound {
		shared.Doc = r.doc.Clone()
	}
	r.store.SharedPods.Put(key, shared)
	r.store.RecordSelectedKeys(store.SelectedKeysOf(&pruned.Spec))
	return shared
}

func (r *Reader) encodingOf(shared *store.SharedPod) string {
	if r.lastEncoded != shared {
		r.lastEncoded, r.lastEncoding = shared, podspec.Encode(shared.Pruned.View())
	}
	return r.lastEncoding
}

// checkBlockPlace refuses a block that would be passed over: a misspelt one, or one beside the template.
func (r documentReader) checkBlockPlace(pod metav1.Object, podPointer string) error {
	if r.origin != store.FromFile {
		return nil
	}
	own := pod.GetAnnotations()[object.BlockAnnotation]
	for _, owner := range object.OwnerPointers(podPointer) {
		// A copy of the template's own block loses nothing.
		var beside string
		if json.Unmarshal(r.doc.Value(owner+object.BlockPointer), &beside) == nil && beside != "" && beside != own {
			return r.errorAt(owner+object.BlockPointer,
				"the placement block belongs in the pod template's annotations, at %s.metadata.annotations",
				document.FieldPath(jsontext.Pointer(podPointer)))
		}
	}
	for key := range pod.GetAnnotations() {
		if hint := spelling.Hint(key, []string{object.BlockAnnotation}); hint != "" {
			return r.errorAt(podPointer+object.AnnotationPointer(key), "unknown annotation%s", hint)
		}
	}
	return nil
}
