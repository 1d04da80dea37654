package sim

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// nomination is the node that the cluster's scheduler has promised to a waiting replica, or noNode.
func (rep *replica) nomination() engine.NodeID {
	if rep.listed == nil || !rep.waits() {
		return noNode
	}
	return max(noNode, rep.owner.trial.base.locate(rep.template.Nominated))
}

func (rep *replica) nominated() bool { return rep.nomination() != noNode }

// placeNominees finishes the preemptions that were under way. It comes before the turn of
// other replicas of the same priority, since the scheduler keeps those out of a nominee's room.
func (ws *workloadState) placeNominees() bool {
	for _, rep := range ws.queue.waiting[ws.queue.tried:] {
		if rep.nominated() {
			ws.trial.endVictimsOf(rep)
		}
	}
	return ws.placeWhile((*replica).nominated)
}

// endVictimsOf ends the replicas of lower priority that were terminating on a nominee's node from the start.
func (t *trial) endVictimsOf(nominee *replica) {
	for _, rep := range t.terminatingOn[nominee.nomination()] {
		if rep.occupies != nil && rep.occupies.Priority < nominee.template.Shape.Priority && !rep.cannotEnd() {
			rep.release()
			rep.owner.wake()
			rep.owner.dirty = true
			t.notes.Add(note.VictimsEnd.New("it is nominated to node %s, and the replicas of lower priority that are terminating there are taken to end",
				rep.listed.Node).Of(nominee.owner.workload.Subject()))
		}
	}
}

// fitsAsNominated reports whether a replica has a nominated node that takes it. No other is then looked at.
func (t *trial) fitsAsNominated(rep *replica) bool {
	shape := rep.template.Shape
	return rep.nominated() && t.cluster.Fits(cmp.Or(shape.Enforced, shape), rep.nomination())
}
