package scheduler

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// The shipped roles are held to the table, so a feed that it lacks would be forbidden.
func TestTheFeedsAreThoseOfTheTableOfKinds(t *testing.T) {
	fed := map[client.Resource]object.Watching{client.Pods: object.WatchedToSchedule}
	for _, f := range requiredFeeds {
		fed[f.resource] = object.WatchedToSchedule
	}
	for _, f := range reportFeeds {
		fed[f.resource] = object.WatchedToReport
	}
	for _, f := range deviceFeeds {
		fed[f.resource] = object.WatchedForDevices
	}
	for _, kind := range object.Kinds {
		if got := fed[client.ResourceOf(kind)]; got != kind.Watching {
			t.Errorf("%s is watched as %d, and the table says %d", kind.Name, got, kind.Watching)
		}
	}
}
