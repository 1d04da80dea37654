package devices

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// ClaimsHeldBy returns the claims that a dump would hold once a planned pod ran with these allocations.
// It leaves out those that have their devices in the cluster already.
func ClaimsHeldBy(pod *corev1.Pod, needs *model.DeviceNeeds, allocations []*model.DeviceAllocation) (claims []*resourcev1.ResourceClaim) {
	if needs == nil {
		return nil
	}
	a := needs.Allocator.(*Allocator)
	// Several entries may name one template, and their allocations come in the same order.
	entries := slices.Clone(pod.Spec.ResourceClaims)
	for _, allocation := range allocations {
		claim := newClaim(pod.Namespace, allocation.Claim, a.specFor(allocation))
		claim.APIVersion, claim.Kind = object.DeviceAPI, object.ResourceClaim
		claim.Status.Allocation = resultOf(allocation, &claim.Spec)
		if allocation.Shared {
			if entry, _ := a.catalog.objects.ResourceClaims.Get(object.RefOf(claim)); entry.InCluster().Status.Allocation == nil {
				claims = append(claims, claim)
			}
			continue
		}
		claim.Name = pod.Name + "-extended-resources"
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: object.Pod, Name: pod.Name, Controller: new(true)}}
		if i := slices.IndexFunc(entries, func(entry corev1.PodResourceClaim) bool {
			return ptr.Deref(entry.ResourceClaimTemplateName, "") == allocation.Claim
		}); i >= 0 {
			claim.Name = pod.Name + "-" + entries[i].Name
			claim.Annotations = map[string]string{resourcev1.PodResourceClaimAnnotation: entries[i].Name}
			entries = slices.Delete(entries, i, i+1)
		}
		claims = append(claims, claim)
	}
	return claims
}

// specFor returns the spec of the claim that one of the pod's allocations is for.
func (a *Allocator) specFor(allocation *model.DeviceAllocation) resourcev1.ResourceClaimSpec {
	for _, c := range a.claims {
		if c.Name == allocation.Claim && c.Shared == allocation.Shared {
			return c.claim.Spec
		}
	}
	var requests []resourcev1.DeviceRequest
	for _, extended := range a.extended {
		requests = append(requests, extended.requests...)
	}
	return specOf(requests)
}

// resultOf is the reverse of convertAllocation.
func resultOf(allocation *model.DeviceAllocation, spec *resourcev1.ResourceClaimSpec) *resourcev1.AllocationResult {
	result, requests := &resourcev1.AllocationResult{NodeSelector: nodeSelectorOf(allocation.Reach)}, requestsOf(spec)
	for i, device := range allocation.Devices {
		given := resourcev1.DeviceRequestAllocationResult{
			Request: device.Request, Driver: device.Driver, Pool: device.Pool, Device: device.Name, AdminAccess: &device.AdminAccess,
			ConsumedCapacity: map[resourcev1.QualifiedName]resource.Quantity{},
		}
		if at := slices.IndexFunc(requests, func(r request) bool { return r.Name == device.Request }); at >= 0 {
			given.Tolerations = requests[at].Tolerations
		}
		if device.Share {
			given.ShareID = new(types.UID(strconv.Itoa(i)))
		}
		for _, amount := range device.Consumed {
			given.ConsumedCapacity[resourcev1.QualifiedName(amount.Resource)], _ = resource.ParseQuantity(amount.Text) // a Quantity wrote it
		}
		result.Devices.Results = append(result.Devices.Results, given)
	}
	return result
}

func nodeSelectorOf(reach *model.NodeRule) *corev1.NodeSelector {
	if reach == nil {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, term := range reach.AnyOf {
		var whole corev1.NodeSelectorTerm
		for _, requirement := range term {
			part := convert.NodeSelectorTerm(requirement)
			whole.MatchExpressions = append(whole.MatchExpressions, part.MatchExpressions...)
			whole.MatchFields = append(whole.MatchFields, part.MatchFields...)
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, whole)
	}
	return selector
}
