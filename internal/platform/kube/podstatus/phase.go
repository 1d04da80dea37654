// Package podstatus reads what a pod's status and its events say went wrong. It looks at one pod at a time;
// package health weighs the findings against the rest of the inputs.
package podstatus

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Finished reports whether a pod has succeeded or failed.
func Finished(status *corev1.PodStatus) bool {
	return status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
}

// IsHealthy reports whether a pod runs on a node, is ready, and has nothing in its status that went wrong.
func IsHealthy(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && !Failing(&pod.Status) &&
		FailuresOf(pod) == nil && WaitingOf(pod) == nil
}

// Failing tells a pod that is not ready from one that has only not started yet.
func Failing(status *corev1.PodStatus) bool {
	if status.Phase == corev1.PodRunning {
		return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
		})
	}
	return slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses), waitsOnError)
}

func waitsOnError(c corev1.ContainerStatus) bool {
	return c.State.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.State.Waiting.Reason)
}

// FailedBeforeStart reports whether a pod's node has failed it without starting it.
func FailedBeforeStart(status *corev1.PodStatus) bool {
	return status.Phase == corev1.PodFailed && (strings.HasPrefix(status.Reason, "OutOf") ||
		slices.Contains([]string{"UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError"}, status.Reason))
}

const (
	// StartingFor is how long, in seconds, a pod may take to become ready: a Deployment's default progress deadline.
	StartingFor = 600
	// firstStatusWithin is how soon a kubelet first reports a pod. One that turned unready later had been ready.
	firstStatusWithin = 30
)

// YetToBeReady reports whether a pod that started at this time runs, has never been
// ready, and has nothing wrong in its status.
func YetToBeReady(status *corev1.PodStatus, since int64) bool {
	if status.Phase != corev1.PodRunning || since <= 0 {
		return false
	}
	troubled := func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 || waitsOnError(c) }
	ended := func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }
	if slices.ContainsFunc(status.InitContainerStatuses, troubled) || slices.ContainsFunc(status.ContainerStatuses, troubled) ||
		slices.ContainsFunc(status.ContainerStatuses, ended) {
		return false
	}
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse && Seconds(c.LastTransitionTime) <= since+firstStatusWithin
	})
}

// Seconds is 0 for a time that is not set.
func Seconds(t metav1.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}
