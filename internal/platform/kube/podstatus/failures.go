package podstatus

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Failures are what a pod's status says went wrong. A healthy pod has none, and
// so costs no memory.
type Failures struct {
	uid types.UID
	// These find the workload of a pod that has finished, of which nothing else is kept.
	Owner        object.ID
	Namespace    string
	Labels       map[string]string
	terminations []termination
}

// termination is a failure before any event has been held against it.
type termination struct {
	model.ReplicaFailure
	// started is when the run that ended began, or 0.
	started int64
}

// FailuresOf returns nil for a pod that has neither restarted, been killed nor failed to start.
func FailuresOf(pod *corev1.Pod) *Failures {
	ends := terminationsOf(&pod.Status)
	if ends == nil {
		return nil
	}
	containers, shared := convert.Containers(&pod.Spec), ""
	if whole := pod.Spec.Resources; whole != nil && !whole.Limits.Memory().IsZero() {
		shared = whole.Limits.Memory().String()
	}
	for i := range ends {
		end := &ends[i]
		end.Replica = pod.Name
		end.Node = pod.Spec.NodeName
		end.Containers = containers
		end.SharedLimit = shared
		if own, _ := model.LimitOf(containers, end.Container, model.Memory); end.Kind == model.OOMKilled && own == "" && shared == "" {
			end.Kind = model.NodeOutOfMemory
		}
	}
	return &Failures{uid: pod.UID, Owner: object.OwnerOf(pod), Namespace: pod.Namespace, Labels: pod.Labels, terminations: ends}
}

func terminationsOf(status *corev1.PodStatus) (ends []termination) {
	if status.Reason == ReasonEvicted {
		// Its containers show exit 137, which is the eviction's doing.
		var end termination
		end.Kind, end.Resource = evictionOf(status.Message)
		for _, condition := range status.Conditions {
			if condition.Type == corev1.DisruptionTarget {
				end.At = Seconds(condition.LastTransitionTime)
			}
		}
		return []termination{end}
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			end, bad := terminationOf(&statuses[i])
			if wait, stalled := startErrorOf(&statuses[i]); stalled && !Finished(status) && (!bad || end.Kind != model.NotStarted) {
				ends = append(ends, wait)
			}
			// A finished pod is history, but for the one cause that its resources explain.
			if bad && status.Phase != corev1.PodSucceeded && (status.Phase != corev1.PodFailed || end.Kind == model.OOMKilled) {
				ends = append(ends, end)
			}
		}
	}
	return ends
}

// waitingReasons words the kubelet's reasons for a container that it cannot start. Its messages are free text.
var waitingReasons = map[string]string{
	"ErrImagePull":               "its image cannot be pulled",
	"ImagePullBackOff":           "its image cannot be pulled",
	"RegistryUnavailable":        "its image's registry does not answer",
	"SignatureValidationFailed":  "its image's signature is not accepted",
	"ErrImageNeverPull":          "its image is not on the node, and may not be pulled",
	"InvalidImageName":           "its image's name is not valid",
	"ImageInspectError":          "its image cannot be read",
	"CreateContainerConfigError": "its configuration cannot be put together, as when a Secret or a ConfigMap is missing",
	"CreateContainerError":       "the runtime could not create it",
	"RunContainerError":          "the runtime could not run its command",
	"PreCreateHookError":         "the kubelet could not prepare it",
	"PreStartHookError":          "the kubelet could not prepare it",
	"PostStartHookError":         "its postStart hook failed",
}

// startErrorOf returns the failure of a container that waits on an error. A crash loop is told by its last end instead.
func startErrorOf(c *corev1.ContainerStatus) (end termination, stalled bool) {
	if !waitsOnError(*c) || c.State.Waiting.Reason == "CrashLoopBackOff" {
		return end, false
	}
	end.Kind, end.Container = model.NotStarted, c.Name
	end.StartError = waitingReasons[c.State.Waiting.Reason]
	if end.StartError != "" {
		end.Reason = c.State.Waiting.Reason
	} else {
		end.StartError = "kubectl describe pod says what it waits on"
	}
	return end, true
}

// neverStarted reports whether a container ended because the runtime could not run its command.
func neverStarted(end *corev1.ContainerStateTerminated) bool {
	return end.Reason == "StartError" || end.Reason == "ContainerCannotRun"
}

func terminationOf(c *corev1.ContainerStatus) (end termination, bad bool) {
	last := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	if last == nil && c.RestartCount == 0 {
		return end, false
	}
	end.Container = c.Name
	end.Restarts = int(c.RestartCount)
	end.Recovered = c.Ready && c.State.Terminated == nil
	if last == nil {
		return end, true // only an event can say why
	}
	end.ExitCode = new(int(last.ExitCode))
	end.started = Seconds(last.StartedAt)
	end.At = Seconds(last.FinishedAt)
	switch {
	case last.Reason == "OOMKilled":
		end.Kind = model.OOMKilled
	case last.Reason == "Unknown" || last.Reason == "ContainerStatusUnknown":
		return end, false // its node restarted, and the exit code is made up
	case c.State.Terminated != nil && (c.RestartCount == 0 || c.Ready):
		return end, false // it is being stopped, or is an init container that got through
	case neverStarted(last):
		end.Kind, end.StartError = model.NotStarted, "the runtime could not run its command"
	default:
		end.Kind = model.Crashed
	}
	return end, true
}

// WithEvents holds the pod's events against its status.
func (s *Failures) WithEvents(events []PodEvent) (failures []model.ReplicaFailure) {
	events = slices.DeleteFunc(slices.Clone(events), func(e PodEvent) bool { return e.Kind == "" || !s.IsSubjectOf(e) })
	for _, end := range s.terminations {
		var cause PodEvent
		for _, event := range events {
			if end.explainedBy(event) && (event.killed && !cause.killed || event.killed == cause.killed && event.Last >= cause.Last) {
				cause = event
			}
		}
		end.Kind, end.Resource, end.At = cmp.Or(cause.Kind, end.Kind), cmp.Or(end.Resource, cause.Resource), cmp.Or(end.At, cause.Last)
		if end.Kind != "" {
			failures = append(failures, end.ReplicaFailure)
		}
	}
	return failures
}

// IsSubjectOf tells the pod from an earlier one of its name, as a StatefulSet has.
func (s *Failures) IsSubjectOf(event PodEvent) bool {
	return event.uid == "" || s.uid == "" || event.uid == s.uid
}

// Evicted reports whether the kubelet evicted the pod.
func (s *Failures) Evicted() bool { return IsEviction(s.terminations[0].Kind) }

// IsEviction reports whether a failure is an eviction by the kubelet.
func IsEviction(kind model.FailureKind) bool {
	return kind == model.PressureEvicted || kind == model.StorageEvicted
}

func (end *termination) explainedBy(event PodEvent) bool {
	if IsEviction(event.Kind) {
		return end.Kind == model.PressureEvicted && end.Resource == ""
	}
	if end.Kind != model.Crashed && end.Kind != "" || event.container != "" && event.container != end.Container {
		return false
	}
	during := (event.Last == 0 || event.Last >= end.started) && (end.At == 0 || event.First <= end.At)
	stopped := end.ExitCode == nil || slices.Contains([]int{0, model.ExitSIGKILL, model.ExitSIGTERM}, *end.ExitCode)
	if event.killed {
		// The kubelet throttles a looping pod's events, so the last kill may have none of its own.
		return during || stopped
	}
	// A process that is crashing fails its probes too.
	return during && stopped
}
