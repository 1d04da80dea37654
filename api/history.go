package api

import (
	"math"
	"slices"
	"time"
)

// The types in this file pass between Rightsize and its source of usage history, such as Prometheus.

// HistoryQuery asks what the workloads of one namespace, or the services of a swarm, have used.
type HistoryQuery struct {
	Window Window
	// Namespace is empty for a swarm.
	Namespace string
	// Workloads lists every workload there, wanted or not, so that none is given another's pods.
	Workloads []QueriedWorkload
	// MeasureStarts names the containers whose CPU use at startup is needed. That costs a server more than the rest.
	MeasureStarts []string
}

// QueriedWorkload is one workload in a HistoryQuery.
type QueriedWorkload struct {
	Kind, Name string
	// Replicas names the pods or tasks that the inputs list. The source may know of earlier ones.
	Replicas []string
	// Wanted is set if its history is asked for.
	Wanted bool
}

// WorkloadHistory is what a source knows of one workload, over every replica and revision.
type WorkloadHistory struct {
	// Kind and Name are as in the query.
	Kind, Name string
	// Containers is keyed by the container's name. A Swarm service has one, named as the service is.
	Containers map[string]*ContainerHistory
	// Autoscalers are those that it had within the window.
	Autoscalers []RecordedAutoscaler
	// MatchedByName is set if some pods were taken to be its own only because of their names.
	MatchedByName bool
	// Warnings are the server's. Any warning means that it left data out, so nothing is recommended.
	Warnings []string

	// The remaining fields help to explain why a workload has no data.

	// NothingFound is set if no container at all was found in the namespace or swarm.
	NothingFound bool
	// SimilarPod names a pod of no known workload whose name starts with this workload's.
	SimilarPod string
	// Stacks names the stacks that have a service of this name, when the query gave it with no stack.
	Stacks []string
}

// RecordedAutoscaler is one CPU or memory target of a HorizontalPodAutoscaler.
type RecordedAutoscaler struct {
	// Name includes the kind, as in "HorizontalPodAutoscaler web".
	Name string
	// Resource is "cpu" or "memory".
	Resource string
	// Utilization is the target in per cent of the request, or 0 if the target is an Amount.
	Utilization int
	// Amount is the target in millicores or bytes.
	Amount int64
}

// ContainerHistory is what one container of a workload used. CPU is in cores and memory in bytes.
type ContainerHistory struct {
	// CPU and Memory hold the highest use of any replica in each step. Memory is the working set.
	CPU, Memory Series
	// ReplicaCPU holds each replica's CPU use in each step in which it ran, by the replica's name.
	ReplicaCPU map[string][]float64
	// ReplicaMemory holds each replica's memory use, by the replica's name.
	ReplicaMemory map[string]ReplicaSeries

	// Periods counts the CFS periods of all replicas, and ThrottledPeriods those in which the CPU limit made one wait.
	ThrottledPeriods, Periods float64
	// Throttling holds the highest share of throttled periods of any replica in each step. Replicas that are starting are left out.
	Throttling Series
	// CPULimits are the limits of the replicas that were throttled, in ascending order, where they are known.
	CPULimits []float64

	// OOMKills counts the times that the kernel killed it for lack of memory.
	OOMKills int
	// LimitAtOOMKill is the highest memory limit at which that happened, or 0 if it is not known.
	LimitAtOOMKill float64
	// OOMKillsRecorded is set if the source would have seen an OOM kill. Memory is never cut on a history that could hide one.
	OOMKillsRecorded bool

	// Restarts holds, for each replica, the steps in which it restarted or waited to restart, in order.
	Restarts map[string][]int
	// UnexplainedEnds names the pods that restarted, or the tasks that ended, for a reason that the source does not have.
	UnexplainedEnds []string

	// StartSeen is set if the source has measured one of its starts, and StartCPU is the highest CPU use during any.
	StartSeen bool
	StartCPU  float64

	// Clusters names the clusters that the data comes from. With more than one, nothing is recommended.
	Clusters []string
}

// Window is a stretch of time, divided into steps of equal length.
type Window struct {
	// The window is the Length of time before Until.
	Length time.Duration
	Until  time.Time
	// There are Steps steps of length Step, from Start. They fall on multiples of Step, since query front ends would
	// otherwise move them there, so the first may begin before the window and the last may end after it.
	Step  time.Duration
	Start time.Time
	Steps int
}

// End returns when a step ends. Steps count from 0.
func (w Window) End(step int) time.Time { return w.Start.Add(time.Duration(step+1) * w.Step) }

// StepEndingAt returns the step whose end is nearest to a time.
func (w Window) StepEndingAt(at time.Time) int {
	return int(math.Round(float64(at.Sub(w.Start))/float64(w.Step))) - 1
}

// Series has one value for each step of a window, and NoData where nothing was measured. It is nil if nothing ever was.
type Series []float64

// NoData marks a step with no measurement. It is less than any measurement.
const NoData = -1

// Covered returns how many steps have a value, and which are the first and the last.
func (s Series) Covered() (count, first, last int) {
	for step, value := range s {
		if value == NoData {
			continue
		}
		count++
		if count == 1 {
			first = step
		}
		last = step
	}
	return count, first, last
}

// Peak returns the highest value, or 0 if there is none.
func (s Series) Peak() (peak float64) {
	for _, value := range s {
		peak = max(peak, value)
	}
	return peak
}

// Reduced returns at most so many values, each the highest of those that it stands for.
func (s Series) Reduced(points int) Series {
	reduced := slices.Repeat(Series{NoData}, min(points, len(s)))
	for i, value := range s {
		at := i * len(reduced) / len(s)
		reduced[at] = max(reduced[at], value)
	}
	return reduced
}

// ReplicaSeries is one replica's values, from the step in which it was first measured to the last.
type ReplicaSeries struct {
	First  int
	Values Series
}

// Last returns its last step.
func (r ReplicaSeries) Last() int { return r.First + len(r.Values) - 1 }

// EndedBefore reports whether the replica was gone by a step. That step may have only just begun,
// so a replica that lacks only that one has not ended.
func (r ReplicaSeries) EndedBefore(step int) bool { return r.Last() < step-1 }

// Steps returns how many steps have a value.
func (r ReplicaSeries) Steps() int {
	count, _, _ := r.Values.Covered()
	return count
}
