package api

// Rebalance says which replicas should move, and where they land.
type Rebalance struct {
	Answer
	// Moves are those of all the steps, in order.
	Moves []Move          `json:"moves"`
	Steps []RebalanceStep `json:"steps"`
	// Commands has a shell command for each step, which may be of several lines. None may run after one that has failed.
	Commands []string `json:"commands"`
	// Left is what no step can mend: every hard rule that stays broken, and the rest where a better node exists.
	Left []Imbalance `json:"left"`
	// Further counts the moves that would help after these. They pass the limit, or are of a pod that has no name yet.
	Further int `json:"further"`

	// Plan is the cluster that the moves start from. It has no verdict.
	Plan *Plan `json:"-"`
}

// RebalanceStep is one eviction or one restart.
type RebalanceStep struct {
	Mends Imbalance `json:"mends"`
	// Moves has one entry, except on Swarm. There it has the fewest that would give the restart's result.
	Moves []Move `json:"moves"`
	// Cordons are the nodes that are cordoned, or paused, for the length of the step.
	Cordons []string `json:"cordons,omitzero"`
	// Restarts counts the replicas that are replaced if the whole workload is restarted. It is 0 for an eviction.
	Restarts int `json:"restarts,omitzero"`
	// MayDiffer is set if the scheduler may choose other nodes than those of Moves.
	MayDiffer bool `json:"mayDiffer,omitzero"`
}

// Imbalance is something wrong with where a workload's replicas are, or with how full a node is.
type Imbalance struct {
	Object
	Cause ImbalanceCause `json:"cause"`
	// Needed is set if a hard rule is broken.
	Needed  bool   `json:"needed"`
	Problem string `json:"problem"`
	// Obstacle says why it is left.
	Obstacle string `json:"obstacle,omitzero"`
}

// ImbalanceCause is the kind of an Imbalance.
type ImbalanceCause string

const (
	// BrokenRule means that a replica's node, or its neighbours, no longer meet one of its hard rules.
	BrokenRule ImbalanceCause = "brokenRule"
	// SkewedSpread means that a spread, hard or soft, is beyond its skew.
	SkewedSpread ImbalanceCause = "skewedSpread"
	// Stacked means that one node has more than its share of a workload's replicas.
	Stacked ImbalanceCause = "stacked"
	// UnmetPreference means that another node would meet a soft rule better.
	UnmetPreference ImbalanceCause = "unmetPreference"
	// FullNode means that a node is far fuller than its peers.
	FullNode ImbalanceCause = "fullNode"
)
