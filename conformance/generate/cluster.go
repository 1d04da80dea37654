package generate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

var longAgo = metav1.Unix(1_700_000_000, 0)

// Cluster is a cluster as its API server would list it, and pods to place on it.
type Cluster struct {
	Config *configv1.KubeSchedulerConfiguration // nil for the default
	// Objects is everything but the pods.
	Objects []runtime.Object
	Bound   []*corev1.Pod
	Waiting []WaitingPod // in the order of their turns
}

// Find returns the cluster's object of one type and name, or nil.
func Find[T metav1.Object](c *Cluster, name string) (none T) {
	for _, object := range c.Objects {
		if typed, ok := object.(T); ok && typed.GetName() == name {
			return typed
		}
	}
	return none
}

// WaitingPod is a pod that has been admitted.
type WaitingPod struct {
	*corev1.Pod
	// Written, if set, is the pod before admission, for berth to admit by itself.
	Written *corev1.Pod
	// MadeBy, if set, names the controller from whose template berth is to make it.
	MadeBy string
}

type clusterMaker struct {
	Dice
	Cluster
	server     *upstream.APIServer
	nodeCount  int
	ruleChance int
	ports      map[string]fwk.HostPortInfo // by node
}

// Cluster makes a random cluster.
func (d Dice) Cluster(ctx context.Context) (*Cluster, error) {
	// Up to 100 nodes, even the default configuration scores them all.
	m := &clusterMaker{Dice: d, nodeCount: pick(d, d.between(1, 8), d.between(6, 30), d.between(6, 30), d.between(60, 100)), ruleChance: pick(d, 8, 20, 35)}
	m.ports = map[string]fwk.HostPortInfo{}
	if d.Percent(50) {
		m.Config = d.schedulerConfig()
		if d.Percent(5) {
			m.nodeCount += 130
		}
	}
	policies := upstream.Policies{RuntimeClasses: d.runtimeClasses()}
	var err error
	m.server, err = upstream.NewAPIServer(ctx, policies)
	if err != nil {
		return nil, err
	}
	m.addSurroundings(policies)
	var queues [][]WaitingPod
	for i := range d.between(6, 24) {
		if waiting := m.addWorkload(ctx, fmt.Sprintf("w%d", i)); len(waiting) > 0 {
			queues = append(queues, waiting)
		}
	}
	m.Waiting = d.interleave(queues)
	return &m.Cluster, errors.Join(upstream.StoreAll(m.Objects), upstream.StoreAll(m.Bound))
}

func (m *clusterMaker) addSurroundings(policies upstream.Policies) {
	for _, class := range policies.RuntimeClasses {
		m.Objects = append(m.Objects, class)
	}
	for _, node := range m.nodes(m.nodeCount) {
		m.Objects = append(m.Objects, node)
	}
	for _, name := range namespaces {
		m.Objects = append(append(m.Objects, m.namespaceObject(name)), m.storage(name)...)
	}
	for i := range m.IntN(5) {
		m.Objects = append(m.Objects, m.service(fmt.Sprintf("service-%d", i)))
	}
}

// addWorkload adds a set of like pods, and returns those that have no node. It
// adds none if the API server refuses them.
func (m *clusterMaker) addWorkload(ctx context.Context, name string) (waiting []WaitingPod) {
	written := m.pod(name, m.namespace(), m.ruleChance)
	if m.Config != nil && m.Percent(25) {
		written.Spec.SchedulerName = secondScheduler
	}
	daemon := m.addOwner(written) == "DaemonSet"
	admitted, refusal := m.server.Create(ctx, written)
	if refusal != nil {
		return nil
	}
	fromFile := m.Percent(30)
	if !fromFile && m.Percent(m.ruleChance/4) {
		m.needGatedFeature(&admitted.Spec)
	}
	bound := pick(m.Dice, 0, m.IntN(4), m.IntN(m.nodeCount/2+2))
	for i := range bound + pick(m.Dice, 0, 1, m.between(2, 8), m.between(5, 25)) {
		node := nodeName(m.IntN(m.nodeCount))
		replica := func(of *corev1.Pod) *corev1.Pod {
			pod := of.DeepCopy()
			pod.Name = fmt.Sprintf("%s-%d", name, i)
			if daemon {
				pin(&pod.Spec, node)
			}
			return pod
		}
		pod := replica(admitted)
		pod.UID, pod.CreationTimestamp = types.UID(pod.Name), longAgo
		switch {
		case i < bound:
			m.bind(pod, node)
		case fromFile:
			waiting = append(waiting, WaitingPod{Pod: pod, Written: replica(written)})
		default:
			waiting = append(waiting, WaitingPod{Pod: pod})
		}
	}
	return waiting
}

// addOwner gives most pods a controller, and returns its kind.
func (m *clusterMaker) addOwner(pod *corev1.Pod) (kind string) {
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(pod.Name)}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	selector := &metav1.LabelSelector{MatchLabels: pick(m.Dice, pod.Labels, map[string]string{appLabel: pod.Labels[appLabel]})}
	version := appsv1.SchemeGroupVersion
	var owner runtime.Object
	switch roll := m.IntN(100); {
	case roll < 12:
		return ""
	case roll < 22:
		kind = "DaemonSet"
		owner = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case roll < 30:
		kind = "StatefulSet"
		owner = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}}
	case roll < 35:
		version = corev1.SchemeGroupVersion
		kind, owner = "ReplicationController", &corev1.ReplicationController{
			ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Selector: selector.MatchLabels, Template: &template},
		}
	default:
		if m.Percent(15) {
			selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: tierLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"none"}}}
		}
		kind = "ReplicaSet"
		owner = &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&meta, version.WithKind(kind))}
	// Now and then the owner has been deleted, and its pods not yet.
	if m.Percent(95) {
		m.Objects = append(m.Objects, owner)
	}
	return kind
}

// bind pays no heed to the pod's rules or the node's room: both can change under
// a running pod.
func (m *clusterMaker) bind(pod *corev1.Pod, node string) {
	if !m.takePorts(pod, node) {
		return
	}
	pod.Spec.NodeName, pod.Status.Phase = node, corev1.PodRunning
	if m.Percent(12) {
		pod.DeletionTimestamp = &longAgo
	}
	if m.Percent(15) {
		m.resize(pod)
	}
	m.Bound = append(m.Bound, pod)
}

// takePorts refuses a clash, as the kubelet would. The scheduler keeps a node's
// ports as a set, so it would free one when the first of two holders left.
func (m *clusterMaker) takePorts(pod *corev1.Pod, node string) bool {
	if m.ports[node] == nil {
		m.ports[node] = fwk.HostPortInfo{}
	}
	taken, wanted := m.ports[node], util.GetHostPorts(pod)
	if slices.ContainsFunc(wanted, func(p corev1.ContainerPort) bool {
		return taken.CheckConflict(p.HostIP, string(p.Protocol), p.HostPort)
	}) {
		return false
	}
	for _, p := range wanted {
		taken.Add(p.HostIP, string(p.Protocol), p.HostPort)
	}
	return true
}

// interleave takes runs from the workloads by turns, so that berth's view of a
// shape is both patched at once and left to catch up later.
func (d Dice) interleave(queues [][]WaitingPod) (waiting []WaitingPod) {
	for len(queues) > 0 {
		i := d.IntN(len(queues))
		run := min(len(queues[i]), pick(d, 1, 2, 5, 12))
		waiting = append(waiting, queues[i][:run]...)
		queues[i] = queues[i][run:]
		if len(queues[i]) == 0 {
			queues = slices.Delete(queues, i, i+1)
		}
	}
	return waiting
}
