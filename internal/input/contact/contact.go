// Package contact tracks whether berth can still hear a server, for the commands that run until they are stopped.
// Without it, a server that has gone would look like one on which nothing changes.
package contact

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Status says whether berth's view of a server is current.
type Status struct {
	// Server is how a sentence calls it, as in "the API server".
	Server string
	// Last is the latest time at which that view was known to be current.
	Last time.Time
	// Lost is why contact counts as lost, and nil while it does not.
	Lost error
}

// Describe words a loss of contact.
func (s Status) Describe() string {
	return fmt.Sprintf("berth has not been in full contact with %s since %s (%s ago): %v",
		s.Server, english.Time(s.Last), time.Since(s.Last).Round(time.Second), s.Lost)
}

// Live returns a plan with how fresh it is.
func (s Status) Live(plan *api.Plan) *api.LivePlan {
	return &api.LivePlan{Plan: plan, Server: s.Server, Stale: s.Lost != nil, LastContact: s.Last.UTC().Truncate(time.Second)}
}

// Tracker follows the contact with one server. It is safe for concurrent use.
type Tracker struct {
	server     string
	staleAfter time.Duration

	mutex sync.Mutex
	// ping holds the time of the last answer, and what became of the ping after it.
	ping interruption
	// streams holds those that are not delivering, by name.
	streams map[string]interruption
}

type interruption struct {
	since time.Time
	cause error
}

var errNoAnswer = errors.New("it does not answer")

// NewTracker starts from a server that has just answered.
func NewTracker(server string, staleAfter time.Duration) *Tracker {
	return &Tracker{server: server, staleAfter: staleAfter, ping: interruption{time.Now(), errNoAnswer}, streams: map[string]interruption{}}
}

// StaleAfter is how long it takes for contact to count as lost.
func (t *Tracker) StaleAfter() time.Duration { return t.staleAfter }

// Interrupted records that a stream of changes has delivered nothing reliable since some time. A server
// can answer pings and still refuse a stream. Until Resumed, the earliest time and the latest cause are kept.
func (t *Tracker) Interrupted(stream string, since time.Time, cause error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if earlier, known := t.streams[stream]; known && earlier.since.Before(since) {
		since = earlier.since
	}
	t.streams[stream] = interruption{since, fmt.Errorf("the watch of %s is down: %w", stream, cause)}
}

// Resumed records that a stream has caught up.
func (t *Tracker) Resumed(stream string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.streams, stream)
}

// Status is worked out when asked for, so it is right even while a ping hangs.
func (t *Tracker) Status() Status {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	oldest := t.ping
	for _, stream := range t.streams {
		if stream.since.Before(oldest.since) {
			oldest = stream
		}
	}
	status := Status{Server: t.server, Last: oldest.since}
	switch {
	case time.Since(t.ping.since) > t.staleAfter:
		status.Lost = t.ping.cause
	case time.Since(oldest.since) > t.staleAfter:
		status.Lost = oldest.cause
	}
	return status
}

// pingsPerPeriod lets two pings in a row fail before contact counts as lost.
const pingsPerPeriod = 4

// Run pings the server until the context ends, and tells of each loss of contact and each return.
func (t *Tracker) Run(ctx context.Context, ping func(context.Context) error, changed func(Status)) {
	var pinging sync.WaitGroup
	defer pinging.Wait()
	pinging.Go(func() {
		repeat(ctx, t.staleAfter/pingsPerPeriod, func() { t.send(ctx, ping) })
	})
	lost := false
	repeat(ctx, min(time.Second, t.staleAfter/pingsPerPeriod), func() {
		status := t.Status()
		if lost != (status.Lost != nil) {
			lost = !lost
			changed(status)
		}
	})
}

func (t *Tracker) send(ctx context.Context, ping func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, t.staleAfter/2)
	defer cancel()
	err := ping(ctx)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case err == nil:
		t.ping = interruption{time.Now(), errNoAnswer}
	case ctx.Err() != nil:
		t.ping.cause = errNoAnswer
	default:
		t.ping.cause = err
	}
}

func repeat(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
