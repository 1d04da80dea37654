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

// booking is the node that a rehearsal found for one of a gang, and whom it would evict there.
type booking struct {
	replica *replica
	engine.Preemption
}

// missingFromGang returns how many more of a replica's revision need a node before any may have one.
func (r *run) missingFromGang(rep *replica) int {
	size, counts := rep.template.Shape.Gang, r.byRevision[rep.revision]
	if counts.ready >= size {
		return 0
	}
	placed := counts.alive
	for _, other := range r.members {
		if other.revision == rep.revision && other.unplaced() {
			placed--
		}
	}
	return size - placed
}

// rehearse places up to so many waiting replicas of one revision, on the cluster alone.
// The caller rolls them back. It also returns the first replica that found no node.
func (r *run) rehearse(candidates []*replica, revision int32, wanted int, mayPreempt bool) (bookings []booking, homeless *replica) {
	t := r.trial
	// A victim is hidden from later preemptions by holding nothing, until the rehearsal ends.
	held := map[*replica]*model.Shape{}
	defer func() {
		for victim, shape := range held {
			victim.held = shape
		}
	}()
	for _, rep := range candidates {
		if len(bookings) == wanted {
			break
		}
		if !rep.waits() || rep.revision != revision || homeless != nil && rep.template == homeless.template && rep.pin == noNode {
			continue
		}
		b, found := booking{replica: rep}, false
		b.Node, found = t.vacancy(rep)
		if !found && mayPreempt && t.mayPreempt(rep) {
			b.Preemption, found = t.choosePreemption(rep)
		}
		if !found {
			if homeless == nil {
				homeless = rep
			}
			continue
		}
		for _, resident := range b.Victims {
			victim := t.residents.all[resident.ID]
			t.cluster.Remove(victim.held, victim.node)
			held[victim], victim.held = victim.held, nil
		}
		t.cluster.Bind(rep.template.Shape, b.Node)
		t.cluster.Place(rep.template.Shape, b.Node)
		bookings = append(bookings, b)
	}
	return bookings, homeless
}

// placeGang places enough replicas to make a gang whole, or none.
func (r *run) placeGang(first *replica, missing int) (placed int) {
	t, mark := r.trial, r.trial.cluster.Mark()
	bookings, _ := r.rehearse(r.queue.waiting[r.queue.tried:], first.revision, missing, true)
	t.cluster.Rollback(mark)
	t.attempts += len(bookings)
	switch {
	case len(bookings) < missing:
		return 0
	case t.scenario.Behaviour.Batches && first.pin == noNode:
		// There is room, and Swarm's own dealing chooses where.
		return r.placeBatch(first.template)
	}
	for _, b := range bookings {
		r.queue.takeInHand(b.replica)
		t.evictFor(b.replica, b.Victims)
		r.assign(b.Node)
	}
	return len(bookings)
}

// examine shows a waiting replica to a function. For one that waits for its gang it
// shows the first of the gang to find no node, with those before it in their places.
func (rep *replica) examine(examine func(Attempt)) {
	r, c := rep.run, rep.run.trial.cluster
	s := Attempt{Shape: rep.template.Shape, cluster: c, pin: rep.pin}
	if missing := r.missingFromGang(rep); missing > 0 && s.Shape.Blocked == nil {
		before := c.Mark()
		defer c.Rollback(before)
		bookings, homeless := r.rehearse(r.queue.waiting, rep.revision, missing, false)
		s.Gang = &Gang{Size: s.Shape.Gang, Existing: r.byRevision[rep.revision].alive, Fitting: s.Shape.Gang - missing + len(bookings)}
		if homeless == nil {
			c.Rollback(before) // it lacks members, not room
		} else {
			s.Shape, s.pin = homeless.template.Shape, homeless.pin
			for _, b := range bookings {
				s.Gang.Reserved = append(s.Gang.Reserved, b.Node)
			}
		}
	}
	examine(s)
}
