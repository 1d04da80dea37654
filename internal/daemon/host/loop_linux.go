package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// loop runs a round whenever something has changed, until everything has stopped.
func (h *host) loop(files *fileWatcher, signals <-chan os.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel()
	// A node that is short already must take no replica, or a bare Pod would be evicted for good.
	h.watchCgroups(ctx)
	h.watchDisks(ctx)
	watchers.Go(func() { files.follow(ctx, h.reload) })
	watchers.Go(func() { repeat(ctx, h.watchCgroups) })
	watchers.Go(func() { repeat(ctx, h.watchDisks) })
	for h.round() {
		var due <-chan time.Time
		h.locked(func() {
			if !h.retryAt.IsZero() {
				due = time.After(time.Until(h.retryAt))
			}
		})
		select {
		case <-due:
		case <-h.wakeup:
			// One round serves a burst of changes.
			time.Sleep(20 * time.Millisecond)
		case <-signals:
			h.locked(func() {
				if h.stopping {
					h.endGrace()
				} else {
					h.say("stopping %s; a second signal kills them", english.Count(len(h.holdingRoom()), "replica"))
					h.noteVolumeUsers()
				}
				h.stopping = true
			})
		}
	}
}

// round brings the machine a step nearer to the files, and says whether there is more to do.
func (h *host) round() (more bool) {
	h.locked(func() {
		h.retryAt = time.Time{}
		if !h.stopping {
			h.reconcile()
			h.sizeNodes()
			return
		}
		for _, r := range slices.Clone(h.replicas) {
			if !h.keptAfterStop(r) {
				h.stop(r, "")
			}
		}
	})
	// A replica is on record before it starts, or the next up could start it again.
	err := h.save()
	h.locked(func() {
		if err != nil {
			h.warnOnce("the state cannot be saved, so no new replica starts until it can: " + cmp.Or(errors.Unwrap(err), err).Error())
			h.retry(time.Now().Add(time.Second))
		}
		for _, r := range h.holdingRoom() {
			if r.cancel == nil && (err == nil || r.adopted || r.Phase == state.Terminating) {
				h.startWorker(r)
			}
		}
		more = !h.stopping || slices.ContainsFunc(h.replicas, func(r *replica) bool { return !h.keptAfterStop(r) })
	})
	return more
}

func (h *host) retry(at time.Time) {
	if h.retryAt.IsZero() || at.Before(h.retryAt) {
		h.retryAt = at
	}
}

// sleep says whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// repeat looks once a second, or less often if that would take more than a fifth of the time.
func repeat(ctx context.Context, look func(context.Context)) {
	for more := true; more; {
		began := time.Now()
		look(ctx)
		more = sleep(ctx, max(time.Second, min(4*time.Since(began), 10*time.Second)))
	}
}
