package devices

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// extendedClaimName is what kube-scheduler calls the claim for a pod's extended resources until it creates it.
const extendedClaimName = "<extended-resources>"

// extendedResource is a pod's request for a resource, such as nvidia.com/gpu, that the devices of a class serve.
type extendedResource struct {
	name     model.Resource
	requests []resourcev1.DeviceRequest
	// uses says which container gets the devices of which request.
	uses []corev1.ContainerExtendedResourceRequest
}

// needsDevicesOn is false where a device plugin provides the resource.
func (r *extendedResource) needsDevicesOn(node *model.Node) bool {
	return node.Allocatable.Of(r.name) == 0
}

// newExtendedResource makes a request for each container that keeps running. An init container borrows the devices of
// those that start after it, and one more request covers the most that any init container still lacks.
func newExtendedResource(spec *corev1.PodSpec, name model.Resource, class string) extendedResource {
	r := extendedResource{name: name}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	wanted := func(i int) int64 {
		amount := containers[i].Resources.Requests[corev1.ResourceName(name)]
		return amount.Value()
	}
	requestName := func(i int) string {
		names := slices.Sorted(maps.Keys(containers[i].Resources.Requests))
		return fmt.Sprintf("container-%d-request-%d", i, slices.Index(names, corev1.ResourceName(name)))
	}
	request := func(i int, count int64) {
		r.requests = append(r.requests, resourcev1.DeviceRequest{Name: requestName(i), Exactly: &resourcev1.ExactDeviceRequest{
			DeviceClassName: class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count,
		}})
	}
	use := func(user, owner int) {
		r.uses = append(r.uses, corev1.ContainerExtendedResourceRequest{
			ContainerName: containers[user].Name, ResourceName: string(name), RequestName: requestName(owner),
		})
	}
	var lasting, passing []int
	for i := range containers {
		switch {
		case wanted(i) <= 0:
		case i < len(spec.InitContainers) && !podspec.IsSidecar(&containers[i]):
			passing = append(passing, i)
		default:
			lasting = append(lasting, i)
			request(i, wanted(i))
			use(i, i)
		}
	}
	var short []int
	var neediest int
	var most int64
	for _, i := range passing {
		lacking := wanted(i)
		for _, later := range lasting {
			if later > i && lacking > 0 {
				lacking -= wanted(later)
				use(i, later)
			}
		}
		if lacking > 0 {
			short = append(short, i)
		}
		if lacking > most {
			neediest, most = i, lacking
		}
	}
	if most > 0 {
		request(neediest, most)
	}
	for _, i := range short {
		use(i, neediest)
	}
	return r
}

// extendedClaim returns the claim for the resources that devices serve on a node, or nil if there are none.
func (a *Allocator) extendedClaim(node *model.Node) *resourcev1.ResourceClaim {
	var requests []resourcev1.DeviceRequest
	for i := range a.extended {
		if r := &a.extended[i]; r.needsDevicesOn(node) {
			requests = append(requests, r.requests...)
		}
	}
	if requests == nil {
		return nil
	}
	slices.SortFunc(requests, func(a, b resourcev1.DeviceRequest) int { return cmp.Compare(a.Name, b.Name) })
	return newClaim(a.namespace, extendedClaimName, specOf(requests))
}

// ExtendedUses returns the requestMappings of a pod's status.extendedResourceClaimStatus on a node. It is empty if
// no device serves an extended resource there.
func (a *Allocator) ExtendedUses(node *model.Node) (uses []corev1.ContainerExtendedResourceRequest) {
	for i := range a.extended {
		if r := &a.extended[i]; r.needsDevicesOn(node) {
			uses = append(uses, r.uses...)
		}
	}
	return uses
}

func specOf(requests []resourcev1.DeviceRequest) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: requests}}
}
