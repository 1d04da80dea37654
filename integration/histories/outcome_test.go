//go:build integration

package histories

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// counts are of one workload's pods. Pending ones have no node. Of the rest, Placed are of its newest revision, and Old are not.
type counts struct{ Desired, Placed, Pending, Old int }

// outcome is what really became of a workload.
type outcome struct {
	counts
	// kept is how many old pods the file means to stay, by a partition or OnDelete.
	kept int
	// stuck is set if a pod of any revision does not run, or the controller could not record the revision.
	stuck bool
}

func (o outcome) fine() bool { return !o.stuck && o.Old == o.kept && o.Placed+o.kept >= o.Desired }

func tally(desired int, pods []*corev1.Pod, isNew func(*corev1.Pod) bool) outcome {
	o := outcome{counts: counts{Desired: desired}}
	for _, pod := range pods {
		o.stuck = o.stuck || pod.Status.Phase != corev1.PodRunning
		switch {
		case pod.Spec.NodeName == "":
			o.Pending++
		case !isNew(pod):
			o.Old++
		default:
			o.Placed++
		}
	}
	return o
}

func always(*corev1.Pod) bool { return true }

// outcomes returns each workload's, by its name. A bare Pod that is gone has been preempted.
func (r recording) outcomes(h *history) map[string]outcome {
	s, all := r.After, map[string]outcome{}
	for _, name := range r.barePods(h) {
		all[name] = tally(1, nil, always)
		if pod := named(s.Pods, name); pod != nil {
			all[name] = tally(1, []*corev1.Pod{pod}, always)
		}
	}
	for _, d := range s.Deployments {
		all[d.Name] = s.deploymentOutcome(d)
	}
	for _, set := range s.StatefulSets {
		all[set.Name] = s.statefulSetOutcome(set, asksForPartition(h, set.Name))
	}
	for _, set := range s.DaemonSets {
		all[set.Name] = s.daemonSetOutcome(set)
	}
	for _, j := range s.Jobs {
		all[j.Name] = tally(wantedPods(j), s.podsOf(j), always)
	}
	return all
}

// barePods names those that the cluster had before the last apply, or got from it.
func (r recording) barePods(h *history) (names []string) {
	for _, pod := range r.Before.Pods {
		if len(pod.OwnerReferences) == 0 {
			names = append(names, pod.Name)
		}
	}
	for _, w := range h.last.workloads {
		if w.kind == barePod && !slices.Contains(r.Refused, barePod+"/"+w.name) {
			names = append(names, w.name)
		}
	}
	return names
}

func (s state) deploymentOutcome(d *appsv1.Deployment) outcome {
	var pods []*corev1.Pod
	newest := ""
	for _, set := range s.ReplicaSets {
		if !metav1.IsControlledBy(set, d) {
			continue
		}
		pods = append(pods, s.podsOf(set)...)
		template := set.Spec.Template.DeepCopy()
		delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		if equality.Semantic.DeepEqual(*template, d.Spec.Template) {
			newest = set.Name
		}
	}
	o := tally(int(*d.Spec.Replicas), pods, func(pod *corev1.Pod) bool { return metav1.GetControllerOf(pod).Name == newest })
	o.stuck = o.stuck || newest == "" && !d.Spec.Paused
	return o
}

func (s state) statefulSetOutcome(set *appsv1.StatefulSet, partitionInFile bool) outcome {
	recorded := set.Status.ObservedGeneration == set.Generation
	o := tally(int(*set.Spec.Replicas), s.podsOf(set), func(pod *corev1.Pod) bool {
		return recorded && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == set.Status.UpdateRevision
	})
	o.stuck = o.stuck || !recorded
	strategy := set.Spec.UpdateStrategy
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || partitionInFile {
		o.kept = o.Old
	}
	return o
}

// asksForPartition tells a partition that is meant from one that was set by hand and left behind.
// berth is not asked about a workload that the last file leaves out, so any partition of its counts as meant.
func asksForPartition(h *history, name string) bool {
	return !slices.ContainsFunc(h.last.workloads, func(w workload) bool {
		return w.name == name && !strings.Contains(w.values[statefulSetStrategy], "partition")
	})
}

func (s state) daemonSetOutcome(set *appsv1.DaemonSet) outcome {
	newest := &appsv1.ControllerRevision{}
	for _, revision := range s.Revisions {
		if metav1.IsControlledBy(revision, set) && revision.Revision > newest.Revision {
			newest = revision
		}
	}
	recorded := set.Status.ObservedGeneration == set.Generation
	// A pod stays on a node that has since been tainted, and berth counts it among the desired.
	o := tally(int(set.Status.DesiredNumberScheduled+set.Status.NumberMisscheduled), s.podsOf(set), func(pod *corev1.Pod) bool {
		return recorded && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == newest.Labels[appsv1.ControllerRevisionHashLabelKey]
	})
	o.stuck = o.stuck || !recorded
	if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		o.kept = o.Old
	}
	return o
}
