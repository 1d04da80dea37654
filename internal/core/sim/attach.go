package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// This file plays the attach controller. A ReadWriteOnce volume attaches to one node. The scheduler does not know that,
// so a replica can get another node, where it holds its room and does not start until the volume's last user has gone.

// withoutDisks returns a shape as it is while it has a node and waits for its disks.
func (b *baseline) withoutDisks(shape *model.Shape) *model.Shape {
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

// awaitsDisk reports whether the inputs show a replica waiting for a disk that another node has.
func awaitsDisk(listed *model.Replica) bool {
	return listed != nil && listed.Fault != nil && listed.Fault.Kind == model.MultiAttach
}

// shapeOnNode returns the shape with which a listed replica occupies its node.
func (b *baseline) shapeOnNode(listed *model.Replica) *model.Shape {
	if awaitsDisk(listed) {
		return b.withoutDisks(listed.Template.Shape)
	}
	return listed.Template.Shape
}

// attachedElsewhere returns a disk that a replica needs and another node has.
func (rep *replica) attachedElsewhere() (attachment engine.Attachment, found bool) {
	for _, attachment := range rep.owner.trial.cluster.Attachments(rep.template.Shape) {
		if attachment.Node != rep.node {
			return attachment, true
		}
	}
	return attachment, false
}

// mountVolumes binds the claims of a replica that has just been given a node, and attaches its disks if it can.
// It is called before the replica is placed in the cluster.
func (t *trial) mountVolumes(rep *replica) {
	shape := rep.template.Shape
	rep.unprovisioned = t.cluster.OverdrawnClaim(shape, rep.node)
	t.cluster.Bind(shape, rep.node)
	if len(shape.SharedDisks) == 0 {
		return
	}
	if _, found := rep.attachedElsewhere(); found {
		rep.occupies = t.base.withoutDisks(shape)
		t.awaitDisks(rep)
	} else {
		t.recordDiskNeighbour(rep)
	}
}

func (t *trial) awaitDisks(rep *replica) {
	rep.unattached = true
	t.attaching = append(t.attaching, rep)
}

// lacksVolume reports whether a replica has a node, and cannot start there for want of a volume.
func (rep *replica) lacksVolume() bool { return rep.unattached || rep.unprovisioned != nil }

// attachFreedDisks starts the replicas whose disks no other node has any longer, and says whether there were any.
func (t *trial) attachFreedDisks() (moved bool) {
	t.attaching = slices.DeleteFunc(t.attaching, func(rep *replica) bool {
		if rep.deleted || rep.onDeadNode || rep.occupies == nil {
			return true
		}
		if _, found := rep.attachedElsewhere(); found {
			return false
		}
		rep.owner.wake()
		rep.edit()
		t.cluster.Remove(rep.occupies, rep.node)
		rep.occupies = rep.template.Shape
		t.cluster.Place(rep.occupies, rep.node)
		rep.unattached = false
		rep.start()
		moved = true
		return true
	})
	return moved
}

// recordDiskNeighbour says so if only the scores sent a replica to the node that has its disk.
func (t *trial) recordDiskNeighbour(rep *replica) {
	shape := rep.template.Shape
	if t.session != nil || rep.pin != noNode || t.base.sharesDisk[shape] {
		return
	}
	attachments := t.cluster.Attachments(shape)
	if len(attachments) == 0 {
		return
	}
	if t.base.sharesDisk == nil {
		t.base.sharesDisk = map[*model.Shape]bool{}
	}
	t.base.sharesDisk[shape] = true
	for id := range engine.NodeID(len(t.nodes)) {
		if id != rep.node && t.cluster.Fits(shape, id) {
			t.base.diskNeighbours = append(t.base.diskNeighbours, diskNeighbour{rep.owner.workload, attachments[0]})
			return
		}
	}
}

// diskNeighbour is a replica that went to the node which has its disk, though it could have gone to another.
type diskNeighbour struct {
	workload *model.Workload
	engine.Attachment
}

// volumeFault describes why a replica for which lacksVolume holds does not start.
func (rep *replica) volumeFault() model.Fault {
	if claim := rep.unprovisioned; claim != nil {
		return model.Fault{Kind: model.OutOfStorage, Cause: fmt.Sprintf(
			"The node has enough free storage of class %s for each of its claims, but not for all, so claim %s gets no volume. "+
				"The scheduler checks each claim alone.", claim.Unbound.Class, claim.Name)}
	}
	fault := model.Fault{Kind: model.MultiAttach}
	if awaitsDisk(rep.listed) {
		fault = *rep.listed.Fault
	}
	attachment, found := rep.attachedElsewhere()
	if !found {
		return fault
	}
	t, claim := rep.owner.trial, attachment.Claim
	fault.Cause = fmt.Sprintf("Claim %s is ReadWriteOnce, so its volume attaches to one node, and %s has it. "+
		"The scheduler does not know that, and a pod on any other node fails with a Multi-Attach error.",
		claim.Name, t.nodes[attachment.Node].Name)
	if claim.SingleNodeAssumed {
		t.notes.AddOnce(claim.Name, note.DiskAttaches.New("the inputs do not show the volume of its claim %s, nor its CSIDriver; "+
			"berth assumes that it is a disk, which attaches to one node", claim.Name).Of(rep.owner.workload.Subject()))
	}
	return fault
}

// noteDisks gives the assumptions behind a workload's shared disks.
func (p *planner) noteDisks(o *Outcome) {
	w := o.Workload
	if w.Template == nil || len(w.Template.Shape.SharedDisks) == 0 || o.HasProblem() {
		return
	}
	if at := slices.IndexFunc(p.base.diskNeighbours, func(l diskNeighbour) bool { return l.workload == w }); at >= 0 {
		p.base.notes.Add(note.SharedDisk.New("only the scheduler's scores send it to %s, which has its ReadWriteOnce claim %s; "+
			"on any other node it would not start", p.scenario.Nodes[p.base.diskNeighbours[at].Node].Name, p.base.diskNeighbours[at].Claim.Name).Of(w.Subject()))
	}
	if slices.ContainsFunc(o.Displaced, func(d Displacement) bool { return d.Cause == NodeLost }) {
		p.base.notes.Add(note.DiskDetached.New("its replacement starts only once claim %s is detached from the dead node; berth assumes that "+
			"the Node is deleted or marked out of service", w.Template.Shape.SharedDisks[0].Name).Of(w.Subject()))
	}
}

// LackingVolumes counts the workload's replicas, of any revision, that have a node and cannot have their volumes there.
func (o *Outcome) LackingVolumes() (count int) {
	for _, replicas := range [...][]*replica{o.placed, o.previous} {
		for _, rep := range replicas {
			if rep.lacksVolume() {
				count++
			}
		}
	}
	return count
}

// DiskHolders returns the workloads whose replicas have a disk that one of this workload's is waiting for.
func (r *Result) DiskHolders(o *Outcome) (holders []*model.Workload) {
	at := slices.IndexFunc(o.placed, func(rep *replica) bool { return rep.unattached })
	if at < 0 {
		return nil
	}
	wanted, _ := o.placed[at].attachedElsewhere()
	for n := range r.PlacedReplicas() {
		holds := n.Node == wanted.Node && !n.Shape.Terminating && slices.Contains(n.Shape.SharedDisks, wanted.Claim)
		if holds && !slices.Contains(holders, n.Workload) {
			holders = append(holders, n.Workload)
		}
	}
	return holders
}
