package scheduler

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/ledger"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// heldDevices is what a pod has of devices while it has room, and until it is bound.
type heldDevices struct {
	uses     []*ledger.Use
	extended *corev1.PodExtendedResourceClaimStatus
	// patchedVersion is the version of the pod that was last asked to show extended.
	patchedVersion string
}

func (p *pod) id() ledger.Pod { return ledger.Pod{NamespacedName: p.name, UID: p.UID} }

// find returns nil if the pod has gone.
func (s *state) find(id ledger.Pod) *pod {
	if p := s.pods[id.NamespacedName]; p != nil && p.UID == id.UID {
		return p
	}
	return nil
}

// takeDevices counts a pod's devices as taken, before anything is written. It reports whether there is anything to write.
func (s *state) takeDevices(p *pod, choice ledger.Choice) bool {
	if p.Devices == nil || choice.Allocated == nil && choice.Shared == nil && p.Devices.ExtendedClaim == "" {
		return false
	}
	for _, claim := range choice.Allocated {
		if devices.HasBindingConditions(claim.Status.Allocation) {
			claim.Status.Allocation.AllocationTimestamp = new(metav1.NewTime(s.now()))
			s.record(p, corev1.EventTypeNormal, "BindingConditionsPending", "Scheduling",
				"Waiting for the driver to prepare the devices of ResourceClaim "+claim.Name)
		}
	}
	p.held = &heldDevices{uses: s.ledger.Take(p.id(), choice), extended: choice.Extended}
	s.claimantChanged(p)
	return true
}

func (s *state) dropDevices(p *pod) {
	if p.held != nil {
		for _, use := range p.held.uses {
			s.ledger.End(use)
		}
		p.held = nil
	}
}

// devicesReady reports whether the cluster shows all that must precede a pod's binding. It fails if it never will.
func (s *state) devicesReady(p *pod) (ready bool, err error) {
	if p.held == nil {
		return p.Devices == nil || p.Devices.ExtendedClaim == "", nil
	}
	ready = p.showsExtendedClaim()
	for _, use := range p.held.uses {
		reserved, err := s.ledger.Check(use)
		if err != nil {
			return false, err
		}
		ready = ready && reserved
	}
	return ready, nil
}

func (p *pod) showsExtendedClaim() bool {
	if p.held.extended == nil {
		return p.Devices.ExtendedClaim == ""
	}
	return p.Devices.ExtendedClaim == p.held.extended.ResourceClaimName
}

// extendedTimeout is how long a pod's status gets to show what the API server has accepted for it.
const extendedTimeout = 30 * time.Second

// patchExtendedClaim tells the kubelet which claim serves the pod's extended resources, or that none does any more.
func (s *state) patchExtendedClaim(p *pod) {
	held, version := p.held, p.Version
	if held == nil || p.showsExtendedClaim() || held.patchedVersion == version {
		return
	}
	held.patchedVersion = version
	text := patch.ExtendedClaim(p.UID, version, held.extended)
	s.write(opDevice, func(ctx context.Context, api writer) error { return api.Patch(ctx, client.Pods, p.name, text) }, func(err error) {
		delay := time.Duration(0)
		if err == nil {
			err = errors.New("its status does not show the claim for its extended resources; is the feature DRAExtendedResource on?")
			delay = extendedTimeout
		} else if apierrors.IsConflict(err) {
			delay = extendedTimeout
		}
		s.after(delay, func() {
			if p.held == held && p.phase == provisioning && !p.showsExtendedClaim() {
				s.devicesFailed(p, err)
			}
		})
	})
}

func (s *state) devicesFailed(p *pod, err error) {
	s.failed(p, "Reserving its devices on "+p.node, err)
	s.retryLater(p)
}

// claimantChanged has a pod looked at in the next pass, if it may have devices.
func (s *state) claimantChanged(p *pod) {
	if p.variant.devices.Possible {
		s.changedClaimants.Insert(p)
		s.ledger.Touch(p.id(), p.Devices.Claims)
	}
}

// settleDevices acts on the changes to claims and to their pods: first on the pods, and then on the claims.
func (s *state) settleDevices() {
	// Indexing reads every slice, so it waits until some pod needs it.
	if s.deviceVariants > 0 && s.objects.IndexDevices() {
		s.ledger.SetCatalog(s.objects.Catalog())
	}
	var toWrite []name
	for s.ledger.HasChanges() || len(s.changedClaimants) > 0 {
		claims, mayHelp := s.ledger.TakeChanges()
		s.changes.devices = s.changes.devices || mayHelp
		pods := s.changedClaimants
		s.changedClaimants = sets.Set[*pod]{}
		for _, claim := range claims {
			for p := range s.claimants[claim] {
				pods.Insert(p)
			}
			if owner := s.find(ledger.OwnerOf(s.ledger.Claim(claim))); owner != nil {
				pods.Insert(owner)
			}
		}
		for _, p := range byArrival(pods) {
			s.reviewClaimant(p)
		}
		toWrite = append(toWrite, claims...)
	}
	for _, claim := range toWrite {
		s.writeClaim(claim)
	}
}

func (s *state) reviewClaimant(p *pod) {
	if !p.variant.devices.Possible {
		return // it has been bound
	}
	switch p.phase {
	case awaitingClaims:
		s.enqueue(p)
	case queued, heldForGang:
		if s.hasLeftOverDevices(p) || s.deviceRequests(p) != p.variant.devices {
			s.release(p)
		}
	case provisioning:
		s.patchExtendedClaim(p)
		s.checkProvisioning(p)
	case reserved, retryingBind:
		if ready, _ := s.devicesReady(p); !ready {
			s.release(p)
		}
	}
}

// deviceRequests is the zero value unless the pod is this scheduler's to place or to explain.
func (s *state) deviceRequests(p *pod) watch.DeviceRequests {
	if p.Devices == nil || !s.serves(p) {
		return watch.DeviceRequests{}
	}
	return p.Devices.Requests(p.UID, s.ledger.Claim)
}

func (s *state) hasLeftOverDevices(p *pod) bool { return s.ledger.LeftOver(p.id(), p.Devices.Claims) }

var givingBack = diagnosis{
	reason: reason(model.CategoryDevices),
	cause:  because("Devices were reserved for it in an earlier attempt. It is tried again once they have been given back."),
}

// awaitsClaims keeps a pod out of the queue while its claims are not fit to be allocated, and reports whether it does.
func (s *state) awaitsClaims(p *pod) bool {
	if s.deviceRequests(p) != p.variant.devices {
		s.classify(p)
	}
	switch leftOver := s.hasLeftOverDevices(p); {
	case leftOver && s.observing:
		s.setDiagnosis(p, diagnosis{
			reason: reasonSchedulable, cause: because("It has been given devices; it is waiting for its scheduler, %s.", p.Scheduler),
		})
	case leftOver:
		p.enter(awaitingClaims)
		// An error is worth more to the reader, and a second copy of this would undo what keeps the message new.
		if p.diagnosis.reason != reasonError && p.diagnosis.cause != givingBack.cause {
			s.setDiagnosis(p, givingBack)
		}
		s.queueStatusPatch(p)
	case p.variant.devices.ClaimMissing && s.now().Before(p.firstSeenAt.Add(announceAfter)):
		// The controller mostly makes the claim at once, and then there is nothing to report.
		s.after(p.firstSeenAt.Add(announceAfter).Sub(s.now()), func() { s.reviewClaimant(p) })
	default:
		return false
	}
	p.enter(awaitingClaims)
	return true
}

// mayYetBeBound reports whether a binding of the pod's present version may be on its way. Devices that are reserved for a
// pod when berth first sees it can be the sign of an earlier scheduler's. Writing the pod's status makes the server refuse it.
func (s *state) mayYetBeBound(p *pod) bool {
	return p.phase == bindUnknown || p.phase == awaitingClaims && p.Version == p.firstVersion && s.hasLeftOverDevices(p)
}

// mustGiveBack reports whether devices can safely be taken from a pod.
func (s *state) mustGiveBack(id ledger.Pod) bool {
	p := s.find(id)
	return p != nil && (p.phase == awaitingClaims || p.phase == backingOff) && p.Version != p.firstVersion
}
