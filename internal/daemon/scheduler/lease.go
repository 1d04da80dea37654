package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// leases is the part of the API server that an election needs.
type leases interface {
	Lease(context.Context, name) (*coordinationv1.Lease, error)
	PutLease(context.Context, *coordinationv1.Lease) (*coordinationv1.Lease, error)
}

// elector follows the usual protocol for a Lease. client-go's does too, but cannot say
// whether the lease is good at this instant, and links in every API group's client.
//
// Clocks need only run at one rate. A rival waits the whole duration from when it saw
// the last renewal, and the holder stops at two thirds of it from when it sent that.
type elector struct {
	api      leases
	name     name
	identity string
	duration time.Duration
	log      *slog.Logger
	failed   func()

	// seen is the lease as last read or written, and seenAt when it last differed.
	seen    *coordinationv1.Lease
	seenAt  time.Time
	renewed atomic.Pointer[time.Time]
}

var errNotLeader = errors.New("the lease is no longer held")

func (e *elector) retryPeriod() time.Duration { return e.duration * 2 / 15 }

// expiry is the earliest that a rival can take over.
func (e *elector) expiry() time.Time { return e.renewed.Load().Add(e.duration) }

func (e *elector) cutOff() time.Time { return e.expiry().Add(-e.duration / 3) }

// check fails once this process may no longer write. It goes by the clock, so it is right even
// just after the process was paused, though not if the whole machine was.
func (e *elector) check() error {
	if time.Now().Before(e.cutOff()) {
		return nil
	}
	return errNotLeader
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease == nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// tryAcquire takes the lease if it is free, or has gone unrenewed for as long as its holder said.
func (e *elector) tryAcquire(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, e.duration*2/3)
	defer cancel()
	now, err := e.api.Lease(ctx, e.name)
	if apierrors.IsNotFound(err) {
		// The holder of a lease that was deleted may not know yet.
		now = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: e.name.Namespace, Name: e.name.Name}}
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
	lasts := e.duration
	if seconds := now.Spec.LeaseDurationSeconds; seconds != nil {
		lasts = time.Duration(*seconds) * time.Second
	}
	if holder := holderOf(now); holder != "" && holder != e.identity && time.Since(e.seenAt) < lasts {
		return false, nil
	}
	taken := now.DeepCopy()
	taken.Spec.HolderIdentity, taken.Spec.AcquireTime = &e.identity, new(metav1.NowMicro())
	taken.Spec.LeaseDurationSeconds = new(int32((e.duration + time.Second - 1) / time.Second))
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

func (e *elector) put(ctx context.Context, lease *coordinationv1.Lease) error {
	sent := time.Now()
	lease.Spec.RenewTime = new(metav1.NewMicroTime(sent))
	written, err := e.api.PutLease(ctx, lease)
	if err == nil {
		e.seen, e.seenAt = written, time.Now()
		e.renewed.Store(&sent)
	}
	return err
}

// acquire waits for the lease, unless the context ends first.
func (e *elector) acquire(ctx context.Context) bool {
	for sleep(ctx, e.retryPeriod()) {
		acquired, err := e.tryAcquire(ctx)
		e.logError(ctx, err)
		if acquired {
			return true
		}
	}
	return false
}

// hold renews the lease until it is lost or the context ends.
func (e *elector) hold(ctx context.Context) {
	for sleep(ctx, min(e.retryPeriod(), time.Until(e.cutOff()))) && e.check() == nil {
		attempt, cancel := context.WithDeadline(ctx, e.cutOff())
		err := e.rewrite(attempt, e.identity)
		cancel()
		if errors.Is(err, errNotLeader) {
			return
		}
		e.logError(ctx, err)
	}
}

// rewrite renews the lease for a holder, or for none, if it is still this one's.
func (e *elector) rewrite(ctx context.Context, holder string) error {
	lease := e.seen.DeepCopy()
	lease.Spec.HolderIdentity = &holder
	err := e.put(ctx, lease)
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	// An earlier renewal may have taken effect unseen.
	lease, err = e.api.Lease(ctx, e.name)
	if apierrors.IsNotFound(err) || err == nil && holderOf(lease) != e.identity {
		return errNotLeader
	} else if err != nil {
		return err
	}
	lease.Spec.HolderIdentity = &holder
	return e.put(ctx, lease)
}

// resign lets a rival take over at once. Nothing may be under way.
func (e *elector) resign() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	return e.rewrite(ctx, "")
}

func (e *elector) logError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		e.failed()
		e.log.Warn("cannot use the lease", "lease", e.name.String(), "error", err)
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
