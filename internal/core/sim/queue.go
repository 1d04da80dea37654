package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// queue is one workload's replicas that have no node.
type queue struct {
	waiting []*replica
	// tried counts those at the front that have failed in this pass.
	tried    int
	priority int32
	// senior is set if the first was waiting before the plan began.
	senior bool
}

func (q *queue) push(rep *replica) { q.waiting = append(q.waiting, rep) }

// restart begins a pass, and says whether anything waits.
func (q *queue) restart() bool {
	q.waiting = slices.DeleteFunc(q.waiting, func(rep *replica) bool { return rep.gone })
	if len(q.waiting) == 0 {
		return false
	}
	slices.SortStableFunc(q.waiting, func(a, b *replica) int {
		return cmp.Or(cmp.Compare(b.template.Shape.Priority, a.template.Shape.Priority),
			model.TrueFirst(a.outdated, b.outdated), model.TrueFirst(a.nominated(), b.nominated()))
	})
	first := q.waiting[0]
	q.tried = 0
	q.priority = first.template.Shape.Priority
	q.senior = first.listed != nil && !first.listed.New
	return true
}

// next returns the replica in hand, or nil at the end of the pass.
func (q *queue) next() *replica {
	for ; q.tried < len(q.waiting); q.tried++ {
		if rep := q.waiting[q.tried]; !rep.gone {
			return rep
		}
	}
	return nil
}

// drop removes the replica in hand, in constant time, by moving the first of those
// that have failed into its place.
func (q *queue) drop() {
	q.waiting[q.tried] = q.waiting[0]
	q.waiting = q.waiting[1:]
}

// takeInHand makes a waiting replica the one in hand.
func (q *queue) takeInHand(rep *replica) {
	i := q.tried + slices.Index(q.waiting[q.tried:], rep)
	q.waiting[q.tried], q.waiting[i] = rep, q.waiting[q.tried]
}

// skipRevision gives up, for this pass, on the replica in hand and its like behind it.
func (q *queue) skipRevision(revision int32) {
	for rep := q.next(); rep != nil && rep.revision == revision; rep = q.next() {
		q.tried++
	}
}

// place takes one turn at placing replicas, and says whether it placed any.
func (r *run) place() bool { return r.placeWhile(func(*replica) bool { return true }) }

// placeWhile ends the turn at the first replica that is not due.
func (r *run) placeWhile(due func(*replica) bool) bool {
	t, placed := r.trial, 0
	var hopeless *model.Template
	for next := r.queue.next(); next != nil && placed < t.turn && due(next) && !t.cancelled(); next = r.queue.next() {
		shape := next.template.Shape
		if next.template == hopeless {
			r.queue.tried++
			continue
		}
		t.attempts++
		if shape != t.lastShape {
			t.shapeChanges, t.lastShape = t.shapeChanges+1, shape
			t.noteTemplate(r.workload, next.template)
		}
		if t.certain && next.pin == noNode && r.byRevision[next.revision].alive >= shape.Gang {
			r.presumePlaced()
			placed++
			continue
		}
		if missing := r.missingFromGang(next); missing > 0 {
			together := r.placeGang(next, missing)
			placed += together
			if together == 0 {
				r.queue.skipRevision(next.revision)
			}
			continue
		}
		if t.scenario.Behaviour.Batches && next.pin == noNode && !next.shelved() && !t.fitsAsNominated(next) {
			placed += r.placeBatch(next.template)
			continue
		}
		node, found := t.findNode(next)
		if !found {
			r.queue.tried++
			if next.pin == noNode {
				hopeless = next.template
			}
			continue
		}
		r.assign(node)
		placed++
		if r.workload.InOrder && !r.rollout.underWay {
			r.reconcile()
		}
		if following := r.queue.next(); (following == nil || following.template != next.template) && !r.comesAgain() {
			t.cluster.Release(shape)
		}
	}
	return placed > 0
}

// comesAgain reports whether more of the workload's replicas are to be expected once those that wait are placed.
func (r *run) comesAgain() bool {
	return r.rollout.underWay || r.trial.forked != nil && r.trial.forked.standing.keepsViews
}

func (t *trial) findNode(rep *replica) (engine.NodeID, bool) {
	node, found := t.vacancy(rep)
	if found || !t.mayPreempt(rep) {
		return node, found
	}
	preemption, found := t.choosePreemption(rep)
	t.evictFor(rep, preemption.Victims)
	return preemption.Node, found
}

// vacancy finds a node that takes a replica as things stand.
func (t *trial) vacancy(rep *replica) (engine.NodeID, bool) {
	switch shape := rep.template.Shape; {
	case rep.pin == unknownNode:
		return noNode, false
	case rep.pin != noNode:
		return rep.pin, t.cluster.Fits(shape, rep.pin)
	case t.fitsAsNominated(rep):
		return rep.nomination(), true
	case shape.Enforced != nil:
		return t.leastOverfilled(shape)
	default:
		return t.cluster.Choose(shape)
	}
}

// assign gives the replica in hand a node. It is taken to start and become ready there.
func (r *run) assign(node engine.NodeID) {
	t, rep := r.trial, r.queue.next()
	r.queue.drop()
	t.clock++
	rep.node, rep.held, rep.placedAt, rep.before = node, rep.template.Shape, t.clock, t.cluster.Mark()
	t.mountVolumes(rep)
	t.cluster.Place(rep.held, node)
	r.stirred = true
	rep.start()
	if t.died && t.isLost[node] {
		r.strandUnstarted(rep)
	}
	if t.residents != nil {
		t.residents.add(rep)
	}
}

// placeBatch places, all at once, the waiting replicas that are like the one in hand.
func (r *run) placeBatch(template *model.Template) (placed int) {
	q, size := &r.queue, 0
	for q.tried+size < len(q.waiting) && q.waiting[q.tried+size].template == template {
		size++
	}
	if r.rollout.underWay {
		// A task that scales the service up and one that replaces another race for the last place.
		shuffle(r.trial.random, q.waiting[q.tried:q.tried+size])
	}
	// Under advisory capacity the nodes with room are dealt to first.
	for _, shape := range [...]*model.Shape{template.Shape.Enforced, template.Shape} {
		if shape == nil || placed == size {
			continue
		}
		feasible := r.feasibleNodes(shape)
		deal := r.trial.cluster.PlaceBatch(shape, size-placed, r.trial.random, func(node engine.NodeID) {
			r.logStart(node, feasible)
			r.assign(node)
			placed++
		})
		r.deal = engine.BatchResult{Short: cmp.Or(r.deal.Short, deal.Short), Stalled: r.deal.Stalled || deal.Stalled}
	}
	// Dealing is several times the cost of turning to another shape.
	r.trial.attempts, r.trial.shapeChanges = r.trial.attempts+size, r.trial.shapeChanges+10
	q.tried += size - placed
	return placed
}
