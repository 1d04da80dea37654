package scheduler

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// feed is one kind of object, and the way from its watch to a state.
type feed struct {
	resource client.Resource
	// follow calls listed on the loop's goroutine once the state has the first list.
	follow func(l *loop, api *client.API, listed func())
}

func newFeed[T, V any](digest func(*T) *V, apply func(*state, []client.Change[V])) feed {
	resource := client.ResourceOf(object.Of[T]())
	return feed{resource, func(l *loop, api *client.API, listed func()) {
		listed = sync.OnceFunc(listed)
		client.Watch(l.term, api, client.Subscription[T, V]{
			Resource: resource, Digest: digest, Contact: l.contact,
			Failed: func(error) { l.state.metrics.apiErrors.WithLabelValues(string(opWatch)).Inc() },
			Deliver: func(changes []client.Change[V]) {
				l.post(func() {
					apply(l.state, changes)
					listed()
				})
			},
		})
	}}
}

func each[V any](apply func(*state, name, *V)) func(*state, []client.Change[V]) {
	return func(s *state, changes []client.Change[V]) {
		for _, change := range changes {
			apply(s, change.Name, change.Value)
		}
	}
}

func selections(kind string) func(*state, []client.Change[watch.Selection]) {
	return each(func(s *state, key name, selection *watch.Selection) { s.setSelection(kind, key, selection) })
}

func whole[T any](watched *T) *T { return watched }

// setPods queues the oldest first, as a list comes in no useful order.
func (s *state) setPods(changes []client.Change[watch.Pod]) {
	deleted := &watch.Pod{}
	slices.SortFunc(changes, func(a, b client.Change[watch.Pod]) int {
		return cmp.Or(cmp.Or(a.Value, deleted).Created.Compare(cmp.Or(b.Value, deleted).Created), cmp.Compare(a.Name.Name, b.Name.Name))
	})
	each((*state).setPod)(s, changes)
}

// requiredFeeds are all that a decision needs besides pods.
var requiredFeeds = []feed{
	newFeed(watch.ConvertNode, each((*state).setNode)),
	newFeed(whole, each((*state).setNamespace)),
	newFeed(watch.SelectionOfService, selections(object.Service)),
	newFeed(watch.SelectionOfReplicationController, selections(object.ReplicationController)),
	newFeed(watch.SelectionOfReplicaSet, selections(object.ReplicaSet)),
	newFeed(watch.SelectionOfStatefulSet, selections(object.StatefulSet)),
	newFeed(whole, each((*state).setBudget)),
	newFeed(whole, each((*state).setClaim)),
	newFeed(whole, each((*state).setVolume)),
	newFeed(whole, each((*state).setStorageClass)),
	newFeed(whole, each((*state).setCSINode)),
	newFeed(whole, each((*state).setCSIDriver)),
	newFeed(whole, each((*state).setStorageCapacity)),
}

// watch starts on pods last, so that each is shaped once, with all that it depends on known.
func (l *loop) watch(api *client.API, synced func()) {
	first := slices.Concat(requiredFeeds, deviceFeeds)
	s, waiting := l.state, len(first)
	pods := newFeed(func(pod *corev1.Pod) *watch.Pod { return watch.DigestPod(pod, s.Name) }, (*state).setPods)
	for _, f := range first {
		go f.follow(l, api, func() {
			waiting--
			if waiting > 0 {
				return
			}
			s.cluster.Seed(s.random)
			go pods.follow(l, api, func() {
				l.synced.Store(true)
				synced()
				for _, f := range reportFeeds {
					go f.follow(l, api, func() {})
				}
				s.log.Info("read the cluster", "nodes", len(s.cluster.Nodes()), "pods", len(s.pods), "scheduling", !s.observing)
			})
		})
	}
}
