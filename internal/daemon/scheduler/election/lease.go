// Package election elects one leader among a scheduler's replicas, through a Lease.
package election

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Leases is the part of the API server that an election needs.
type Leases interface {
	Lease(context.Context, types.NamespacedName) (*coordinationv1.Lease, error)
	PutLease(context.Context, *coordinationv1.Lease) (*coordinationv1.Lease, error)
}

// Elector follows the usual protocol for a Lease. client-go's does too, but cannot say
// whether the lease is good at this instant, and links in every API group's client.
//
// Clocks need only run at one rate. A rival waits the whole duration from when it saw
// the last renewal, and the holder stops at two thirds of it from when it sent that.
type Elector struct {
	API      Leases
	Name     types.NamespacedName
	Identity string
	Duration time.Duration
	Log      *slog.Logger
	// Failed is told of each request that fails.
	Failed func()

	// seen is the lease as last read or written, and seenAt when it last differed.
	seen    *coordinationv1.Lease
	seenAt  time.Time
	renewed atomic.Pointer[time.Time]
}

var errNotLeader = errors.New("the lease is no longer held")

func (e *Elector) retryPeriod() time.Duration { return e.Duration * 2 / 15 }

// Expiry is the earliest that a rival can take over.
func (e *Elector) Expiry() time.Time { return e.renewed.Load().Add(e.Duration) }

func (e *Elector) cutOff() time.Time { return e.Expiry().Add(-e.Duration / 3) }

// Check fails once this process may no longer write. It goes by the clock, so it is right even
// just after the process was paused, though not if the whole machine was.
func (e *Elector) Check() error {
	if time.Now().Before(e.cutOff()) {
		return nil
	}
	return errNotLeader
}

// Holder returns who had the lease when it was last read or written.
func (e *Elector) Holder() string { return holderOf(e.seen) }

func holderOf(lease *coordinationv1.Lease) string {
	if lease == nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// TryAcquire takes the lease if it is free, or has gone unrenewed for as long as its holder said.
func (e *Elector) TryAcquire(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Duration*2/3)
	defer cancel()
	now, err := e.API.Lease(ctx, e.Name)
	if apierrors.IsNotFound(err) {
		// The holder of a lease that was deleted may not know yet.
		now = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: e.Name.Namespace, Name: e.Name.Name}}
		err = nil
		if e.seen != nil {
			now.Spec = e.seen.Spec
		}
	}
	if err != nil {
		return false, err
	}
	if e.seen == nil || e.seen.ResourceVersion != now.ResourceVersion {
		e.seen, e.seenAt = now, time.Now()
	}
	lasts := e.Duration
	if seconds := now.Spec.LeaseDurationSeconds; seconds != nil {
		lasts = time.Duration(*seconds) * time.Second
	}
	if holder := holderOf(now); holder != "" && holder != e.Identity && time.Since(e.seenAt) < lasts {
		return false, nil
	}
	taken := now.DeepCopy()
	taken.Spec.HolderIdentity, taken.Spec.AcquireTime = &e.Identity, new(metav1.NowMicro())
	taken.Spec.LeaseDurationSeconds = new(int32((e.Duration + time.Second - 1) / time.Second))
	taken.Spec.LeaseTransitions = new(int32)
	if now.Spec.LeaseTransitions != nil {
		*taken.Spec.LeaseTransitions = *now.Spec.LeaseTransitions + 1
	}
	err = e.put(ctx, taken)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}

func (e *Elector) put(ctx context.Context, lease *coordinationv1.Lease) error {
	sent := time.Now()
	lease.Spec.RenewTime = new(metav1.NewMicroTime(sent))
	written, err := e.API.PutLease(ctx, lease)
	if err == nil {
		e.seen, e.seenAt = written, time.Now()
		e.renewed.Store(&sent)
	}
	return err
}

// Acquire waits for the lease, unless the context ends first.
func (e *Elector) Acquire(ctx context.Context) bool {
	for Sleep(ctx, e.retryPeriod()) {
		acquired, err := e.TryAcquire(ctx)
		e.LogError(ctx, err)
		if acquired {
			return true
		}
	}
	return false
}

// Hold renews the lease until it is lost or the context ends.
func (e *Elector) Hold(ctx context.Context) {
	for Sleep(ctx, min(e.retryPeriod(), time.Until(e.cutOff()))) && e.Check() == nil {
		attempt, cancel := context.WithDeadline(ctx, e.cutOff())
		err := e.rewrite(attempt, e.Identity)
		cancel()
		if errors.Is(err, errNotLeader) {
			return
		}
		e.LogError(ctx, err)
	}
}

// rewrite renews the lease for a holder, or for none, if it is still this one's.
func (e *Elector) rewrite(ctx context.Context, holder string) error {
	lease := e.seen.DeepCopy()
	lease.Spec.HolderIdentity = &holder
	err := e.put(ctx, lease)
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	// An earlier renewal may have taken effect unseen.
	lease, err = e.API.Lease(ctx, e.Name)
	if apierrors.IsNotFound(err) || err == nil && holderOf(lease) != e.Identity {
		return errNotLeader
	} else if err != nil {
		return err
	}
	lease.Spec.HolderIdentity = &holder
	return e.put(ctx, lease)
}

const resignTimeout = 5 * time.Second

// Resign lets a rival take over at once. Nothing may be under way.
func (e *Elector) Resign() error {
	ctx, cancel := context.WithTimeout(context.Background(), resignTimeout)
	defer cancel()
	return e.rewrite(ctx, "")
}

// LogError reports an error, unless there is none or the context has ended.
func (e *Elector) LogError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		e.Failed()
		e.Log.Warn("cannot use the lease", "lease", e.Name.String(), "error", err)
	}
}

// Sleep reports whether the time passed before the context ended.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
