package model

// Strategy is how a controller replaces outdated replicas.
type Strategy uint8

const (
	// Recreate deletes all the old replicas, then creates the new ones.
	Recreate Strategy = iota
	// Rolling replaces them within the limits of Surge and Unavailable.
	Rolling
	// StopFirst and StartFirst replace Parallelism replicas at a time, each time
	// waiting for the replacement to start.
	StopFirst
	StartFirst
	// OnDelete replaces a replica only when something else deletes it.
	OnDelete
)

// Rollout is how a workload moves from one revision to the next.
type Rollout struct {
	Strategy Strategy
	// InBatches keeps the old replicas until every new one that the surge allows is ready, as a blue-green update does.
	InBatches bool
	Paused    bool
	// Failing is set if the new revision's replicas fail already, so berth assumes that the others will too.
	Failing            bool
	Surge, Unavailable Share
	// Parallelism of 0 means all at once.
	Parallelism int
	// Partition is how many of a Numbered workload's first replicas stay as they are.
	Partition int
	// ManualPause, if set, is a sentence on a pause or a partition that the cluster has and the file does not ask for.
	ManualPause string
	Source      Source
}

// Rescale is a change in a workload's count of replicas.
type Rescale struct {
	From, To int
	// Cause is a sentence, if the change may not be meant.
	Cause string
}

// Share is a number of replicas, or a percentage of them.
type Share struct {
	Value   int
	Percent bool
}

// Down returns the share of a total, rounded down.
func (s Share) Down(total int) int {
	if s.Percent {
		return s.Value * total / 100
	}
	return s.Value
}

// Up returns the share of a total, rounded up.
func (s Share) Up(total int) int {
	if s.Percent {
		return (s.Value*total + 99) / 100
	}
	return s.Value
}

// Revision is one of a Replicated workload's sets of replicas, as the cluster has it.
type Revision struct {
	Template *Template
	Target   int
	Current  bool
	// SizedFor and SizedWithin are the workload's desired count, and that count with
	// its surge, when Target was last set. Scaling keeps the proportion.
	SizedFor, SizedWithin int
}

// Budget limits how many of some replicas should be disrupted at once.
type Budget struct {
	Name string
	// Peers with no labels is an empty selector, which preemption and eviction read differently: see package budget.
	Peers                        Peers
	MinAvailable, MaxUnavailable *Share
	// AlwaysEvictsUnready is the unhealthyPodEvictionPolicy AlwaysAllow.
	AlwaysEvictsUnready bool
	// Allowed is the cluster's own count of the disruptions left, if it is known.
	Allowed *int
	// Expected is how many replicas the cluster expected the budget to cover when it made that count.
	Expected int
	// FailsToSync is set if the cluster reports that it cannot find the replica count of an owner.
	FailsToSync bool

	// Operator names the object whose controller maintains the budget, and would undo a change to it.
	Operator string
	// Switchover is set if it guards a database's primary, and its operator promotes another instance when the node is cordoned.
	Switchover bool
	// Intended budgets come from the files to be applied.
	Intended bool
	Source   Source
}
