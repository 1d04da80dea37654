package losses

import "github.com/berth-scheduler/berth/internal/core/model"

// Displacement is a replica that lost its node.
type Displacement struct {
	Workload *model.Workload
	// Name is empty for a replica that the plan itself created.
	Name, Node  string
	Ordinal     int
	Cause       Cause
	Replacement Replacement
	// By is the workload that preempted it.
	By           *model.Workload
	BreaksBudget bool
	// VolumeUnreachable is set if no live node can reach one of its volumes.
	VolumeUnreachable bool
	// Replaceable is set if it awaits its node, and its replacement gets another once that Node is deleted.
	Replaceable bool
}

// Cause is why a replica lost its node.
type Cause string

// The causes.
const (
	Preempted Cause = "preempted"
	NodeLost  Cause = "nodeLost"
	Evicted   Cause = "evicted"
)

// Replacement is what becomes of a replica that lost its node.
type Replacement string

const (
	// Replaced means that its owner creates another, which is planned too.
	Replaced Replacement = "replaced"
	// NotReplaced means that nothing creates another.
	NotReplaced Replacement = "gone"
	// AwaitsNode means that its owner creates another only when the node returns,
	// is deleted or is marked out of service.
	AwaitsNode Replacement = "awaitsNode"
	// NeverEvicted means that it tolerates a dead node for ever.
	NeverEvicted Replacement = "neverEvicted"
	// NeverStarts means that its nodeName or a toleration sends a new replica to a dead node.
	NeverStarts Replacement = "neverStarts"
	// StartsEmpty means that a task's successor starts on another node, without the data of its local volumes.
	StartsEmpty Replacement = "startsEmpty"
)
