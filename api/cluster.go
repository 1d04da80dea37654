package api

// Cluster is everything that takes room at the end of a plan, whether or not it was asked about.
type Cluster struct {
	Words Words
	Nodes []Node
	// Zones are the nodes' zones in order, with "" last if some nodes have none.
	Zones []string
	// Resources are those worth showing for each node: CPU, memory, a few extended ones that are in use, and pod slots.
	Resources []string
	// Workloads has every workload. Those that were not asked about have no message and no explanation.
	Workloads []*Workload
}

// Node is one node at the end of a plan.
type Node struct {
	Name, Zone string
	Labels     map[string]string
	Taints     []string
	// Closed says in a word why it takes few replicas or none, such as "cordoned". It is empty for an open node.
	Closed string
	// Lost is set if it was made to die. Down is set then too, and if it had failed already.
	Lost, Down bool
	// Allocatable and Requested follow Cluster.Resources. CPU is in millicores, and memory in bytes.
	Allocatable, Requested Keyed[float64]
}

// Replica is one pod or task that holds room on a node.
type Replica struct {
	// Name is empty for one that the plan creates, unless its ordinal names it.
	Name string
	// Node is a position in Cluster.Nodes.
	Node int
	// Millicores and Memory, in bytes, are what it requests.
	Millicores float64
	Memory     int64
	// Outdated replicas are of an earlier revision.
	Outdated bool
	// Ready replicas serve at the end of the plan.
	Ready bool
}
