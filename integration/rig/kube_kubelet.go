//go:build integration

package rig

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const kubeletInterval = 50 * time.Millisecond

// startKubelet stands in for every node's kubelet: bound pods become Running and Ready,
// and terminating pods go. It admits every pod, and no pod ever ends by itself.
// It leaves alone the pods of dead nodes.
func startKubelet(client kubernetes.Interface, dead *nodeSet) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { syncBoundPods(ctx, client, dead) }, kubeletInterval)
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// syncBoundPods drops errors. The next round tries again, and Settle names any pod that stays behind.
func syncBoundPods(ctx context.Context, client kubernetes.Interface, dead *nodeSet) {
	bound, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	for i := range bound.Items {
		pod := &bound.Items[i]
		pods := client.CoreV1().Pods(pod.Namespace)
		switch {
		case dead.has(pod.Spec.NodeName):
		case pod.DeletionTimestamp != nil:
			// A StatefulSet reuses names, so the UID keeps this from hitting a successor.
			now := metav1.NewDeleteOptions(0)
			now.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
			_ = pods.Delete(ctx, pod.Name, *now)
		case pod.Status.Phase == corev1.PodPending:
			MarkRunning(pod)
			_, _ = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
	}
}

// MarkRunning gives a pod the status that its kubelet would once it is ready.
func MarkRunning(pod *corev1.Pod) {
	now := metav1.Now()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = &now
	pod.Status.Conditions = nil
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
}
