package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
)

// request is a request for exactly some devices, or one of a request's alternatives, whose Name is then as in gpu/large.
type request struct {
	resourcev1.DeviceSubRequest
	// pointer leads to its fields from the claim's spec.
	pointer string
}

func requestsOf(spec *resourcev1.ResourceClaimSpec) (all []request) {
	for i, given := range spec.Devices.Requests {
		if exact := given.Exactly; exact != nil {
			all = append(all, request{resourcev1.DeviceSubRequest{
				Name: given.Name, DeviceClassName: exact.DeviceClassName, Selectors: exact.Selectors,
				AllocationMode: exact.AllocationMode, Count: exact.Count, Tolerations: exact.Tolerations, Capacity: exact.Capacity,
			}, fmt.Sprintf("/devices/requests/%d/exactly", i)})
		}
		for j, alternative := range given.FirstAvailable {
			alternative.Name = given.Name + "/" + alternative.Name
			all = append(all, request{alternative, fmt.Sprintf("/devices/requests/%d/firstAvailable/%d", i, j)})
		}
	}
	return all
}

// capacityText is what a request asks of each device, as in bandwidth=25G. It is empty if it names no amount.
func (r request) capacityText() string {
	if r.Capacity == nil {
		return ""
	}
	var amounts []string
	for name, amount := range r.Capacity.Requests {
		amounts = append(amounts, string(name)+"="+amount.String())
	}
	slices.Sort(amounts)
	return strings.Join(amounts, ", ")
}

// WithDefaults returns a claim's spec as the API server completes it. It changes nothing that the original refers to.
func WithDefaults(spec resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	complete := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations *[]resourcev1.DeviceToleration) {
		*mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount)
		if *mode == resourcev1.DeviceAllocationModeExactCount && *count == 0 {
			*count = 1
		}
		*tolerations = slices.Clone(*tolerations)
		for i := range *tolerations {
			(*tolerations)[i].Operator = cmp.Or((*tolerations)[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	spec.Devices.Requests = slices.Clone(spec.Devices.Requests)
	for i := range spec.Devices.Requests {
		given := &spec.Devices.Requests[i]
		if given.Exactly != nil {
			given.Exactly = new(*given.Exactly)
			complete(&given.Exactly.AllocationMode, &given.Exactly.Count, &given.Exactly.Tolerations)
		}
		given.FirstAvailable = slices.Clone(given.FirstAvailable)
		for j := range given.FirstAvailable {
			alternative := &given.FirstAvailable[j]
			complete(&alternative.AllocationMode, &alternative.Count, &alternative.Tolerations)
		}
	}
	return spec
}
