package spec

// Machine is what this machine, or berth's share of it, has to give.
type Machine struct {
	Name string
	Amounts
	// Replicas is the most that it may run.
	Replicas int
}
