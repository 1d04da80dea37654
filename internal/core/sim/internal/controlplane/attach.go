package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// This file plays the attach controller. A ReadWriteOnce volume attaches to one node. The scheduler does not know that,
// so a replica can get another node, where it holds its room and does not start until the volume's last user has gone.

// withoutDisks returns a shape as it is while it has a node and waits for its disks.
func (b *Baseline) withoutDisks(shape *model.Shape) *model.Shape {
	if b.disklessShapes[shape] == nil {
		twin := *shape
		twin.SharedDisks = nil
		if b.disklessShapes == nil {
			b.disklessShapes = map[*model.Shape]*model.Shape{}
		}
		b.disklessShapes[shape] = &twin
	}
	return b.disklessShapes[shape]
}

// AwaitsDisk reports whether the inputs show a replica waiting for a disk that another node has.
func AwaitsDisk(listed *model.Replica) bool {
	return listed != nil && listed.Fault != nil && listed.Fault.Kind == model.MultiAttach
}

// shapeOnNode returns the shape with which a listed replica occupies its node.
func (b *Baseline) shapeOnNode(listed *model.Replica) *model.Shape {
	if AwaitsDisk(listed) {
		return b.withoutDisks(listed.Template.Shape)
	}
	return listed.Template.Shape
}

// AttachedElsewhere returns a disk that a replica needs and another node has.
func (rep *Replica) AttachedElsewhere() (attachment engine.Attachment, found bool) {
	for _, attachment := range rep.Owner.Trial.Cluster.Attachments(rep.Template.Shape) {
		if attachment.Node != rep.Node {
			return attachment, true
		}
	}
	return attachment, false
}

// mountVolumes binds the claims of a replica that has just been given a node, takes its devices, and attaches its disks
// if it can. It is called before the replica is placed in the cluster.
func (t *Trial) mountVolumes(rep *Replica) {
	shape := rep.Template.Shape
	unprovisioned := t.Cluster.OverdrawnClaim(shape, rep.Node)
	rep.setClaimed(t.Cluster.Bind(shape, rep.Node), unprovisioned)
	if len(shape.SharedDisks) == 0 {
		return
	}
	t.startProvisioning(rep)
	if _, found := rep.AttachedElsewhere(); found {
		rep.Occupies = t.Base.withoutDisks(shape)
		t.awaitDisks(rep)
	} else {
		t.recordDiskNeighbour(rep)
	}
}

func (t *Trial) awaitDisks(rep *Replica) {
	rep.edit()
	rep.Unattached = true
	t.attaching = append(t.attaching, rep)
}

// LacksVolume reports whether a replica has a node, and cannot start there for want of a volume.
func (rep *Replica) LacksVolume() bool { return rep.Unattached || rep.Unprovisioned() != nil }

// attachFreedDisks starts the replicas whose disks no other node has any longer, and says whether there were any.
func (t *Trial) attachFreedDisks() (moved bool) {
	t.attaching = slices.DeleteFunc(t.attaching, func(rep *Replica) bool {
		if rep.Deleted || rep.OnDeadNode || rep.Occupies == nil {
			return true
		}
		if _, found := rep.AttachedElsewhere(); found {
			return false
		}
		rep.Owner.wake()
		rep.edit()
		t.Cluster.Remove(rep.Occupies, rep.Node)
		rep.Occupies = rep.Template.Shape
		t.Cluster.Place(rep.Occupies, rep.Node)
		rep.Unattached = false
		rep.start()
		moved = true
		return true
	})
	return moved
}

// recordDiskNeighbour says so if only the scores sent a replica to the node that has its disk.
func (t *Trial) recordDiskNeighbour(rep *Replica) {
	shape := rep.Template.Shape
	if t.session != nil || rep.Pin != NoNode || t.Base.sharesDisk[shape] {
		return
	}
	attachments := t.Cluster.Attachments(shape)
	if len(attachments) == 0 {
		return
	}
	if t.Base.sharesDisk == nil {
		t.Base.sharesDisk = map[*model.Shape]bool{}
	}
	t.Base.sharesDisk[shape] = true
	for id := range engine.NodeID(len(t.Nodes)) {
		if id != rep.Node && t.Cluster.Fits(shape, id) {
			t.Base.DiskNeighbours = append(t.Base.DiskNeighbours, DiskNeighbour{rep.Owner.Workload, attachments[0]})
			return
		}
	}
}

// DiskNeighbour is a replica that went to the node which has its disk, though it could have gone to another.
type DiskNeighbour struct {
	Workload *model.Workload
	engine.Attachment
}
