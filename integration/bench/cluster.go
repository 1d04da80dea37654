//go:build integration

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	zones  = 3
	groups = 50
	// atOnce is how many requests are in flight while a cluster is filled, and for the ceiling.
	atOnce = 64
)

type workload struct {
	name   string
	spread bool
}

var workloads = []workload{{"plain", false}, {"zone spread", true}}

func nodeName(i int) string { return fmt.Sprint("node-", i%*nodeCount) }

func podName(i int) string { return fmt.Sprint("pod-", i) }

func (w workload) pod(i int, scheduler string) *corev1.Pod {
	labels := map[string]string{"app": fmt.Sprint("app-", i%groups)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: podName(i), Labels: labels},
		Spec: corev1.PodSpec{SchedulerName: scheduler, Containers: []corev1.Container{{
			Name: "app", Image: "app:1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
			}},
		}}},
	}
	if w.spread {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
		}}
	}
	return pod
}

func (w workload) fill(ctx context.Context, k *rig.Kubernetes, scheduler string) error {
	return errors.Join(inParallel(*nodeCount, func(i int) error {
		node := rig.Node{Name: nodeName(i), CPU: "8", Memory: "32Gi", Labels: map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone-", i%zones)}}
		_, err := k.Client.CoreV1().Nodes().Create(ctx, node.Object(), metav1.CreateOptions{})
		return err
	}), inParallel(*podCount, func(i int) error {
		_, err := k.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, w.pod(i, scheduler), metav1.CreateOptions{})
		return err
	}))
}

// verify checks the spread, so that speed is not bought with wrong answers.
func (w workload) verify(ctx context.Context, k *rig.Kubernetes) error {
	if !w.spread {
		return nil
	}
	pods, err := k.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	zoneOf, counts := map[string]int{}, map[string]*[zones]int{}
	for i := range *nodeCount {
		zoneOf[nodeName(i)] = i % zones
	}
	for _, pod := range pods.Items {
		if counts[pod.Labels["app"]] == nil {
			counts[pod.Labels["app"]] = &[zones]int{}
		}
		counts[pod.Labels["app"]][zoneOf[pod.Spec.NodeName]]++
	}
	for _, app := range slices.Sorted(maps.Keys(counts)) {
		if byZone := counts[app][:]; slices.Max(byZone)-slices.Min(byZone) > 1 {
			return fmt.Errorf("%s is spread %v", app, byZone)
		}
	}
	return nil
}

func inParallel(count int, do func(int) error) error {
	var workers sync.WaitGroup
	errs := make([]error, atOnce)
	for worker := range atOnce {
		workers.Go(func() {
			for i := worker; i < count && errs[worker] == nil; i += atOnce {
				errs[worker] = do(i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
