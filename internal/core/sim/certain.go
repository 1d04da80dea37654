package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// spareNodes is what engine.Cluster.SpareNodes found for a shape, and where it was told to stop.
type spareNodes struct{ found, sought int }

// roomIsCertain reports whether every replacement for the replicas on some nodes finds a node, in
// whatever order they come and wherever the others go. Choosing their nodes, which takes a pass
// over the cluster for each workload, then tells nothing.
func (s *session) roomIsCertain(nodes []engine.NodeID) bool {
	t := s.trial
	hints := queueHints{nodeDied: true}
	var replacements []*model.Shape
	for _, node := range nodes {
		for _, position := range t.index.byNode[node] {
			rep := t.index.all[position]
			if rep.occupies == nil {
				continue
			}
			ws, w := rep.owner, rep.owner.workload
			hints.moved = append(hints.moved, rep.occupies)
			hints.quota = hints.quota || len(rep.template.Charges) > 0
			hints.nodeRemoved = hints.nodeRemoved || w.Recovery == model.WaitsForNode
			switch {
			case rep.deleted:
			case ws.lack.waits() && !rep.isDaemon() || ws.lack.outdated > 0 || w.Rollout.Partition > 0:
				// Its controller may do more than replace the replica.
				return false
			case !rep.isDaemon() && w.Recovery != model.Abandons:
				template, _ := rep.successorTemplate()
				replacements = append(replacements, template.Shape)
			}
		}
	}
	// A replica that waits already might take the room.
	hints.moved = append(hints.moved, replacements...)
	if slices.ContainsFunc(s.waiting, hints.mayHelp) {
		return false
	}
	// Each dead node and each of the other replacements takes away one spare node at most.
	wanted := len(nodes) + len(replacements)
	if wanted > len(t.nodes) {
		return false
	}
	return !slices.ContainsFunc(replacements, func(shape *model.Shape) bool { return !s.hasSpareNodes(shape, wanted) })
}

func (s *session) hasSpareNodes(shape *model.Shape, wanted int) bool {
	t, known := s.trial, s.spareNodes[shape]
	if known.found < wanted && known.found == known.sought {
		// Looking further than is needed now spares looking again for the next failure.
		known = spareNodes{sought: 4 * wanted}
		if t.scenario.Behaviour.AvoidsDeadNodes(shape) && shape.Binding == model.Scheduled {
			known.found = t.cluster.SpareNodes(shape, known.sought)
		}
		s.spareNodes[shape] = known
	}
	return known.found >= wanted
}

// presumePlaced counts the next replica of the queue as running, without finding it a node.
func (ws *workloadState) presumePlaced() {
	rep := ws.queue.next()
	ws.queue.drop()
	rep.edit()
	rep.node = unknownNode
	rep.start()
}
