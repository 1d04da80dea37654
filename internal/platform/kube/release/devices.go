package release

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
)

// WalkDeviceClass visits the fields of a DeviceClass.
func WalkDeviceClass(spec *resourcev1.DeviceClassSpec, visit Visitor) {
	optional(place{visit: visit}, DRAExtendedResource, "/extendedResourceName", &spec.ExtendedResourceName)
}

// WalkDeviceClaim visits the fields of a ResourceClaim, or of the one in a template.
func WalkDeviceClaim(spec *resourcev1.ResourceClaimSpec, visit Visitor) {
	for i, request := range spec.Devices.Requests {
		if exact := request.Exactly; exact != nil {
			at := place{visit, "/devices/requests", i}
			list(at, DRADeviceTaints, "/exactly/tolerations", &exact.Tolerations)
			optional(at, DRAConsumableCapacity, "/exactly/capacity", &exact.Capacity)
		}
		for j := range request.FirstAvailable {
			at := place{visit, fmt.Sprintf("/devices/requests/%d/firstAvailable", i), j}
			list(at, DRADeviceTaints, "/tolerations", &request.FirstAvailable[j].Tolerations)
			optional(at, DRAConsumableCapacity, "/capacity", &request.FirstAvailable[j].Capacity)
		}
	}
	for i := range spec.Devices.Constraints {
		at := place{visit, "/devices/constraints", i}
		optional(at, DRAConsumableCapacity, "/distinctAttribute", &spec.Devices.Constraints[i].DistinctAttribute)
	}
}

// WalkResourceSlice visits the fields of a ResourceSlice.
func WalkResourceSlice(spec *resourcev1.ResourceSliceSpec, visit Visitor) {
	list(place{visit: visit}, DRAPartitionableDevices, "/sharedCounters", &spec.SharedCounters)
	optional(place{visit: visit}, DRAPartitionableDevices, "/perDeviceNodeSelection", &spec.PerDeviceNodeSelection)
	for i := range spec.Devices {
		at, device := place{visit, "/devices", i}, &spec.Devices[i]
		list(at, DRADeviceTaints, "/taints", &device.Taints)
		list(at, DRAPartitionableDevices, "/consumesCounters", &device.ConsumesCounters)
		list(at, DRADeviceBindingConditions, "/bindingConditions", &device.BindingConditions)
		optional(at, DRAConsumableCapacity, "/allowMultipleAllocations", &device.AllowMultipleAllocations)
	}
}
