package client

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/internal/input/contact"
)

// supervisor opens the streams of one watch, one after another, and tells a tracker whether they deliver.
// The reflector retries for ever without a word, and cannot tell a quiet stream from a dead one.
type supervisor struct {
	tracker *contact.Tracker
	name    string
	// lifetime is when the server is asked to end a stream. That it does so shows that a quiet stream was alive.
	lifetime time.Duration
	// heard is when a stream last showed that it was alive.
	heard atomic.Pointer[time.Time]
	// suspect is set once a stream has outlived that in silence. That the next one opens then proves nothing.
	suspect atomic.Bool
}

// settleTime is how long a stream must stay open to count. One that is going to be refused can still open first.
const settleTime = 500 * time.Millisecond

var (
	errStreamEnded  = errors.New("it keeps ending, or cannot be opened again")
	errStreamSilent = errors.New("the server sends nothing on it")
)

// supervise has the subscription's lists, failures and streams tell its Contact how the watch stands.
func (s *Subscription[T, V]) supervise(open cache.WatchFuncWithContext) cache.WatchFuncWithContext {
	streams := &supervisor{tracker: s.Contact, name: s.Resource.String(), lifetime: 2 * s.Contact.StaleAfter()}
	begin := sync.OnceFunc(streams.begin)
	deliver := s.Deliver
	failed := s.Failed
	s.Deliver = func(changes []Change[V]) {
		begin()
		deliver(changes)
	}
	s.Failed = func(err error) {
		streams.tracker.Interrupted(streams.name, time.Now(), err)
		failed(err)
	}
	return func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return streams.open(ctx, options, open)
	}
}

// begin counts the first list as contact. A later one is no sign that the watch works again.
func (s *supervisor) begin() {
	now := time.Now()
	s.heard.Store(&now)
	s.tracker.Resumed(s.name)
	s.tracker.Interrupted(s.name, now, errStreamEnded)
}

// patience is how long a stream may be silent, or take to open.
func (s *supervisor) patience() time.Duration { return s.lifetime * 3 / 2 }

// open returns a stream that ends if it goes silent.
func (s *supervisor) open(ctx context.Context, options metav1.ListOptions, request cache.WatchFuncWithContext) (watch.Interface, error) {
	// A stream that begins with the whole list may need far longer.
	listing := options.SendInitialEvents != nil
	if !listing {
		options.TimeoutSeconds = new(int64(s.lifetime.Seconds()))
	}
	requestCtx, cancel := context.WithCancel(ctx)
	opening := time.AfterFunc(s.patience(), cancel)
	stream, err := request(requestCtx, options)
	opening.Stop()
	if err != nil {
		cancel()
		return nil, err
	}
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer cancel()
		defer stream.Stop()
		since, cause := s.forward(stream, events, proxy.StopChan(), listing)
		if ctx.Err() == nil {
			s.tracker.Interrupted(s.name, since, cause)
		}
	}()
	return proxy, nil
}

// forward passes events on until the stream ends, and returns until when it delivered and why it ended.
func (s *supervisor) forward(stream watch.Interface, events chan<- watch.Event, stop <-chan struct{}, listing bool) (time.Time, error) {
	opened, hasLifetime := time.Now(), !listing
	silence := time.NewTimer(s.patience())
	defer silence.Stop()
	var settled <-chan time.Time
	if !listing && !s.suspect.Load() {
		settled = time.After(settleTime)
	}
	cause := errStreamEnded
	for {
		select {
		case <-stop:
			return time.Now(), cause
		case <-settled:
			s.tracker.Resumed(s.name)
		case <-silence.C:
			// Nothing asked the server to end this one, so once its list is whole it may well be quiet.
			if !hasLifetime && !listing {
				return time.Now(), cause
			}
			s.suspect.Store(true)
			return *s.heard.Load(), errStreamSilent
		case event, open := <-stream.ResultChan():
			switch {
			case !open:
				if hasLifetime && time.Since(opened) > s.lifetime-settleTime {
					s.heard.Store(new(time.Now()))
					s.suspect.Store(false)
					s.tracker.Resumed(s.name)
				}
				return time.Now(), cause
			case event.Type == watch.Error:
				cause, settled = apierrors.FromObject(event.Object), nil
			case s.suspect.Swap(false) && !listing, endsList(event):
				listing, settled = false, time.After(settleTime)
			}
			select {
			case events <- event:
			case <-stop:
				return time.Now(), cause
			}
			s.heard.Store(new(time.Now()))
			silence.Reset(s.patience())
		}
	}
}

func endsList(event watch.Event) bool {
	return event.Type == watch.Bookmark && event.Object.(metav1.Object).GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}
