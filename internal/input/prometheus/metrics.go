package prometheus

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
)

// In every query, max by counts a container once however many jobs or servers scraped
// it, and rate and increase come first, so that each sees its own counter's resets.

func (r *namespaceReader) readCPU(ctx context.Context) error {
	return r.each(ctx, query{
		what: "CPU use", stepwise: true,
		// Some cAdvisors have a series for each core.
		text: `max by ($by) (sum without (cpu) (rate(container_cpu_usage_seconds_total{$scope}[$range])))`,
	}, func(s sample) {
		// A step that is still under way would read low.
		if !r.window.End(s.step).After(r.window.Until) {
			// Below a millionth of a core, a rate is only the noise of its arithmetic.
			cores := math.Round(s.value*1e6) / 1e6
			raise(&s.history.CPU, r.window, s.step, cores)
			if len(s.history.ReplicaCPU[s.name]) == 0 {
				r.firstSteps[s.containerID] = s.step
			}
			s.history.ReplicaCPU[s.name] = append(s.history.ReplicaCPU[s.name], cores)
		}
	})
}

func (r *namespaceReader) readMemory(ctx context.Context) error {
	// A selector on the cluster label says that the user means to mix the clusters that it matches.
	chosen := slices.ContainsFunc(r.selector, func(m string) bool {
		return strings.HasPrefix(m, "cluster=") || strings.HasPrefix(m, "cluster!")
	})
	err := r.each(ctx, query{
		what: "memory use", stepwise: true,
		// The steps leave no gap, so every raw sample is seen.
		text: `max by ($by, cluster) (max_over_time(container_memory_working_set_bytes{$scope}[$range]))`,
	}, func(s sample) {
		raise(&s.history.Memory, r.window, s.step, s.value)
		s.history.ReplicaMemory[s.name] = raised(s.history.ReplicaMemory[s.name], s.step, s.value)
		if cluster := s.labels["cluster"]; cluster != "" && !chosen {
			s.history.Clusters = addSorted(s.history.Clusters, string(cluster))
		}
	})
	r.nothingFound = len(r.containers) == 0
	return err
}

func (r *namespaceReader) readThrottling(ctx context.Context) error {
	throttled := map[containerID]bool{}
	const throttledPeriods = `max by ($by) (increase(container_cpu_cfs_throttled_periods_total{$scope}[$range])) > 0`
	err := r.each(ctx, query{what: "throttling", text: throttledPeriods}, func(s sample) {
		s.history.ThrottledPeriods += s.value
		throttled[s.containerID] = true
	})
	if err != nil || len(throttled) == 0 {
		return err
	}
	err = r.each(ctx, query{what: "CPU periods", text: `max by ($by) (increase(container_cpu_cfs_periods_total{$scope}[$range]))`},
		func(s sample) { s.history.Periods += s.value })
	if err == nil {
		err = r.readThrottledSteps(ctx)
	}
	// A StatefulSet's pod keeps its name when its limit changes, so both the lowest and the highest limit are read.
	const limits = `pick by ($by) (pick_over_time(container_spec_cpu_quota{$scope}[$range])` +
		` / pick_over_time(container_spec_cpu_period{$scope}[$range]) > 0)` +
		` or pick by ($by) (pick_over_time(kube_pod_container_resource_limits{$scope,resource="cpu"}[$range]) > 0)`
	for _, pick := range []string{"min", "max"} {
		if err != nil {
			break
		}
		err = r.each(ctx, query{what: "CPU limits", text: strings.ReplaceAll(limits, "pick", pick)}, func(s sample) {
			if throttled[s.containerID] {
				s.history.CPULimits = addSorted(s.history.CPULimits, s.value)
			}
		})
	}
	return err
}

// readThrottledSteps finds the busy hours that the ratio over a whole window would hide.
func (r *namespaceReader) readThrottledSteps(ctx context.Context) error {
	return r.each(ctx, query{
		what: "throttling", stepwise: true,
		text: `max by ($by) (increase(container_cpu_cfs_throttled_periods_total{$scope}[$range])` +
			` / increase(container_cpu_cfs_periods_total{$scope}[$range]) > 0.01)`,
	}, func(s sample) {
		// Most programs take all the CPU that they can get while they start.
		const startingSteps = 2
		if s.step >= r.firstSteps[s.containerID]+startingSteps {
			raise(&s.history.Throttling, r.window, s.step, s.value)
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

// oomKillSource is one metric that tells of OOM kills: the pod's status or cAdvisor's counter.
// A second scrape job that drops the uid or id label counts as another source.
type oomKillSource struct{ status, labelled bool }

// oomKillReports is what the sources say of one container. They tell of the same kills, so the highest count is taken.
type oomKillReports struct {
	history *api.ContainerHistory
	counts  map[oomKillSource]int
	// steps are those in which a kill showed.
	steps map[int]bool
}

func (r *namespaceReader) readOOMKills(ctx context.Context) error {
	all := map[containerID]*oomKillReports{}
	reportsOf := func(s sample) *oomKillReports {
		if all[s.containerID] == nil {
			all[s.containerID] = &oomKillReports{history: s.history, counts: map[oomKillSource]int{}, steps: map[int]bool{}}
		}
		all[s.containerID].steps[s.step] = true
		return all[s.containerID]
	}
	type series struct {
		containerID
		instance string
	}
	// increase would miss the kill of a container whose first sample already shows it.
	counters := map[series]float64{}
	counted := query{what: "OOM kills", stepwise: true, first: -1, text: `max by ($by, id) (` + killCounter + `)`}
	err := r.each(ctx, counted, func(s sample) {
		key := series{s.containerID, string(s.labels["id"])}
		rise := s.value - counters[key]
		if rise < 0 {
			rise = s.value
		}
		counters[key] = s.value
		if rise > 0 && s.step >= 0 {
			reportsOf(s).counts[oomKillSource{false, key.instance != ""}] += int(min(rise, 1e6))
		}
	})
	if err != nil {
		return err
	}
	if r.ofPods() {
		// The status stays until the pod goes, so each pod shows one kill however many it had.
		seen := map[series]bool{}
		err = r.each(ctx, query{what: "OOM kills", stepwise: true, text: `max by ($by, uid) (` + killStatus + `)`}, func(s sample) {
			key := series{s.containerID, string(s.labels["uid"])}
			if !seen[key] {
				seen[key] = true
				reportsOf(s).counts[oomKillSource{true, key.instance != ""}]++
			}
		})
	}
	if err != nil || len(all) == 0 {
		return err
	}
	for _, k := range all {
		k.history.OOMKills += slices.Max(slices.Collect(maps.Values(k.counts)))
	}
	// Read the limit at the time of each kill, since it may have been raised since.
	return r.each(ctx, query{
		what: "memory limits", stepwise: true, text: `(` + memoryLimit + `) and on ($by) (` + killCounter + ` or ` + killStatus + `)`,
	}, func(s sample) {
		if k := all[s.containerID]; k != nil && k.steps[s.step] {
			s.history.LimitAtOOMKill = max(s.history.LimitAtOOMKill, s.value)
		}
	})
}
