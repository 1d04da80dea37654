package sizing

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Target is a workload as its orchestrator presents it for resizing.
type Target struct {
	Workload *model.Workload
	// Containers and QoS are as admission leaves them.
	Containers  []model.Container
	QoS         string
	Bounds      Bounds
	Autoscalers []Autoscaler
	// WhyNotPlannable says why a plan cannot show the effect of new values, if it cannot.
	WhyNotPlannable string
	// HasPodResources is set if the pod has requests or limits of its own, above its containers'.
	HasPodResources bool
	// Scope is what its owner lets rightsize change.
	Scope Scope
	// Err is a mistake in what its owner wrote for rightsize.
	Err      error
	settings map[string]*Settings
}

// SettingsOf returns those of one container, to be read or filled in.
func (t *Target) SettingsOf(container string) *Settings {
	if t.settings == nil {
		t.settings = map[string]*Settings{}
	}
	if t.settings[container] == nil {
		t.settings[container] = &Settings{}
	}
	return t.settings[container]
}

// Settings are what the inputs say of one container's needs.
type Settings struct {
	Runtime
	Probe Probe
	// CPU and Memory bound its requests.
	CPU, Memory Range
	// LimitScaledBy names a VerticalPodAutoscaler that keeps the memory limit in proportion to the request.
	LimitScaledBy string
}

// RangeOf returns the range of CPU or of memory.
func (s *Settings) RangeOf(resource model.Resource) *Range {
	if resource == model.CPU {
		return &s.CPU
	}
	return &s.Memory
}

// Probe says whether a container is killed if it starts too slowly.
type Probe uint8

const (
	// NoProbe lets it take as long as it needs.
	NoProbe Probe = iota
	// Probed is a liveness probe or a health check.
	Probed
	// ProbedSlowStart is a startup probe, or a delay of SlowStartSeconds: its owner expects a long start.
	ProbedSlowStart
)

// SlowStartSeconds is the delay before a first probe from which a start counts as long.
const SlowStartSeconds = 60

// Range is the least and the most that a request may be.
type Range struct{ Min, Max Bound }

// RaiseMin keeps the higher floor.
func (r *Range) RaiseMin(floor Bound) {
	if floor.Value > r.Min.Value {
		r.Min = floor
	}
}

// LowerMax keeps the lower ceiling.
func (r *Range) LowerMax(ceiling Bound) {
	if ceiling.Value > 0 && (r.Max.Value == 0 || ceiling.Value < r.Max.Value) {
		r.Max = ceiling
	}
}

// Bounds are what a namespace asks of each container.
type Bounds struct {
	// CPULimitBy names what makes a CPU limit unavoidable, if anything does.
	CPULimitBy string
	// MaxRatio caps the CPU limit over the request, in thousandths.
	MinCPU, MaxCPU, MaxRatio, MinMemory Bound
}

// Bound is an amount, or 0 for none, and what sets it.
type Bound struct {
	Value int64
	By    string
}

// Autoscaler keeps the use of one resource at a percentage of its request, or at an amount.
type Autoscaler struct {
	// Name includes the kind.
	Name     string
	Resource model.Resource
	// Container is empty where the whole pod counts.
	Container string
	// Utilization is in per cent, and 0 if it cannot be read.
	Utilization int
	// Amount is the use that it aims for, if it does not go by the request.
	Amount int64
}

// Counts reports whether a container's use of a resource bears on the autoscaler.
func (a Autoscaler) Counts(container string, resource model.Resource) bool {
	return a.Resource == resource && (a.Container == "" || a.Container == container)
}

// Change gives one container new values. An empty one is to be taken away.
type Change struct {
	Container string
	Values    api.Size
	// Resources are those that it is about. The others are left as they are written.
	Resources []model.Resource
}

// Patch is what there is to say of some changes, besides the edited documents.
type Patch struct {
	// Command makes them in the cluster, for a workload that is in no file.
	Command string
	Notes   []string
}
