package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// VariantKey is equal for pods that placement cannot tell apart.
type VariantKey struct {
	// encoded is the pruned pod as protobuf: compact, and equal for equal pods.
	encoded string
	owner   ownerRef // zero for a bare pod
	traits
}

type traits struct{ isNew, terminating, pinned bool }

// variant is a pruned pod that stands for all those which differ only in name and node.
type variant struct {
	VariantKey
	namespace string
	labels    map[string]string
	nominated string
	// doc is the first such pod's text, kept only where it is yet to be placed.
	doc *document.Document
	at  model.Source
}

// listedVariant keeps the inputs' bound pods apart from those that need a doc, and those by their nominated node.
type listedVariant struct {
	VariantKey
	bound     bool
	nominated string
}

func (r reading) variantOf(pod *corev1.Pod, t traits, bound bool) *variant {
	pruned, owner := prunePod(pod, bound), ownerOf(pod)
	// A bare pod that is yet to be placed is run and edited from its own text, even
	// where it replaces one that placement cannot tell from it.
	alone := !bound && owner.kind == ""
	if alone || ownsClaims(&pod.Spec) {
		pruned.Name = pod.Name
	}
	key := listedVariant{VariantKey: VariantKey{encodePod(pruned), owner, t}, bound: bound}
	if !bound && !t.isNew {
		key.nominated = pod.Status.NominatedNodeName
	}
	if known := r.variants[key]; known != nil && !alone {
		return known
	}
	v := &variant{VariantKey: key.VariantKey, namespace: pod.Namespace, labels: pod.Labels, nominated: key.nominated, at: r.doc.Start}
	if !bound {
		v.doc = r.doc.Clone()
	}
	r.variants[key] = v
	r.noteSelectedKeys(&pruned.Spec)
	return v
}

func prunePod(pod *corev1.Pod, bound bool) *corev1.Pod {
	pruned := prune(&pod.ObjectMeta, &pod.Spec)
	if bound {
		pruned.Status = pruneStatus(&pod.Status)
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

// ownsClaims reports whether a pod has ephemeral volumes, whose claims are named after it.
func ownsClaims(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
}

func encodePod(pod *corev1.Pod) string {
	encoded, err := pod.Marshal()
	if err != nil {
		panic("a pod that was decoded does not encode: " + err.Error())
	}
	return string(encoded)
}

func decodePod(encoded string) *corev1.Pod {
	pod := &corev1.Pod{}
	if err := pod.Unmarshal([]byte(encoded)); err != nil {
		panic("a pod does not decode from its own encoding: " + err.Error())
	}
	return pod
}

// pod returns a copy of the pruned pod that the caller may change.
func (v *variant) pod() *corev1.Pod {
	pod := decodePod(v.encoded)
	pod.Labels = v.labels
	return pod
}
