package controlplane

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// queue is one workload's replicas that have no node.
type queue struct {
	waiting []*Replica
	// tried counts those at the front that have failed in this pass.
	tried    int
	priority int32
	// turnPriority, if set, is the priority at which it has its turn, whatever that of its replicas.
	turnPriority *int32
	// pendingInInputs is set if the first was waiting before the plan began.
	pendingInInputs bool
}

func (q *queue) push(rep *Replica) { q.waiting = append(q.waiting, rep) }

// restart begins a pass, and says whether anything waits.
func (q *queue) restart() bool {
	q.waiting = slices.DeleteFunc(q.waiting, func(rep *Replica) bool { return rep.Deleted })
	if len(q.waiting) == 0 {
		return false
	}
	slices.SortStableFunc(q.waiting, func(a, b *Replica) int {
		return cmp.Or(cmp.Compare(b.Template.Shape.Priority, a.Template.Shape.Priority),
			model.TrueFirst(a.Outdated, b.Outdated), model.TrueFirst(a.nominated(), b.nominated()))
	})
	first := q.waiting[0]
	q.tried = 0
	q.priority = *cmp.Or(q.turnPriority, &first.Template.Shape.Priority)
	q.pendingInInputs = first.Listed != nil && !first.Listed.New
	return true
}

// next returns the replica to try now, or nil at the end of the pass.
func (q *queue) next() *Replica {
	for ; q.tried < len(q.waiting); q.tried++ {
		if rep := q.waiting[q.tried]; !rep.Deleted {
			return rep
		}
	}
	return nil
}

// drop removes the next replica, in constant time, by moving the first of those
// that have failed into its place.
func (q *queue) drop() {
	q.waiting[q.tried] = q.waiting[0]
	q.waiting = q.waiting[1:]
}

// moveToFront makes a waiting replica the next one.
func (q *queue) moveToFront(rep *Replica) {
	i := q.tried + slices.Index(q.waiting[q.tried:], rep)
	q.waiting[q.tried], q.waiting[i] = rep, q.waiting[q.tried]
}

// skipRevision gives up, for this pass, on the next replica and those of its revision that follow it.
func (q *queue) skipRevision(revision int32) {
	for rep := q.next(); rep != nil && rep.Revision == revision; rep = q.next() {
		q.tried++
	}
}

// place takes one turn at placing replicas, and says whether it placed any.
func (ws *WorkloadState) place() bool { return ws.placeWhile(func(*Replica) bool { return true }) }

// placeWhile ends the turn at the first replica that is not due.
func (ws *WorkloadState) placeWhile(due func(*Replica) bool) bool {
	t, placed := ws.Trial, 0
	var failed *model.Template
	for next := ws.queue.next(); next != nil && placed < t.turnLength && due(next) && !t.cancelled(); next = ws.queue.next() {
		shape := next.Template.Shape
		if next.Template == failed {
			ws.queue.tried++
			continue
		}
		t.Work.Attempts++
		if shape != t.lastShape {
			t.Work.ShapeChanges, t.lastShape = t.Work.ShapeChanges+1, shape
			if shape.Devices != nil {
				t.Work.ShapeChanges += 10 // it ranks every node, as a batch does
			}
			t.noteTemplate(ws.Workload, next.Template)
		}
		if t.options.PresumeRoom && next.Pin == NoNode && ws.ByRevision[next.Revision].Alive >= shape.Gang {
			ws.presumePlaced()
			placed++
			continue
		}
		t.blankRemovedNodes(shape)
		if missing := ws.MissingFromGang(next); missing > 0 {
			together := ws.placeGang(next, missing)
			placed += together
			if together == 0 {
				ws.queue.skipRevision(next.Revision)
			}
			continue
		}
		if t.Scenario.Behaviour.Batches && next.Pin == NoNode && !next.BlockedInBatch() && !t.fitsAsNominated(next) {
			placed += ws.placeBatch(next.Template)
			continue
		}
		node, found := t.findNode(next)
		if !found {
			ws.queue.tried++
			if next.Pin == NoNode {
				failed = next.Template
			}
			continue
		}
		ws.assign(node)
		placed++
		if left := min(len(ws.queue.waiting)-ws.queue.tried, t.turnLength-1); placed == 1 && left > 1 && next.Pin == NoNode {
			t.Cluster.Expect(cmp.Or(shape.Enforced, shape), left)
		}
		if ws.Workload.InOrder && !ws.Rollout.UnderWay {
			ws.reconcile()
		}
	}
	return placed > 0
}

func (t *Trial) findNode(rep *Replica) (engine.NodeID, bool) {
	node, found := t.feasibleNode(rep)
	if found || !t.mayPreempt(rep) {
		return node, found
	}
	preemption, found := t.choosePreemption(rep)
	t.evictFor(rep, preemption.Victims)
	return preemption.Node, found
}

// feasibleNode finds a node that takes a replica as things stand.
func (t *Trial) feasibleNode(rep *Replica) (engine.NodeID, bool) {
	if node, found := t.provisioningNode(rep.Template.Shape); found && rep.Pin == NoNode {
		return node, true
	}
	switch shape := rep.Template.Shape; {
	case rep.Pin == UnknownNode:
		return NoNode, false
	case rep.Pin != NoNode:
		return rep.Pin, t.Cluster.Fits(shape, rep.Pin)
	case t.fitsAsNominated(rep):
		return rep.nomination(), true
	case shape.Enforced != nil:
		return t.leastOverfilled(shape)
	default:
		return t.Cluster.Choose(shape)
	}
}

// assign gives the next replica of the queue a node. berth assumes that it starts there and becomes ready.
func (ws *WorkloadState) assign(node engine.NodeID) {
	t, rep := ws.Trial, ws.queue.next()
	ws.queue.drop()
	rep.edit()
	t.hintMoved(rep.Template.Shape)
	t.clock++
	rep.Node, rep.Occupies, rep.PlacedAt, rep.Before = node, rep.Template.Shape, t.clock, t.Cluster.Mark()
	t.mountVolumes(rep)
	t.Cluster.Place(rep.Occupies, node)
	ws.dirty = true
	rep.start()
	if t.isDead(node) {
		ws.neverStarts(rep)
	}
	if t.index != nil {
		t.index.add(rep)
		rep.reportArrival()
	}
}

// placeBatch places, all at once, the waiting replicas that are like the next one.
func (ws *WorkloadState) placeBatch(template *model.Template) (placed int) {
	q, size := &ws.queue, 0
	for q.tried+size < len(q.waiting) && q.waiting[q.tried+size].Template == template {
		size++
	}
	if ws.Rollout.UnderWay {
		// A task that scales the service up and one that replaces another race for the last place.
		shuffle(ws.Trial.random, q.waiting[q.tried:q.tried+size])
	}
	// Under advisory capacity the nodes with room are filled first.
	for _, shape := range [...]*model.Shape{template.Shape.Enforced, template.Shape} {
		if shape == nil || placed == size {
			continue
		}
		feasible := ws.feasibleNodes(shape)
		batch := ws.Trial.Cluster.PlaceBatch(shape, size-placed, ws.Trial.random, func(node engine.NodeID) {
			ws.logStart(node, feasible)
			ws.assign(node)
			placed++
		})
		ws.BatchResult.Short = cmp.Or(ws.BatchResult.Short, batch.Short)
		ws.BatchResult.Stalled = ws.BatchResult.Stalled || batch.Stalled
	}
	// A batch costs several times as much as turning to another shape.
	ws.Trial.Work.Attempts, ws.Trial.Work.ShapeChanges = ws.Trial.Work.Attempts+size, ws.Trial.Work.ShapeChanges+10
	q.tried += size - placed
	return placed
}

// leastOverfilled chooses for a replica whose requests are only advice: a node with
// room if there is one, and else the one that it overfills least.
func (t *Trial) leastOverfilled(shape *model.Shape) (engine.NodeID, bool) {
	if node, found := t.Cluster.Choose(shape.Enforced); found {
		return node, true
	}
	t.Work.ShapeChanges++
	return t.Cluster.LeastOverfilled(shape)
}

// WaitingReplicas returns the workload's queue. Some of its replicas may have been deleted.
func (ws *WorkloadState) WaitingReplicas() []*Replica { return ws.queue.waiting }
