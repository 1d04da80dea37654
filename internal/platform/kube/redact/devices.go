package redact

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// A driver's configuration can hold anything, credentials included. It is in classes, claims, templates and allocations,
// and is kept in none of them. Nor is what a driver reports of an allocated device.

func redactDeviceClass(class *resourcev1.DeviceClass, _ snapshot.Salt) *resourcev1.DeviceClass {
	return &resourcev1.DeviceClass{
		Spec: resourcev1.DeviceClassSpec{Selectors: class.Spec.Selectors, ExtendedResourceName: class.Spec.ExtendedResourceName},
	}
}

// redactResourceSlice keeps the whole spec, which only describes devices for selectors to read.
func redactResourceSlice(slice *resourcev1.ResourceSlice, _ snapshot.Salt) *resourcev1.ResourceSlice {
	return &resourcev1.ResourceSlice{Spec: slice.Spec}
}

func redactDeviceClaimSpec(spec *resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{
		Devices: resourcev1.DeviceClaim{Requests: spec.Devices.Requests, Constraints: spec.Devices.Constraints},
	}
}

func redactResourceClaim(claim *resourcev1.ResourceClaim, _ snapshot.Salt) *resourcev1.ResourceClaim {
	kept := &resourcev1.ResourceClaim{Spec: redactDeviceClaimSpec(&claim.Spec)}
	kept.Status.ReservedFor = claim.Status.ReservedFor
	if allocation := claim.Status.Allocation; allocation != nil {
		kept.Status.Allocation = &resourcev1.AllocationResult{
			Devices: resourcev1.DeviceAllocationResult{Results: allocation.Devices.Results}, NodeSelector: allocation.NodeSelector,
		}
	}
	return kept
}

func redactResourceClaimTemplate(template *resourcev1.ResourceClaimTemplate, _ snapshot.Salt) *resourcev1.ResourceClaimTemplate {
	return &resourcev1.ResourceClaimTemplate{Spec: resourcev1.ResourceClaimTemplateSpec{Spec: redactDeviceClaimSpec(&template.Spec.Spec)}}
}

func redactDeviceTaintRule(rule *resourcev1.DeviceTaintRule, _ snapshot.Salt) *resourcev1.DeviceTaintRule {
	return &resourcev1.DeviceTaintRule{Spec: rule.Spec}
}
