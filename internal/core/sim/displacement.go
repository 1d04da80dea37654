package sim

import (
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// The control plane records these, and results hand them on. Only this package can import that one.
type (
	// Displacement is a replica that lost its node.
	Displacement = losses.Displacement
	// Cause is why a replica lost its node.
	Cause = losses.Cause
	// Replacement is what becomes of a replica that lost its node.
	Replacement = losses.Replacement
	// ReplicaID names a replica that has a node, for Evict.
	ReplicaID = controlplane.ReplicaID
	// RefusedEviction is a request that the Eviction API turned down.
	RefusedEviction = controlplane.RefusedEviction
	// Observer follows a play as it happens.
	Observer = controlplane.Observer
	// Arrival is a replica that gets a node.
	Arrival = controlplane.Arrival
	// Departure is a replica that is taken from its node against its controller's wishes.
	Departure = controlplane.Departure
	// QuotaPeak is one limit of a quota at its highest during a rollout.
	QuotaPeak = controlplane.QuotaPeak
)

// The causes.
const (
	Preempted = losses.Preempted
	NodeLost  = losses.NodeLost
	Evicted   = losses.Evicted
)

// What can become of a replica. Package losses describes each.
const (
	Replaced     = losses.Replaced
	NotReplaced  = losses.NotReplaced
	AwaitsNode   = losses.AwaitsNode
	NeverEvicted = losses.NeverEvicted
	NeverStarts  = losses.NeverStarts
	StartsEmpty  = losses.StartsEmpty
)
