//go:build integration

package rig

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WorkloadID names a top owner, or a bare pod.
type WorkloadID struct{ Kind, Namespace, Name string }

func (id WorkloadID) String() string { return id.Kind + " " + id.Namespace + "/" + id.Name }

// Workload is what really became of a workload's pods, whatever their revision.
type Workload struct {
	Placed, Pending int
	// Nodes counts the placed pods by node.
	Nodes map[string]int
	// Messages has, for each pending pod, the reason in its PodScheduled condition.
	Messages []string
	// Refusal is the text of the latest FailedCreate event, even if it no longer applies.
	Refusal string
	// Pods are those that are placed or pending. Terminating ones are neither.
	Pods        []*corev1.Pod
	Terminating []string
}

// Workloads reads the outcome of every workload. A CronJob appears once it has a Job.
func (k *Kubernetes) Workloads(t testing.TB) map[WorkloadID]*Workload {
	t.Helper()
	state, err := k.readState(t.Context())
	check(t, err)
	controllers := map[types.UID]controller{}
	for _, c := range state.controllers() {
		controllers[c.UID] = c
	}
	workloads := map[WorkloadID]*Workload{}
	workloadOf := func(kind string, object *metav1.ObjectMeta) *Workload {
		id := topOwner(kind, object, controllers)
		if workloads[id] == nil {
			workloads[id] = &Workload{Nodes: map[string]int{}}
		}
		return workloads[id]
	}
	for _, c := range state.controllers() {
		workload := workloadOf(c.kind, c.ObjectMeta)
		if refusal := state.refusal(c.UID); refusal != "" {
			workload.Refusal = refusal
		}
	}
	for i := range state.pods {
		pod := &state.pods[i]
		if ended(pod) {
			continue
		}
		workload := workloadOf("Pod", &pod.ObjectMeta)
		if pod.DeletionTimestamp != nil {
			workload.Terminating = append(workload.Terminating, pod.Name)
			continue
		}
		workload.Pods = append(workload.Pods, pod)
		if pod.Spec.NodeName == "" {
			workload.Pending++
			workload.Messages = append(workload.Messages, schedulingFailure(pod))
		} else {
			workload.Placed++
			workload.Nodes[pod.Spec.NodeName]++
		}
	}
	return workloads
}

func topOwner(kind string, object *metav1.ObjectMeta, controllers map[types.UID]controller) WorkloadID {
	owner := metav1.GetControllerOf(object)
	if owner == nil {
		return WorkloadID{kind, object.Namespace, object.Name}
	}
	if c, listed := controllers[owner.UID]; listed {
		return topOwner(c.kind, c.ObjectMeta, controllers)
	}
	return WorkloadID{owner.Kind, object.Namespace, owner.Name}
}
