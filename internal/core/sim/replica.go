package sim

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// replica is one pod or task in a trial.
type replica struct {
	owner    *workloadState
	template *model.Template
	listed   *model.Replica // nil unless the inputs list it
	// occupies is the shape that it has on its node, or nil while it has no room there.
	occupies *model.Shape

	node, pin engine.NodeID
	ordinal   int32
	revision  int32
	// placedAt is the trial's clock, and before the cluster's state, just before the
	// trial placed it. placedAt is 0 if it had its node from the start.
	placedAt int64
	before   engine.Mark

	outdated, ready bool
	// deleted is set once it is deleted; stranded while it sits on a dead node.
	deleted, onDeadNode bool
	charged             bool
	// unattached is set while another node has one of its disks.
	unattached bool
	// unprovisioned is a claim of its own for which its node has no storage left.
	unprovisioned *model.Claim

	// serial is the trial's when its workload gained it. savedIn is the journal's epoch of its last edit.
	serial  int64
	savedIn int
}

func (t *trial) newReplica(ws *workloadState, template *model.Template) *replica {
	if len(t.unused) == 0 {
		t.unused = make([]replica, 256)
	}
	fresh := &t.unused[0]
	t.unused = t.unused[1:]
	*fresh = replica{owner: ws, template: template, node: noNode, pin: t.base.locate(template.Shape.NodeName)}
	if t.session != nil {
		// A rollback forgets it altogether, so there is nothing to save.
		fresh.savedIn = t.session.journal.epoch
	}
	return fresh
}

// replicaFrom returns a replica as the inputs have it.
func (t *trial) replicaFrom(ws *workloadState, listed *model.Replica) *replica {
	rep := t.newReplica(ws, listed.Template)
	rep.listed, rep.node, rep.charged = listed, t.base.locate(listed.Node), !listed.New
	rep.ordinal = int32(listed.Ordinal)
	rep.revision = int32(listed.Revision)
	rep.outdated = listed.Outdated
	rep.ready = rep.node != noNode && !listed.Unready
	if rep.node >= 0 {
		rep.occupies = t.base.shapeOnNode(listed)
	}
	if blocked := t.base.unschedulable[listed]; blocked != nil {
		rep.template = blocked
	}
	if listed.Pin != "" {
		rep.pin = t.base.locate(listed.Pin)
	}
	return rep
}

// start makes a replica that has a node ready, unless something is known to keep it from running.
func (rep *replica) start() {
	ws := rep.owner
	rep.ready = !ws.trial.options.step && !ws.workload.Rollout.Failing && rep.template.Fault == nil && !rep.lacksVolume()
	if rep.ready {
		ws.adjustCounts(rep, 0, 1)
	}
}

func (rep *replica) alive() bool     { return rep != nil && !rep.deleted }
func (rep *replica) available() bool { return rep.alive() && rep.ready }
func (rep *replica) waits() bool     { return rep.alive() && rep.node == noNode }

// unplaced reports whether a replica exists and has no live node.
func (rep *replica) unplaced() bool { return rep.waits() || rep.alive() && rep.onDeadNode }

// starting reports whether a Swarm update is still waiting for a replica.
func (rep *replica) starting() bool {
	return rep.waits() || rep.alive() && !rep.ready && rep.owner.trial.options.step
}

// blockedInBatch reports whether Swarm's scheduler has stopped trying a replica.
func (rep *replica) blockedInBatch() bool {
	return rep.owner.trial.scenario.Behaviour.Batches && rep.template.Shape.Blocked != nil
}

// targetNode is the node that a replica has or is made for.
func (rep *replica) targetNode() engine.NodeID {
	if rep.node == noNode {
		return rep.pin
	}
	return rep.node
}

// terminate leaves a replica on its node, holding its room but no longer counted for spread.
func (rep *replica) terminate() {
	if t := rep.owner.trial; rep.occupies != nil && !rep.occupies.Terminating {
		t.cluster.Remove(rep.occupies, rep.node)
		rep.edit()
		t.hintMoved(rep.occupies)
		rep.occupies = t.base.whileTerminating(rep.occupies)
		t.cluster.Place(rep.occupies, rep.node)
	}
}

// endGracefully has a deleted replica end: at once, or after the scheduler's next pass.
func (rep *replica) endGracefully() {
	t := rep.owner.trial
	if t.instantTermination || rep.occupies == nil {
		rep.release()
		return
	}
	rep.terminate()
	t.inGracePeriod = append(t.inGracePeriod, rep)
}

// release gives back a replica's room and quota.
func (rep *replica) release() {
	if t := rep.owner.trial; rep.occupies != nil {
		rep.edit()
		t.hintMoved(rep.occupies)
		if t.session != nil && !t.isDead(rep.node) {
			t.session.hints.room = true
		}
		t.cluster.Remove(rep.occupies, rep.node)
		rep.occupies = nil
	}
	rep.discharge()
}

// discharge gives back a replica's quota.
func (rep *replica) discharge() {
	if rep.charged {
		rep.edit()
		rep.owner.trial.refundQuota(rep.template.Charges)
		rep.charged = false
	}
}

// isDaemon reports whether a replica is made for one node, and has no purpose without it.
func (rep *replica) isDaemon() bool { return rep.template.Shape.Binding == model.Pinned }
