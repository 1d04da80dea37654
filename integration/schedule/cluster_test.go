//go:build integration

package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// cluster is the one control plane, as one test uses it. The test has a namespace of its own.
type cluster struct {
	*rig.Kubernetes
	t         *testing.T
	namespace string
}

var (
	installRoles sync.Once
	namespaces   int
)

func newCluster(t *testing.T) *cluster {
	namespaces++
	c := &cluster{controlPlane, t, fmt.Sprint("test-", namespaces)}
	installRoles.Do(func() {
		c.Kubectl(t, "apply", "-f", deployed("scheduler/rbac.yaml"), "-f", deployed("dry-run/rbac.yaml"), "-f", "testdata/classes.yaml")
	})
	_, err := c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}}, metav1.CreateOptions{})
	c.check(err)
	c.awaitServiceAccount()
	c.clearOthers()
	return c
}

func (c *cluster) awaitServiceAccount() {
	c.await("a service account", func() error {
		_, err := c.Client.CoreV1().ServiceAccounts(c.namespace).Get(c.t.Context(), "default", metav1.GetOptions{})
		return err
	})
}

// clearOthers removes what earlier tests left that bears on this one.
func (c *cluster) clearOthers() {
	ctx := c.t.Context()
	core := c.Client.CoreV1()
	all := metav1.ListOptions{}
	now := *metav1.NewDeleteOptions(0)
	if err := c.Client.CoordinationV1().Leases("kube-system").Delete(ctx, "berth", now); !apierrors.IsNotFound(err) {
		c.check(err)
	}
	c.await("an empty cluster", func() error {
		left, err := core.Pods("").List(ctx, all)
		if err != nil || len(left.Items) == 0 {
			return err
		}
		namespace := left.Items[0].Namespace
		return errors.Join(errors.New("pods remain in "+namespace),
			c.Client.AppsV1().Deployments(namespace).DeleteCollection(ctx, now, all), c.Client.AppsV1().ReplicaSets(namespace).DeleteCollection(ctx, now, all),
			c.Client.AppsV1().StatefulSets(namespace).DeleteCollection(ctx, now, all), c.Client.AppsV1().DaemonSets(namespace).DeleteCollection(ctx, now, all),
			c.Client.BatchV1().Jobs(namespace).DeleteCollection(ctx, now, all), core.Pods(namespace).DeleteCollection(ctx, now, all))
	})
	c.check(core.Nodes().DeleteCollection(ctx, now, all))
}

func deployed(file string) string { return "../../deploy/" + file }

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) await(goal string, attempt func() error) {
	c.t.Helper()
	rig.Eventually(c.t, goal, attempt)
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.Kubectl(c.t, append([]string{"--namespace", c.namespace}, args...)...)
}

func (c *cluster) apply(manifests string) {
	c.t.Helper()
	c.kubectl("apply", "-f", rig.WriteFile(c.t, "manifests.yaml", manifests))
}

func (c *cluster) pods() typedv1.PodInterface { return c.Client.CoreV1().Pods(c.namespace) }

// addNode takes labels as key=value.
func (c *cluster) addNode(name, cpu string, labels ...string) {
	c.t.Helper()
	node := rig.Node{Name: name, CPU: cpu, Memory: "16Gi", Labels: map[string]string{}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		node.Labels[key] = value
	}
	c.CreateNodes(c.t, node)
}

type trait func(*corev1.Pod)

// addPod labels the pod with its name up to the first dash.
func (c *cluster) addPod(name, cpu string, traits ...trait) {
	c.t.Helper()
	app, _, _ := strings.Cut(name, "-")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{{
			Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
	}
	for _, apply := range traits {
		apply(pod)
	}
	_, err := c.pods().Create(c.t.Context(), pod, metav1.CreateOptions{})
	c.check(err)
}

func on(node string) trait { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

func urgent(p *corev1.Pod) { p.Spec.PriorityClassName = "urgent" }

func gated(p *corev1.Pod) {
	p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/approval"}}
}

func scheduledBy(name string) trait { return func(p *corev1.Pod) { p.Spec.SchedulerName = name } }

func selecting(key, value string) trait {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{key: value} }
}

func withBlock(block string) trait {
	return func(p *corev1.Pod) { p.Annotations = map[string]string{"berth/placement": block} }
}

func (c *cluster) deletePod(name string) {
	c.t.Helper()
	c.check(c.pods().Delete(c.t.Context(), name, *metav1.NewDeleteOptions(0)))
}

func (c *cluster) pod(name string) *corev1.Pod {
	c.t.Helper()
	pod, err := c.pods().Get(c.t.Context(), name, metav1.GetOptions{})
	c.check(err)
	return pod
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func (c *cluster) awaitBound(name, node string) {
	c.t.Helper()
	c.await(name+" to be bound", func() error {
		if pod := c.pod(name); pod.Spec.NodeName == "" {
			return fmt.Errorf("it is told %q", condition(pod, corev1.PodScheduled).Message)
		}
		return nil
	})
	if got := c.pod(name).Spec.NodeName; got != node {
		c.t.Fatalf("%s is on %s, want %s", name, got, node)
	}
}

// awaitRefusal waits for a condition, and then an event, with all these parts.
func (c *cluster) awaitRefusal(name string, parts ...string) {
	c.t.Helper()
	c.await(name+" to be refused", func() error {
		pod := c.pod(name)
		if pod.Spec.NodeName != "" {
			c.t.Fatalf("%s is bound to %s", name, pod.Spec.NodeName)
		}
		got := condition(pod, corev1.PodScheduled)
		if got.Status != corev1.ConditionFalse || got.Reason != corev1.PodReasonUnschedulable || got.LastTransitionTime.IsZero() {
			return fmt.Errorf("its condition is %+v", got)
		}
		return rig.Mentions(got.Message, parts...)
	})
	c.awaitEvent(name, "FailedScheduling", parts...)
}

func (c *cluster) awaitEvent(pod, reason string, parts ...string) {
	c.t.Helper()
	c.await("a "+reason+" event for "+pod, func() error {
		events, err := c.Client.CoreV1().Events(c.namespace).List(c.t.Context(), metav1.ListOptions{
			FieldSelector: "reportingComponent=berth,involvedObject.name=" + pod + ",reason=" + reason,
		})
		if err != nil {
			return err
		}
		err = errors.New("there is none")
		for i := 0; err != nil && i < len(events.Items); i++ {
			err = rig.Mentions(events.Items[i].Message, parts...)
		}
		return err
	})
}

// awaitCounts waits until so many of an app's pods are bound, and so many have been told why
// they are not. It fails at once if any node is ever seen to be overfilled.
func (c *cluster) awaitCounts(app string, bound, refused int) (waiting []string) {
	c.t.Helper()
	c.await(fmt.Sprintf("%d of %s to be bound and %d refused", bound, app, refused), func() error {
		pods, err := c.pods().List(c.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		c.checkNoneOverfilled(pods.Items)
		have, total := 0, 0
		waiting = nil
		for _, pod := range pods.Items {
			scheduled := condition(&pod, corev1.PodScheduled)
			if pod.Labels["app"] != app {
				continue
			}
			total++
			if pod.Spec.NodeName != "" && scheduled.Status == corev1.ConditionTrue {
				have++
			} else if pod.Spec.NodeName == "" && scheduled.Reason == corev1.PodReasonUnschedulable {
				waiting = append(waiting, pod.Name)
			}
		}
		if have != bound || len(waiting) != refused || total != bound+refused {
			return fmt.Errorf("of %d, %d are bound and %d refused", total, have, len(waiting))
		}
		return nil
	})
	return waiting
}

func (c *cluster) checkNoneOverfilled(pods []corev1.Pod) {
	c.t.Helper()
	requested := map[string]int64{}
	for _, pod := range pods {
		requested[pod.Spec.NodeName] += pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	}
	nodes, err := c.Client.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})
	c.check(err)
	for _, node := range nodes.Items {
		if size := node.Status.Allocatable.Cpu().MilliValue(); requested[node.Name] > size {
			c.t.Fatalf("node %s has %dm, and its pods request %dm", node.Name, size, requested[node.Name])
		}
	}
}
