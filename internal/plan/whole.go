package plan

import "cmp"

// Whole returns the outcome of the whole workload, where this one is of one pod of it.
func (o *Outcome) Whole() *Outcome { return cmp.Or(o.Owner, o) }
