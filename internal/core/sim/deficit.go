package sim

// Deficit counts what a workload lacks.
type Deficit struct {
	// Short replicas are not running as wanted: see Outcome.Shortfall.
	Short int
	// Down replicas have no node, and no replica of an old revision stands in for them.
	Down int
	// Rejected replicas may not be created.
	Rejected int
}

// include raises each count to the one that a trial ended with.
func (d *Deficit) include(o *Outcome) {
	d.Short = max(d.Short, o.Shortfall())
	d.Down = max(d.Down, o.Desired-o.Placed-len(o.previous))
	d.Rejected = max(d.Rejected, o.Rejected)
}
