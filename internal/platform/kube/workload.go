package kube

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

func (b *builder) workloads() []*model.Workload {
	var workloads []*model.Workload
	families := b.families()
	b.findUnattachedPods(families)
	casualties := b.casualties(families)
	for _, f := range families {
		if w := b.completeWorkload(f); f.top != nil || len(w.Replicas) > 0 || w.Desired > 0 {
			b.addFailures(w, f, casualties[f.ownerRef])
			delete(casualties, f.ownerRef)
			workloads = append(workloads, w)
		}
	}
	return append(workloads, remnants(casualties)...)
}

// completeWorkload adds what the state of the cluster does to a workload.
func (b *builder) completeWorkload(f *family) *model.Workload {
	hidden := b.hidesHashes(f)
	if hidden {
		f.sortWithoutHashes()
	}
	w := b.workload(f)
	w.Halt = f.halt(w)
	rejectFailedPod(w, f)
	b.applyRefusal(w, f.top)
	b.applyPolicy(w, f)
	b.addPodFaults(w, f)
	if hidden {
		keepHashesFromTies(w)
	}
	return w
}

func (b *builder) workload(f *family) *model.Workload {
	w := &model.Workload{Kind: f.kind, Namespace: f.namespace, Name: f.name, Replicas: make([]model.Replica, len(f.pods))}
	for i, pod := range f.pods {
		w.Replicas[i] = model.Replica{
			Name: pod.name, Template: b.podTemplate(pod), Node: pod.node, Pin: pod.pin,
			New: pod.variant.isNew, Unready: pod.unready, Started: pod.started, DeletionCost: pod.deletionCost, Created: pod.created,
		}
		w.Replicas[i].Ordinal, _ = ordinalIn(f.name, pod.name)
		w.Intended = w.Intended || pod.intended
	}
	active := w.Active()
	if len(f.pods) > 0 {
		w.Source = f.pods[0].at
	}
	w.Recovery = f.recovery()
	w.Owner = ownerOfKind(f.kind)
	c := f.maker()
	if c == nil && f.top != nil && f.kind == kindCronJob && b.reportedRefusal(f, f.top) != nil {
		// It is not between runs: its run is refused.
		c = f.top
	}
	if c == nil {
		w.Desired = active
		if f.top != nil {
			w.Source = f.top.at
		}
		return w
	}
	w.Source, w.Intended = c.at, c.intended
	w.Mode, w.Desired, w.Rollout = model.Replicated, c.desired(active), c.rollout
	w.Rollout.ManualPause = c.heldByHand()
	b.holdWithinBounds(w, c)
	switch c.kind {
	case kindDeployment:
		b.expandDeployment(w, f)
	case kindStatefulSet:
		b.expandStatefulSet(w, c)
		b.markOutdated(w, f)
		b.noteUpdateOrder(w)
	case kindDaemonSet:
		b.expandDaemonSet(w, c)
		b.markOutdated(w, f)
	case kindJob, kindCronJob:
		b.expandJob(w, f, c)
	default:
		w.Template = b.newTemplate(c, c.newPod(), c.selector)
	}
	b.noteUnknownStrategy(w, c)
	b.noteSuddenScaleDown(w, c)
	b.presumeReady(w, f, c)
	b.addReportedRefusal(w, f, c)
	w.Earlier = b.earlier(c, f)
	return w
}

func (f *family) recovery() model.Recovery {
	switch top := f.top; {
	case f.kind == kindPod || top != nil && top.deleting:
		return model.Abandons
	case f.kind == kindStatefulSet:
		return model.WaitsForNode
	case top != nil && top.job != nil:
		// A pod that is preempted or loses its node counts as a failure, and this Job has none to spare.
		if limit := top.job.spec.BackoffLimit; limit != nil && *limit <= top.inCluster().job.failed && top.job.spec.PodFailurePolicy == nil {
			return model.Abandons
		}
		policy := top.job.spec.PodReplacementPolicy
		if policy != nil && *policy == batchv1.Failed || top.job.spec.PodFailurePolicy != nil {
			return model.WaitsForNode
		}
	}
	return model.Replaces
}

// maker returns the controller that decides which pods the family should have, or
// nil if they are simply those listed.
func (f *family) maker() *controller {
	switch {
	case f.top != nil && f.top.deleting:
		return nil
	case f.top != nil && f.top.job != nil && f.top.job.managedElsewhere() && len(f.pods) > 0:
		return nil // the other controller has made them here after all
	case f.top != nil && (f.top.kind != kindCronJob || f.top.intended):
		return f.top
	}
	// With the owner unknown or between runs, one active child speaks for it.
	active := slices.DeleteFunc(slices.Clone(f.children), func(c *controller) bool { return c.deleting || c.desired(1) == 0 })
	if len(active) != 1 || slices.ContainsFunc(f.pods, func(pod *podEntry) bool {
		return pod.variant.owner != active[0].ownerRef && !pod.variant.terminating
	}) {
		return nil
	}
	return active[0]
}

func (b *builder) expandDeployment(w *model.Workload, f *family) {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	c := f.top
	var current *controller
	for _, rs := range f.children {
		if rs.fingerprint == c.fingerprint && (current == nil || rs.revision > current.revision) {
			current = rs
		}
	}
	hash := c.standInHash()
	if current != nil {
		hash = current.template.Labels[hashLabel]
	}
	build := func() {
		pod, selector := c.newPod(), c.selector.DeepCopy()
		if selector != nil && hash != "" {
			pod.Labels = withLabel(pod.Labels, hashLabel, hash)
			selector.MatchLabels = withLabel(selector.MatchLabels, hashLabel, hash)
		}
		w.Template = b.newTemplate(c, pod, selector)
	}
	build()
	for i, pod := range f.pods {
		w.Replicas[i].Outdated = current == nil || pod.variant.owner != current.ownerRef
	}
	if len(f.children) == 0 {
		b.markOutdated(w, f)
		if i := slices.IndexFunc(w.Replicas, func(r model.Replica) bool { return !r.Outdated }); i >= 0 {
			hash = w.Replicas[i].Template.Shape.Labels[hashLabel]
			build()
		}
	}
	b.addRevisions(w, f, current)
}

// markOutdated finds the replicas that were made from another template.
func (b *builder) markOutdated(w *model.Workload, f *family) {
	c, live := f.top, f.top.inCluster()
	changed := live.fingerprint != c.fingerprint
	for i, pod := range f.pods {
		replica := &w.Replicas[i]
		revision := pod.variant.labels[live.revisionKey]
		switch {
		case b.rolledBackTo(pod.variant, c):
			replica.Outdated = false
		case changed:
			replica.Outdated = true
		case revision != "" && live.revisionValue != "":
			replica.Outdated = revision != live.revisionValue
		case live.intended || c.kind == kindDeployment:
			replica.Outdated = !resembles(b.lessUnseenDefaults(replica.Template, w.Template), w.Template)
			if !replica.Outdated && live.intended {
				b.notes.Add(note.RevisionUnknown.New("the inputs hold pods of %s but not the revision that made them; "+
					"those with the same images and resources count as up to date", w).On(w.Subject()))
			}
		}
	}
}

// resembles reports whether a pod could have been made from a template, allowing
// for labels and containers that were added on the way.
func resembles(pod, template *model.Template) bool {
	for _, c := range template.OwnContainers() {
		if !slices.ContainsFunc(pod.Containers, func(other model.Container) bool {
			return other.Name == c.Name && slices.Equal(other.Requests, c.Requests) && slices.Equal(other.Limits, c.Limits)
		}) {
			return false
		}
	}
	labels := maps.Clone(template.Shape.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		return pod.Shape.Labels[key] == value || key == appsv1.DefaultDeploymentUniqueLabelKey || key == appsv1.ControllerRevisionHashLabelKey
	})
	return len(labels) == 0 && !slices.ContainsFunc(template.Shape.Images, func(image string) bool {
		return !slices.Contains(pod.Shape.Images, image)
	})
}
