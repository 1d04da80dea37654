package upstream

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
)

func (s *Scheduler) claims() fwk.ResourceClaimTracker {
	return s.real.Profiles[corev1.DefaultSchedulerName].SharedDRAManager().ResourceClaims()
}

// AwaitDevices returns once the scheduler has heard of every class, slice, taint rule and claim.
func (s *Scheduler) AwaitDevices(ctx context.Context) error {
	for ctx.Err() == nil {
		// The scheduler's own wait looks only ten times a second.
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		err := s.real.WaitForHandlersSync(brief)
		cancel()
		if err == nil {
			return nil
		}
	}
	return ctx.Err()
}

// Reserve takes the devices that a decision found on a node. It returns the pod's claims as they are once it is bound.
// The claim for its extended resources is not among them, and stays with the decision.
func (s *Scheduler) Reserve(ctx context.Context, pod *corev1.Pod, node string, decision *Decision) ([]*resourcev1.ResourceClaim, error) {
	return s.reserve(ctx, pod, node, decision.state)
}

func (s *Scheduler) reserve(
	ctx context.Context, pod *corev1.Pod, node string, state fwk.CycleState,
) (claims []*resourcev1.ResourceClaim, err error) {
	if status := s.real.Profiles[pod.Spec.SchedulerName].RunReservePluginsReserve(ctx, state, pod, node); !status.IsSuccess() {
		return nil, status.AsError()
	}
	err = s.changeClaims(pod, func(claim *resourcev1.ResourceClaim) {
		if claim.Status.Allocation == nil {
			claim.Status.Allocation = s.claims().GetPendingAllocation(claim.UID)
			s.claims().MaybeRemoveClaimPendingAllocation(claim.UID, true)
		}
		consumer := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID}
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer)
		claims = append(claims, claim)
	})
	return claims, err
}

// Unreserve does what the claim controller does once a pod has gone: a claim with no user left loses its devices.
func (s *Scheduler) Unreserve(ctx context.Context, pod *corev1.Pod, node string, decision *Decision) error {
	s.real.Profiles[pod.Spec.SchedulerName].RunReservePluginsUnreserve(ctx, decision.state, pod, node)
	return s.changeClaims(pod, func(claim *resourcev1.ResourceClaim) {
		status := &claim.Status
		status.ReservedFor = slices.DeleteFunc(status.ReservedFor, func(c resourcev1.ResourceClaimConsumerReference) bool {
			return c.UID == pod.UID
		})
		if len(status.ReservedFor) == 0 {
			status.Allocation = nil
		}
	})
}

// changeClaims tells the scheduler of a change to each of a pod's claims, as its own writes do.
func (s *Scheduler) changeClaims(pod *corev1.Pod, change func(*resourcev1.ResourceClaim)) error {
	for i := range pod.Spec.ResourceClaims {
		name, _, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		if err != nil {
			return err
		}
		claim, err := s.claims().Get(pod.Namespace, *name)
		if err != nil {
			return err
		}
		claim = claim.DeepCopy()
		change(claim)
		if err := s.claims().AssumeClaimAfterAPICall(claim); err != nil {
			return err
		}
	}
	return nil
}

// Claims returns the claims as the scheduler now has them.
func (s *Scheduler) Claims() ([]*resourcev1.ResourceClaim, error) { return s.claims().List() }

// DevicesInUse returns what the scheduler's next search would take to be in use.
func (s *Scheduler) DevicesInUse() (*structured.AllocatedState, error) {
	return s.claims().GatherAllocatedState()
}
