package api

// ScaledPool names a pool that an autoscaler may add nodes to.
type ScaledPool struct {
	// Autoscaler is "karpenter", "cluster-autoscaler", or "maxCount" for a NodePool that has one.
	Autoscaler string `json:"autoscaler"`
	Pool       string `json:"pool"`
}

// ScaleUp is the nodes that an autoscaler adds to one pool. The plan counts on them.
type ScaleUp struct {
	ScaledPool
	Add int `json:"add"`
	// Left counts the replicas that are still short once every pool has grown.
	Left  int       `json:"left"`
	Nodes []NewNode `json:"nodes"`
	// Currency is that of the prices, if the price list names one.
	Currency string `json:"currency,omitzero"`
}

// NewNode is one node that does not exist yet.
type NewNode struct {
	// Name is the one that it has in the rest of the answer.
	Name         string `json:"name"`
	Type         string `json:"type,omitzero"`
	Zone         string `json:"zone,omitzero"`
	CapacityType string `json:"capacityType,omitzero"`
	// Price is for an hour. It is nil if the inputs give none.
	Price *float64 `json:"price,omitzero"`
	// Round counts from 1. The nodes of a round are bought together, for what still waits once those of the round before have joined.
	Round int `json:"round"`
	// Launching is set if the autoscaler has ordered it already.
	Launching bool `json:"launching,omitzero"`
	// Daemons is the part of Allocatable that its daemons request. Replicas counts the others that it has at the end.
	Allocatable Resources `json:"allocatable"`
	Daemons     Resources `json:"daemons,omitzero"`
	Replicas    int       `json:"replicas"`
}

// NotScaled is why one pool adds no node for a replica that waits.
type NotScaled struct {
	ScaledPool
	Message string `json:"message"`
	// Unsure is set if it might add one all the same, in a way that the inputs do not show.
	Unsure bool `json:"unsure,omitzero"`
}

// NodesChange is the cluster's nodes before a change and after it, with those that autoscalers add.
type NodesChange struct {
	Before NodesTotal `json:"before"`
	After  NodesTotal `json:"after"`
	// Unpriced names the types that have no price, and that the totals leave out. It is empty if no node has a price.
	Unpriced []string `json:"unpriced,omitzero"`
	Currency string   `json:"currency,omitzero"`
}

// NodesTotal adds up some nodes.
type NodesTotal struct {
	Nodes int `json:"nodes"`
	// Price is for an hour, and is nil if no node has one. Unpriced counts the nodes that it leaves out.
	Price    *float64 `json:"price,omitzero"`
	Unpriced int      `json:"unpriced"`
}
