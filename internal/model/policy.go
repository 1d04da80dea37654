package model

// Policy is what a cluster's owners ask of every workload on it.
type Policy struct {
	// Advisory capacity lets requests rank nodes, but never exclude one.
	Advisory bool
	Source   Source
}
