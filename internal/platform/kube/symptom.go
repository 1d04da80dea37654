package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// symptoms are what a pod's status says went wrong. A healthy pod has none, and
// so costs no memory.
type symptoms struct {
	uid types.UID
	// kin is enough of a variant to find the owner of a pod that has finished.
	kin  variant
	ends []badEnd
}

// badEnd is a failure before any event has been held against it.
type badEnd struct {
	model.ReplicaFailure
	// started is when the run that ended began, or 0.
	started int64
}

// symptomsOf returns nil for a pod that has neither restarted, been killed nor failed to start.
func symptomsOf(pod *corev1.Pod) *symptoms {
	ends := badEnds(&pod.Status)
	if ends == nil {
		return nil
	}
	containers, shared := containersOf(&pod.Spec), ""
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
	return &symptoms{uid: pod.UID, kin: variant{VariantKey: VariantKey{owner: ownerOf(pod)}, namespace: pod.Namespace, labels: pod.Labels}, ends: ends}
}

func badEnds(status *corev1.PodStatus) (ends []badEnd) {
	if status.Reason == reasonEvicted {
		// Its containers show exit 137, which is the eviction's doing.
		var end badEnd
		end.Kind, end.Resource = evictionOf(status.Message)
		for _, condition := range status.Conditions {
			if condition.Type == corev1.DisruptionTarget {
				end.At = seconds(condition.LastTransitionTime)
			}
		}
		return []badEnd{end}
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			end, bad := badEndOf(&statuses[i])
			if wait, stalled := stallOf(&statuses[i]); stalled && !finished(status) && (!bad || end.Kind != model.NotStarted) {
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

// obstacles words the kubelet's reasons for a container that it cannot start. Its messages are free text.
var obstacles = map[string]string{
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

// stallOf returns the failure of a container that waits on an error. A crash loop is told by its last end instead.
func stallOf(c *corev1.ContainerStatus) (end badEnd, stalled bool) {
	if !waitsOnError(*c) || c.State.Waiting.Reason == "CrashLoopBackOff" {
		return end, false
	}
	end.Kind, end.Container = model.NotStarted, c.Name
	end.StartError = obstacles[c.State.Waiting.Reason]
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

func badEndOf(c *corev1.ContainerStatus) (end badEnd, bad bool) {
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
	end.started = seconds(last.StartedAt)
	end.At = seconds(last.FinishedAt)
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

// failures holds the pod's events against its status.
func (s *symptoms) failures(events []podEvent) (failures []model.ReplicaFailure) {
	events = slices.DeleteFunc(slices.Clone(events), func(e podEvent) bool { return e.kind == "" || !s.isSubjectOf(e) })
	for _, end := range s.ends {
		var cause podEvent
		for _, event := range events {
			if end.explainedBy(event) && (event.killed && !cause.killed || event.killed == cause.killed && event.last >= cause.last) {
				cause = event
			}
		}
		end.Kind, end.Resource, end.At = cmp.Or(cause.kind, end.Kind), cmp.Or(end.Resource, cause.resource), cmp.Or(end.At, cause.last)
		if end.Kind != "" {
			failures = append(failures, end.ReplicaFailure)
		}
	}
	return failures
}

// isSubjectOf tells the pod from an earlier one of its name, as a StatefulSet has.
func (s *symptoms) isSubjectOf(event podEvent) bool {
	return event.uid == "" || s.uid == "" || event.uid == s.uid
}

func (s *symptoms) evicted() bool { return isEviction(s.ends[0].Kind) }

func isEviction(kind model.FailureKind) bool {
	return kind == model.PressureEvicted || kind == model.StorageEvicted
}

func (end *badEnd) explainedBy(event podEvent) bool {
	if isEviction(event.kind) {
		return end.Kind == model.PressureEvicted && end.Resource == ""
	}
	if end.Kind != model.Crashed && end.Kind != "" || event.container != "" && event.container != end.Container {
		return false
	}
	during := (event.last == 0 || event.last >= end.started) && (end.At == 0 || event.first <= end.At)
	stopped := end.ExitCode == nil || slices.Contains([]int{0, model.ExitSIGKILL, model.ExitSIGTERM}, *end.ExitCode)
	if event.killed {
		// The kubelet throttles a looping pod's events, so the last kill may have none of its own.
		return during || stopped
	}
	// A process that is crashing fails its probes too.
	return during && stopped
}
