package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// spareKey is what engine.Cluster.SpareNodes was asked.
type spareKey struct {
	shape        *model.Shape
	peersLeaving int
}

// spareNodes is what engine.Cluster.SpareNodes found for a shape, and where it was told to stop.
type spareNodes struct{ found, sought int }

// RoomIsCertain reports whether every replacement for the replicas on some nodes finds a node, in
// whatever order they come and wherever the others go. Choosing their nodes then tells nothing.
func (s *Session) RoomIsCertain(nodes []engine.NodeID) bool {
	t := s.Trial
	changes := &s.foreseen
	changes.Reset()
	changes.NodeDied = true
	replacements, leaving := make([]*model.Shape, 0, 128), make([]*model.Shape, 0, 128)
	for _, node := range nodes {
		if len(nodes)+len(replacements) > len(t.Nodes) {
			return false
		}
		for _, position := range t.index.byNode[node] {
			rep := t.index.all[position]
			if rep.Occupies == nil {
				continue
			}
			ws, w := rep.Owner, rep.Owner.Workload
			changes.Move(rep.Occupies)
			leaving = append(leaving, rep.Occupies)
			changes.Quota = changes.Quota || len(rep.Template.Charges) > 0
			changes.NodeRemoved = changes.NodeRemoved || w.Recovery == model.WaitsForNode
			switch {
			case rep.Deleted:
			case ws.Lack.waits() && !rep.IsDaemon() || ws.Lack.outdated > 0 || w.Rollout.Partition > 0:
				// Its controller may do more than replace the replica.
				return false
			case !rep.IsDaemon() && w.Recovery != model.Abandons:
				template, _ := rep.successorTemplate()
				if !engine.MayHaveSpareNodes(template.Shape) || !rep.handsDisksTo(template.Shape) {
					return false
				}
				replacements = append(replacements, template.Shape)
				changes.Move(template.Shape)
			}
		}
	}
	// A replica that waits already might take the room.
	if slices.ContainsFunc(s.waiting, func(ws *WorkloadState) bool { return ws.mayGainFrom(changes) }) {
		return false
	}
	// Each dead node and each of the other replacements takes away one spare node at most.
	wanted := len(nodes) + len(replacements)
	return wanted <= len(t.Nodes) && !slices.ContainsFunc(replacements, func(shape *model.Shape) bool {
		key := spareKey{shape: shape}
		if changes.MovesAffinityPeersOf(shape) {
			key.peersLeaving = max(1, countPeers(shape.Affinity[0].Peers, leaving))
		}
		return !s.hasSpareNodes(key, wanted)
	})
}

func countPeers(peers model.Peers, shapes []*model.Shape) (count int) {
	for _, shape := range shapes {
		if peers.Include(shape.Namespace, shape.Labels) {
			count++
		}
	}
	return count
}

// handsDisksTo reports whether a replica's successor gets its shared disks on any node, since no other replica has or awaits them.
func (rep *Replica) handsDisksTo(successor *model.Shape) bool {
	if len(successor.SharedDisks) == 0 {
		return true
	}
	t, own := rep.Owner.Trial, rep.Occupies
	sameDisks := own.Namespace == successor.Namespace && slices.Equal(own.SharedDisks, successor.SharedDisks)
	return sameDisks && len(t.attaching) == 0 && t.Cluster.AloneHoldsDisks(own)
}

func (s *Session) hasSpareNodes(key spareKey, wanted int) bool {
	t, shape, known := s.Trial, key.shape, s.spareNodes[key]
	if known.found < wanted && known.found == known.sought {
		// Looking further than is needed now spares looking again for the next failure.
		known = spareNodes{sought: 4 * wanted}
		if t.Scenario.Behaviour.AvoidsDeadNodes(shape) && shape.Binding == model.Scheduled {
			known.found = t.Cluster.SpareNodes(shape, key.peersLeaving, known.sought)
		}
		s.spareNodes[key] = known
	}
	return known.found >= wanted
}

// presumePlaced counts the next replica of the queue as running, without finding it a node.
func (ws *WorkloadState) presumePlaced() {
	rep := ws.queue.next()
	ws.queue.drop()
	rep.edit()
	rep.Node = UnknownNode
	rep.start()
}

// endsGoUnseen reports whether the cluster need not learn that a replica is terminating. While room is presumed
// no node is chosen, so that could matter only to a replica that waits for a disk.
func (t *Trial) endsGoUnseen() bool { return t.options.PresumeRoom && len(t.attaching) == 0 }
