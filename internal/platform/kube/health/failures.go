package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// FailedPod is a pod that failed, which may no longer exist.
type FailedPod struct {
	shared   *store.SharedPod
	at       model.Source
	failures []model.ReplicaFailure
}

// FailedPods files the pods that failed under their root owners.
func (h *Checker) FailedPods(trees []*store.OwnerTree) map[object.ID][]FailedPod {
	all := map[object.ID][]FailedPod{}
	adopted := map[*store.Pod]object.ID{}
	for _, tree := range trees {
		for _, pod := range tree.Pods {
			if pod.Failures != nil {
				adopted[pod] = tree.ID
			}
		}
	}
	add := func(pod *store.Pod, shared *store.SharedPod, failures []model.ReplicaFailure) {
		owner, running := adopted[pod]
		if !running {
			owner = h.store.RootOwner(&store.Pod{Name: pod.Name, Shared: shared}, nil)
		}
		if failures != nil {
			all[owner] = append(all[owner], FailedPod{shared, pod.At(), failures})
		}
	}
	for _, pod := range h.store.Pods.Values {
		if pod.Failures != nil {
			shared := &store.SharedPod{
				Owner: pod.Failures.Owner, Namespace: pod.Failures.Namespace, Labels: pod.Failures.Labels,
			}
			add(pod, shared, pod.Failures.WithEvents(h.store.PodEvents[object.NewRef(shared.Namespace, pod.Name)]))
		}
	}
	byName := func(x, y object.Ref) int { return strings.Compare(x.String(), y.String()) }
	for _, name := range slices.SortedFunc(maps.Keys(h.store.PodEvents), byName) {
		pod, listed := h.store.Pods.Get(name)
		if !listed {
			pod = &store.Pod{PodDetails: &store.PodDetails{}}
		}
		if failures, owner := h.unlistedEviction(name, pod), h.likelyOwner(name, pod); failures != nil && owner.Kind != "" {
			shared := &store.SharedPod{Owner: owner, Namespace: name.Namespace}
			add(&store.Pod{Name: name.Name, PodDetails: pod.PodDetails, Line: pod.Line}, shared, failures)
		}
	}
	return all
}

// unlistedEviction returns the last eviction that only an event tells of, as its pod has been deleted.
func (h *Checker) unlistedEviction(name object.Ref, listed *store.Pod) (failures []model.ReplicaFailure) {
	for _, event := range h.store.PodEvents[name] {
		told := listed.Failures != nil && listed.Failures.Evicted() && listed.Failures.IsSubjectOf(event)
		if podstatus.IsEviction(event.Kind) && !told && (failures == nil || event.Last > failures[0].At) {
			failures = []model.ReplicaFailure{{
				Kind: event.Kind, Replica: name.Name, Node: event.Node, Resource: event.Resource, At: event.Last,
			}}
		}
	}
	return failures
}

// likelyOwner goes by a pod of the same name, or else by the name, which is its controller's with a suffix.
func (h *Checker) likelyOwner(name object.Ref, listed *store.Pod) object.ID {
	if listed.Shared != nil {
		return cmp.Or(listed.Shared.Owner, object.ID{Kind: object.Pod, Ref: name})
	}
	stem := object.NewRef(name.Namespace, name.Name[:max(0, strings.LastIndex(name.Name, "-"))])
	for _, kind := range []string{object.ReplicaSet, object.StatefulSet, object.DaemonSet, object.Job, object.ReplicationController} {
		if _, found := h.store.Controllers.Get(object.ID{Kind: kind, Ref: stem}); found {
			return object.ID{Kind: kind, Ref: stem}
		}
	}
	deployment := object.NewID(object.Deployment, name.Namespace, stem.Name[:max(0, strings.LastIndex(stem.Name, "-"))])
	if _, found := h.store.Controllers.Get(deployment); found {
		return deployment
	}
	return object.ID{}
}

// AddFailures gives a workload its failures, each with its place among the revisions.
func (h *Checker) AddFailures(w *model.Workload, tree *store.OwnerTree, failed []FailedPod) {
	if failed == nil {
		return
	}
	if tree.Root == nil || w.Template == nil {
		for _, c := range failed {
			w.Failures = append(w.Failures, c.failures...)
		}
		return
	}
	// With a file applied, the workload's earlier revision is the very one that fails.
	live, running, before := tree.Root.InCluster(), w.Template, w.Earlier()
	if live != tree.Root {
		shapes := h.shapes.Scratch()
		running, before = shapes.NewTemplate(live, live.NewPod(), live.Selector()), shapes.PreviousTemplate(live, tree)
	}
	for _, c := range failed {
		superseded := h.superseded(c.shared, live)
		for _, failure := range c.failures {
			if superseded || !live.SameTemplate(tree.Root) {
				failure.Successor = w.Template
			}
			// Limits that are not the template's came from a resize or a webhook, and not from its edit.
			if !superseded && hasLimitsOf(failure.Containers, running) {
				failure.Before = before
			}
			w.Failures = append(w.Failures, failure)
		}
	}
}

// superseded reports whether a pod is known to be older than its controller's template.
func (h *Checker) superseded(pod *store.SharedPod, live *store.Controller) bool {
	if set, found := h.store.Controllers.Get(pod.Owner); found && live.Kind == object.Deployment {
		return !set.SameTemplate(live)
	}
	revision := pod.Labels[live.RevisionKey]
	return revision != "" && live.RevisionValue != "" && revision != live.RevisionValue
}

func hasLimitsOf(containers []model.Container, template *model.Template) bool {
	return !slices.ContainsFunc(template.OwnContainers(), func(wanted model.Container) bool {
		return !slices.ContainsFunc(containers, func(c model.Container) bool {
			return c.Name == wanted.Name && slices.Equal(c.Limits, wanted.Limits)
		})
	})
}

// OwnersOfFailedPods stands in for the owners of which the inputs hold nothing but failed pods.
func OwnersOfFailedPods(failed map[object.ID][]FailedPod) (workloads []*model.Workload) {
	for owner, pods := range failed {
		w := &model.Workload{Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name, Source: pods[0].at}
		for _, pod := range pods {
			w.Failures = append(w.Failures, pod.failures...)
		}
		workloads = append(workloads, w)
	}
	slices.SortFunc(workloads, func(a, b *model.Workload) int { return strings.Compare(a.String(), b.String()) })
	return workloads
}
