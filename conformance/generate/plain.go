package generate

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, UID: types.UID(name), CreationTimestamp: longAgo}
}

// plainNodes have every topology label, and nothing that keeps a pod off.
func (d Dice) plainNodes(count, cores, pods int) (nodes []*corev1.Node) {
	for i := range count {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(i), Labels: map[string]string{
			corev1.LabelHostname: nodeName(i), corev1.LabelTopologyZone: pick(d, zones[:3]...), rackLabel: pick(d, racks[:2]...),
		}}}
		node.Status.Capacity = corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(fmt.Sprint(cores)), corev1.ResourceMemory: resource.MustParse("16Gi"),
			corev1.ResourcePods: resource.MustParse(fmt.Sprint(pods)),
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func plainPod(name, cpu string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	return &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "web:1", Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
}

func replicaOf(pod *corev1.Pod, i int) *corev1.Pod {
	replica := pod.DeepCopy()
	replica.Name = fmt.Sprintf("%s-%d", pod.Name, i)
	replica.UID = types.UID(replica.Name)
	return replica
}

func (c *Cluster) add(objects ...runtime.Object) { c.Objects = append(c.Objects, objects...) }

// addReplicaSet gives a pod an owner that has it for a template.
func (c *Cluster) addReplicaSet(pod *corev1.Pod, replicas int) {
	owner := &appsv1.ReplicaSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	c.add(owner)
}

// stored gives everything its defaults, for pods that did not go through admission.
func (c *Cluster) stored() (_ *Cluster, err error) {
	for i := range c.Waiting {
		c.Waiting[i].Pod, err = upstream.Stored(c.Waiting[i].Pod)
		if err != nil {
			return nil, err
		}
	}
	return c, errors.Join(upstream.StoreAll(c.Objects), upstream.StoreAll(c.Bound))
}
