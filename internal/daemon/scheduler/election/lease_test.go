package election

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// leaseServer holds one lease. One candidate at a time can be cut off from it.
type leaseServer struct {
	sync.Mutex
	lease   *coordinationv1.Lease
	version int
	cutOff  string
	// deaf candidates' writes take effect, but they get no answer.
	deaf string
}

type leaseClient struct {
	*leaseServer
	identity string
}

var (
	errUnreachable = errors.New("unreachable")
	errConflict    = apierrors.NewConflict(coordinationv1.Resource("leases"), "", errors.New("the object has been modified"))
	errNotFound    = apierrors.NewNotFound(coordinationv1.Resource("leases"), "")
)

func (c leaseClient) Lease(context.Context, types.NamespacedName) (*coordinationv1.Lease, error) {
	c.Lock()
	defer c.Unlock()
	switch {
	case c.cutOff == c.identity:
		return nil, errUnreachable
	case c.lease == nil:
		return nil, errNotFound
	}
	return c.lease.DeepCopy(), nil
}

func (c leaseClient) PutLease(_ context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	c.Lock()
	defer c.Unlock()
	switch {
	case c.cutOff == c.identity:
		return nil, errUnreachable
	case c.lease == nil && lease.ResourceVersion != "", c.lease != nil && c.lease.ResourceVersion != lease.ResourceVersion:
		return nil, errConflict
	}
	c.version++
	c.lease = lease.DeepCopy()
	c.lease.ResourceVersion = strconv.Itoa(c.version)
	if c.deaf == c.identity {
		c.deaf = ""
		return nil, errUnreachable
	}
	return c.lease.DeepCopy(), nil
}

func TestARivalLeadsOnlyOnceTheLeadersRequestsHaveExpired(t *testing.T) {
	for fault, c := range map[string]struct {
		strike func(*leaseServer)
		loses  bool
	}{
		"cut off":        {func(s *leaseServer) { s.cutOff = "a" }, true},
		"lease deleted":  {func(s *leaseServer) { s.lease = nil }, true},
		"an answer lost": {func(s *leaseServer) { s.deaf = "a" }, false},
	} {
		t.Run(fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &leaseServer{}
				candidate := func(identity string) *Elector {
					return &Elector{
						API: leaseClient{server, identity}, Identity: identity, Duration: 15 * time.Second,
						Log: slog.New(slog.DiscardHandler), Failed: func() {},
					}
				}
				leader, rival := candidate("a"), candidate("b")
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
				defer cancel()
				if !leader.Acquire(ctx) {
					t.Fatal("a free lease was not taken")
				}
				go leader.Hold(ctx)
				time.AfterFunc(time.Minute+time.Second, func() {
					server.Lock()
					defer server.Unlock()
					c.strike(server)
				})
				if acquired := rival.Acquire(ctx); acquired != c.loses || (leader.Check() != nil) != c.loses {
					t.Fatalf("the rival leads: %v; the leader says: %v", acquired, leader.Check())
				}
				if c.loses && time.Now().Before(leader.Expiry()) {
					t.Errorf("the rival leads %s before the leader's requests expire", time.Until(leader.Expiry()))
				}
			})
		})
	}
}
