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
	// pendingInInputs is set if the first was waiting before the plan began.
	pendingInInputs bool
}

func (q *queue) push(rep *replica) { q.waiting = append(q.waiting, rep) }

// restart begins a pass, and says whether anything waits.
func (q *queue) restart() bool {
	q.waiting = slices.DeleteFunc(q.waiting, func(rep *replica) bool { return rep.deleted })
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
	q.pendingInInputs = first.listed != nil && !first.listed.New
	return true
}

// next returns the replica in hand, or nil at the end of the pass.
func (q *queue) next() *replica {
	for ; q.tried < len(q.waiting); q.tried++ {
		if rep := q.waiting[q.tried]; !rep.deleted {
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

// moveToFront makes a waiting replica the one in hand.
func (q *queue) moveToFront(rep *replica) {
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
func (ws *workloadState) place() bool { return ws.placeWhile(func(*replica) bool { return true }) }

// placeWhile ends the turn at the first replica that is not due.
func (ws *workloadState) placeWhile(due func(*replica) bool) bool {
	t, placed := ws.trial, 0
	var failed *model.Template
	for next := ws.queue.next(); next != nil && placed < t.turnLength && due(next) && !t.cancelled(); next = ws.queue.next() {
		shape := next.template.Shape
		if next.template == failed {
			ws.queue.tried++
			continue
		}
		t.attempts++
		if shape != t.lastShape {
			t.shapeChanges, t.lastShape = t.shapeChanges+1, shape
			t.noteTemplate(ws.workload, next.template)
		}
		if t.options.presumeRoom && next.pin == noNode && ws.byRevision[next.revision].alive >= shape.Gang {
			ws.presumePlaced()
			placed++
			continue
		}
		t.blankRemovedNodes(shape)
		if missing := ws.missingFromGang(next); missing > 0 {
			together := ws.placeGang(next, missing)
			placed += together
			if together == 0 {
				ws.queue.skipRevision(next.revision)
			}
			continue
		}
		if t.scenario.Behaviour.Batches && next.pin == noNode && !next.blockedInBatch() && !t.fitsAsNominated(next) {
			placed += ws.placeBatch(next.template)
			continue
		}
		node, found := t.findNode(next)
		if !found {
			ws.queue.tried++
			if next.pin == noNode {
				failed = next.template
			}
			continue
		}
		ws.assign(node)
		placed++
		if ws.workload.InOrder && !ws.rollout.underWay {
			ws.reconcile()
		}
	}
	return placed > 0
}

func (t *trial) findNode(rep *replica) (engine.NodeID, bool) {
	node, found := t.feasibleNode(rep)
	if found || !t.mayPreempt(rep) {
		return node, found
	}
	preemption, found := t.choosePreemption(rep)
	t.evictFor(rep, preemption.Victims)
	return preemption.Node, found
}

// feasibleNode finds a node that takes a replica as things stand.
func (t *trial) feasibleNode(rep *replica) (engine.NodeID, bool) {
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
func (ws *workloadState) assign(node engine.NodeID) {
	t, rep := ws.trial, ws.queue.next()
	ws.queue.drop()
	rep.edit()
	t.hintMoved(rep.template.Shape)
	t.clock++
	rep.node, rep.occupies, rep.placedAt, rep.before = node, rep.template.Shape, t.clock, t.cluster.Mark()
	t.mountVolumes(rep)
	t.cluster.Place(rep.occupies, node)
	ws.dirty = true
	rep.start()
	if t.isDead(node) {
		ws.neverStarts(rep)
	}
	if t.index != nil {
		t.index.add(rep)
	}
}

// placeBatch places, all at once, the waiting replicas that are like the one in hand.
func (ws *workloadState) placeBatch(template *model.Template) (placed int) {
	q, size := &ws.queue, 0
	for q.tried+size < len(q.waiting) && q.waiting[q.tried+size].template == template {
		size++
	}
	if ws.rollout.underWay {
		// A task that scales the service up and one that replaces another race for the last place.
		shuffle(ws.trial.random, q.waiting[q.tried:q.tried+size])
	}
	// Under advisory capacity the nodes with room are dealt to first.
	for _, shape := range [...]*model.Shape{template.Shape.Enforced, template.Shape} {
		if shape == nil || placed == size {
			continue
		}
		feasible := ws.feasibleNodes(shape)
		deal := ws.trial.cluster.PlaceBatch(shape, size-placed, ws.trial.random, func(node engine.NodeID) {
			ws.logStart(node, feasible)
			ws.assign(node)
			placed++
		})
		ws.batchResult = engine.BatchResult{Short: cmp.Or(ws.batchResult.Short, deal.Short), Stalled: ws.batchResult.Stalled || deal.Stalled}
	}
	// Dealing is several times the cost of turning to another shape.
	ws.trial.attempts, ws.trial.shapeChanges = ws.trial.attempts+size, ws.trial.shapeChanges+10
	q.tried += size - placed
	return placed
}
