package model

import "iter"

// Wording is how one orchestrator puts its refusals.
type Wording interface {
	// Reason words one refusal.
	Reason(shape *Shape, refusal *Refusal) string
	// Pending words why no node takes a replica, given each list of refusals with how many nodes have it.
	Pending(shape *Shape, nodes iter.Seq2[[]Refusal, int]) string
}
