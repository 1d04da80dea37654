package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	gpuDriver   = "gpu.example.com"
	gpusPerNode = 8
	gpuTemplate = "one-gpu"
)

func deviceKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: resourcev1.SchemeGroupVersion.String(), Kind: kind}
}

func selecting(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

// gpuObjects are a class, a template, and a slice for each node. As with a real driver, every device has an ID of
// its own among its attributes, so no two nodes are alike.
func gpuObjects(nodes int) []runtime.Object {
	objects := []runtime.Object{
		&resourcev1.DeviceClass{
			TypeMeta: deviceKind("DeviceClass"), ObjectMeta: metav1.ObjectMeta{Name: gpuDriver},
			Spec: resourcev1.DeviceClassSpec{Selectors: selecting(fmt.Sprintf("device.driver == %q", gpuDriver))},
		},
		&resourcev1.ResourceClaimTemplate{
			TypeMeta: deviceKind("ResourceClaimTemplate"), ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: gpuTemplate},
			Spec: resourcev1.ResourceClaimTemplateSpec{Spec: oneGPU()},
		},
	}
	for i := range nodes {
		slice := &resourcev1.ResourceSlice{
			TypeMeta: deviceKind("ResourceSlice"), ObjectMeta: metav1.ObjectMeta{Name: nodeName(i)},
			Spec: resourcev1.ResourceSliceSpec{
				Driver: gpuDriver, NodeName: new(nodeName(i)), Pool: resourcev1.ResourcePool{Name: nodeName(i), ResourceSliceCount: 1},
			},
		}
		for j := range gpusPerNode {
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
				Name: fmt.Sprint("gpu-", j),
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
					"index": {IntValue: new(int64(j))}, "model": {StringValue: new("a100")},
					"uuid": {StringValue: new(fmt.Sprintf("GPU-%05d-%d", i, j))}, "driverVersion": {VersionValue: new("580.65.6")},
				},
				Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: resource.MustParse("80Gi")}},
			})
		}
		objects = append(objects, slice)
	}
	return objects
}

func oneGPU() resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{
		Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{
			DeviceClassName: gpuDriver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1,
			Selectors: selecting(fmt.Sprintf(`device.capacity[%q].memory.compareTo(quantity("40Gi")) >= 0`, gpuDriver)),
		},
	}}}}
}

func claimGPU(spec *corev1.PodSpec, _ *metav1.LabelSelector, _ int) {
	spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new(gpuTemplate)}}
}

// generateClaim returns the claim that a controller would make for a pod from the template, and records it in the pod.
func generateClaim(pod *corev1.Pod) *resourcev1.ResourceClaim {
	name := pod.Name + "-gpu"
	pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &name}}
	return &resourcev1.ResourceClaim{Spec: oneGPU(), ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: name, UID: types.UID(name), ResourceVersion: "1",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
	}}
}
