package ledger

import (
	"cmp"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
)

// Use is one pod's hold on the devices of one claim, from the choice of its node until it is bound or loses the node.
type Use struct {
	pod        Pod
	claim      *claim
	allocation *allocation
}

func (l *Ledger) add(use *Use) *Use {
	use.claim.uses.Insert(use)
	l.update(use.claim)
	return use
}

// End is called once the pod is bound, has gone or has lost its node.
func (l *Ledger) End(use *Use) {
	delete(use.claim.uses, use)
	l.update(use.claim)
}

func (u *Use) current() bool { return u.allocation != nil && u.allocation == u.claim.allocation }

// Check reports whether the pod may be bound, as far as this claim goes. It fails if it never will be with these devices.
func (l *Ledger) Check(use *Use) (ready bool, err error) {
	c := use.claim
	switch {
	case !use.current():
		return false, fmt.Errorf("ResourceClaim %s has been deleted, deallocated or given other devices", c.name.Name)
	case c.seen == nil:
		return false, nil
	case c.seen.DeletionTimestamp != nil:
		return false, fmt.Errorf("ResourceClaim %s is being deleted", c.name.Name)
	case l.overdraws(c.allocation.held):
		// All claims come in one watch. So once that shows this allocation, it has shown every one that was written earlier.
		c.unwanted = true
		return false, fmt.Errorf("another claim has been given a device that was chosen for ResourceClaim %s", c.name.Name)
	case !c.allocation.written:
		return false, nil
	}
	ready, err = devices.MeetsBindingConditions(c.seen)
	c.unwanted = c.unwanted || err != nil
	return ready && c.isReservedFor(use.pod), err
}

func (l *Ledger) overdraws(own *model.DeviceAllocation) bool {
	return slices.ContainsFunc(own.Devices, func(device model.AllocatedDevice) bool {
		if l.catalog.HasPoolOf(device.DeviceID) {
			return l.catalog.Overdrawn(device, l.cluster.AllocationsOn(device.Node))
		}
		// Without its slices, two claims to one device need not agree on its node.
		var all []*model.DeviceAllocation
		for _, c := range l.claims {
			if c.allocation != nil {
				all = append(all, c.allocation.held)
			}
		}
		return l.catalog.Overdrawn(device, all)
	})
}

func (c *claim) isReservedFor(pod Pod) bool {
	return c.seen != nil && slices.ContainsFunc(c.seen.Status.ReservedFor, func(consumer resourcev1.ResourceClaimConsumerReference) bool {
		return consumer.UID == pod.UID
	})
}

// consumers returns what the claim should be reserved for: what it is, less the pods that are leaving, and then its new users.
func (c *claim) consumers(leaving func(Pod) bool) (all []resourcev1.ResourceClaimConsumerReference) {
	if c.seen != nil {
		for _, consumer := range c.seen.Status.ReservedFor {
			if !leaving(Pod{types.NamespacedName{Namespace: c.name.Namespace, Name: consumer.Name}, consumer.UID}) {
				all = append(all, consumer)
			}
		}
	}
	kept := len(all)
	for use := range c.uses {
		if use.current() && !c.isReservedFor(use.pod) {
			all = append(all, resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: use.pod.Name, UID: use.pod.UID})
		}
	}
	slices.SortFunc(all[kept:], func(a, b resourcev1.ResourceClaimConsumerReference) int { return cmp.Compare(a.UID, b.UID) })
	return all
}

// LeftOver reports whether a pod without a node still has devices, in these claims or in those for its extended resources.
// It must not be placed until they have been given back: a request that takes them from it may be on its way.
func (l *Ledger) LeftOver(pod Pod, named []types.NamespacedName) (found bool) {
	for _, name := range slices.Concat(named, l.extended[pod.UID]) {
		c := l.claims[name]
		found = found || c != nil && (c.isReservedFor(pod) || c.allocation != nil && OwnerOf(c.seen) == pod)
	}
	return found
}

// Touch has a pod's claims count as changed, since their next writes depend on it.
func (l *Ledger) Touch(pod Pod, named []types.NamespacedName) {
	l.changed.Insert(named...)
	l.changed.Insert(l.extended[pod.UID]...)
}

// Uncount takes a pod's use out of the engine, for a trial that the caller rolls back. A shared claim keeps its devices.
func (l *Ledger) Uncount(use *Use) {
	if a := use.allocation; !a.held.Shared || a.users > 1 {
		l.cluster.Release([]*model.DeviceAllocation{a.held})
	}
}

// Unused returns the allocation of a shared claim that has devices and no user, or else nil.
func (l *Ledger) Unused(name types.NamespacedName) *model.DeviceAllocation {
	c := l.claims[name]
	if c == nil || c.allocation == nil || !c.allocation.written || len(c.uses)+len(c.seen.Status.ReservedFor) > 0 {
		return nil
	}
	return c.allocation.held
}

// Deallocate takes the devices from a claim for which Unused holds, unless it changes first.
func (l *Ledger) Deallocate(name types.NamespacedName) {
	if c := l.claims[name]; !c.unwanted {
		c.unwanted = true
		l.changed.Insert(name)
	}
}
