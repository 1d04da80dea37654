package controlplane

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/lists"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Replica is one pod or task in a trial.
type Replica struct {
	Owner    *WorkloadState
	Template *model.Template
	Listed   *model.Replica // nil unless the inputs list it
	// Occupies is the shape that it has on its node, or nil while it has no room there.
	Occupies *model.Shape
	// claimed is nil for most replicas, of which there are so many that their size matters.
	claimed *claimed
	// Node is NoNode while it waits. Pin is the only node that it may get, or NoNode for any.
	Node, Pin engine.NodeID
	Ordinal   int32
	Revision  int32
	// PlacedAt is the trial's clock, and Before the cluster's state, just before the
	// trial placed it. PlacedAt is 0 if it had its node from the start.
	PlacedAt int32
	Before   engine.Mark

	// Outdated replicas are of an old revision.
	Outdated, Ready bool
	// Deleted replicas no longer count for their workload, but may still have room. OnDeadNode ones count, and do not run.
	Deleted, OnDeadNode bool
	// charged is set while it counts against its quotas.
	charged bool
	// Unattached is set while another node has one of its disks.
	Unattached bool
	// last is set once it is evicted with no restart left.
	last bool
	// counted is how its workload's census has it. edited is set while it is in session.edited.
	counted censusEntry
	edited  bool
	// restarts counts the replacements that its slot has had.
	restarts int32
	// serial orders replicas by when their workloads gained them. savedIn is the journal's epoch of its last edit.
	serial, savedIn int32
}

// claimed is what came of a replica's claims on its node. It never changes, so the journal need not copy it.
type claimed struct {
	devices       []*model.DeviceAllocation
	unprovisioned *model.Claim
}

// Devices returns the allocations that a replica holds for as long as it has room.
func (rep *Replica) Devices() []*model.DeviceAllocation {
	if rep.claimed == nil {
		return nil
	}
	return rep.claimed.devices
}

// Unprovisioned returns a claim of the replica's own for which its node has no storage left, or nil.
func (rep *Replica) Unprovisioned() *model.Claim {
	if rep.claimed == nil {
		return nil
	}
	return rep.claimed.unprovisioned
}

func (rep *Replica) setClaimed(devices []*model.DeviceAllocation, unprovisioned *model.Claim) {
	rep.claimed = nil
	if len(devices) > 0 || unprovisioned != nil {
		rep.claimed = &claimed{devices, unprovisioned}
	}
}

func (t *Trial) allocateReplica() *Replica {
	if len(t.unused) == 0 {
		t.unused = make([]Replica, 256)
	}
	fresh := &t.unused[0]
	t.unused = t.unused[1:]
	return fresh
}

// newReplica reuses those of an earlier trial, and those that a rollback has forgotten.
func (t *Trial) newReplica(ws *WorkloadState, template *model.Template) *Replica {
	if t.made == len(t.unlisted) {
		t.unlisted = lists.Push(t.unlisted, t.allocateReplica())
	}
	fresh := t.unlisted[t.made]
	t.made++
	fresh.reset(ws, template)
	return fresh
}

func (rep *Replica) reset(ws *WorkloadState, template *model.Template) {
	t := ws.Trial
	*rep = Replica{Owner: ws, Template: template, Node: NoNode, Pin: t.Base.Locate(template.Shape.NodeName)}
	if t.session != nil {
		// A rollback forgets it altogether, so there is nothing to save.
		rep.savedIn = t.session.journal.epoch
	}
}

// ReplicaFrom returns a replica as the inputs have it.
func (t *Trial) ReplicaFrom(ws *WorkloadState, listed *model.Replica) *Replica {
	rep := t.allocateReplica()
	rep.resetTo(ws, listed, t.Base.Locate(listed.Node))
	return rep
}

// resetTo makes a replica as the inputs have it, given the node that they name.
func (rep *Replica) resetTo(ws *WorkloadState, listed *model.Replica, node engine.NodeID) {
	t := ws.Trial
	rep.reset(ws, listed.Template)
	rep.Listed, rep.Node, rep.charged = listed, node, !listed.New
	rep.Ordinal = int32(listed.Ordinal)
	rep.Revision = listed.Revision
	rep.Outdated = listed.Outdated
	rep.restarts = listed.Restarts
	rep.Ready = rep.Node != NoNode && !listed.Unready
	if rep.Node >= 0 {
		rep.Occupies = t.Base.shapeOnNode(listed)
		rep.setClaimed(listed.Devices, nil)
	}
	if blocked := t.Base.unschedulable[listed]; blocked != nil {
		rep.Template = blocked
	}
	switch listed.Pin {
	case "":
	case listed.Node:
		rep.Pin = node
	default:
		rep.Pin = t.Base.Locate(listed.Pin)
	}
}

// start makes a replica that has a node ready, unless something is known to keep it from running.
func (rep *Replica) start() {
	ws := rep.Owner
	rep.Ready = !ws.Trial.options.Step && !ws.Workload.Rollout.Failing && rep.Template.Fault == nil && !rep.LacksVolume()
	if rep.Ready {
		ws.adjustCounts(rep, 0, 1)
	}
}

// alive and the two tests after it accept nil, which is what an empty slot holds.
func (rep *Replica) alive() bool     { return rep != nil && !rep.Deleted }
func (rep *Replica) available() bool { return rep.alive() && rep.Ready }
func (rep *Replica) pending() bool   { return rep.alive() && rep.Node == NoNode }

// unplaced reports whether a replica exists and has no live node.
func (rep *Replica) unplaced() bool { return rep.pending() || rep.alive() && rep.OnDeadNode }

// starting reports whether a Swarm update is still waiting for a replica.
func (rep *Replica) starting() bool {
	return rep.pending() || rep.alive() && !rep.Ready && rep.Owner.Trial.options.Step
}

// BlockedInBatch reports whether Swarm's scheduler has stopped trying a replica.
func (rep *Replica) BlockedInBatch() bool {
	return rep.Owner.Trial.Scenario.Behaviour.Batches && rep.Template.Shape.Blocked != nil
}

// targetNode is the node that a replica has or is made for.
func (rep *Replica) targetNode() engine.NodeID {
	if rep.Node == NoNode {
		return rep.Pin
	}
	return rep.Node
}

// terminate leaves a replica on its node, holding its room but no longer counted for spread.
func (rep *Replica) terminate() {
	if t := rep.Owner.Trial; rep.Occupies != nil && !rep.Occupies.Terminating && !t.endsGoUnseen() {
		rep.edit()
		t.hintMoved(rep.Occupies)
		rep.Occupies = t.Cluster.Terminate(rep.Occupies, rep.Node)
	}
}

// endGracefully has a deleted replica end: at once, or after the scheduler's next pass.
func (rep *Replica) endGracefully() {
	t := rep.Owner.Trial
	if t.instantTermination || rep.Occupies == nil {
		rep.release()
		return
	}
	rep.terminate()
	t.inGracePeriod = append(t.inGracePeriod, rep)
}

// release gives back a replica's room, devices and quota.
func (rep *Replica) release() {
	if t := rep.Owner.Trial; rep.Occupies != nil {
		rep.edit()
		t.hintMoved(rep.Occupies)
		if t.session != nil && !t.isDead(rep.Node) {
			t.session.hints.FreeRoomOn(t.Nodes[rep.Node])
		}
		t.Cluster.Remove(rep.Occupies, rep.Node)
		t.Cluster.Release(rep.Devices())
		rep.Occupies = nil
		rep.setClaimed(nil, rep.Unprovisioned())
	}
	rep.discharge()
}

// discharge gives back a replica's quota.
func (rep *Replica) discharge() {
	if rep.charged {
		rep.edit()
		rep.Owner.Trial.refundQuota(rep.Template.Charges)
		rep.charged = false
	}
}

// IsDaemon reports whether a replica is made for one node, and has no purpose without it.
func (rep *Replica) IsDaemon() bool { return rep.Template.Shape.Binding == model.Pinned }

func (rep *Replica) NodeName() string {
	switch rep.Node {
	case NoNode:
		return ""
	case UnknownNode:
		return rep.Listed.Node
	}
	return rep.Owner.Trial.Nodes[rep.Node].Name
}
