package model

// Claim is storage that replicas mount. Replicas that share it share one Claim.
// Where a bound claim's volume can be reached is among the shape's NodeRules.
type Claim struct {
	Name   string
	Source Source
	// Exclusive claims serve one replica at a time.
	Exclusive bool
	// SingleNode is set if its volume attaches to one node at a time. No scheduler checks that. For an unbound claim it
	// describes a new volume.
	SingleNode bool
	// SingleNodeAssumed is set if the inputs show neither the volume nor its driver.
	SingleNodeAssumed bool
	// PerReplica is set when each replica gets a new claim like this one.
	PerReplica bool
	// Driver, if set, attaches the volume to a node, where it counts against that
	// driver's limit once for each Handle.
	Driver, Handle string

	// Unbound, if set, says how the claim gets a volume when its first replica is placed.
	Unbound *Unbound
}

// Unbound is a claim that takes an existing volume if one suits, and else has one made.
type Unbound struct {
	Bytes int64
	Class string
	// Choices may be shared by claims that ask for the same.
	Choices *VolumeChoices
	// Provision says where a volume can be made. It is nil if none can.
	Provision *NodeRule
	// Topology holds the labels whose values tie a new volume to some nodes.
	Topology []string
	// SelectedNode names the node for which a volume is being made already, if any.
	SelectedNode string
	// Storage is nil unless the class's driver reports its free storage.
	Storage *FreeStorage
}

// FreeStorage is what a driver reports for one class. A node that reaches none of its pools gets no new volume.
type FreeStorage struct{ Pools []*StoragePool }

// StoragePool is storage from which volumes are made for some nodes.
type StoragePool struct {
	Reach NodeRule
	// MaxVolume is the size of the largest volume that can be made.
	MaxVolume int64
	// Bytes is the free storage in all, or nil if the driver does not say.
	Bytes *int64
}

// VolumeChoices are the free volumes that would serve a claim, smallest first.
type VolumeChoices struct{ Volumes []*Volume }

// Volume is storage that exists and is not bound yet.
type Volume struct {
	Name  string
	Bytes int64
	Reach NodeRule
	// SingleNode is set if it attaches to one node at a time.
	SingleNode bool
}
