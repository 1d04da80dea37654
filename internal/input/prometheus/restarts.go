package prometheus

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	restartCounter = `max_over_time(kube_pod_container_status_restarts_total{$scope}[$range])`
	restarted      = restartCounter + ` > max_over_time(kube_pod_container_status_restarts_total{$scope}[$range] offset $range)`
	backingOff     = `max_over_time(kube_pod_container_status_waiting_reason{$scope,reason="CrashLoopBackOff"}[$range]) > 0`
	// Some runtimes give an OOM kill the reason Error, so an exit by SIGKILL (137) does not count as explained.
	lastReason = `max by ($by) (max_over_time(kube_pod_container_status_last_terminated_reason{$scope}[$range]) > 0)` +
		` unless max by ($by) (max_over_time(kube_pod_container_status_last_terminated_exitcode{$scope}[$range]) == 137)`

	cgroups        = `count by ($by, id) (count_over_time(container_memory_working_set_bytes{$scope,id!=""}[$range]))`
	earlierCgroups = `count by ($by, id) (count_over_time(container_memory_working_set_bytes{$scope,id!=""}[$range] offset $range))`
	// Without kube-state-metrics, a restart shows as a counter that starts again, or as a new cgroup in an old pod.
	replaced = `max by ($by) (resets(container_cpu_usage_seconds_total{$scope}[$range]) > 0` +
		` or (` + cgroups + ` unless ` + earlierCgroups + `) and on ($by) ` + earlierCgroups + `)`
)

// readRestarts finds crash loops, and whether an OOM kill would have been seen.
func (r *namespaceReader) readRestarts(ctx context.Context) error {
	recorded := func(s sample) { s.history.OOMKillsRecorded = true }
	const hasCounter = `max by ($by) (count_over_time(container_oom_events_total{$scope}[$range]))`
	err := r.each(ctx, query{what: "OOM kills", text: hasCounter}, recorded)
	if err != nil {
		return err
	}
	if !r.ofPods() {
		r.noteEndedTasks()
		return nil
	}

	explained := map[containerID]bool{}
	err = r.each(ctx, query{what: "restarts", text: lastReason}, func(s sample) {
		explained[s.containerID] = true
		recorded(s)
	})
	if err != nil {
		return err
	}
	counted := map[containerID]bool{}
	err = r.each(ctx, query{what: "restarts", text: `max by ($by) (` + restartCounter + `)`}, func(s sample) {
		counted[s.containerID] = true
		recorded(s)
	})
	if err != nil {
		return err
	}

	addRestart := func(s sample) {
		s.history.Restarts[s.name] = addSorted(s.history.Restarts[s.name], s.step)
		if !explained[s.containerID] {
			s.history.UnexplainedEnds = addSorted(s.history.UnexplainedEnds, s.name)
		}
	}
	err = r.each(ctx, query{what: "restarts", stepwise: true, text: `max by ($by) (` + restarted + ` or ` + backingOff + `)`}, addRestart)
	if err != nil {
		return err
	}
	return r.each(ctx, query{what: "restarts", stepwise: true, text: replaced}, func(s sample) {
		if !counted[s.containerID] {
			addRestart(s)
		}
	})
}

// noteEndedTasks marks every task that has ended as unexplained. The OOM counter cannot clear one,
// since it disappears with the task's cgroup, often before a scrape sees it rise.
func (r *namespaceReader) noteEndedTasks() {
	for _, workload := range r.histories {
		for _, history := range workload.Containers {
			_, _, last := history.Memory.Covered()
			for _, task := range slices.Sorted(maps.Keys(history.ReplicaMemory)) {
				if history.ReplicaMemory[task].EndedBefore(last) {
					history.UnexplainedEnds = append(history.UnexplainedEnds, task)
				}
			}
		}
	}
}

const (
	cpuCounter = `container_cpu_usage_seconds_total{$scope}`
	// starting holds for a container's first ten minutes, and its value is the CPU time at the first scrape.
	// A counter that is high by then has only come back from a gap in the scrapes.
	starting = `(min_over_time(` + cpuCounter + `[10m]) < 600` +
		` and (` + cpuCounter + ` unless ` + cpuCounter + ` offset 10m or resets(` + cpuCounter + `[10m]) > 0))`
)

// readStarts measures CPU use from scrape to scrape, since a start is often over within one step.
func (r *namespaceReader) readStarts(ctx context.Context, containers []string) error {
	if len(containers) == 0 {
		return nil
	}
	label := serviceLabel
	if r.ofPods() {
		label = "container"
	}
	var names []string
	for _, name := range containers {
		names = addSorted(names, regexp.QuoteMeta(name))
	}
	for _, rate := range []string{
		`max_over_time(irate(` + cpuCounter + `[$range])[$range:30s]) and ` + starting,
		// berth assumes that the CPU time before the first scrape was used within one minute.
		starting + ` / 60`,
	} {
		err := r.each(ctx, query{
			what: "starts", stepwise: true, text: `max by ($by) (sum without (cpu) (` + rate + `))`,
			scope: []string{matcher(label, "=~", strings.Join(names, "|"))},
			// A steady service may not have started for a while, so the window before counts too.
			first: -r.window.Steps,
		}, func(s sample) {
			s.history.StartSeen = true
			s.history.StartCPU = max(s.history.StartCPU, s.value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
