package scheduler

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/berth-scheduler/berth/internal/input/contact"
)

// operation is a kind of request, as a metric's label.
type operation string

const (
	opBind   operation = "bind"
	opStatus operation = "status"
	opEvict  operation = "evict"
	opVolume operation = "volume"
	opDevice operation = "device"
	opEvent  operation = "event"
	opWatch  operation = "watch"
	opLease  operation = "lease"
)

var operations = []operation{opBind, opStatus, opEvict, opVolume, opDevice, opEvent, opWatch, opLease}

// loop runs one state, from a fresh reading of the cluster until the end of a term: one spell as leader or as observer.
type loop struct {
	state *state
	// term ends when the right to write does, and takes every request with it.
	term context.Context
	api  writer
	// deadline returns when a request that is sent now must have been given up.
	deadline func() time.Time
	// Events have an allowance of their own, so that they never delay a binding.
	limiter, eventLimiter flowcontrol.RateLimiter

	contact *contact.Tracker
	inbox   chan func()
	// synced is set once the state holds the whole cluster.
	synced atomic.Bool
	writes int
}

func (s *Scheduler) newLoop(term context.Context, api writer, deadline func() time.Time) *loop {
	limiter := func() flowcontrol.RateLimiter {
		return flowcontrol.NewTokenBucketRateLimiter(s.QPS, max(1, int(2*s.QPS)))
	}
	l := &loop{term: term, api: api, deadline: deadline, limiter: limiter(), eventLimiter: limiter(), inbox: make(chan func(), 1024)}
	l.contact = s.contact
	l.state = newState(&s.Config, l, s.metrics, api == nil, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
	return l
}

// post has a function run on the loop's goroutine, unless the term ends first.
func (l *loop) post(work func()) {
	select {
	case l.inbox <- work:
	case <-l.term.Done():
	}
}

func (l *loop) now() time.Time { return time.Now() }

func (l *loop) after(delay time.Duration, then func()) {
	time.AfterFunc(delay, func() { l.post(then) })
}

func (l *loop) write(kind operation, request func(context.Context, writer) error, done func(error)) (cancel func()) {
	ctx, cancel := context.WithCancel(l.term)
	limiter := l.limiter
	if kind == opEvent {
		limiter = l.eventLimiter
	}
	l.writes++
	go func() {
		defer cancel()
		err := limiter.Wait(ctx)
		if err == nil {
			ctx, stop := context.WithDeadline(ctx, l.deadline())
			err = request(ctx, l.api)
			stop()
		}
		if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			l.state.metrics.apiErrors.WithLabelValues(string(kind)).Inc()
		}
		l.post(func() {
			l.writes--
			done(err)
		})
	}()
	return cancel
}

// run schedules until it is told to stop, or the term ends.
func (l *loop) run(stop context.Context) {
	l.after(sweepInterval, l.state.sweep)
	more := false
	for stop.Err() == nil && l.term.Err() == nil {
		if !more {
			select {
			case work := <-l.inbox:
				work()
			case <-stop.Done():
				return
			case <-l.term.Done():
				return
			}
		}
		for range len(l.inbox) {
			(<-l.inbox)()
		}
		more = l.synced.Load() && l.state.pass()
	}
}

// drainTimeout is well within the 30 seconds that a pod gets to stop.
const drainTimeout = 5 * time.Second

// drain decides nothing more, but lets what has been decided be written. It
// reports whether the fate of every binding is then known.
func (l *loop) drain() (allKnown bool) {
	s, timeout := l.state, time.After(drainTimeout)
	s.sendReports()
	for l.writes > 0 {
		select {
		case work := <-l.inbox:
			work()
			s.sendReports()
		case <-timeout:
			return s.allBindsKnown()
		case <-l.term.Done():
			return false
		}
	}
	return s.allBindsKnown()
}

func (s *state) allBindsKnown() bool {
	for _, p := range s.pods {
		if p.phase == binding || p.phase == bindUnknown {
			return false
		}
	}
	return true
}
