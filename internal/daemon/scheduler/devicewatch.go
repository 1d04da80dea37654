package scheduler

import (
	"errors"
	"fmt"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/internal/daemon/scheduler/election"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// deviceFeeds are what pods with device claims need. A cluster may not serve them, or an older role not allow them,
// and then only those pods wait.
var deviceFeeds = []feed{
	newDeviceFeed(func(s *state, key name, claim *resourcev1.ResourceClaim) { s.ledger.Set(key, claim) }),
	newDeviceFeed(func(s *state, key name, slice *resourcev1.ResourceSlice) { s.objects.SetResourceSlice(key.Name, slice) }),
	newDeviceFeed(func(s *state, key name, class *resourcev1.DeviceClass) { s.objects.SetDeviceClass(key.Name, class) }),
	newDeviceFeed(func(s *state, key name, rule *resourcev1.DeviceTaintRule) {
		s.objects.SetDeviceTaintRule(key.Name, rule)
	}),
}

// newDeviceFeed counts as listed at its first failure too, so that it never holds up the start.
func newDeviceFeed[T any](apply func(*state, name, *T)) feed {
	kind, watched := object.Of[T](), newFeed(whole[T], each(apply))
	return feed{watched.resource, func(l *loop, api *client.API, listed func()) {
		listed = sync.OnceFunc(listed)
		for failures := 1; ; failures++ {
			err := api.Probe(l.term, watched.resource)
			if err == nil {
				break
			}
			l.post(func() {
				l.state.deviceKindUnread(kind, err)
				listed()
			})
			pause := backoff(failures)
			if apierrors.IsForbidden(err) || errors.Is(err, client.ErrNotServed) {
				pause = askAgainAfter
			}
			if !election.Sleep(l.term, pause) {
				return
			}
		}
		watched.follow(l, api, func() {
			l.state.deviceKindListed(kind)
			listed()
		})
	}}
}

// deviceKindUnread words the cause for a pod's owner, and so leaves the server's answer to the log.
func (s *state) deviceKindUnread(kind *object.Kind, err error) {
	why, log := fmt.Sprintf("berth cannot allocate devices until it can list %s; its log has the error", kind.Resource()), s.log.Warn
	switch notServed := errors.Is(err, client.ErrNotServed); {
	case notServed && kind.Name == object.DeviceTaintRule:
		why = "" // then there are no rules
	case notServed:
		why, log = fmt.Sprintf("berth cannot allocate devices, since the cluster does not serve %s", object.DeviceAPI), s.log.Debug
	case apierrors.IsForbidden(err):
		why = fmt.Sprintf("berth cannot allocate devices without permission to list and watch %s, which the roles in deploy/ give",
			kind.Resource())
	}
	if s.objects.SetUnread(kind.Name, why) && why != "" {
		log("cannot watch a kind, so pods that claim devices wait", "resource", kind.Resource().String(), "error", err)
	}
}

func (s *state) deviceKindListed(kind *object.Kind) {
	s.objects.SetUnread(kind.Name, "")
	if kind.Name == object.ResourceClaim {
		s.ledger.Fence()
	}
}
