package controlplane

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// statefulSetController keeps one replica for each ordinal, as a StatefulSet does.
type statefulSetController struct {
	ws        *WorkloadState
	slots     []*Replica
	condemned []*Replica // beyond the desired count, the highest first
	// previous makes the replicas below the partition.
	previous *model.Template
	toCreate map[int]*Replica
	progress
}

// progress is what the controller last saw. Every slot before from, and every one from to on, was available.
type progress struct {
	from, to int
	// removals and displaced are how many replicas had gone by then, for any cause and against its wishes.
	removals, displaced int
}

func newStatefulSetController(ws *WorkloadState, toCreate []*Replica) *statefulSetController {
	c := &statefulSetController{ws: ws, slots: make([]*Replica, ws.Workload.Desired), toCreate: map[int]*Replica{}}
	c.to = len(c.slots)
	ws.awaitTerminating()
	for _, rep := range ws.Replicas {
		if slot := int(rep.Ordinal) - ws.Workload.FirstOrdinal; slot >= 0 && slot < len(c.slots) && c.slots[slot] == nil {
			c.slots[slot] = rep
		} else {
			c.condemned = append(c.condemned, rep)
		}
		if rep.Outdated && !rep.OnDeadNode {
			c.previous = cmp.Or(c.previous, rep.Template)
		}
	}
	for _, rep := range toCreate {
		c.toCreate[int(rep.Ordinal)] = rep
	}
	slices.SortFunc(c.condemned, func(a, b *Replica) int { return cmp.Compare(b.Ordinal, a.Ordinal) })
	return c
}

func (c *statefulSetController) reconcile() {
	remember(c.ws.Trial, &c.progress)
	allAvailable := c.fill()
	// The controller ends its turn at a pod that it may not create.
	if allAvailable || !c.ws.Workload.InOrder && c.ws.Refused == nil {
		for _, rep := range c.condemned {
			if rep.alive() && !rep.OnDeadNode {
				c.ws.deleteAndWait(rep)
			}
		}
		if c.ws.Rollout.UnderWay && c.ws.Workload.Rollout.Strategy == model.Rolling {
			c.update()
		}
	}
}

// fill creates the missing replicas, and says whether every slot is ready. In order,
// it goes no further than the first that is not.
func (c *statefulSetController) fill() (allAvailable bool) {
	c.noticeRemovals()
	for c.from < c.to && c.slots[c.from].available() {
		c.from++
	}
	for slot := c.from; slot < c.to; slot++ {
		if !c.slots[slot].alive() && !c.createIn(slot) || c.ws.Workload.InOrder {
			break
		}
	}
	return c.from == c.to
}

// noticeRemovals has fill look again at the slots that may have lost their replica. Outside a rollout, only the displaced have.
func (c *statefulSetController) noticeRemovals() {
	ws := c.ws
	if c.removals != ws.Rollout.removals && (ws.Rollout.UnderWay || ws.Trial.options.Afresh) {
		c.from, c.to = 0, len(c.slots)
	}
	for _, d := range ws.Displaced[c.displaced:] {
		switch slot := d.Ordinal - ws.Workload.FirstOrdinal; {
		case slot < 0 || slot >= len(c.slots):
		case c.from == c.to:
			c.from, c.to = slot, slot+1
		default:
			c.from, c.to = min(c.from, slot), max(c.to, slot+1)
		}
	}
	c.removals, c.displaced = ws.Rollout.removals, len(ws.Displaced)
}

func (c *statefulSetController) createIn(slot int) bool {
	ordinal := c.ws.Workload.FirstOrdinal + slot
	template, outdated := c.ws.Workload.TemplateFor(ordinal), false
	if slot < c.ws.Workload.Rollout.Partition && c.previous != nil {
		// The old revision is known only through its pods: this slot's own if it had one.
		template, outdated = c.previous, true
		if c.slots[slot] != nil {
			template, outdated = c.slots[slot].Template, c.slots[slot].Outdated
		} else if len(template.Shape.Claims) > 0 {
			template = c.ws.Workload.TemplateFor(ordinal)
		}
	}
	rep := c.toCreate[ordinal]
	if rep == nil {
		rep = c.ws.Trial.newReplica(c.ws, template)
		rep.Ordinal, rep.Outdated = int32(ordinal), outdated
	}
	if !c.ws.admits(rep.Template) {
		return false
	}
	if c.toCreate[ordinal] != nil {
		delete(c.toCreate, ordinal)
		c.ws.Trial.onRollback(func() { c.toCreate[ordinal] = rep })
	}
	remember(c.ws.Trial, &c.slots[slot])
	c.slots[slot] = c.ws.create(rep)
	return true
}

// update deletes outdated replicas from the highest ordinal down, as far as availability allows.
func (c *statefulSetController) update() {
	rollout, order := c.ws.Workload.Rollout, c.ws.Trial.Scenario.Behaviour.OrdinalUpdate
	if order == model.UpdateOneByOne {
		c.updateNext()
		return
	}
	allowed := max(1, rollout.Unavailable.Down(len(c.slots)))
	for _, rep := range c.slots {
		if !rep.available() {
			allowed--
		}
	}
	for slot := len(c.slots) - 1; slot >= rollout.Partition; slot-- {
		switch rep := c.slots[slot]; {
		case !rep.alive() || !rep.Outdated || rep.OnDeadNode:
		case order == model.UpdateUnavailableFirst && !rep.Ready:
			c.ws.deleteAndWait(rep)
		case allowed > 0:
			allowed--
			c.ws.deleteAndWait(rep)
		}
	}
}

// updateNext deletes the highest outdated replica, once all those above it are ready.
func (c *statefulSetController) updateNext() {
	for slot := len(c.slots) - 1; slot >= c.ws.Workload.Rollout.Partition; slot-- {
		rep := c.slots[slot]
		if rep.alive() && rep.Outdated && !rep.OnDeadNode {
			c.ws.deleteAndWait(rep)
			return
		}
		if !rep.available() {
			return
		}
	}
}

func (c *statefulSetController) status() controllerStatus {
	rollout := c.ws.Workload.Rollout
	a := controllerStatus{Desired: len(c.slots)}
	if c.ws.Refused == nil && !c.ws.Rollout.UnderWay {
		return a
	}
	for slot, rep := range c.slots {
		switch {
		case !rep.alive() && c.ws.Refused != nil:
			a.Uncreated++
		case rep.alive() && rep.Outdated && rep.Node != NoNode && !rep.OnDeadNode &&
			(slot < rollout.Partition && rollout.ManualPause == "" || rollout.Strategy == model.OnDelete):
			a.Kept++
		}
	}
	return a
}

func (c *statefulSetController) handOver(*model.Workload) []*Replica {
	return slices.SortedFunc(maps.Values(c.toCreate), func(a, b *Replica) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
}
