package host

import (
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

func barePod(name string) string {
	return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: app, image: app}]}}\n"
}

// twoPods has a hog and a bystander running on node-1.
func twoPods(t *testing.T) (r *rehearsal, hog, bystander *replica) {
	r = rehearse(t, 1)
	r.Thresholds = evict.DefaultThresholds()
	r.apply(pool(1) + barePod("hog") + barePod("bystander"))
	r.settle()
	named := func(name string) *replica { return r.where(func(rep *replica) bool { return rep.Name == name })[0] }
	return r, named("hog"), named("bystander")
}

func (r *rehearsal) runOutOf(signal evict.Signal) {
	r.handlePressure(time.Now().Add(time.Second), []signalReading{readingOf(signal, "node-1", 1<<30, 1<<30)})
}

func TestAReplicaThatIsStoppingIsEvictedForWhatItStillHolds(t *testing.T) {
	r, hog, bystander := twoPods(t)
	hog.sample.WorkingSet, bystander.sample.WorkingSet = 1000<<20, 1<<20
	cutShort := make(chan struct{})
	hog.cutShort = func() { close(cutShort) }
	r.stop(hog, "")
	r.runOutOf(evict.Memory)
	if bystander.Evicted || !hog.Evicted || hog.KeepAsFailed {
		r.fail("the hog is %+v, and the bystander %+v", hog.Replica, bystander.Replica)
	}
	if !closedWithin(cutShort, time.Minute, nil) {
		r.fail("it kept its whole grace period")
	}
}

func TestNothingIsEvictedForDiskUntilAllAreMeasured(t *testing.T) {
	r, hog, bystander := twoPods(t)
	hog.awaitsAdoption, bystander.disk.Bytes = true, 1<<20
	r.runOutOf(evict.Disk)
	if len(r.state.History) > 0 || r.conditionsOf("node-1") == nil {
		r.fail("something was evicted, or the node has no condition")
	}
	hog.awaitsAdoption, hog.disk.Bytes = false, 1000<<20
	r.runOutOf(evict.Disk)
	if hog.Phase != state.Terminating || bystander.Evicted {
		r.fail("the hog was not the one")
	}
}
