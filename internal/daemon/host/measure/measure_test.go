package measure

import (
	"math"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

const mi = 1 << 20

func TestPercentilesAreOverSeconds(t *testing.T) {
	var r recorder
	// Eight quiet seconds and two busy ones, and then a moment that must not count as an eleventh.
	used := 0.0
	for tenth := 1; tenth <= 101; tenth++ {
		used += 0.01
		if tenth > 80 {
			used += 0.09
		}
		r.add(time.Duration(tenth)*100*time.Millisecond, cgroup.Sample{CPUSeconds: used, WorkingSet: 80 * mi})
	}
	got := r.report(&Options{}, 0)
	if math.Abs(got.Usage.CPUP90-1) > 1e-6 || got.Recommended.Requests.CPU != "1" ||
		got.Recommended.Limits.Memory != "100Mi" || len(r.rates) != 10 {
		t.Fatalf("got %+v from %v", got, r.rates)
	}
}

func TestWhoKilledIt(t *testing.T) {
	options := &Options{Resources: spec.Resources{Limits: spec.Amounts{Memory: 400 * mi}}}
	for _, c := range []struct {
		name      string
		peak      int64
		exitAfter time.Duration
		reason    api.ExitReason
		memory    string
	}{
		{"its own limit", 400 * mi, 0, api.ExitOOMKilled, "512Mi"},
		{"a shortage above it", 80 * mi, 0, api.ExitOOMKilled, "100Mi"},
		{"someone else, long after a child's kill", 400 * mi, time.Minute, api.ExitError, "512Mi"},
	} {
		var r recorder
		sample := cgroup.Sample{PeakCharged: c.peak, OOMKills: 1}
		r.add(time.Second, sample)
		r.add(time.Second+c.exitAfter, sample)
		if got := r.report(options, 137); got.Reason != c.reason || got.Recommended.Limits.Memory != c.memory {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
