package sizing

import "github.com/berth-scheduler/berth/internal/model"

// Target is a workload as its orchestrator presents it for resizing.
type Target struct {
	Workload *model.Workload
	// Containers and QoS are as admission leaves them.
	Containers  []model.Container
	QoS         string
	Bounds      Bounds
	Autoscalers []Autoscaler
	// Fixed says why a plan cannot show the effect of new values, if it cannot.
	Fixed string
	// Shared is set if the pod has requests or limits of its own, above its containers'.
	Shared bool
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

// Autoscaler keeps the use of one resource at a percentage of its request.
type Autoscaler struct {
	// Name includes the kind.
	Name     string
	Resource model.Resource
	// Container is empty where the whole pod counts.
	Container   string
	Utilization int
	MaxReplicas int
}

// Change gives one container new values. An empty one is to be taken away.
type Change struct {
	Container string
	Values    Values
}

// Patch is what there is to say of some changes, besides the edited documents.
type Patch struct {
	// Command makes them in the cluster, for a workload that is in no file.
	Command string
	Notes   []string
}
