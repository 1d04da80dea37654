package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/election"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// reportFeeds tell the page why pods are not created or started. No decision depends on
// them, so berth runs without the right to watch them, and does not wait for them.
var reportFeeds = []feed{
	newOptionalFeed("type=Warning", watch.DigestEvent, each(func(s *state, key name, event *watch.Event) {
		s.reported.SetEvent(key, event)
	})),
	newOptionalFeed("", watch.DigestDaemonSet, controllers(object.DaemonSet)),
	newOptionalFeed("", watch.DigestJob, controllers(object.Job)),
}

func controllers(kind string) func(*state, []client.Change[watch.Controller]) {
	return each(func(s *state, key name, c *watch.Controller) { s.reported.SetController(kind, key, c) })
}

// askAgainAfter is how soon a right that was granted late takes effect.
const askAgainAfter = time.Minute

func newOptionalFeed[T, V any](fields string, digest func(*T) *V, apply func(*state, []client.Change[V])) feed {
	resource := client.ResourceOf(object.Of[T]())
	return feed{resource, func(l *loop, api *client.API, _ func()) {
		s := l.state
		unwatched := func(err error) { l.post(func() { s.setUnwatched(resource, err) }) }
		for err := api.Probe(l.term, resource); err != nil; err = api.Probe(l.term, resource) {
			unwatched(err)
			if !election.Sleep(l.term, askAgainAfter) {
				return
			}
		}
		client.Watch(l.term, api, client.Subscription[T, V]{
			Resource: resource, Fields: fields, Digest: digest,
			Failed: func(err error) {
				s.metrics.apiErrors.WithLabelValues(string(opWatch)).Inc()
				unwatched(err)
			},
			Opened: func() { unwatched(nil) },
			Deliver: func(changes []client.Change[V]) {
				l.post(func() { apply(s, changes) })
			},
		})
	}}
}

// setUnwatched takes why one of the reportFeeds cannot be watched, or nil once it can.
func (s *state) setUnwatched(resource client.Resource, err error) {
	if err == nil {
		delete(s.unwatched, resource.String())
		return
	}
	if s.unwatched[resource.String()] == nil {
		s.log.Warn("cannot watch a kind, so the page may miss pods that are not created or started",
			"resource", resource.String(), "error", err)
	}
	s.unwatched[resource.String()] = err
}

func (s *state) unwatchedNotes() (notes []note.Note) {
	for _, resource := range slices.Sorted(maps.Keys(s.unwatched)) {
		n := note.NotWatched.New("berth cannot watch %s, and assumes that they report no failure to create or start a pod: %v",
			resource, s.unwatched[resource])
		notes = append(notes, n.About(note.Subject{Kind: "Resource", Name: resource}))
	}
	return notes
}

func (s *state) livePods(yield func(*watch.Pod) bool) {
	for _, p := range s.pods {
		if !yield(p.Pod) {
			return
		}
	}
}
