//go:build integration

package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// clusterState is one reading of everything that controllers and the scheduler change.
type clusterState struct {
	namespaces      []corev1.Namespace
	defaultAccounts []corev1.ServiceAccount
	quotas          []corev1.ResourceQuota
	pods            []corev1.Pod
	deployments     []appsv1.Deployment
	replicaSets     []appsv1.ReplicaSet
	statefulSets    []appsv1.StatefulSet
	daemonSets      []appsv1.DaemonSet
	jobs            []batchv1.Job
	failedCreates   []corev1.Event
	dead            *nodeSet
}

func (k *Kubernetes) readState(ctx context.Context) (*clusterState, error) {
	core, apps, all := k.Client.CoreV1(), k.Client.AppsV1(), metav1.ListOptions{}
	namespaces, namespacesErr := core.Namespaces().List(ctx, all)
	accounts, accountsErr := core.ServiceAccounts("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=default"})
	quotas, quotasErr := core.ResourceQuotas("").List(ctx, all)
	pods, podsErr := core.Pods("").List(ctx, all)
	deployments, deploymentsErr := apps.Deployments("").List(ctx, all)
	replicaSets, replicaSetsErr := apps.ReplicaSets("").List(ctx, all)
	statefulSets, statefulSetsErr := apps.StatefulSets("").List(ctx, all)
	daemonSets, daemonSetsErr := apps.DaemonSets("").List(ctx, all)
	jobs, jobsErr := k.Client.BatchV1().Jobs("").List(ctx, all)
	events, eventsErr := core.Events("").List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
	if err := errors.Join(namespacesErr, accountsErr, quotasErr, podsErr, deploymentsErr,
		replicaSetsErr, statefulSetsErr, daemonSetsErr, jobsErr, eventsErr); err != nil {
		return nil, err
	}
	return &clusterState{
		namespaces: namespaces.Items, defaultAccounts: accounts.Items, quotas: quotas.Items, pods: pods.Items,
		deployments: deployments.Items, replicaSets: replicaSets.Items, statefulSets: statefulSets.Items,
		daemonSets: daemonSets.Items, jobs: jobs.Items, failedCreates: events.Items, dead: &k.dead,
	}, nil
}

// controllers lists everything that can own a pod, directly or not.
func (s *clusterState) controllers() []controller {
	var all []controller
	for i := range s.deployments {
		all = append(all, controller{"Deployment", &s.deployments[i].ObjectMeta})
	}
	for i := range s.replicaSets {
		all = append(all, controller{"ReplicaSet", &s.replicaSets[i].ObjectMeta})
	}
	for i := range s.statefulSets {
		all = append(all, controller{"StatefulSet", &s.statefulSets[i].ObjectMeta})
	}
	for i := range s.daemonSets {
		all = append(all, controller{"DaemonSet", &s.daemonSets[i].ObjectMeta})
	}
	for i := range s.jobs {
		all = append(all, controller{"Job", &s.jobs[i].ObjectMeta})
	}
	return all
}

type controller struct {
	kind string
	*metav1.ObjectMeta
}

// fingerprint leaves out events, since a refused controller tries again for ever.
func (s *clusterState) fingerprint() string {
	var versions strings.Builder
	for _, c := range s.controllers() {
		fmt.Fprintln(&versions, c.ResourceVersion)
	}
	for i := range s.pods {
		fmt.Fprintln(&versions, s.pods[i].ResourceVersion)
	}
	for i := range s.quotas {
		fmt.Fprintln(&versions, s.quotas[i].ResourceVersion)
	}
	return versions.String()
}

// refusal returns the latest reason why a controller could not create a pod, or "".
func (s *clusterState) refusal(controller types.UID) string {
	var latest corev1.Event
	for _, event := range s.failedCreates {
		if event.InvolvedObject.UID == controller && !event.LastTimestamp.Before(&latest.LastTimestamp) {
			latest = event
		}
	}
	return latest.Message
}

// schedulingFailure returns why the pod has no node, or "" if nobody has said.
func schedulingFailure(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulerError {
			return c.Message
		}
	}
	return ""
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
