package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// PresumeReady lets a controller that waits for young pods to become ready go on, as it would for pods yet to be created.
func (h *Checker) PresumeReady(w *model.Workload, tree *store.OwnerTree, c *store.Controller) {
	if !w.RollsOut() && !w.InOrder || c.InCluster().PastDeadline {
		return
	}
	var names []string
	for i, pod := range tree.Pods {
		// Only a StatefulSet waits for a replica that it is about to replace.
		if replica := &w.Replicas[i]; (!replica.Outdated || w.Mode == model.Numbered) && h.starting(pod) {
			replica.Unready, replica.Starting, names = false, true, append(names, pod.Name)
		}
	}
	if names != nil {
		h.notes.Add(note.StillStarting.New("berth assumes that the replicas which are still starting, with no sign of failure, become ready (%s)",
			english.Abridge(names, 3)).Of(w.Subject()))
	}
}

func (h *Checker) starting(pod *store.Pod) bool {
	if !pod.YetToBeReady || pod.Shared.Terminating || h.store.Now-pod.Since() > podstatus.StartingFor {
		return false
	}
	node := h.store.Node(pod.Node)
	down := node != nil && (node.Tainted(corev1.TaintNodeNotReady) || node.Tainted(corev1.TaintNodeUnreachable))
	// An event from before it was created is of an earlier pod of its name.
	return !down && !slices.ContainsFunc(h.store.PodEvents[object.NewRef(pod.Shared.Namespace, pod.Name)], func(e podstatus.PodEvent) bool {
		return e.Last == 0 || e.Last >= pod.Created
	})
}
