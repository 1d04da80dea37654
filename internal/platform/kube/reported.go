package kube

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
)

const (
	reasonFailedCreate  = "FailedCreate"
	reasonSetNotCreated = "ReplicaSetCreateError"
)

// podReport is what a pod's status says of why it does not run. A pod that runs has none.
type podReport struct {
	uid types.UID
	// since is when the trouble began at the latest, in Unix seconds, and 0 if unknown.
	since int64
	// unschedulable is set if its scheduler has found no node for it.
	unschedulable bool
	// creating is set if it has a node, and no container of it has started.
	creating bool
	// sandboxed is set once its volumes and its network are ready, whatever failed on the way.
	sandboxed bool
	// reason is the kubelet's word for the error on which a container waits.
	reason, container, image string
	message                  string
}

var (
	pullReasons = strings.Fields("ErrImagePull ImagePullBackOff RegistryUnavailable SignatureValidationFailed ErrImageNeverPull InvalidImageName ImageInspectError")
	// finalReasons do not pass with another try.
	finalReasons   = strings.Fields("ErrImageNeverPull InvalidImageName")
	preemptionTail = regexp.MustCompile(`,? (no new claims to deallocate, )?preemption: .*`)
)

const reasonConfigError = "CreateContainerConfigError"

// reportOf returns nil for a pod whose status shows no such trouble.
func reportOf(pod *corev1.Pod) *podReport {
	status := &pod.Status
	if finished(status) || pod.DeletionTimestamp != nil {
		return nil
	}
	report := podReport{uid: pod.UID, since: seconds(pod.CreationTimestamp)}
	if status.StartTime != nil {
		report.since = seconds(*status.StartTime)
	}
	for _, c := range status.Conditions {
		refused := c.Type == corev1.PodScheduled && (c.Reason == corev1.PodReasonUnschedulable || c.Reason == corev1.PodReasonSchedulerError)
		switch {
		case c.Status != corev1.ConditionFalse:
			report.sandboxed = report.sandboxed || c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
		case refused && pod.Spec.NodeName == "":
			report.unschedulable = true
			report.message = quotable(preemptionTail.ReplaceAllString(c.Message, ""))
			report.since = cmp.Or(seconds(c.LastTransitionTime), report.since)
			return new(report)
		case c.Type == corev1.PodReady && status.Phase == corev1.PodRunning:
			report.since = max(report.since, seconds(c.LastTransitionTime))
		}
	}
	report.creating = pod.Spec.NodeName != "" && status.Phase == corev1.PodPending
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for _, c := range statuses {
			report.creating = report.creating && c.State.Running == nil && c.State.Terminated == nil && c.RestartCount == 0
			if cannotRun(&c) && report.reason == "" {
				report.reason, report.container = "RunContainerError", c.Name
			}
			if waiting := c.State.Waiting; waiting != nil && obstacles[waiting.Reason] != "" && report.reason == "" {
				report.reason = waiting.Reason
				report.container = c.Name
				report.image = imageOf(&pod.Spec, c.Name)
				if quotesNoOutput(waiting.Reason) {
					report.message = quotable(waiting.Message)
				}
			}
		}
	}
	if !report.creating && report.reason == "" {
		return nil
	}
	return new(report)
}

// cannotRun tells a container whose command never starts from one that starts and crashes. Both back off.
func cannotRun(c *corev1.ContainerStatus) bool {
	last := c.LastTerminationState.Terminated
	return c.State.Waiting != nil && last != nil && neverStarted(last)
}

// quotesNoOutput holds for the reasons whose messages cannot repeat a container's command or its output.
func quotesNoOutput(reason string) bool {
	return reason == reasonConfigError || slices.Contains(pullReasons, reason)
}

func imageOf(spec *corev1.PodSpec, container string) string {
	for c := range admit.Containers(spec) {
		if c.Name == container {
			return withTag(c.Image)
		}
	}
	return ""
}

// clusterEvent is what is kept of a warning that a pod cannot be created or started.
type clusterEvent struct {
	uid             types.UID
	reason, message string
	last            int64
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

// tellsOfStart reports whether an event says why a pod does not start.
func tellsOfStart(event *corev1.Event) bool {
	return involvedKind(event) == kindPod && (event.Reason == reasonFailed && strings.HasPrefix(event.Message, "Failed to pull image") ||
		slices.ContainsFunc(startFailures, func(f startFailure) bool { return f.reason == event.Reason }))
}

// tellsOfRefusal reports whether an event says that a controller cannot create its pods.
func tellsOfRefusal(event *corev1.Event) bool {
	return event.Reason == reasonFailedCreate && object.IsWorkload(involvedKind(event))
}

// fault says what a pod is stuck on at some time, given its events. lasting is false while it may
// well pass, and fault is nil if nothing is wrong.
func (p *podReport) fault(events []clusterEvent, now int64) (fault *model.Fault, lasting bool) {
	fault = &model.Fault{Kind: model.NotStarting, Quote: p.message}
	if p.since > 0 {
		fault.Seconds = max(0, now-p.since)
	}
	// With nothing to tell the time by, an error is taken to have lasted.
	lasting = fault.Seconds == 0 || fault.Seconds >= model.FailingFor
	switch {
	case p.unschedulable:
		fault.Kind = model.Unschedulable
		return fault, true
	case p.reason != "":
		fault.Cause = fmt.Sprintf("Container %s cannot start: %s (%s).", p.container, obstacles[p.reason], p.reason)
		if event, found := p.latest(events, reasonFailed); found && slices.Contains(pullReasons, p.reason) && len(event.message) > len(p.message) {
			fault.Quote = event.message
		}
		return fault, lasting || slices.Contains(finalReasons, p.reason)
	}
	// All that is left is to pull the images, which can take long.
	const longestPull = 3600
	if p.sandboxed && fault.Seconds < longestPull {
		return nil, false
	}
	for _, failure := range startFailures {
		// A first try often fails, as when a ConfigMap has yet to reach the kubelet's cache.
		if event, found := p.latest(events, failure.reason); found && !p.sandboxed && (fault.Seconds >= model.FailingFor || p.since == 0 || event.last == 0) {
			fault.Cause, fault.Quote = failure.cause, event.message
			return fault, true
		}
	}
	if fault.Seconds < startingFor {
		return nil, false
	}
	fault.Cause = "It has a node, and none of its containers has been created. kubectl describe pod may say why."
	return fault, true
}

// latest leaves out the events of an earlier pod of the same name.
func (p *podReport) latest(events []clusterEvent, reason string) (latest clusterEvent, found bool) {
	for _, event := range events {
		own := event.uid == p.uid || (event.uid == "" || p.uid == "") && (event.last == 0 || event.last >= p.since)
		if event.reason == reason && own && event.last >= latest.last {
			latest, found = event, true
		}
	}
	return latest, found
}
