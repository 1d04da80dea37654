package model

// PoolDescription is what a NodePool document says.
type PoolDescription struct {
	Name string
	// Like has what every node gets, without the labels that the pool gives each node itself.
	Like  *Node
	Count int
	// Zones are dealt in turn.
	Zones []string
}
