package sim

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// addTerminating takes a replica that the inputs show terminating. It keeps its room, since nothing
// says when it will end, unless its own workload is waiting for that.
func (ws *workloadState) addTerminating(rep *replica) {
	w, t := ws.workload, ws.trial
	t.terminatingOn[rep.node] = append(t.terminatingOn[rep.node], rep)
	slot := int(rep.ordinal) - w.FirstOrdinal
	switch {
	case w.Mode == model.Numbered && slot >= 0 && slot < w.Desired && rep.cannotEnd():
		rep.ready, rep.onDeadNode = false, true
		ws.add(rep)
		ws.leaveOnDeadNode(rep, AwaitsNode)
		return
	case t.options.endTerminating && !rep.cannotEnd():
		rep.release()
	case rep.outdated && !rep.cannotEnd() && !t.options.step:
		// It ends like those that the rollout has yet to delete.
		t.inGracePeriod = append(t.inGracePeriod, rep)
	}
	rep.deleted = true
	ws.terminating = append(ws.terminating, rep)
}

// cannotEnd reports whether a terminating replica has no agent to confirm its end, and nobody has vouched for it.
func (rep *replica) cannotEnd() bool {
	if rep.node < 0 {
		return false
	}
	node := rep.owner.trial.nodes[rep.node]
	return node.Tainted(model.UnreachableTaints[0].Key) && !node.Tainted("node.kubernetes.io/out-of-service")
}

// awaitTerminating ends the replicas that were terminating from the start.
func (ws *workloadState) awaitTerminating() {
	for _, rep := range ws.terminating {
		// A daemon is replaced node by node, and one on a dead node holds up no other.
		if rep.cannotEnd() && !rep.isDaemon() && ws.workload.Mode != model.Numbered {
			ws.trial.notes.Add(note.StuckTerminating.New("its replica %s is terminating on the unreachable node %s, and is planned as if it had ended; "+
				"its controller may wait for that until the node returns or is deleted", rep.listed.Name, rep.listed.Node).Of(ws.workload.Subject()))
		}
		rep.release()
	}
}
