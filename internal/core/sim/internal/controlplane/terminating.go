package controlplane

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// addTerminating takes a replica that the inputs show terminating. It keeps its room, since nothing
// says when it will end, unless its own workload is waiting for that.
func (ws *WorkloadState) addTerminating(rep *Replica) {
	w, t := ws.Workload, ws.Trial
	ws.edit()
	t.terminatingOn[rep.Node] = append(t.terminatingOn[rep.Node], rep)
	slot := int(rep.Ordinal) - w.FirstOrdinal
	switch {
	case w.Mode == model.Numbered && slot >= 0 && slot < w.Desired && rep.cannotEnd():
		rep.Ready, rep.OnDeadNode = false, true
		ws.add(rep)
		ws.leaveOnDeadNode(rep, losses.AwaitsNode)
		return
	case t.options.EndTerminating && !rep.cannotEnd():
		rep.release()
	case rep.Outdated && !rep.cannotEnd() && !t.options.Step:
		// It ends like those that the rollout has yet to delete.
		t.inGracePeriod = append(t.inGracePeriod, rep)
	}
	rep.Deleted = true
	ws.Terminating = append(ws.Terminating, rep)
}

// cannotEnd reports whether a terminating replica has no agent to confirm its end, and nobody has vouched for it.
func (rep *Replica) cannotEnd() bool {
	if rep.Node < 0 {
		return false
	}
	node := rep.Owner.Trial.Nodes[rep.Node]
	return node.Tainted(model.UnreachableKey) && !node.Tainted("node.kubernetes.io/out-of-service")
}

// awaitTerminating ends the replicas that were terminating from the start.
func (ws *WorkloadState) awaitTerminating() {
	for _, rep := range ws.Terminating {
		// A daemon is replaced node by node, and one on a dead node holds up no other.
		if rep.cannotEnd() && !rep.IsDaemon() && ws.Workload.Mode != model.Numbered {
			ws.Trial.Notes.Add(note.StuckTerminating.New("its replica %s is terminating on the unreachable node %s, "+
				"and is planned as if it had ended; its controller may wait for that until the node returns or is deleted",
				rep.Listed.Name, rep.Listed.Node).Of(ws.Workload.Subject()))
		}
		rep.release()
	}
}

// StillTerminating counts the replicas that the inputs show terminating, and that have kept their room.
func (ws *WorkloadState) StillTerminating() (count int) {
	for _, rep := range ws.Terminating {
		if rep.Occupies != nil {
			count++
		}
	}
	return count
}

// ListsTerminating reports whether the inputs show any replica terminating.
func (t *Trial) ListsTerminating() bool { return len(t.terminatingOn) > 0 }
