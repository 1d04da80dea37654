package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// diskID identifies a volume as the attach controller does: by driver and handle, or else by its claim.
type diskID struct{ scope, name string }

// diskUsers returns the count, by node, of the replicas that have a claim's volume attached.
func (s *storage) diskUsers(namespace string, claim *model.Claim) *nodeset.Counts {
	id := diskID{namespace, claim.Name}
	if claim.Driver != "" && claim.Handle != "" {
		id = diskID{"driver " + claim.Driver, claim.Handle}
	}
	if s.disks[id] == nil {
		s.disks[id] = &nodeset.Counts{}
	}
	return s.disks[id]
}

// diskCounts returns the counts that a replica adds to. One that is about to end, or will end by itself,
// only delays the others, and so holds nothing.
func (c *Cluster) diskCounts(shape *model.Shape) (users []*nodeset.Counts) {
	if shape.Terminating || shape.Finishes {
		return nil
	}
	for _, claim := range shape.SharedDisks {
		users = append(users, c.storage.diskUsers(shape.Namespace, claim))
	}
	return users
}

// Attachment is a claim whose volume attaches to one node at a time, and the node that has it.
type Attachment struct {
	Claim *model.Claim
	Node  NodeID
}

// Attachments returns those of a shape's shared disks that placed replicas hold. A replica starts only if all of
// them are on its own node. Schedulers do not know this, so it is no part of Fits.
func (c *Cluster) Attachments(shape *model.Shape) (attachments []Attachment) {
	for _, claim := range shape.SharedDisks {
		singleNode := claim.SingleNode
		if b := c.storage.bindings[claim]; b != nil && b.volume != nil {
			singleNode = b.volume.SingleNode
		}
		// A volume that is in use on several nodes is evidently not limited to one.
		users := c.storage.diskUsers(shape.Namespace, claim).Entries()
		if singleNode && len(users) == 1 {
			attachments = append(attachments, Attachment{claim, users[0].Node})
		}
	}
	return attachments
}

// AloneHoldsDisks reports whether a placed replica of this shape has each of its shared disks attached, and no other replica has.
func (c *Cluster) AloneHoldsDisks(shape *model.Shape) bool {
	held := c.diskCounts(shape)
	return len(held) == len(shape.SharedDisks) && !slices.ContainsFunc(held, func(users *nodeset.Counts) bool {
		return len(users.Entries()) != 1 || users.Entries()[0].N != 1
	})
}
