// Package measure runs one command under requests and limits, and says what it needed.
package measure

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Options are a command and what it runs under.
type Options struct {
	Command []string
	spec.Resources
	PIDs, Files  int64
	CgroupParent string
	Warn         func(string)
}

// window is the time over which one rate of CPU use is taken.
const window = time.Second

// recorder turns samples into usage.
type recorder struct {
	rates []float64
	// opened is the start of the present window, and before that of the one before it.
	opened, before, latest reading
	peak, peakCache        int64
	lastKill               time.Duration
}

type reading struct {
	cgroup.Sample
	at time.Duration
}

// rate is taken over at least one CFS period, the least for which a request means anything.
func rate(from, to reading) float64 {
	return max(0, to.CPUSeconds-from.CPUSeconds) / max(to.at-from.at, cgroup.Period*time.Microsecond).Seconds()
}

func (r *recorder) add(at time.Duration, sample cgroup.Sample) {
	if sample.OOMKills > r.latest.OOMKills {
		r.lastKill = at
	}
	r.latest = reading{sample, at}
	r.peak, r.peakCache = max(r.peak, sample.WorkingSet), max(r.peakCache, sample.Cache)
	if at-r.opened.at >= window {
		r.rates = append(r.rates, rate(r.opened, r.latest))
		r.before, r.opened = r.opened, r.latest
	}
}

func (r *recorder) usage(rule sizing.Rule, cpuLimit int64) api.Usage {
	// What is left over joins the last whole window, as alone it could be too short to mean anything.
	rates := append(slices.Clone(r.rates[:max(0, len(r.rates)-1)]), rate(r.before, r.latest))
	// A window that cuts across CFS periods can catch one period's quota more than its share.
	for i := 0; i < len(rates) && cpuLimit > 0; i++ {
		rates[i] = min(rates[i], float64(cgroup.Quota(cpuLimit))/cgroup.Period)
	}
	usage, last := rule.Measure(rates), r.latest
	// The kernel's own peak catches a spike between two samples, but it counts all cache.
	usage.MemoryPeak = max(r.peak, last.PeakCharged-r.peakCache)
	usage.OOMKills = int(last.OOMKills)
	if last.Periods > 0 {
		usage.ThrottledRatio = float64(last.ThrottledPeriods) / float64(last.Periods)
	}
	return usage
}

// killToExit is how long after an OOM kill an exit is still put down to it.
const killToExit = 2 * time.Second

func (r *recorder) report(options *Options, exitCode int) *api.Run {
	rule := sizing.Default()
	report := &api.Run{
		APIVersion: api.Version, Kind: "Run", ExitCode: exitCode, Reason: api.ExitError,
		Seconds: r.latest.at.Seconds(), QoS: options.QoS(),
		Usage: r.usage(rule, options.Limits.CPU), Periods: r.latest.Periods, ThrottledPeriods: r.latest.ThrottledPeriods,
		ReachedMemoryLimit: r.latest.Reached(options.Limits.Memory),
		Current:            api.Size{Requests: quantities(options.Requests), Limits: quantities(options.Limits)},
	}
	switch {
	case exitCode == 0:
		report.Reason = api.ExitCompleted
	case exitCode == model.ExitSIGKILL && r.latest.OOMKills > 0 && r.latest.at-r.lastKill <= killToExit:
		report.Reason = api.ExitOOMKilled
	}
	under := sizing.Limits{CPU: float64(options.Limits.CPU) / 1000}
	if report.ReachedMemoryLimit {
		under.Memory = options.Limits.Memory
	}
	recommended := rule.Recommend(report.Usage, under)
	report.Recommended, report.Notes = recommended.Values(), recommended.Notes
	return report
}

func quantities(amounts spec.Amounts) (q api.CPUAndMemory) {
	if amounts.CPU > 0 {
		q.CPU = model.CPU.Format(amounts.CPU)
	}
	if amounts.Memory > 0 {
		q.Memory = model.Memory.Format(amounts.Memory)
	}
	return q
}

// NotRunnable is a command that cannot be found or executed. Status is what a shell would exit with.
type NotRunnable struct {
	Status int
	error
}
