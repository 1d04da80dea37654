package model

// Move is one step of a rebalance, as someone would carry it out.
type Move struct {
	Workload *Workload
	// Replicas is how many are ready before and after.
	Replicas int
	// Evict names a replica on the node From, and Budget the disruption budget over it, if any.
	// If Evict is empty, the whole workload is restarted.
	Evict, From, Budget string
	// Cordons name the nodes that are closed meanwhile. All are open before.
	Cordons []string
}
