package watch

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Pod is all that a scheduler keeps of one version of a pod.
type Pod struct {
	UID       types.UID
	Version   string
	Signature store.Signature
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
	// Devices is nil unless it waits, and may need some.
	Devices *PodDevices

	waiting  *podstatus.Waiting
	failures *podstatus.Failures
}

// Failures returns what its status says of its containers' crashes.
func (p *Pod) Failures() []model.ReplicaFailure {
	if p.failures == nil {
		return nil
	}
	// A container that cannot start is a fault, and is reported as one.
	return slices.DeleteFunc(p.failures.WithEvents(nil), func(f model.ReplicaFailure) bool { return f.Kind == model.NotStarted })
}

// Unschedulable reports whether its scheduler has answered that it has no node.
func (p *Pod) Unschedulable() bool { return p.waiting != nil && p.waiting.Unschedulable }

// Creating reports whether it has a node, and no container of it has started.
func (p *Pod) Creating() bool { return p.waiting != nil && p.waiting.Creating }

// DigestPod may change the pod. It returns nil for one that neither has nor wants room,
// unless it has succeeded and may count towards a gang.
func DigestPod(pod *corev1.Pod, schedulerName string) *Pod {
	live := &Pod{
		UID: pod.UID, Version: pod.ResourceVersion, Scheduler: pod.Spec.SchedulerName, Created: pod.CreationTimestamp.Time,
		Node: pod.Spec.NodeName, Nominated: pod.Status.NominatedNodeName,
		Terminating: pod.DeletionTimestamp != nil, Succeeded: pod.Status.Phase == corev1.PodSucceeded,
	}
	if pod.Status.Phase == corev1.PodFailed || live.Terminating && live.Node == "" ||
		live.Succeeded && pod.Annotations[object.BlockAnnotation] == "" {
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
	live.waiting = podstatus.WaitingOf(pod)
	live.failures = podstatus.FailuresOf(pod)
	live.Devices = digestDevices(pod)
	live.Signature = signatureOf(pod, schedulerName)
	return live
}

func signatureOf(pod *corev1.Pod, schedulerName string) store.Signature {
	t, bound := store.PodState{Terminating: pod.DeletionTimestamp != nil}, pod.Spec.NodeName != ""
	if bound {
		pod.Spec.NodeName, t.Pinned = "", podspec.TakeDaemonNode(pod) != ""
	}
	if pod.Spec.SchedulerName == schedulerName {
		pod.Spec.SchedulerName = object.OwnScheduler
	}
	pruned := podspec.PrunePod(pod, bound)
	pruned.Spec.ResourceClaims = nil // DeviceRequests stands for them
	if podspec.OwnsClaims(&pod.Spec) {
		pruned.Name, pruned.UID = pod.Name, pod.UID
	}
	return store.Signature{Encoded: podspec.Encode(pruned), Owner: object.OwnerOf(pod), PodState: t}
}

// SharedPod stands for all the pods with one key.
type SharedPod struct {
	// Claims are the names of those that it mounts.
	Claims            []string
	SelectsNamespaces bool
	// NamesWorkloads is set if its placement block may keep it apart from others, whose selectors it then depends on.
	NamesWorkloads bool

	shared store.SharedPod
	// The pod's name and UID are known only if it has ephemeral claims, which are its own.
	name      string
	uid       types.UID
	ephemeral []string
	devices   DeviceRequests

	template *model.Template
	builtAt  changeCounts
}

// NewSharedPod returns the one for a signature and what its pods ask of devices.
func NewSharedPod(key store.Signature, devices DeviceRequests) *SharedPod {
	pod := podspec.Decode(key.Encoded)
	v := &SharedPod{shared: *store.NewSharedPod(key, podspec.Compacted(pod), object.LiveSource), devices: devices}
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
	v.NamesWorkloads = strings.Contains(pod.Annotations[object.BlockAnnotation], "apart")
	for term := range admit.AffinityTerms(&pod.Spec) {
		v.SelectsNamespaces = v.SelectsNamespaces || len(convert.Selector(term.NamespaceSelector)) > 0
	}
	return v
}
