//go:build integration

package rig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kubernetesQuiet covers what no status shows, such as the moment between two steps of a rollout.
const kubernetesQuiet = 500 * time.Millisecond

// Settle waits until every controller has done what it can, every pod is running or
// has the scheduler's verdict, and nothing changes any more.
//
// A verdict dates from the pod's last attempt. Nor does Settle outwait a back-off or
// minReadySeconds: when room is freed for a pod that waited, it may return too soon,
// so look at such an outcome through Eventually.
func (k *Kubernetes) Settle(t testing.TB) {
	t.Helper()
	check(t, pollUntilStill("the cluster to settle", kubernetesQuiet, func() (string, error) {
		if err := k.daemons.alive(); err != nil {
			return "", err
		}
		state, err := k.readState(t.Context())
		if err != nil {
			return "", err
		}
		return state.fingerprint(), state.unfinished()
	}))
}

// RetryRefused has each controller that was refused a pod try again now. Left alone, one that
// a quota holds up step after step soon backs off for minutes.
func (k *Kubernetes) RetryRefused(t testing.TB) {
	t.Helper()
	state, err := k.readState(t.Context())
	check(t, err)
	for _, c := range state.controllers() {
		if c.kind != "Job" && state.refusal(c.UID) != "" {
			touch := fmt.Appendf(nil, `{"metadata": {"annotations": {"retried": %q}}}`, c.ResourceVersion)
			check(t, k.Client.AppsV1().RESTClient().Patch(types.MergePatchType).
				Namespace(c.Namespace).Resource(strings.ToLower(c.kind)+"s").Name(c.Name).Body(touch).Do(t.Context()).Error())
		}
	}
}

func (s *clusterState) unfinished() error {
	return errors.Join(
		busy("Namespace", s.namespaces, s.namespaceSettled),
		busy("ResourceQuota", s.quotas, quotaSettled),
		busy("Pod", s.pods, s.podSettled),
		busy("Deployment", s.deployments, s.deploymentSettled),
		busy("ReplicaSet", s.replicaSets, s.replicaSetSettled),
		busy("StatefulSet", s.statefulSets, s.statefulSetSettled),
		busy("DaemonSet", s.daemonSets, s.daemonSetSettled),
		busy("Job", s.jobs, s.jobSettled),
	)
}

// busy names the first object that has not settled.
func busy[Object any, Pointer interface {
	*Object
	metav1.Object
}](kind string, objects []Object, settled func(Pointer) bool) error {
	for i := range objects {
		if object := Pointer(&objects[i]); !settled(object) {
			return fmt.Errorf("%s %s/%s has not settled", kind, object.GetNamespace(), object.GetName())
		}
	}
	return nil
}

// Pods are refused until their namespace has its service account.
func (s *clusterState) namespaceSettled(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(s.defaultAccounts, func(a corev1.ServiceAccount) bool { return a.Namespace == namespace.Name })
}

// A quota is enforced from its status.
func quotaSettled(quota *corev1.ResourceQuota) bool {
	return equality.Semantic.DeepEqual(quota.Spec.Hard, quota.Status.Hard) && len(quota.Status.Used) == len(quota.Spec.Hard)
}

func (s *clusterState) podSettled(pod *corev1.Pod) bool {
	switch {
	case s.dead.has(pod.Spec.NodeName):
		return pod.DeletionTimestamp != nil
	case pod.DeletionTimestamp != nil:
		return false
	case pod.Spec.NodeName != "":
		return pod.Status.Phase != corev1.PodPending
	default:
		// A nominated pod has preempted others and is about to be bound.
		return schedulingFailure(pod) != "" && pod.Status.NominatedNodeName == ""
	}
}

func (s *clusterState) deploymentSettled(d *appsv1.Deployment) bool {
	var created, ready int32
	for i := range s.replicaSets {
		if set := &s.replicaSets[i]; metav1.IsControlledBy(set, d) {
			created, ready = created+set.Status.Replicas, ready+set.Status.ReadyReplicas
		}
	}
	// One whose ReplicaSet is refused gets no further, and never records the generation.
	refused := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ReplicaSetCreateError" })
	return (refused || d.Status.ObservedGeneration == d.Generation) && d.Status.Replicas == created && d.Status.ReadyReplicas == ready
}

func (s *clusterState) replicaSetSettled(set *appsv1.ReplicaSet) bool {
	created, ready := s.countPods(set)
	return set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == created && set.Status.ReadyReplicas == ready &&
		s.doneCreating(set, created, *set.Spec.Replicas)
}

func (s *clusterState) statefulSetSettled(set *appsv1.StatefulSet) bool {
	created, ready := s.countPods(set)
	blocked := set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && ready < created
	return set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == created && set.Status.ReadyReplicas == ready &&
		(blocked || s.doneCreating(set, created, *set.Spec.Replicas))
}

func (s *clusterState) daemonSetSettled(set *appsv1.DaemonSet) bool {
	created, ready := s.countPods(set)
	// Surging pods, and those on nodes tainted since, come on top of the desired number.
	wanted := max(created, set.Status.DesiredNumberScheduled)
	return set.Status.ObservedGeneration == set.Generation && set.Status.NumberReady <= ready && s.doneCreating(set, created, wanted)
}

func (s *clusterState) jobSettled(job *batchv1.Job) bool {
	created, _ := s.countPods(job)
	wanted := *job.Spec.Parallelism
	if job.Spec.Completions != nil {
		wanted = min(wanted, *job.Spec.Completions-job.Status.Succeeded)
	}
	if *job.Spec.Suspend {
		wanted = 0
	}
	return job.Status.Active == created && s.doneCreating(job, created, wanted)
}

func (s *clusterState) doneCreating(owner metav1.Object, created, wanted int32) bool {
	return created == wanted || created < wanted && s.refusal(owner.GetUID()) != ""
}

func (s *clusterState) countPods(owner metav1.Object) (created, ready int32) {
	_, countsTerminating := owner.(*appsv1.StatefulSet)
	for i := range s.pods {
		if pod := &s.pods[i]; metav1.IsControlledBy(pod, owner) && !ended(pod) && (pod.DeletionTimestamp == nil || countsTerminating) {
			created++
			if pod.Status.Phase == corev1.PodRunning {
				ready++
			}
		}
	}
	return created, ready
}
