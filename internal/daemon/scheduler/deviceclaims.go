package scheduler

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *state) writeClaim(claim name) {
	if s.observing {
		return
	}
	w := s.ledger.NextWrite(claim, s.mustGiveBack)
	if w == nil {
		return
	}
	s.claimWrites++
	s.write(opDevice, func(ctx context.Context, api writer) error { return w.Send(ctx, api) }, func(err error) {
		s.claimWrites--
		if err == nil {
			return
		}
		waiting, failures := s.ledger.Failed(w)
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
			s.after(watchLag+backoff(failures), func() { s.ledger.Retry(w) })
			return
		}
		s.after(backoff(failures), func() { s.ledger.Retry(w) })
		s.log.Warn("cannot update a ResourceClaim", "claim", claim.String(), "error", err)
		failed := sets.Set[*pod]{}
		for _, id := range waiting {
			failed.Insert(s.find(id))
		}
		for _, p := range byArrival(failed) {
			if p.phase == provisioning {
				s.devicesFailed(p, fmt.Errorf("writing ResourceClaim %s: %w", claim.Name, err))
			}
		}
	})
}

// deallocateForRoom takes the devices from shared claims that no pod uses, if that lets some pods be placed.
// It reports whether it does. It tries each claim alone before all of them together.
func (s *state) deallocateForRoom(entry *queueEntry, pods []*pod, need int, mayPreempt bool) bool {
	var unused []name
	for _, p := range pods {
		if !s.observing && p.variant.devices.Possible {
			for _, claim := range p.Devices.Claims {
				if s.ledger.Unused(claim) != nil && !slices.Contains(unused, claim) {
					unused = append(unused, claim)
				}
			}
		}
	}
	choices := slices.Collect(slices.Chunk(unused, 1))
	if len(unused) > 1 {
		choices = append(choices, unused)
	}
	for _, claims := range choices {
		c := s.newCycle(entry)
		for _, claim := range claims {
			c.cluster.Release([]*model.DeviceAllocation{s.ledger.Unused(claim)})
		}
		c.assignAll(pods)
		helps := len(c.assignments) >= max(need, 1) || mayPreempt && c.assignByPreempting(need)
		c.end()
		if helps {
			for _, claim := range claims {
				s.ledger.Deallocate(claim)
			}
			return true
		}
	}
	return false
}
