package kube

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// LivePod is all that a scheduler keeps of one version of a pod.
type LivePod struct {
	UID     types.UID
	Version string
	Variant VariantKey
	// Owner is its controller, if it has one.
	Owner           types.UID
	Scheduler       string
	Node, Nominated string
	// Refusal is the reason and message of its PodScheduled condition, while that is false.
	Refusal struct{ Reason, Message string }
	Created time.Time
	// Started is in Unix seconds, and 0 until it starts.
	Started int64
	// Preempted is set while it terminates to make room for another.
	Ready, Terminating, Preempted, Succeeded bool

	report *podReport
}

// Unschedulable reports whether its scheduler has answered that it has no node.
func (p *LivePod) Unschedulable() bool { return p.report != nil && p.report.unschedulable }

// Creating reports whether it has a node, and no container of it has started.
func (p *LivePod) Creating() bool { return p.report != nil && p.report.creating }

// DigestPod may change the pod. It returns nil for one that neither has nor wants room,
// unless it has succeeded and may count towards a gang.
func DigestPod(pod *corev1.Pod, schedulerName string) *LivePod {
	live := &LivePod{
		UID: pod.UID, Version: pod.ResourceVersion, Scheduler: pod.Spec.SchedulerName, Created: pod.CreationTimestamp.Time,
		Node: pod.Spec.NodeName, Nominated: pod.Status.NominatedNodeName,
		Terminating: pod.DeletionTimestamp != nil, Succeeded: pod.Status.Phase == corev1.PodSucceeded,
	}
	if pod.Status.Phase == corev1.PodFailed || live.Terminating && live.Node == "" || live.Succeeded && pod.Annotations[blockAnnotation] == "" {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		live.Owner = owner.UID
	}
	if pod.Status.StartTime != nil {
		live.Started = pod.Status.StartTime.Unix()
	}
	for _, c := range pod.Status.Conditions {
		switch holds := c.Status == corev1.ConditionTrue; c.Type {
		case corev1.PodScheduled:
			if !holds {
				live.Refusal.Reason, live.Refusal.Message = c.Reason, c.Message
			}
		case corev1.PodReady:
			live.Ready = holds
		case corev1.DisruptionTarget:
			live.Preempted = holds && live.Terminating && c.Reason == corev1.PodReasonPreemptionByScheduler
		}
	}
	live.report = reportOf(pod)
	live.Variant = variantKeyOf(pod, schedulerName)
	return live
}

func variantKeyOf(pod *corev1.Pod, schedulerName string) VariantKey {
	t, bound := traits{terminating: pod.DeletionTimestamp != nil}, pod.Spec.NodeName != ""
	if bound {
		pod.Spec.NodeName, t.pinned = "", takeDaemonPin(pod) != ""
	}
	if pod.Spec.SchedulerName == schedulerName {
		pod.Spec.SchedulerName = OwnScheduler
	}
	pruned := prunePod(pod, bound)
	if ownsClaims(&pod.Spec) {
		pruned.Name, pruned.UID = pod.Name, pod.UID
	}
	return VariantKey{encodePod(pruned), ownerOf(pod), t}
}

// Variant stands for all the pods with one key.
type Variant struct {
	// Claims are the names of those that it mounts.
	Claims            []string
	SelectsNamespaces bool
	// NamesWorkloads is set if its placement block may keep it apart from others, whose selectors it then depends on.
	NamesWorkloads bool

	variant variant
	// The pod's name and UID are known only if it has ephemeral claims, which are its own.
	name      string
	uid       types.UID
	ephemeral []string

	template *model.Template
	builtAt  liveChanges
}

// NewVariant returns the variant with this key.
func NewVariant(key VariantKey) *Variant {
	v := &Variant{variant: variant{VariantKey: key, at: LiveSource}}
	pod := decodePod(key.encoded)
	v.variant.namespace = pod.Namespace
	v.variant.labels = pod.Labels
	v.name = pod.Name
	v.uid = pod.UID
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			v.Claims = append(v.Claims, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			name := pod.Name + "-" + volume.Name
			v.Claims, v.ephemeral = append(v.Claims, name), append(v.ephemeral, name)
		}
	}
	v.NamesWorkloads = strings.Contains(pod.Annotations[blockAnnotation], "apart")
	for term := range admit.AffinityTerms(&pod.Spec) {
		v.SelectsNamespaces = v.SelectsNamespaces || len(selectorTerm(term.NamespaceSelector)) > 0
	}
	return v
}
