package podstatus

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// The reasons with which a controller reports that it cannot create a pod, or a ReplicaSet.
const (
	ReasonFailedCreate  = "FailedCreate"
	ReasonSetNotCreated = "ReplicaSetCreateError"
)

// Waiting is what a pod's status says of why it does not run. A pod that runs has none.
type Waiting struct {
	uid types.UID
	// Since is when the trouble began at the latest, in Unix seconds, and 0 if unknown.
	Since int64
	// Unschedulable is set if its scheduler has found no node for it.
	Unschedulable bool
	// Creating is set if it has a node, and no container of it has started.
	Creating bool
	// Sandboxed is set once its volumes and its network are ready, whatever failed on the way.
	Sandboxed bool
	// Reason is the kubelet's word for the error on which a container waits.
	Reason, container, Image string
	message                  string
}

var (
	// PullReasons are the kubelet's for a container whose image it cannot get.
	PullReasons = strings.Fields(
		"ErrImagePull ImagePullBackOff RegistryUnavailable SignatureValidationFailed ErrImageNeverPull InvalidImageName ImageInspectError")
	// finalReasons do not pass with another try.
	finalReasons   = strings.Fields("ErrImageNeverPull InvalidImageName")
	preemptionTail = regexp.MustCompile(`,? (no new claims to deallocate, )?preemption: .*`)
)

// ReasonConfigError is the kubelet's for a container whose Secret or ConfigMap is missing, among other things.
const ReasonConfigError = "CreateContainerConfigError"

// WaitingOf returns nil for a pod whose status shows no such trouble.
func WaitingOf(pod *corev1.Pod) *Waiting {
	status := &pod.Status
	if Finished(status) || pod.DeletionTimestamp != nil {
		return nil
	}
	report := Waiting{uid: pod.UID, Since: Seconds(pod.CreationTimestamp)}
	if status.StartTime != nil {
		report.Since = Seconds(*status.StartTime)
	}
	for _, c := range status.Conditions {
		refused := c.Type == corev1.PodScheduled &&
			(c.Reason == corev1.PodReasonUnschedulable || c.Reason == corev1.PodReasonSchedulerError)
		switch {
		case c.Status != corev1.ConditionFalse:
			report.Sandboxed = report.Sandboxed || c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
		case refused && pod.Spec.NodeName == "":
			report.Unschedulable = true
			report.message = SafeMessage(preemptionTail.ReplaceAllString(c.Message, ""))
			report.Since = cmp.Or(Seconds(c.LastTransitionTime), report.Since)
			return new(report)
		case c.Type == corev1.PodReady && status.Phase == corev1.PodRunning:
			report.Since = max(report.Since, Seconds(c.LastTransitionTime))
		}
	}
	report.Creating = pod.Spec.NodeName != "" && status.Phase == corev1.PodPending
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for _, c := range statuses {
			report.Creating = report.Creating && c.State.Running == nil && c.State.Terminated == nil && c.RestartCount == 0
			if cannotRun(&c) && report.Reason == "" {
				report.Reason, report.container = "RunContainerError", c.Name
			}
			if waiting := c.State.Waiting; waiting != nil && waitingReasons[waiting.Reason] != "" && report.Reason == "" {
				report.Reason = waiting.Reason
				report.container = c.Name
				report.Image = imageOf(&pod.Spec, c.Name)
				if QuotesNoOutput(waiting.Reason) {
					report.message = SafeMessage(waiting.Message)
				}
			}
		}
	}
	if !report.Creating && report.Reason == "" {
		return nil
	}
	return new(report)
}

// cannotRun tells a container whose command never starts from one that starts and crashes. Both back off.
func cannotRun(c *corev1.ContainerStatus) bool {
	last := c.LastTerminationState.Terminated
	return c.State.Waiting != nil && last != nil && neverStarted(last)
}

// QuotesNoOutput holds for the reasons whose messages cannot repeat a container's command or its output.
func QuotesNoOutput(reason string) bool {
	return reason == ReasonConfigError || slices.Contains(PullReasons, reason)
}

func imageOf(spec *corev1.PodSpec, container string) string {
	for c := range admit.Containers(spec) {
		if c.Name == container {
			return podspec.WithTag(c.Image)
		}
	}
	return ""
}

// Warning is what is kept of a warning that a pod cannot be created or started.
type Warning struct {
	UID             types.UID
	Reason, Message string
	Last            int64
}

// startFailure words an event that keeps a pod's containers from being created.
type startFailure struct{ reason, cause string }

// startFailures has the most telling first: a volume that is not attached fails to mount, too.
var startFailures = []startFailure{
	{"FailedAttachVolume", "A volume cannot be attached to its node."},
	{"FailedMapVolume", "A volume cannot be mapped."},
	{reasonFailedMount, "A volume cannot be mounted."},
	{"FailedCreatePodSandBox", "Its node cannot give it a sandbox."},
	{"NetworkNotReady", "Its node's network is not ready."},
	{"FailedCreatePodContainer", "Its node cannot create its cgroup."},
}

const (
	reasonFailedMount = "FailedMount"
	// reasonFailed is the kubelet's for a failed pull, among other things.
	reasonFailed = "Failed"
)

// IsStartFailure reports whether an event says why a pod does not start.
func IsStartFailure(event *corev1.Event) bool {
	return InvolvedKind(event) == object.Pod && (event.Reason == reasonFailed && strings.HasPrefix(event.Message, "Failed to pull image") ||
		slices.ContainsFunc(startFailures, func(f startFailure) bool { return f.reason == event.Reason }))
}

// IsFailedCreate reports whether an event says that a controller cannot create its pods.
func IsFailedCreate(event *corev1.Event) bool {
	return event.Reason == ReasonFailedCreate && object.IsWorkload(InvolvedKind(event))
}

// Fault says what a pod is stuck on at some time, given its events. lasting is false while it may
// well pass, and fault is nil if nothing is wrong.
func (p *Waiting) Fault(events []Warning, now int64) (fault *model.Fault, lasting bool) {
	fault = &model.Fault{Kind: model.NotStarting, Quote: p.message}
	if p.Since > 0 {
		fault.Seconds = max(0, now-p.Since)
	}
	// With nothing to tell the time by, berth assumes that an error has lasted.
	lasting = fault.Seconds == 0 || fault.Seconds >= model.FailingFor
	switch {
	case p.Unschedulable:
		fault.Kind = model.Unschedulable
		return fault, true
	case p.Reason != "":
		fault.Cause = fmt.Sprintf("Container %s cannot start: %s (%s).", p.container, waitingReasons[p.Reason], p.Reason)
		event, found := p.latest(events, reasonFailed)
		if found && slices.Contains(PullReasons, p.Reason) && len(event.Message) > len(p.message) {
			fault.Quote = event.Message
		}
		return fault, lasting || slices.Contains(finalReasons, p.Reason)
	}
	// All that is left is to pull the images, which can take long.
	const longestPull = 3600
	if p.Sandboxed && fault.Seconds < longestPull {
		return nil, false
	}
	for _, failure := range startFailures {
		// A first try often fails, as when a ConfigMap has yet to reach the kubelet's cache.
		event, found := p.latest(events, failure.reason)
		if found && !p.Sandboxed && (fault.Seconds >= model.FailingFor || p.Since == 0 || event.Last == 0) {
			fault.Cause, fault.Quote = failure.cause, event.Message
			return fault, true
		}
	}
	if fault.Seconds < StartingFor {
		return nil, false
	}
	fault.Cause = "It has a node, and none of its containers has been created. kubectl describe pod may say why."
	return fault, true
}

// latest leaves out the events of an earlier pod of the same name.
func (p *Waiting) latest(events []Warning, reason string) (latest Warning, found bool) {
	for _, event := range events {
		own := event.UID == p.uid || (event.UID == "" || p.uid == "") && (event.Last == 0 || event.Last >= p.Since)
		if event.Reason == reason && own && event.Last >= latest.Last {
			latest, found = event, true
		}
	}
	return latest, found
}

// ByKubelet reports whether a pod's node refused it, and not the API server.
func (e *Warning) ByKubelet() bool {
	return e.Reason != ReasonFailedCreate && e.Reason != ReasonSetNotCreated
}
