package api

// Cost says what the nodes cost, which of them can go, and which set of nodes would hold everything for least.
type Cost struct {
	Answer
	// Unit is what every price in the document is in.
	Unit CostUnit `json:"unit"`
	// Currency is as the price list writes it, if it does.
	Currency string      `json:"currency,omitzero"`
	Current  CurrentCost `json:"current"`
	// Cheapest is nil if no set of nodes was found that holds everything.
	Cheapest *Mix `json:"cheapest,omitzero"`
	// LowerBound is a price that no set of the nodes on offer which holds everything is below, under any scheduler.
	LowerBound float64 `json:"lowerBound"`
	// BeyondHelp is what is short on the cheapest mix, and that more nodes would not cure.
	BeyondHelp []Unserved `json:"beyondHelp"`

	// Removable nodes can all go together. They are in the order of their drains. Saving is the sum of their prices.
	Removable []string `json:"removable"`
	Saving    float64  `json:"saving"`
	// Kept has every other node.
	Kept []Kept `json:"kept"`
	// Moves are those of one trial of the drains, and Disrupted the workloads that they take down or interrupt for a while.
	Moves     []Move       `json:"moves"`
	Disrupted []Disruption `json:"disrupted"`
	// Commands drain the removable nodes.
	Commands []string `json:"commands,omitzero"`
	// Survive and Keep are as they were asked for.
	Survive []string `json:"survive,omitzero"`
	Keep    bool     `json:"keep,omitzero"`
	// Refused are the objects in the files that the cluster would not take.
	Refused []RefusedObject `json:"refused,omitzero"`

	// Plan is the cluster on today's nodes. It has no verdict.
	Plan *Plan `json:"-"`
}

// CostUnit is what is minimised.
type CostUnit string

const (
	// PerHour is the user's currency, for an hour.
	PerHour CostUnit = "perHour"
	// Cores of allocatable CPU stand in for a price where the inputs give none.
	Cores CostUnit = "cpu"
)

// CurrentCost is today's nodes.
type CurrentCost struct {
	Nodes int `json:"nodes"`
	// Price leaves out the nodes of the Unpriced types.
	Price    float64  `json:"price"`
	Unpriced []string `json:"unpriced,omitzero"`
	// Idle is the share of the price that pays for room which nothing requests.
	Idle float64 `json:"idle"`
	// Waiting counts the replicas that have no node.
	Waiting int `json:"waiting"`
	// Pools has the dearest first.
	Pools []PoolCost `json:"pools"`
}

// PoolCost is one of today's pools.
type PoolCost struct {
	Name  string   `json:"name"`
	Nodes int      `json:"nodes"`
	Types []string `json:"types"`
	// Price is nil if none of its nodes has one. Unpriced counts those that have none.
	Price    *float64 `json:"price,omitzero"`
	Unpriced int      `json:"unpriced,omitzero"`
	// Idle is the share that nothing requests of whichever resource is fullest.
	Idle       float64 `json:"idle"`
	IdleCPU    float64 `json:"idleCPU"`
	IdleMemory float64 `json:"idleMemory"`
	Removable  int     `json:"removable"`
}

// Mix is a set of nodes that holds everything.
type Mix struct {
	// Price leaves out the Unpriced nodes, which are among today's and have to stay.
	Price    float64   `json:"price"`
	Nodes    int       `json:"nodes"`
	Unpriced int       `json:"unpriced,omitzero"`
	Pools    []MixPool `json:"pools"`
	// Remaining is set if it is today's nodes less the removable ones. Otherwise everything was placed on it afresh, in so many Trials.
	Remaining bool `json:"remaining,omitzero"`
	Trials    int  `json:"trials,omitzero"`
	// Exhaustive is set if every cheaper mix has been ruled out.
	Exhaustive bool `json:"exhaustive,omitzero"`
	// Documents are NodePools in YAML.
	Documents string `json:"documents"`
}

// MixPool is the nodes of a mix that one NodePool has in one zone.
type MixPool struct {
	Name  string `json:"name"`
	Zone  string `json:"zone"`
	Count int    `json:"count"`
	// Existing counts those that are today's own nodes, and stay as they are.
	Existing int    `json:"existing,omitzero"`
	Type     string `json:"type,omitzero"`
	// Price and Allocatable are those of one node. Price is nil if it has none.
	Price       *float64  `json:"price,omitzero"`
	Allocatable Resources `json:"allocatable"`
}

// Unserved is some replicas of a workload that do not run. It names no workload if the cluster itself fails.
type Unserved struct {
	Object
	Replicas int `json:"replicas"`
	// Lose picks the nodes whose loss leaves it shortest. It is empty if it is short with no failure.
	Lose string `json:"lose,omitzero"`
	// AwaitsDeletion is set if the replicas run again once the dead Nodes are deleted.
	AwaitsDeletion bool   `json:"awaitsDeletion,omitzero"`
	Fate           Fate   `json:"fate,omitzero"`
	Message        string `json:"message,omitzero"`
}

// Kept is a node that is not removable.
type Kept struct {
	Node   string    `json:"node"`
	Cause  KeepCause `json:"cause"`
	Reason string    `json:"reason"`
}

// KeepCause is the kind of reason for which a node stays.
type KeepCause string

const (
	// KeptControlPlane is for a node of the control plane, or a swarm's manager.
	KeptControlPlane KeepCause = "controlPlane"
	// KeptAnnotation means that an annotation of the node, or of a pod on it, forbids it.
	KeptAnnotation KeepCause = "annotation"
	// KeptLocalData means that data would be lost.
	KeptLocalData KeepCause = "localData"
	// KeptNoController means that nothing would create one of its replicas again.
	KeptNoController KeepCause = "noController"
	// KeptBudget means that a disruption budget refuses an eviction.
	KeptBudget KeepCause = "budget"
	// KeptRules means that something other than room keeps a replica from moving, or that a workload needs the node to be there.
	KeptRules KeepCause = "rules"
	// KeptRoom means that the other nodes have too little room.
	KeptRoom KeepCause = "room"
	// KeptSurvival means that a failure would do more harm without it.
	KeptSurvival KeepCause = "survival"
	// KeptMinSize means that its node group is at its minimum size, so that another node would take its place.
	KeptMinSize KeepCause = "minSize"
	// KeptDown means that the node is down.
	KeptDown KeepCause = "down"
)
