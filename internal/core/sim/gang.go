package sim

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Gang is how near a gang that cannot start came to it.
type Gang struct {
	Size int
	// Existing counts its replicas, and Fitting those that have a node or could have one.
	Existing, Fitting int
	// Reserved has the node of each that could have one. They hold their room while the gang is examined.
	Reserved []engine.NodeID
}

// reservation is the node that a rehearsal found for one of a gang, and whom it would evict there.
type reservation struct {
	replica *replica
	engine.Preemption
}

// missingFromGang returns how many more of a replica's revision need a node before any may have one.
func (ws *workloadState) missingFromGang(rep *replica) int {
	size, counts := rep.template.Shape.Gang, ws.byRevision[rep.revision]
	if counts.ready >= size {
		return 0
	}
	placed := counts.alive
	for _, other := range ws.replicas {
		if other.revision == rep.revision && other.unplaced() {
			placed--
		}
	}
	return size - placed
}

// reserve places up to so many waiting replicas of one revision, on the cluster alone.
// The caller rolls them back. It also returns the first replica that found no node.
func (ws *workloadState) reserve(candidates []*replica, revision int32, wanted int, mayPreempt bool) (reservations []reservation, unplaced *replica) {
	t := ws.trial
	// A victim is hidden from later preemptions by holding nothing, until the rehearsal ends.
	held := map[*replica]*model.Shape{}
	defer func() {
		for victim, shape := range held {
			victim.occupies = shape
		}
	}()
	for _, rep := range candidates {
		if len(reservations) == wanted {
			break
		}
		if !rep.waits() || rep.revision != revision || unplaced != nil && rep.template == unplaced.template && rep.pin == noNode {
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
			t.cluster.Remove(victim.occupies, victim.node)
			held[victim], victim.occupies = victim.occupies, nil
		}
		t.cluster.Bind(rep.template.Shape, b.Node)
		t.cluster.Place(rep.template.Shape, b.Node)
		reservations = append(reservations, b)
	}
	return reservations, unplaced
}

// placeGang places enough replicas to make a gang whole, or none.
func (ws *workloadState) placeGang(first *replica, missing int) (placed int) {
	t, mark := ws.trial, ws.trial.cluster.Mark()
	reservations, _ := ws.reserve(ws.queue.waiting[ws.queue.tried:], first.revision, missing, true)
	t.cluster.Rollback(mark)
	t.attempts += len(reservations)
	switch {
	case len(reservations) < missing:
		return 0
	case t.scenario.Behaviour.Batches && first.pin == noNode:
		// There is room, and Swarm's own dealing chooses where.
		return ws.placeBatch(first.template)
	}
	for _, b := range reservations {
		ws.queue.moveToFront(b.replica)
		t.evictFor(b.replica, b.Victims)
		ws.assign(b.Node)
	}
	return len(reservations)
}

// examine shows a waiting replica to a function. For one that waits for its gang it
// shows the first of the gang to find no node, with those before it in their places.
func (rep *replica) examine(examine func(Attempt)) {
	ws, c := rep.owner, rep.owner.trial.cluster
	s := Attempt{Shape: rep.template.Shape, cluster: c, pin: rep.pin}
	if missing := ws.missingFromGang(rep); missing > 0 && s.Shape.Blocked == nil {
		before := c.Mark()
		defer c.Rollback(before)
		reservations, unplaced := ws.reserve(ws.queue.waiting, rep.revision, missing, false)
		s.Gang = &Gang{Size: s.Shape.Gang, Existing: ws.byRevision[rep.revision].alive, Fitting: s.Shape.Gang - missing + len(reservations)}
		if unplaced == nil {
			c.Rollback(before) // it lacks members, not room
		} else {
			s.Shape, s.pin = unplaced.template.Shape, unplaced.pin
			for _, b := range reservations {
				s.Gang.Reserved = append(s.Gang.Reserved, b.Node)
			}
		}
	}
	examine(s)
}
