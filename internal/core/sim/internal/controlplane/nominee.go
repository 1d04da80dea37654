package controlplane

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// nomination is the node that the cluster's scheduler has promised to a waiting replica, or noNode.
func (rep *Replica) nomination() engine.NodeID {
	if rep.Listed == nil || !rep.pending() {
		return NoNode
	}
	return max(NoNode, rep.Owner.Trial.Base.Locate(rep.Template.Nominated))
}

func (rep *Replica) nominated() bool { return rep.nomination() != NoNode }

// placeNominees finishes the preemptions that were under way. It comes before the turn of
// other replicas of the same priority, since the scheduler keeps those out of a nominee's room.
func (ws *WorkloadState) placeNominees() bool {
	for _, rep := range ws.queue.waiting[ws.queue.tried:] {
		if rep.nominated() {
			ws.Trial.endVictimsOf(rep)
		}
	}
	return ws.placeWhile((*Replica).nominated)
}

// endVictimsOf ends the replicas of lower priority that were terminating on a nominee's node from the start.
func (t *Trial) endVictimsOf(nominee *Replica) {
	for _, rep := range t.terminatingOn[nominee.nomination()] {
		if rep.Occupies != nil && rep.Occupies.Priority < nominee.Template.Shape.Priority && !rep.cannotEnd() {
			rep.release()
			rep.Owner.wake()
			rep.Owner.dirty = true
			t.Notes.Add(note.VictimsEnd.New("it is nominated to node %s, "+
				"and berth assumes that the lower-priority pods which are terminating there go",
				rep.Listed.Node).Of(nominee.Owner.Workload.Subject()))
		}
	}
}

// fitsAsNominated reports whether a replica has a nominated node that takes it. No other is then looked at.
func (t *Trial) fitsAsNominated(rep *Replica) bool {
	shape := rep.Template.Shape
	return rep.nominated() && t.Cluster.Fits(cmp.Or(shape.Enforced, shape), rep.nomination())
}
