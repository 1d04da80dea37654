package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const (
	// startingFor is how long, in seconds, a pod may take to become ready: a Deployment's default progress deadline.
	startingFor = 600
	// firstStatusWithin is how soon a kubelet first reports a pod. One that turned unready later had been ready.
	firstStatusWithin = 30
)

// yetToBeReady reports whether a pod that started at this time runs, has never been
// ready, and has nothing wrong in its status.
func yetToBeReady(status *corev1.PodStatus, since int64) bool {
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
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse && seconds(c.LastTransitionTime) <= since+firstStatusWithin
	})
}

// since is when the pod started, or failing that when it was created.
func (pod *podEntry) since() int64 { return max(pod.started, pod.created) }

// noteTime takes a time that the inputs hold. The latest stands for the present.
func (in *Inputs) noteTime(at int64) { in.now = max(in.now, at) }

// presumeReady lets a controller that waits for young pods to become ready go on, as it would for pods yet to be created.
func (b *builder) presumeReady(w *model.Workload, f *family, c *controller) {
	if !w.RollsOut() && !w.InOrder || c.inCluster().overdue {
		return
	}
	var names []string
	for i, pod := range f.pods {
		// Only a StatefulSet waits for a replica that it is about to replace.
		if replica := &w.Replicas[i]; (!replica.Outdated || w.Mode == model.Numbered) && b.starting(pod) {
			replica.Unready, replica.Starting, names = false, true, append(names, pod.name)
		}
	}
	if names != nil {
		b.notes.Add(note.StillStarting.New("replicas that are still starting, with no sign of failure, are taken to become ready (%s)", english.Abridge(names, 3)).Of(w.Subject()))
	}
}

func (b *builder) starting(pod *podEntry) bool {
	if !pod.yetToBeReady || pod.variant.terminating || b.now-pod.since() > startingFor {
		return false
	}
	node := b.node(pod.node)
	down := node != nil && (node.Tainted(corev1.TaintNodeNotReady) || node.Tainted(corev1.TaintNodeUnreachable))
	// An event from before it was created is of an earlier pod of its name.
	return !down && !slices.ContainsFunc(b.events[ref{pod.variant.namespace, pod.name}], func(e podEvent) bool {
		return e.last == 0 || e.last >= pod.created
	})
}
