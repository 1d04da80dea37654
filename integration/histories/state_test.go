//go:build integration

package histories

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// state is one namespace at one moment.
type state struct {
	Pods          []*corev1.Pod
	Deployments   []*appsv1.Deployment
	ReplicaSets   []*appsv1.ReplicaSet
	StatefulSets  []*appsv1.StatefulSet
	DaemonSets    []*appsv1.DaemonSet
	Revisions     []*appsv1.ControllerRevision
	Jobs          []*batchv1.Job
	Autoscalers   []*autoscalingv2.HorizontalPodAutoscaler
	Budgets       []*policyv1.PodDisruptionBudget
	Quotas        []*corev1.ResourceQuota
	Claims        []*corev1.PersistentVolumeClaim
	Accounts      []*corev1.ServiceAccount
	ConfigMaps    []*corev1.ConfigMap
	FailedCreates []*corev1.Event
}

// mirror follows the cluster by watches, which costs far less than listing it again and again.
type mirror struct{ stores []cache.Store }

func startMirror(t *testing.T, client kubernetes.Interface) *mirror {
	m := &mirror{}
	follow := func(group rest.Interface, resource string, object runtime.Object, selector fields.Selector) {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(group, resource, metav1.NamespaceAll, selector),
			ObjectType:    object,
			Handler:       cache.ResourceEventHandlerFuncs{},
			Transform: func(object any) (any, error) {
				object.(metav1.Object).SetManagedFields(nil)
				return object, nil
			},
		})
		m.stores = append(m.stores, store)
		inBackground(t, informer.RunWithContext)
	}
	core, apps, all := client.CoreV1().RESTClient(), client.AppsV1().RESTClient(), fields.Everything()
	follow(core, "pods", &corev1.Pod{}, all)
	follow(apps, "deployments", &appsv1.Deployment{}, all)
	follow(apps, "replicasets", &appsv1.ReplicaSet{}, all)
	follow(apps, "statefulsets", &appsv1.StatefulSet{}, all)
	follow(apps, "daemonsets", &appsv1.DaemonSet{}, all)
	follow(apps, "controllerrevisions", &appsv1.ControllerRevision{}, all)
	follow(client.BatchV1().RESTClient(), "jobs", &batchv1.Job{}, all)
	follow(client.AutoscalingV2().RESTClient(), "horizontalpodautoscalers", &autoscalingv2.HorizontalPodAutoscaler{}, all)
	follow(client.PolicyV1().RESTClient(), "poddisruptionbudgets", &policyv1.PodDisruptionBudget{}, all)
	follow(core, "resourcequotas", &corev1.ResourceQuota{}, all)
	follow(core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, all)
	follow(core, "serviceaccounts", &corev1.ServiceAccount{}, all)
	follow(core, "configmaps", &corev1.ConfigMap{}, all)
	follow(core, "events", &corev1.Event{}, fields.OneTermEqualSelector("reason", "FailedCreate"))
	return m
}

// inBackground runs work until the test ends.
func inBackground(t *testing.T, work func(context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(t.Context())
	}()
	t.Cleanup(func() { <-done })
}

// read returns each namespace's state. The objects are shared, and must not be changed.
func (m *mirror) read() map[string]state {
	states := map[string]state{}
	for _, store := range m.stores {
		for _, object := range store.List() {
			namespace := object.(metav1.Object).GetNamespace()
			s := states[namespace]
			s.add(object.(runtime.Object))
			states[namespace] = s
		}
	}
	return states
}

func (s *state) add(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		s.Pods = append(s.Pods, o)
	case *appsv1.Deployment:
		s.Deployments = append(s.Deployments, o)
	case *appsv1.ReplicaSet:
		s.ReplicaSets = append(s.ReplicaSets, o)
	case *appsv1.StatefulSet:
		s.StatefulSets = append(s.StatefulSets, o)
	case *appsv1.DaemonSet:
		s.DaemonSets = append(s.DaemonSets, o)
	case *appsv1.ControllerRevision:
		s.Revisions = append(s.Revisions, o)
	case *batchv1.Job:
		s.Jobs = append(s.Jobs, o)
	case *autoscalingv2.HorizontalPodAutoscaler:
		s.Autoscalers = append(s.Autoscalers, o)
	case *policyv1.PodDisruptionBudget:
		s.Budgets = append(s.Budgets, o)
	case *corev1.ResourceQuota:
		s.Quotas = append(s.Quotas, o)
	case *corev1.PersistentVolumeClaim:
		s.Claims = append(s.Claims, o)
	case *corev1.ServiceAccount:
		s.Accounts = append(s.Accounts, o)
	case *corev1.ConfigMap:
		s.ConfigMaps = append(s.ConfigMaps, o)
	case *corev1.Event:
		s.FailedCreates = append(s.FailedCreates, o)
	}
}

// named returns the object of that name, or nil.
func named[Object metav1.Object](objects []Object, name string) (found Object) {
	for _, object := range objects {
		if object.GetName() == name {
			return object
		}
	}
	return found
}

func (s state) podsOf(owner metav1.Object) (pods []*corev1.Pod) {
	for _, pod := range s.Pods {
		if metav1.IsControlledBy(pod, owner) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func unschedulable(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return true
		}
	}
	return false
}

// wantedPods is how many pods a Job should have, given that none ever succeeds.
func wantedPods(j *batchv1.Job) int {
	switch {
	case *j.Spec.Suspend:
		return 0
	case j.Spec.Completions != nil:
		return int(min(*j.Spec.Parallelism, *j.Spec.Completions))
	}
	return int(*j.Spec.Parallelism)
}
