package prometheus

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
)

// In every query, max by counts a container once however many jobs or servers scraped
// it, and rate and increase come first, so that each sees its own counter's resets.

func (r *reading) readCPU(ctx context.Context) error {
	return r.each(ctx, query{
		what: "CPU use", stepwise: true,
		// Some cAdvisors have a series for each core.
		text: `max by ($by) (sum without (cpu) (rate(container_cpu_usage_seconds_total{$scope}[$range])))`,
	}, func(s sample) {
		// A step that is still under way would read low.
		if !r.window.End(s.step).After(r.window.Until) {
			// Below a millionth of a core, a rate is only the noise of its arithmetic.
			cores := math.Round(s.value*1e6) / 1e6
			s.history.CPU.raise(r.window, s.step, cores)
			if len(s.history.Rates[s.name]) == 0 {
				r.firstSteps[s.replica] = s.step
			}
			s.history.Rates[s.name] = append(s.history.Rates[s.name], cores)
		}
	})
}

func (r *reading) readMemory(ctx context.Context) error {
	chosen := slices.ContainsFunc(r.selector, func(m string) bool { return strings.HasPrefix(m, "cluster=") || strings.HasPrefix(m, "cluster!") })
	err := r.each(ctx, query{
		what: "memory use", stepwise: true,
		// The steps leave no gap, so every raw sample is seen.
		text: `max by ($by, cluster) (max_over_time(container_memory_working_set_bytes{$scope}[$range]))`,
	}, func(s sample) {
		s.history.Memory.raise(r.window, s.step, s.value)
		s.history.Runs[s.name] = s.history.Runs[s.name].raised(s.step, s.value)
		if cluster := s.labels["cluster"]; cluster != "" && !chosen {
			s.history.Clusters = including(s.history.Clusters, string(cluster))
		}
	})
	r.barren = len(r.known) == 0
	return err
}

func (r *reading) readThrottling(ctx context.Context) error {
	throttled := map[replica]bool{}
	err := r.each(ctx, query{what: "throttling", text: `max by ($by) (increase(container_cpu_cfs_throttled_periods_total{$scope}[$range])) > 0`},
		func(s sample) { s.history.Throttled, throttled[s.replica] = s.history.Throttled+s.value, true })
	if err != nil || len(throttled) == 0 {
		return err
	}
	err = r.each(ctx, query{what: "CPU periods", text: `max by ($by) (increase(container_cpu_cfs_periods_total{$scope}[$range]))`},
		func(s sample) { s.history.Periods += s.value })
	if err == nil {
		err = r.readThrottledSteps(ctx)
	}
	// A pod's name can outlive its limit, as in a StatefulSet.
	const limits = `pick by ($by) (pick_over_time(container_spec_cpu_quota{$scope}[$range]) / pick_over_time(container_spec_cpu_period{$scope}[$range]) > 0)` +
		` or pick by ($by) (pick_over_time(kube_pod_container_resource_limits{$scope,resource="cpu"}[$range]) > 0)`
	for _, pick := range []string{"min", "max"} {
		if err != nil {
			break
		}
		err = r.each(ctx, query{what: "CPU limits", text: strings.ReplaceAll(limits, "pick", pick)}, func(s sample) {
			if throttled[s.replica] {
				s.history.CPULimits = including(s.history.CPULimits, s.value)
			}
		})
	}
	return err
}

// readThrottledSteps finds the busy hours that the ratio over a whole window would hide.
func (r *reading) readThrottledSteps(ctx context.Context) error {
	return r.each(ctx, query{
		what: "throttling", stepwise: true,
		text: `max by ($by) (increase(container_cpu_cfs_throttled_periods_total{$scope}[$range])` +
			` / increase(container_cpu_cfs_periods_total{$scope}[$range]) > 0.01)`,
	}, func(s sample) {
		// Most programs take all the CPU that they can get while they start.
		const startingSteps = 2
		if s.step >= r.firstSteps[s.replica]+startingSteps {
			s.history.Throttling.raise(r.window, s.step, s.value)
		}
	})
}

const (
	killCounter = `max_over_time(container_oom_events_total{$scope}[$range]) > 0`
	killStatus  = `max_over_time(kube_pod_container_status_last_terminated_reason{$scope,reason="OOMKilled"}[$range]) > 0` +
		` or max_over_time(kube_pod_container_status_terminated_reason{$scope,reason="OOMKilled"}[$range]) > 0`
	// cgroup v1 shows no limit as a number near 2^63.
	memoryLimit = `max by ($by) (max_over_time(container_spec_memory_limit_bytes{$scope}[$range]) > 0 < 1e15)` +
		` or max by ($by) (max_over_time(kube_pod_container_resource_limits{$scope,resource="memory"}[$range]))`
)

// witness is one account of the kills. A second scrape job that drops a label makes another.
type witness struct{ status, labelled bool }

// kills is what is said of one replica. Witnesses tell of the same kills, so they are not added up.
type kills struct {
	history *History
	counts  map[witness]int
	// steps are those in which a kill showed.
	steps map[int]bool
}

func (r *reading) readKills(ctx context.Context) error {
	all := map[replica]*kills{}
	note := func(s sample) *kills {
		if all[s.replica] == nil {
			all[s.replica] = &kills{history: s.history, counts: map[witness]int{}, steps: map[int]bool{}}
		}
		all[s.replica].steps[s.step] = true
		return all[s.replica]
	}
	type series struct {
		replica
		instance string
	}
	// increase would miss the kill of a container whose first sample already shows it.
	counters := map[series]float64{}
	err := r.each(ctx, query{what: "OOM kills", stepwise: true, first: -1, text: `max by ($by, id) (` + killCounter + `)`}, func(s sample) {
		key := series{s.replica, string(s.labels["id"])}
		rise := s.value - counters[key]
		if rise < 0 {
			rise = s.value
		}
		counters[key] = s.value
		if rise > 0 && s.step >= 0 {
			note(s).counts[witness{false, key.instance != ""}] += int(min(rise, 1e6))
		}
	})
	if err != nil {
		return err
	}
	if r.ofPods() {
		// The status stays until the pod goes, so each pod shows one kill however many it had.
		seen := map[series]bool{}
		err = r.each(ctx, query{what: "OOM kills", stepwise: true, text: `max by ($by, uid) (` + killStatus + `)`}, func(s sample) {
			if key := (series{s.replica, string(s.labels["uid"])}); !seen[key] {
				seen[key] = true
				note(s).counts[witness{true, key.instance != ""}]++
			}
		})
	}
	if err != nil || len(all) == 0 {
		return err
	}
	for _, k := range all {
		k.history.Kills += slices.Max(slices.Collect(maps.Values(k.counts)))
	}
	// The limit that counts is that of the time: it may have been raised since.
	return r.each(ctx, query{
		what: "memory limits", stepwise: true, text: `(` + memoryLimit + `) and on ($by) (` + killCounter + ` or ` + killStatus + `)`,
	}, func(s sample) {
		if k := all[s.replica]; k != nil && k.steps[s.step] {
			s.history.KilledAt = max(s.history.KilledAt, s.value)
		}
	})
}
