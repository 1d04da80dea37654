package rightsize

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// core is one core, in millicores.
const core = 1000

// These are shares of the time that a container ran.
const (
	// throttledOften, about seven minutes a day, is enough throttling to keep the request from being cut.
	throttledOften = 0.005
	// pinnedDaily, about an hour a day, is enough time at the CPU limit to raise the request above that limit.
	pinnedDaily = 0.04
)

func (c *containerSizer) sizeCPU() amounts {
	recommendation := c.recommendCPU()
	c.Notes = append(c.Notes, recommendation.Notes...)
	need, request := recommendation.CPU, recommendation.CPU
	if least, reason := c.leastCPURequest(); least > request {
		request = least
		c.adjustedf("the CPU request is not cut below %s: %s", model.CPU.Format(least), reason)
	}
	if floor := c.floorOf(model.CPU); floor.Value > request {
		request = floor.Value
		c.notef("the CPU request is raised to %s, the least that %s allows", model.CPU.Format(request), floor.By)
	}
	return c.keepScaling(model.CPU, c.capRequest(model.CPU, c.limitCPU(request, need)))
}

// recommendCPU applies the rule under each CPU limit that the replicas ran under, since any may have hidden the need.
// The highest answer wins.
func (c *containerSizer) recommendCPU() (highest sizing.Recommendation) {
	limits := c.history.CPULimits
	if limits == nil {
		limits = []float64{float64(c.runningCPULimit()) / core}
	}
	used := api.Usage{CPUAtPercentile: c.Usage.CPUAtPercentile, CPUP95: c.Usage.CPUP95, ThrottledRatio: c.Usage.ThrottledRatio}
	for _, limit := range slices.Backward(limits) {
		pinned := c.shareOfTime(func(cores, throttled float64) bool { return c.Rule.FindsPinned(cores, throttled, limit) })
		r := c.Rule.Recommend(used, sizing.Limits{CPU: limit, PinnedDaily: pinned >= pinnedDaily})
		if r.CPU > highest.CPU {
			highest = r
		}
	}
	return highest
}

// runningCPULimit returns the CPU limit of a running replica or, if there is none, of the manifest.
func (c *containerSizer) runningCPULimit() int64 {
	for _, replica := range c.workload.Workload.Replicas {
		for _, running := range replica.Template.Containers {
			if replica.Node != "" && running.Name == c.Container {
				return sizing.AmountIn(sizeOf(running).Limits, model.CPU)
			}
		}
	}
	return c.current(model.CPU).limit
}

// shareOfTime returns the share of the measured steps in which the container was throttled and a test holds.
func (c *containerSizer) shareOfTime(holds func(cores, throttled float64) bool) float64 {
	steps, _, _ := c.history.CPU.Covered()
	count := 0
	for step, throttled := range c.history.Throttling {
		if throttled != api.NoData && holds(c.history.CPU[step], throttled) {
			count++
		}
	}
	return float64(count) / float64(max(steps, 1))
}

// leastCPURequest says how much of the current request must stay where the percentile does not show the whole need, and why.
func (c *containerSizer) leastCPURequest() (least int64, reason string) {
	now, peak := c.current(model.CPU).request, c.history.CPU.Peak()
	throttled := c.shareOfTime(func(cores, throttled float64) bool {
		// The limit may be unknown, but a container that is throttled at its peak use is at its limit.
		return throttled >= c.Rule.Throttled || c.Rule.FindsPinned(cores, throttled, peak) && throttled >= c.Rule.Throttled/2
	})
	switch probe := c.settings.Probe; {
	case c.workload.crashLoop != "":
		return now, "it keeps restarting, so its use says little of its need"
	case throttled >= throttledOften || c.Rule.FindsThrottled(c.Usage):
		daily := time.Duration(max(throttled, throttledOften) * float64(24*time.Hour)).Round(time.Minute)
		return now, "it is throttled for about " + english.Duration(daily) + " a day, when it needs more than it gets"
	case c.settings.KeepsCPURequest != "":
		return now, c.settings.KeepsCPURequest
	case c.failedProbe():
		return now, "it has been killed for failing a probe, which less CPU makes more likely"
	case probe == sizing.ProbedSlowStart && !c.history.StartSeen:
		return now, "its probe allows for a slow start, and Prometheus has no start to show what that takes"
	case probe != sizing.NoProbe:
		rate := sizing.RoundUp(model.CPU, sizing.Millicores(c.history.StartCPU))
		return min(now, rate), "it uses " + model.CPU.Format(rate) + " CPU while it starts, and a probe kills it if that takes too long"
	}
	return 0, ""
}

// limitCPU gives a CPU limit only where something needs one. need is what the rule asked for, before any floor.
func (c *containerSizer) limitCPU(request, need int64) amounts {
	bounds, now := c.workload.Bounds, c.current(model.CPU)
	capped := func(limit int64) int64 {
		if most := bounds.MaxCPU.Value; most > 0 {
			limit = min(limit, most)
		}
		return max(limit, request)
	}
	peak := c.history.CPU.Peak()
	busiest := capped(sizing.RoundUp(model.CPU, sizing.Millicores(peak)))
	withMargin := sizing.RoundUp(model.CPU, sizing.Millicores(max(peak, float64(need)/core)*(1+c.Rule.Margin)))

	if c.workload.staysGuaranteed {
		if c.settings.KeepsCPULimit != "" {
			busiest = max(busiest, now.limit)
		}
		if hasWholeCores(c.Current) {
			busiest = c.wholeCores(busiest, withMargin)
			c.notef("it stays Guaranteed with whole cores, which a node's CPU manager may give it to itself")
		} else {
			c.notef("to stay Guaranteed its CPU request is also its limit, so it covers the highest rate seen; " +
				"shorter bursts will be throttled")
		}
		return amounts{busiest, busiest}
	}

	switch {
	case bounds.CPULimitBy != "":
		c.notef("it has a CPU limit because of %s", bounds.CPULimitBy)
	case c.settings.KeepsCPULimit != "" && now.limit > 0:
		c.notef("it keeps a CPU limit: %s", c.settings.KeepsCPULimit)
	default:
		return amounts{request: request}
	}
	return c.withinRatio(amounts{request, capped(max(withMargin, now.limit))}, busiest)
}

// wantsGuaranteed reports whether a pod should keep the Guaranteed class: the user asks for that, or it has whole cores,
// which a node's CPU manager may reserve for it. The class needs every container to comply.
func (o Options) wantsGuaranteed(w *Workload) bool {
	return w.QoS == sizing.Guaranteed && (o.KeepGuaranteed || slices.ContainsFunc(w.Containers, func(c model.Container) bool {
		return !c.Init && hasWholeCores(sizeOf(c))
	}))
}

func hasWholeCores(values api.Size) bool {
	request := sizing.AmountIn(values.Requests, model.CPU)
	return request > 0 && request%core == 0
}

// wholeCores returns a request of whole cores. It gives up a core only if those left still cover the margin.
func (c *containerSizer) wholeCores(busiest, withMargin int64) int64 {
	now := c.current(model.CPU).request
	whole := (max(busiest, min(withMargin, now)) + core - 1) / core * core
	if most := c.workload.Bounds.MaxCPU.Value; most > 0 && whole > most {
		return max(most/core*core, now)
	}
	return whole
}

// withinRatio meets a LimitRange's maxLimitRequestRatio. It raises the request before it lowers the limit:
// a limit that is too low throttles, while a request that is too high only costs money.
func (c *containerSizer) withinRatio(wanted amounts, busiest int64) amounts {
	ratio := c.workload.Bounds.MaxRatio
	if ratio.Value == 0 {
		return wanted
	}
	if c.settings.KeepsCPULimit != "" {
		busiest = max(busiest, min(wanted.limit, cmp.Or(c.current(model.CPU).limit, busiest)))
	}
	if needed := int64(math.Ceil(float64(busiest) * 1000 / float64(ratio.Value))); needed > wanted.request {
		wanted.request = min(sizing.RoundUp(model.CPU, needed), busiest)
		c.notef("the CPU request is raised to %s, so that the limit it needs is within the ratio that %s allows",
			model.CPU.Format(wanted.request), ratio.By)
	}
	most := int64(min(float64(wanted.request)*float64(ratio.Value)/1000, model.MaxAmount))
	// The API server divides in floating point, so a ratio right at the bound can fail.
	if float64(most)/float64(wanted.request)*1000 > float64(ratio.Value) {
		most--
	}
	wanted.limit = max(min(wanted.limit, most), wanted.request)
	return wanted
}
