//go:build integration

package histories

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	driver = "disk.example.com"
	// The scheduler and the volume controller leave these on a claim for its provisioner.
	selectedNode      = "volume.kubernetes.io/selected-node"
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
)

// nodeScript stands in for the kubelets and for a storage driver. It starts each pod that has a node, unless a
// ConfigMap is missing or another node has its ReadWriteOnce volume. It ends terminating pods, and provisions volumes.
type nodeScript struct {
	client kubernetes.Interface
	mirror *mirror
	zones  map[string]string
	// started holds the pods that have their volumes. The mirror may not show that yet.
	started map[types.UID]bool
	// answered holds the last version of each object that a request succeeded for.
	answered sync.Map
}

// step drops errors, since the next step tries again.
func (n *nodeScript) step(ctx context.Context) {
	var requests sync.WaitGroup
	send := func(object metav1.Object, request func() error) {
		version, _ := n.answered.Load(object.GetUID())
		if version == object.GetResourceVersion() {
			return
		}
		requests.Go(func() {
			if request() == nil {
				n.answered.Store(object.GetUID(), object.GetResourceVersion())
			}
		})
	}
	for _, s := range n.mirror.read() {
		for _, c := range s.Claims {
			if c.Spec.VolumeName == "" && c.Annotations[wantedProvisioner] == driver {
				send(c, func() error { return n.provision(ctx, c) })
			}
		}
		for _, pod := range s.Pods {
			switch {
			case pod.Spec.NodeName == "":
			case pod.DeletionTimestamp != nil:
				send(pod, func() error { return n.remove(ctx, pod) })
			case pod.Status.Phase == corev1.PodPending:
				waiting := n.tryToStart(s, pod)
				if waiting == nil || len(pod.Status.ContainerStatuses) == 0 {
					send(pod, func() error { return n.report(ctx, pod, waiting) })
				}
			}
		}
	}
	requests.Wait()
}

// tryToStart returns what the pod's containers wait for, or nil.
func (n *nodeScript) tryToStart(s state, pod *corev1.Pod) *corev1.ContainerStateWaiting {
	for _, v := range pod.Spec.Volumes {
		if v.ConfigMap != nil && named(s.ConfigMaps, v.ConfigMap.Name) == nil || n.attachedElsewhere(s, v, pod.Spec.NodeName) {
			return &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		}
	}
	n.started[pod.UID] = true
	for _, container := range pod.Spec.Containers {
		for _, source := range container.EnvFrom {
			if from := source.ConfigMapRef; from.Optional == nil && named(s.ConfigMaps, from.Name) == nil {
				return &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: fmt.Sprintf("configmap %q not found", from.Name)}
			}
		}
	}
	return nil
}

func (n *nodeScript) attachedElsewhere(s state, v corev1.Volume, node string) bool {
	if v.PersistentVolumeClaim == nil {
		return false
	}
	name := v.PersistentVolumeClaim.ClaimName
	if c := named(s.Claims, name); c != nil && slices.Contains(c.Spec.AccessModes, corev1.ReadWriteMany) {
		return false
	}
	mounts := func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name
	}
	return slices.ContainsFunc(s.Pods, func(other *corev1.Pod) bool {
		return n.started[other.UID] && other.Spec.NodeName != node && slices.ContainsFunc(other.Spec.Volumes, mounts)
	})
}

func (n *nodeScript) report(ctx context.Context, pod *corev1.Pod, waiting *corev1.ContainerStateWaiting) error {
	pod = pod.DeepCopy()
	rig.MarkRunning(pod)
	if waiting != nil {
		pod.Status.Phase = corev1.PodPending
		for i, c := range pod.Status.Conditions {
			if c.Type == corev1.PodReady || c.Type == corev1.ContainersReady {
				pod.Status.Conditions[i].Status = corev1.ConditionFalse
			}
		}
		for i, c := range pod.Status.ContainerStatuses {
			pod.Status.ContainerStatuses[i] = corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: corev1.ContainerState{Waiting: waiting}}
		}
	}
	_, err := n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (n *nodeScript) remove(ctx context.Context, pod *corev1.Pod) error {
	// A StatefulSet reuses names, so the UID keeps this from hitting a successor.
	now := metav1.NewDeleteOptions(0)
	now.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
	return n.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *now)
}

func (n *nodeScript) provision(ctx context.Context, c *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(c.UID)
	v := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{ownLabel: c.Namespace}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: c.Spec.Resources.Requests, AccessModes: c.Spec.AccessModes, StorageClassName: *c.Spec.StorageClassName,
			ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: c.Namespace, Name: c.Name, UID: c.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
		},
	}
	if node := c.Annotations[selectedNode]; node != "" {
		inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{n.zones[node]}}
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
		}}
	}
	_, err := n.client.CoreV1().PersistentVolumes().Create(ctx, v, metav1.CreateOptions{})
	return err
}
