package model

// Separation keeps a workload's replicas off the nodes that have a replica of another workload.
type Separation struct {
	// Name is the other workload's, and Peers selects its replicas.
	Name   string
	Peers  Peers
	Source Source
	// CommonNodes are the nodes that the rules of both allow, on an orchestrator that cannot keep replicas apart by itself.
	CommonNodes []*Node
}
