package controlplane

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// reservation is the node that Reserve found for one of a gang, and whom it would evict there.
type reservation struct {
	replica *Replica
	engine.Preemption
}

// MissingFromGang returns how many more of a replica's revision need a node before any may have one.
func (ws *WorkloadState) MissingFromGang(rep *Replica) int {
	size, counts := rep.Template.Shape.Gang, ws.ByRevision[rep.Revision]
	if counts.ready >= size {
		return 0
	}
	placed := counts.Alive
	for _, other := range ws.Replicas {
		if other.Revision == rep.Revision && other.unplaced() {
			placed--
		}
	}
	return size - placed
}

// Reserve places up to so many waiting replicas of one revision, on the cluster alone.
// The caller rolls them back. It also returns the first replica that found no node.
func (ws *WorkloadState) Reserve(
	candidates []*Replica, revision int32, wanted int, mayPreempt bool,
) (reservations []reservation, unplaced *Replica) {
	t := ws.Trial
	// A victim is hidden from later preemptions by holding nothing, until this returns.
	held := map[*Replica]*model.Shape{}
	defer func() {
		for victim, shape := range held {
			victim.Occupies = shape
		}
	}()
	for _, rep := range candidates {
		if len(reservations) == wanted {
			break
		}
		if !rep.pending() || rep.Revision != revision || unplaced != nil && rep.Template == unplaced.Template && rep.Pin == NoNode {
			continue
		}
		b, found := reservation{replica: rep}, false
		b.Node, found = t.feasibleNode(rep)
		if !found && mayPreempt && t.mayPreempt(rep) {
			b.Preemption, found = t.choosePreemption(rep)
		}
		if !found {
			if unplaced == nil {
				unplaced = rep
			}
			continue
		}
		for _, resident := range b.Victims {
			victim := t.index.all[resident.ID]
			t.Cluster.Remove(victim.Occupies, victim.Node)
			t.Cluster.Release(victim.Devices())
			held[victim], victim.Occupies = victim.Occupies, nil
		}
		t.Cluster.Bind(rep.Template.Shape, b.Node)
		t.Cluster.Place(rep.Template.Shape, b.Node)
		reservations = append(reservations, b)
	}
	return reservations, unplaced
}

// placeGang places enough replicas to make a gang whole, or none.
func (ws *WorkloadState) placeGang(first *Replica, missing int) (placed int) {
	t, mark := ws.Trial, ws.Trial.Cluster.Mark()
	reservations, _ := ws.Reserve(ws.queue.waiting[ws.queue.tried:], first.Revision, missing, true)
	t.Cluster.Rollback(mark)
	t.Work.Attempts += len(reservations)
	switch {
	case len(reservations) < missing:
		return 0
	case t.Scenario.Behaviour.Batches && first.Pin == NoNode:
		// There is room, and Swarm's own batch placement chooses where.
		return ws.placeBatch(first.Template)
	}
	for _, b := range reservations {
		ws.queue.moveToFront(b.replica)
		t.evictFor(b.replica, b.Victims)
		ws.assign(b.Node)
	}
	return len(reservations)
}
