package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// failureSummary is one way in which some of a workload's replicas fail after they are placed.
type failureSummary struct {
	Kind model.FailureKind
	// Label is a few words, and Summary a sentence.
	Label, Summary string
	Container      string
	// Limit is the memory limit that was, or may have been, reached.
	Limit    string
	Resource model.Resource
	ExitCode *int
	// Change is the edit to a limit that came before it. Since says what has been edited after.
	Change, Since string
	// Outdated is set if the replicas are not of the present revision, and Recovered if all are ready again.
	Outdated, Recovered bool

	Replicas, Nodes []string
	// Times counts the failures on record, and Restarts those of the containers, whatever their cause.
	Times, Restarts int
	// Last is in Unix seconds, and 0 if unknown.
	Last int64
}

// summariseFailures groups a workload's failures by cause. Those that go on come first, and then the latest.
func summariseFailures(w *model.Workload) (summaries []failureSummary) {
	type cause struct {
		summary, change, since string
		outdated               bool
	}
	position := map[cause]int{}
	for i := range w.Failures {
		failure := &w.Failures[i]
		one := summaryOf(failure)
		key := cause{one.Summary, one.Change, one.Since, one.Outdated}
		if _, known := position[key]; !known {
			position[key], summaries = len(summaries), append(summaries, one)
		}
		a := &summaries[position[key]]
		a.Replicas = append(a.Replicas, failure.Replica)
		if failure.Node != "" {
			a.Nodes = append(a.Nodes, failure.Node)
		}
		a.Times++
		a.Restarts += failure.Restarts
		a.Last = max(a.Last, failure.At)
		a.Recovered = a.Recovered && failure.Recovered
	}
	for i := range summaries {
		a := &summaries[i]
		a.Replicas, a.Nodes = distinctNames(a.Replicas), distinctNames(a.Nodes)
	}
	slices.SortStableFunc(summaries, func(a, b failureSummary) int {
		return cmp.Or(model.TrueFirst(a.goesOn(), b.goesOn()), cmp.Compare(b.Last, a.Last))
	})
	return summaries
}

func (a *failureSummary) goesOn() bool { return !a.Outdated && !a.Recovered }

func distinctNames(names []string) []string {
	slices.SortFunc(names, english.CompareNames)
	return slices.Compact(names)
}

func summaryOf(f *model.ReplicaFailure) failureSummary {
	a := failureSummary{
		Kind: f.Kind, Container: f.Container, Resource: f.Resource, ExitCode: f.ExitCode, Outdated: f.Successor != nil, Recovered: true,
	}
	who, node := "Container "+f.Container, "its node"
	if f.Node != "" {
		node = "node " + f.Node
	}
	limit, _ := model.LimitOf(f.Containers, f.Container, model.Memory)
	// suspects are the limits whose edit could bring this kind of failure about.
	var suspects []model.Resource
	switch f.Kind {
	case model.OOMKilled:
		a.Limit, suspects = cmp.Or(limit, f.SharedLimit), []model.Resource{model.Memory}
		a.Label = "OOM-killed at " + a.Limit
		a.Summary = fmt.Sprintf("%s was OOM-killed at its own memory limit of %s.", who, limit)
		if limit == "" {
			a.Summary = fmt.Sprintf("%s was OOM-killed at its pod's memory limit of %s.", who, a.Limit)
		}
	case model.LikelyOOMKilled:
		a.Limit = limit
		suspects = []model.Resource{model.Memory}
		a.Label = "likely OOM-killed at " + limit
		a.Summary = fmt.Sprintf("%s was killed (exit 137) under a memory limit of %s: "+
			"likely an OOM kill, though Swarm does not record the reason.", who, limit)
	case model.NodeOutOfMemory:
		suspects, a.Label = []model.Resource{model.Memory}, "node out of memory"
		a.Summary = fmt.Sprintf("%s was OOM-killed and has no memory limit, so it was %s that ran out of memory.", who, node)
	case model.LivenessFailed:
		suspects = []model.Resource{model.CPU}
		a.Label = "liveness probe failed"
		a.Summary = who + " failed its liveness probe, so the kubelet restarted it."
	case model.StartupFailed:
		suspects = []model.Resource{model.CPU}
		a.Label = "startup probe failed"
		a.Summary = who + " failed its startup probe, so the kubelet restarted it."
	case model.Unhealthy:
		suspects = []model.Resource{model.CPU}
		a.Label = "health check failed"
		a.Summary = who + " failed its health check, so Swarm stopped it."
	case model.PressureEvicted:
		a.Label = "evicted"
		a.Summary = fmt.Sprintf("Evicted from %s, which was under pressure.", node)
		if f.Resource != "" {
			suspects = []model.Resource{f.Resource}
			a.Summary = fmt.Sprintf("Evicted from %s, which was low on %s.", node, f.Resource)
		}
	case model.StorageEvicted:
		suspects = []model.Resource{model.EphemeralStorage}
		a.Label = "evicted at its storage limit"
		a.Summary = "Evicted for using more local storage than its own limit allows."
	case model.NotStarted:
		a.Label = "could not start"
		a.Summary = fmt.Sprintf("%s could not start: %s.", who, cmp.Or(f.StartError, "the task's own error says why"))
		if f.Reason != "" {
			a.Label = f.Reason
			a.Summary = fmt.Sprintf("%s could not start (%s): %s.", who, f.Reason, f.StartError)
		}
	case model.Crashed:
		suspects = []model.Resource{model.Memory, model.CPU}
		a.Label, a.Summary = fmt.Sprintf("exit code %d", *f.ExitCode), who+" "+crash(*f.ExitCode)
	}
	if f.Before != nil {
		if edits := limitEdits(f, f.Before.Template.Containers, f.Containers, suspects); edits != "" {
			a.Change = fmt.Sprintf("Since %s, %s.", f.Before.Name, edits)
		}
	}
	if f.Successor != nil {
		if edits := limitEdits(f, f.Containers, f.Successor.Containers, suspects); edits != "" {
			a.Since = fmt.Sprintf("In the newest revision, which came after, %s.", edits)
		}
	}
	return a
}

func crash(code int) string {
	switch code {
	case 0:
		return "ended with exit code 0, and is restarted since it is meant to keep running."
	case model.ExitSIGKILL:
		return "ended with exit code 137 (SIGKILL). Nothing on record says what sent it."
	case model.ExitSIGTERM:
		return "ended with exit code 143 (SIGTERM). Nothing on record says what sent it."
	}
	return fmt.Sprintf("crashed with exit code %d.", code)
}

// limitEdits words how the failing container's limits differ, or any container's if the whole replica failed.
func limitEdits(f *model.ReplicaFailure, from, to []model.Container, resources []model.Resource) string {
	var edits []string
	for _, c := range f.Containers {
		if f.Container != "" && c.Name != f.Container {
			continue
		}
		for _, resource := range resources {
			was, existed := model.LimitOf(from, c.Name, resource)
			is, exists := model.LimitOf(to, c.Name, resource)
			if existed && exists && was != is {
				edits = append(edits, fmt.Sprintf("the %s limit of %s went from %s to %s",
					resource, c.Name, cmp.Or(was, "none"), cmp.Or(is, "none")))
			}
		}
	}
	return strings.Join(edits, " and ")
}
