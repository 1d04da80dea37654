package model

import "iter"

// Wording is how one orchestrator puts its refusals.
type Wording interface {
	// Reason words one refusal.
	Reason(shape *Shape, refusal *Refusal) string
	// Pending words why no node takes a replica, given each node's refusals.
	Pending(shape *Shape, nodes iter.Seq[[]Refusal]) string
}
