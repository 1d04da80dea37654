package api

// Plan says where replicas land, and what waits or is refused. It is the answer of both plan and why.
// It shows the trial that leaves most waiting.
type Plan struct {
	Answer
	Summary Summary `json:"summary"`
	// Workloads are those that were asked about.
	Workloads []*Workload `json:"workloads"`
	// LostNodes are those that were made to die. QuorumLost is set if too few of a swarm's managers outlive them.
	LostNodes  []string `json:"lostNodes,omitzero"`
	QuorumLost bool     `json:"quorumLost,omitzero"`
	// ScaleUp is the nodes that autoscalers add. Replicas on those count as placed.
	ScaleUp []ScaleUp `json:"scaleUp,omitzero"`
	// Overcommit is what a Policy with advisory capacity lets the plan overfill.
	Overcommit []Overcommit `json:"overcommit,omitzero"`
	// Refused are the objects in the files, other than workloads, that the cluster would not take.
	Refused        []RefusedObject `json:"refused,omitempty"`
	NodeConditions []NodeCondition `json:"nodeConditions,omitempty"`

	// Causes divides the workloads that have something wrong, or that were explained, by what is wrong. The widest comes first.
	Causes  []Cause `json:"-"`
	Cluster Cluster `json:"-"`
}

// Summary adds up the replicas of a plan's workloads.
type Summary struct {
	Placed int `json:"placed"`
	Shortfall
	// Trials is how many orders and tie-breaks were tried.
	Trials int `json:"trials"`
}

// Shortfall counts the replicas that are wanted and do not run.
type Shortfall struct {
	// Pending replicas were created, and have no node.
	Pending int `json:"pending"`
	// Rejected replicas are never created: validation, a LimitRange, a quota or a policy said no.
	Rejected int `json:"rejected"`
	// Held replicas are not created until others have started.
	Held int `json:"held"`
	// Lost replicas went with their node, or to a preemption, and nothing replaces them.
	Lost int `json:"lost"`
}

// Add adds another's counts to these.
func (s *Shortfall) Add(other Shortfall) {
	s.Pending += other.Pending
	s.Rejected += other.Rejected
	s.Held += other.Held
	s.Lost += other.Lost
}

// Total adds the counts up.
func (s Shortfall) Total() int { return s.Pending + s.Rejected + s.Held + s.Lost }

// Overcommit is a node of which more is requested than it has.
type Overcommit struct {
	Node        string   `json:"node"`
	Resource    string   `json:"resource"`
	Requested   Quantity `json:"requested"`
	Allocatable Quantity `json:"allocatable"`
}

// RefusedObject is one that the cluster would not take.
type RefusedObject struct {
	Object
	Source string `json:"source,omitzero"`
	Reason string `json:"reason"`
}

// NodeCondition is a node that has failed, or is short of something.
type NodeCondition struct {
	Node       string   `json:"node"`
	Conditions []string `json:"conditions"`
}
