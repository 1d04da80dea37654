package devices

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// KeepExpressionsOf spares a new catalog from compiling again the selectors that one of the same release has.
func (c *Catalog) KeepExpressionsOf(earlier *Catalog) {
	if earlier != nil {
		c.expressions = earlier.expressions
	}
}

// MadeFor returns the pod for which Kubernetes made a claim, from a template or for its extended resources.
// It returns nil for any other claim, and for nil.
func MadeFor(claim *resourcev1.ResourceClaim) *metav1.OwnerReference {
	if claim == nil {
		return nil
	}
	fromTemplate := claim.Annotations[resourcev1.PodResourceClaimAnnotation] != ""
	if !fromTemplate && claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "" {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && owner.APIVersion == "v1" && owner.Kind == object.Pod {
		return owner
	}
	return nil
}

// IsForExtendedResources reports whether a scheduler made the claim for a pod's extended resources.
func IsForExtendedResources(claim *resourcev1.ResourceClaim) bool {
	return claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" && MadeFor(claim) != nil
}

// NameExtendedClaim makes the claim for extended resources that Results has returned a pod's own. The name follows from
// the pod and the requests, so creating it again after a lost answer makes no second claim.
func NameExtendedClaim(claim *resourcev1.ResourceClaim, pod string, uid types.UID) {
	requests, _ := claim.Spec.Marshal() // what has been decoded can be encoded
	digest := sha256.Sum256(append(requests, uid...))
	const longestStem = 200
	claim.Name = fmt.Sprintf("%s-extended-resources-%x", strings.TrimRight(pod[:min(len(pod), longestStem)], ".-"), digest[:5])
	claim.Annotations = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"}
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: object.Pod, Name: pod, UID: uid, Controller: new(true)}}
}

// SameDevices reports whether two allocations give each request the same devices, and the same shares of them.
func SameDevices(a, b *resourcev1.AllocationResult) bool {
	return slices.EqualFunc(a.Devices.Results, b.Devices.Results, func(a, b resourcev1.DeviceRequestAllocationResult) bool {
		return a.Request == b.Request && a.Driver == b.Driver && a.Pool == b.Pool && a.Device == b.Device && ptr.Equal(a.ShareID, b.ShareID)
	})
}

// HasBindingConditions reports whether a driver must prepare any of the devices before a pod is bound.
func HasBindingConditions(allocation *resourcev1.AllocationResult) bool {
	return slices.ContainsFunc(allocation.Devices.Results, func(given resourcev1.DeviceRequestAllocationResult) bool {
		return len(given.BindingConditions) > 0
	})
}

// MeetsBindingConditions reports whether the drivers have prepared all of a claim's devices. It fails if one has given up.
func MeetsBindingConditions(claim *resourcev1.ResourceClaim) (met bool, err error) {
	met = true
	for _, given := range claim.Status.Allocation.Devices.Results {
		var conditions []metav1.Condition
		for _, status := range claim.Status.Devices {
			if status.Driver == given.Driver && status.Pool == given.Pool && status.Device == given.Device &&
				ptr.Equal(status.ShareID, (*string)(given.ShareID)) {
				conditions = status.Conditions
			}
		}
		for _, failure := range given.BindingFailureConditions {
			if meta.IsStatusConditionTrue(conditions, failure) {
				return false, fmt.Errorf("driver %s reports %s for a device of ResourceClaim %s", given.Driver, failure, claim.Name)
			}
		}
		for _, needed := range given.BindingConditions {
			met = met && meta.IsStatusConditionTrue(conditions, needed)
		}
	}
	return met, nil
}
