//go:build integration

package rig

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Extremes are the worst that a namespace's pods came to. Terminating pods count for neither.
type Extremes struct {
	FewestAvailable int
	// MostAlive leaves out pods whose deletion is already due, since it races the next creation:
	// those that their ReplicaSet has been told to drop, and daemons whose successor runs.
	MostAlive int
}

// WatchPods returns the extremes of each namespace that has pods, over every state that the
// cluster went through while act ran. The cluster must be settled before and after.
func (k *Kubernetes) WatchPods(t testing.TB, act func()) map[string]Extremes {
	t.Helper()
	pods, sets := k.Client.CoreV1().Pods(""), k.Client.AppsV1().ReplicaSets("")
	podList, err := pods.List(t.Context(), metav1.ListOptions{})
	check(t, err)
	setList, err := sets.List(t.Context(), metav1.ListOptions{})
	check(t, err)
	podWatch, err := pods.Watch(t.Context(), metav1.ListOptions{ResourceVersion: podList.ResourceVersion})
	check(t, err)
	defer podWatch.Stop()
	setWatch, err := sets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: setList.ResourceVersion})
	check(t, err)
	defer setWatch.Stop()
	podEvents, setEvents := record(podWatch), record(setWatch)

	act()

	now := tally{pods: map[types.UID]*corev1.Pod{}, sizes: map[types.UID]int{}}
	for i := range setList.Items {
		now.apply(watch.Event{Object: &setList.Items[i]})
	}
	for i := range podList.Items {
		now.apply(watch.Event{Object: &podList.Items[i]})
	}
	extremes := map[string]Extremes{}
	for _, pod := range now.pods {
		extremes[pod.Namespace] = now.count(pod.Namespace)
	}
	for _, event := range inOrder(t, slices.Concat(podEvents(t), setEvents(t))) {
		now.apply(event)
		namespace := event.Object.(metav1.Object).GetNamespace()
		worst, present := extremes[namespace], now.count(namespace)
		extremes[namespace] = Extremes{min(worst.FewestAvailable, present.FewestAvailable), max(worst.MostAlive, present.MostAlive)}
	}
	return extremes
}

// record drains a watch as it goes, since the API server drops a slow reader.
func record(w watch.Interface) (stop func(testing.TB) []watch.Event) {
	recorded := make(chan []watch.Event, 1)
	go func() {
		var events []watch.Event
		for event := range w.ResultChan() {
			if event.Type != watch.Error {
				events = append(events, event)
			}
		}
		recorded <- events
	}()
	return func(t testing.TB) []watch.Event {
		if len(recorded) > 0 {
			t.Fatal("a watch ended early")
		}
		w.Stop()
		return <-recorded
	}
}

// inOrder relies on there being one etcd, whose revisions are the versions of every kind.
func inOrder(t testing.TB, events []watch.Event) []watch.Event {
	revision := func(event watch.Event) int {
		number, err := strconv.Atoi(event.Object.(metav1.Object).GetResourceVersion())
		check(t, err)
		return number
	}
	slices.SortFunc(events, func(a, b watch.Event) int { return cmp.Compare(revision(a), revision(b)) })
	return events
}

// tally holds the living pods, and the size that each ReplicaSet should have, at one moment.
type tally struct {
	pods  map[types.UID]*corev1.Pod
	sizes map[types.UID]int
}

func (s tally) apply(event watch.Event) {
	switch object := event.Object.(type) {
	case *appsv1.ReplicaSet:
		s.sizes[object.UID] = int(*object.Spec.Replicas)
	case *corev1.Pod:
		s.pods[object.UID] = object
		if event.Type == watch.Deleted || object.DeletionTimestamp != nil {
			delete(s.pods, object.UID)
		}
	}
}

func (s tally) count(namespace string) (present Extremes) {
	type post struct{ daemonSet, node string }
	owned, served := map[types.UID]int{}, map[post]bool{}
	for _, pod := range s.pods {
		if pod.Namespace != namespace {
			continue
		}
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{})
		if pod.Status.Phase == corev1.PodRunning {
			at := post{owner.Name, pod.Spec.NodeName}
			if owner.Kind == "DaemonSet" && served[at] {
				continue
			}
			served[at] = true
			unready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue }
			if !slices.ContainsFunc(pod.Status.Conditions, unready) {
				present.FewestAvailable++
			}
		}
		owned[owner.UID]++
		if size, isSet := s.sizes[owner.UID]; !isSet || owned[owner.UID] <= size {
			present.MostAlive++
		}
	}
	return present
}
