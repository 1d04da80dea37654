package engine

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// storage is which claims have been bound by placements, and where volumes are in use.
type storage struct {
	bindings map[*model.Claim]*binding
	taken    map[*model.Volume]bool
	// version changes with each binding, which can change whether any node fits.
	version int

	users    map[claimName]*nodeset.Counts // of exclusive claims
	mounts   map[mount]int32
	attached map[nodeDriver]int // distinct volumes
	// mostAttached is the highest that any count in attached has been.
	mostAttached int
	// disks counts the replicas that have each shared disk attached.
	disks map[diskID]*nodeset.Counts
	// provisioned holds the bytes that new volumes have taken from each pool.
	provisioned map[*model.StoragePool]int64
}

// binding ties a claim to an existing volume or, with none, to a new one made for a node.
type binding struct {
	claim  *model.Claim
	volume *model.Volume
	node   *model.Node
	// pool is where the new volume is made, if its driver reports free storage.
	pool *model.StoragePool
}

// claimName is the same for every version of a claim that changes while it is in use.
type claimName struct{ namespace, name string }

type nodeDriver struct {
	node   NodeID
	driver string
}

type mount struct {
	nodeDriver
	handle string
}

func newStorage() *storage {
	return &storage{
		bindings: map[*model.Claim]*binding{}, taken: map[*model.Volume]bool{},
		users: map[claimName]*nodeset.Counts{}, mounts: map[mount]int32{}, attached: map[nodeDriver]int{},
		disks: map[diskID]*nodeset.Counts{}, provisioned: map[*model.StoragePool]int64{},
	}
}

func (s *storage) record(b *binding, bound bool) {
	s.version++
	if b.volume != nil {
		s.taken[b.volume] = bound
	}
	switch {
	case b.pool != nil && bound:
		s.provisioned[b.pool] += b.claim.Unbound.Bytes
	case b.pool != nil:
		s.provisioned[b.pool] -= b.claim.Unbound.Bytes
	}
	delete(s.bindings, b.claim)
	if bound && !b.claim.PerReplica {
		s.bindings[b.claim] = b
	}
}

func (s *storage) usersOf(namespace string, claim *model.Claim) *nodeset.Counts {
	name := claimName{namespace, claim.Name}
	if s.users[name] == nil {
		s.users[name] = &nodeset.Counts{}
	}
	return s.users[name]
}

func (s *storage) mount(namespace string, claim *model.Claim, node NodeID, replicas int32) {
	if claim.Exclusive {
		s.usersOf(namespace, claim).Add(node, replicas)
	}
	if claim.Driver == "" {
		return
	}
	m := mount{nodeDriver{node, claim.Driver}, claim.Handle}
	before := s.mounts[m]
	s.mounts[m] += replicas
	if claim.PerReplica || before == 0 || s.mounts[m] == 0 {
		s.attached[m.nodeDriver] += int(replicas)
		s.mostAttached = max(s.mostAttached, s.attached[m.nodeDriver])
	}
}

// Bind gives each of the shape's unbound claims the volume that it would get on a
// node where the shape fits. A binding outlasts the replica that caused it.
// It also takes the replica's devices, and returns the allocations to Release when the replica has gone.
func (c *Cluster) Bind(shape *model.Shape, node NodeID) []*model.DeviceAllocation {
	if len(shape.Claims) > 0 {
		c.bindVolumes(shape, node)
	}
	if shape.Devices == nil {
		return nil
	}
	return c.allocateDevices(shape, node)
}

func (c *Cluster) bindVolumes(shape *model.Shape, node NodeID) {
	for _, b := range c.compiled(shape).match(node) {
		// Nothing later depends on a new volume that only this replica has, unless it takes from a pool.
		if b.volume != nil || b.pool != nil || !b.claim.PerReplica {
			c.record(change{sign: 1, other: &otherChange{binding: &b}})
		}
	}
}

// VolumeMatch is what an unbound claim would get. With no Volume, one would be made for it.
type VolumeMatch struct {
	Claim  *model.Claim
	Volume *model.Volume
}

// Volumes returns what Bind would do, and changes nothing.
func (c *Cluster) Volumes(shape *model.Shape, node NodeID) (matches []VolumeMatch) {
	for _, b := range c.compiled(shape).match(node) {
		matches = append(matches, VolumeMatch{b.claim, b.volume})
	}
	return matches
}
