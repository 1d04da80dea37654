package api

// Drain says whether some nodes can be emptied, or upgraded in turn. It shows the trial that went worst.
type Drain struct {
	Answer
	// Fit says in how many trials every node drained, and every replica that left ran again.
	Fit          Fit `json:"fit"`
	Trials       int `json:"trials"`
	PassedTrials int `json:"passedTrials"`
	// Upgrade is nil for a plain drain.
	Upgrade *Upgrade `json:"upgrade,omitzero"`
	// Steps has the nodes in the order in which they are drained.
	Steps []Step `json:"steps"`
	// Blockers are those of all the steps, and then those that an upgrade which has stopped would meet later.
	Blockers []Blocker `json:"blockers"`
	// Stranded is what the drain leaves short. Waiting was short before it, and still is.
	Stranded []Shortage `json:"stranded"`
	Waiting  []Shortage `json:"waiting"`
	// Workloads are those that lose a replica for a while, the worst hit first.
	Workloads []Disruption `json:"workloads"`
	// SurgeNeeded is the fewest extra nodes with which no replica has to wait for a node.
	// It is nil for a plain drain, and if no number of them is enough.
	SurgeNeeded *int `json:"surgeNeeded,omitzero"`
	// SurgeByZone has, for each zone to which volumes tie replicas that would wait, the most extra nodes that it has at once.
	SurgeByZone map[string]int `json:"surgeByZone,omitzero"`
	Fixes       []DrainFix     `json:"fixes"`
	// FixesCutShort is set if the search for a fix was given up for the size of the inputs.
	FixesCutShort bool `json:"fixesCutShort,omitzero"`
	// Commands carry a plain drain out.
	Commands []string `json:"commands,omitzero"`
	// Refused are the objects in the files that the cluster would not take.
	Refused []RefusedObject `json:"refused,omitzero"`

	// Plan is the cluster that the drain starts from. It has no verdict.
	Plan *Plan `json:"-"`
}

// Provider is a managed service whose way of upgrading a pool berth knows.
type Provider string

// The providers.
const (
	EKS Provider = "eks"
	GKE Provider = "gke"
	AKS Provider = "aks"
)

// Upgrade is how nodes are replaced.
type Upgrade struct {
	Provider Provider `json:"provider,omitzero"`
	// Surge counts the extra nodes, and AtOnce the nodes that are drained together.
	Surge          int `json:"surge"`
	MaxUnavailable int `json:"maxUnavailable"`
	AtOnce         int `json:"atOnce"`
	// WorkingOrder is set if the order of the nodes decides the answer. It is an order in which the worst trial passes.
	WorkingOrder []string `json:"workingOrder,omitzero"`
	// NotReached are the nodes that a provider never comes to, since it stops at a blocked one.
	NotReached []string `json:"notReached,omitzero"`

	// Fresh describes the new nodes that the steps name.
	Fresh []FreshNode `json:"-"`
}

// FreshNode is a copy of the node called Like. It starts with only that node's Daemons.
type FreshNode struct {
	Name, Like string
	Daemons    []Object
}

// Step is the drain of one node.
type Step struct {
	Node  string    `json:"node"`
	State StepState `json:"state"`
	// Forced is set on a blocked node whose replicas the provider then deletes, in spite of their budgets.
	Forced bool `json:"forced,omitzero"`
	// Extra is set on a surge node, which is drained and removed at the end.
	Extra bool `json:"extra,omitzero"`
	// Replacement names the fresh node that takes its place.
	Replacement string    `json:"replacement,omitzero"`
	Moves       []Move    `json:"moves"`
	Blockers    []Blocker `json:"blockers"`
}

// StepState is how the drain of a node ends.
type StepState string

// The states.
const (
	Drained StepState = "drained"
	Blocked StepState = "blocked"
)

// Move is a replica that leaves a node, with the node that its replacement gets.
type Move struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	// Name is empty for a replica that does not exist yet, unless its ordinal names it.
	Name string `json:"name"`
	From string `json:"from"`
	// To is empty if it has no replacement, or that gets no node.
	To string `json:"to"`
	// Waits is set if its replacement gets no node at first.
	Waits bool `json:"waits,omitzero"`
	// Gone is set if nothing replaces it.
	Gone bool `json:"gone,omitzero"`
	// PreemptedBy is the workload for which it has to make room, if that is why it leaves.
	PreemptedBy string `json:"preemptedBy,omitzero"`
}

// Owner is the workload of the replica that moves.
func (m Move) Owner() Object { return Object{m.Kind, m.Namespace, m.Workload} }

// Blocker is what keeps a node from being emptied.
type Blocker struct {
	Node string `json:"node"`
	// Kind, Namespace and Workload name the owner of the replica called Name. A replica that has no name yet has its owner's.
	// All are empty if the node itself is at fault.
	Kind      string `json:"kind,omitzero"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload,omitzero"`
	Name      string `json:"name"`
	// Budget names the disruption budget in Namespace that refuses, if one does. The names of several have commas between them.
	Budget string     `json:"budget"`
	Cause  BlockCause `json:"cause"`
	Reason string     `json:"reason"`
}

// Owner is the workload of the replica that blocks.
func (b Blocker) Owner() Object { return Object{b.Kind, b.Namespace, b.Workload} }

// BlockCause is the kind of a Blocker.
type BlockCause string

const (
	// NeverAllowed means that the budget allows no eviction even when every replica is ready.
	NeverAllowed BlockCause = "neverAllowed"
	// NoRoom means that the budget is spent on a replica that has no node.
	NoRoom BlockCause = "noRoom"
	// NotReady means that the budget is spent on replicas that are not ready.
	NotReady BlockCause = "notReady"
	// SeveralBudgets means that more than one budget selects the replica.
	SeveralBudgets BlockCause = "severalBudgets"
	// NoController means that nothing would create the pod again, and the drain is not forced.
	NoController BlockCause = "noController"
	// ComesBack means that the replica's replacement lands on the cordoned node, which fails an update of EKS.
	ComesBack BlockCause = "comesBack"
	// NodeDown means that the node cannot confirm that its pods have ended.
	NodeDown BlockCause = "nodeDown"
	// NoQuorum means that too few of a swarm's managers are up, or would be.
	NoQuorum BlockCause = "noQuorum"
)

// Disruption is what a drain does to one workload along the way.
type Disruption struct {
	Object
	// Ready counts its ready replicas before, and FewestReady those at the worst moment, if replacements are slow to start.
	Ready       int `json:"ready"`
	FewestReady int `json:"fewestReady"`
	Moves       int `json:"moves"`
	// Waits counts the moves whose replacement has to wait for a node, and gets one in the end.
	Waits int `json:"waits,omitzero"`
	// Job is set if its replicas run to completion. They serve nobody, but one that is evicted starts its work again.
	Job bool `json:"job,omitzero"`
	// ComesBack is set if a replacement lands on a node that is being drained.
	ComesBack bool `json:"comesBack,omitzero"`
	// LosesData names the kind of local data that its replicas leave behind, such as "emptyDir".
	LosesData string `json:"losesData,omitzero"`
	// DataDestroyed is set if that data was meant to outlive a replica, and an upgrade replaces the node that holds it.
	DataDestroyed bool `json:"dataDestroyed,omitzero"`
}

// GoesDown reports whether the workload has, for a while, no ready replica.
func (d Disruption) GoesDown() bool { return d.Ready > 0 && d.FewestReady == 0 && !d.Job }

// DrainFix is a change that has been proved by replaying the drain with it, in every trial.
// Its Target may also be "budget", or "procedure" if it changes no document. It Cures if the drain then always passes.
type DrainFix struct {
	Fix
	// Blocked counts the nodes that are blocked even so, and Stranded the replicas that do not run again.
	Blocked  int `json:"blocked"`
	Stranded int `json:"stranded"`
}
