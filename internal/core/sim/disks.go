package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// noteDisks gives the assumptions behind a workload's shared disks.
func (p *planner) noteDisks(o *Outcome) {
	w := o.Workload
	if w.Template == nil || len(w.Template.Shape.SharedDisks) == 0 || o.HasProblem() {
		return
	}
	if at := slices.IndexFunc(p.base.DiskNeighbours, func(l controlplane.DiskNeighbour) bool { return l.Workload == w }); at >= 0 {
		disk := p.base.DiskNeighbours[at]
		p.base.Notes.Add(note.SharedDisk.New("only the scheduler's scores send it to %s, which has its ReadWriteOnce claim %s; "+
			"on any other node it would not start", p.scenario.Nodes[disk.Node].Name, disk.Claim.Name).Of(w.Subject()))
	}
	if slices.ContainsFunc(o.Displaced, func(d Displacement) bool { return d.Cause == NodeLost }) {
		p.base.Notes.Add(note.DiskDetached.New("its replacement starts only once claim %s is detached from the dead node; "+
			"berth assumes that the Node is deleted or marked out of service", w.Template.Shape.SharedDisks[0].Name).Of(w.Subject()))
	}
}

// LackingVolumes counts the workload's replicas, of any revision, that have a node and cannot have their volumes there.
func (o *Outcome) LackingVolumes() (count int) {
	for _, replicas := range [...][]*controlplane.Replica{o.placed, o.previous} {
		for _, rep := range replicas {
			if rep.LacksVolume() {
				count++
			}
		}
	}
	return count
}

// DiskHolders returns the workloads whose replicas have a disk that one of this workload's is waiting for.
func (r *Result) DiskHolders(o *Outcome) (holders []*model.Workload) {
	at := slices.IndexFunc(o.placed, func(rep *controlplane.Replica) bool { return rep.Unattached })
	if at < 0 {
		return nil
	}
	wanted, _ := o.placed[at].AttachedElsewhere()
	for n := range r.PlacedReplicas() {
		holds := n.Node == wanted.Node && !n.Shape.Terminating && slices.Contains(n.Shape.SharedDisks, wanted.Claim)
		if holds && !slices.Contains(holders, n.Workload) {
			holders = append(holders, n.Workload)
		}
	}
	return holders
}

// volumeFault describes why a replica for which lacksVolume holds does not start.
func volumeFault(rep *controlplane.Replica) model.Fault {
	if claim := rep.Unprovisioned(); claim != nil {
		return model.Fault{Kind: model.OutOfStorage, Cause: fmt.Sprintf(
			"The node has enough free storage of class %s for each of its claims, but not for all, so claim %s gets no volume. "+
				"The scheduler checks each claim alone.", claim.Unbound.Class, claim.Name)}
	}
	fault := model.Fault{Kind: model.MultiAttach}
	if controlplane.AwaitsDisk(rep.Listed) {
		fault = *rep.Listed.Fault
	}
	attachment, found := rep.AttachedElsewhere()
	if !found {
		return fault
	}
	t, claim := rep.Owner.Trial, attachment.Claim
	fault.Cause = fmt.Sprintf("Claim %s is ReadWriteOnce, so its volume attaches to one node, and %s has it. "+
		"The scheduler does not know that, and a pod on any other node fails with a Multi-Attach error.",
		claim.Name, t.Nodes[attachment.Node].Name)
	if claim.SingleNodeAssumed {
		t.Notes.AddOnce(claim.Name, note.DiskAttaches.New("the inputs do not show the volume of its claim %s, nor its CSIDriver; "+
			"berth assumes that it is a disk, which attaches to one node", claim.Name).Of(rep.Owner.Workload.Subject()))
	}
	return fault
}
