package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
)

// Pod is what is kept of one pod. A dump can hold hundreds of thousands, so
// all that they have in common is in their SharedPod and their PodDetails.
type Pod struct {
	Shared *SharedPod // nil once the pod has finished
	*PodDetails
	Name             string
	Node, DaemonNode string
	Created, Started int64
	// Line is where it starts in its file, and Order is its position among the inputs.
	Line, Order int32
	FromFile    bool
}

// PodDetails are mostly the same for one pod after another, which then share them, so they must not be changed.
// A Pod that is made only to find an owner or a template has none.
type PodDetails struct {
	File               string
	DeletionCost       int32
	Unready            bool
	YetToBeReady       bool
	EmptyDir, HostPath bool
	Finalizer          string
	Tie                model.Tie
	Failures           *podstatus.Failures
	Waiting            *podstatus.Waiting
	Phase              corev1.PodPhase
	// KubeletRefusal is why its node has failed a bare pod without starting it.
	KubeletRefusal string
}

// At returns where the pod was written.
func (pod *Pod) At() model.Source { return model.Source{File: pod.File, Line: int(pod.Line)} }

// Since is when the pod started, or failing that when it was created.
func (pod *Pod) Since() int64 { return max(pod.Started, pod.Created) }

// Mounted reports whether a pod that has a node has got past mounting its volumes.
func (pod *Pod) Mounted() bool {
	return pod.Waiting == nil || !pod.Waiting.Creating || pod.Waiting.Sandboxed || pod.Waiting.Reason != ""
}

// Signature is equal for pods that placement cannot tell apart.
type Signature struct {
	// Encoded is the pruned pod as protobuf: compact, and equal for equal pods.
	Encoded string
	Owner   object.ID // zero for a bare pod
	PodState
}

// PodState is what sets pods of one spec apart.
type PodState struct {
	// IsNew is set if the pod is yet to be created.
	IsNew       bool
	Terminating bool
	// Pinned is set if the DaemonSet controller has tied it to one node.
	Pinned bool
}

// SharedPod is a pruned pod that stands for all those which differ only in name and node.
type SharedPod struct {
	Pruned *podspec.Compact
	Owner  object.ID
	PodState
	Namespace string
	Labels    map[string]string
	Nominated string
	// Doc is the first such pod's text, kept only where it is yet to be placed.
	Doc *document.Document
	At  model.Source
}

// NewSharedPod takes the pruned pod of a signature.
func NewSharedPod(signature Signature, pruned *podspec.Compact, at model.Source) *SharedPod {
	return &SharedPod{
		Pruned: pruned, Owner: signature.Owner, PodState: signature.PodState, Namespace: pruned.Namespace, Labels: pruned.Labels(), At: at,
	}
}

// SharedPodKey keeps apart the inputs' pods that differ.
type SharedPodKey struct {
	// Signature.Encoded is empty for the first of the pods that agree in all other fields. Encoding is slow, and mostly they are all alike.
	Signature
	Labels digest.Digest
	// Bound keeps the pods with a node apart from those that need a Doc.
	Bound     bool
	Nominated string
	// Alone names a pod that is compared with no other.
	Alone object.Ref
}

// Pod returns a copy of the pruned pod. The caller may change its spec, but not its labels, annotations or status.
func (shared *SharedPod) Pod() *corev1.Pod { return shared.Pruned.WithOwnSpec() }

// RecordSelectedKeys adds to SelectedKeys.
func (s *Store) RecordSelectedKeys(keys []string) {
	for _, key := range keys {
		s.SelectedKeys[key] = true
	}
}

// SelectedKeysOf returns the pod labels that a spec's affinities and spreads test, in no order and perhaps repeated.
func SelectedKeysOf(spec *corev1.PodSpec) (selected []string) {
	note := func(selector *metav1.LabelSelector, keys ...[]string) {
		if selector != nil {
			for key := range selector.MatchLabels {
				selected = append(selected, key)
			}
			for _, requirement := range selector.MatchExpressions {
				selected = append(selected, requirement.Key)
			}
		}
		selected = append(selected, slices.Concat(keys...)...)
	}
	for term := range admit.AffinityTerms(spec) {
		note(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
	}
	for _, spread := range spec.TopologySpreadConstraints {
		note(spread.LabelSelector, spread.MatchLabelKeys)
	}
	return selected
}

// RecordKubeletRefusal records a pod that its node failed without starting it. Its owner makes another, which may well fare the same.
func (s *Store) RecordKubeletRefusal(pod *corev1.Pod) {
	reason, owner, at := pod.Status.Reason, object.OwnerOf(pod), podstatus.Seconds(pod.CreationTimestamp)
	if podstatus.FailedBeforeStart(&pod.Status) && owner.Kind != "" && at >= s.OwnerEvents[owner].Last {
		s.OwnerEvents[owner] = podstatus.Warning{
			Reason: reason, Message: podstatus.SafeMessage(reason + " " + pod.Status.Message), Last: at,
		}
	}
}
