//go:build integration

package rig

import (
	"maps"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node describes a Ready Linux node with room for 110 pods and 100Gi of ephemeral storage.
type Node struct {
	Name string
	// CPU and Memory are allocatable quantities, such as "3920m" and "14Gi".
	CPU, Memory string
	// Labels go beside the hostname, os and arch labels that a kubelet would add.
	Labels   map[string]string
	Taints   []corev1.Taint
	Cordoned bool
}

// CreateNodes adds nodes to the cluster, with kubelets of the server's version.
func (k *Kubernetes) CreateNodes(t testing.TB, nodes ...Node) {
	t.Helper()
	server, err := k.Client.Discovery().ServerVersion()
	check(t, err)
	for _, node := range nodes {
		object := node.Object()
		object.Status.NodeInfo.KubeletVersion = server.GitVersion
		_, err := k.Client.CoreV1().Nodes().Create(t.Context(), object, metav1.CreateOptions{})
		check(t, err)
	}
}

// KillNodes silences the nodes' kubelets and taints them as the node lifecycle controller
// would. Settle then waits for their pods to be evicted, so give those a short tolerationSeconds.
func (k *Kubernetes) KillNodes(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		k.dead.names.Store(name, true)
	}
	// All are closed to new pods before any evicts, or a replacement could land on one.
	for _, effect := range []string{":NoSchedule", ":NoExecute"} {
		k.Kubectl(t, slices.Concat([]string{"taint", "nodes"}, names, []string{corev1.TaintNodeUnreachable + effect})...)
	}
}

// nodeSet is shared with the stand-in kubelet.
type nodeSet struct{ names sync.Map }

func (s *nodeSet) has(name string) bool {
	_, found := s.names.Load(name)
	return found
}

// Object returns the node as the API has it.
func (n Node) Object() *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(labels, n.Labels)
	taints := slices.Clone(n.Taints)
	if n.Cordoned {
		// The node lifecycle controller, which is off, would add this.
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(n.CPU),
		corev1.ResourceMemory:           resource.MustParse(n.Memory),
		corev1.ResourcePods:             resource.MustParse("110"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: taints, Unschedulable: n.Cordoned},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}
