package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// statefulSetController keeps one replica for each ordinal, as a StatefulSet does.
type statefulSetController struct {
	ws        *workloadState
	slots     []*replica
	condemned []*replica // beyond the desired count, the highest first
	// previous makes the replicas below the partition.
	previous *model.Template
	// available counts the leading slots that were last seen ready; removals, how many
	// replicas had gone by then.
	available, removals int
	toCreate            map[int]*replica
}

func newStatefulSetController(ws *workloadState, toCreate []*replica) *statefulSetController {
	c := &statefulSetController{ws: ws, slots: make([]*replica, ws.workload.Desired), toCreate: map[int]*replica{}}
	ws.awaitTerminating()
	for _, rep := range ws.replicas {
		if slot := int(rep.ordinal) - ws.workload.FirstOrdinal; slot >= 0 && slot < len(c.slots) && c.slots[slot] == nil {
			c.slots[slot] = rep
		} else {
			c.condemned = append(c.condemned, rep)
		}
		if rep.outdated && !rep.onDeadNode {
			c.previous = cmp.Or(c.previous, rep.template)
		}
	}
	for _, rep := range toCreate {
		c.toCreate[int(rep.ordinal)] = rep
	}
	slices.SortFunc(c.condemned, func(a, b *replica) int { return cmp.Compare(b.ordinal, a.ordinal) })
	return c
}

func (c *statefulSetController) reconcile() {
	allAvailable := c.fill()
	// The controller ends its turn at a pod that it may not create.
	if allAvailable || !c.ws.workload.InOrder && c.ws.refused == nil {
		for _, rep := range c.condemned {
			if rep.alive() && !rep.onDeadNode {
				c.ws.deleteAndWait(rep)
			}
		}
		if c.ws.rollout.underWay && c.ws.workload.Rollout.Strategy == model.Rolling {
			c.update()
		}
	}
}

// fill creates the missing replicas, and says whether every slot is ready. In order,
// it goes no further than the first that is not.
func (c *statefulSetController) fill() (allAvailable bool) {
	if c.removals != c.ws.rollout.removals {
		c.available, c.removals = 0, c.ws.rollout.removals
	}
	for c.available < len(c.slots) && c.slots[c.available].available() {
		c.available++
	}
	for slot := c.available; slot < len(c.slots); slot++ {
		if !c.slots[slot].alive() && !c.createIn(slot) || c.ws.workload.InOrder {
			break
		}
	}
	return c.available == len(c.slots)
}

func (c *statefulSetController) createIn(slot int) bool {
	ordinal := c.ws.workload.FirstOrdinal + slot
	template, outdated := c.ws.workload.TemplateFor(ordinal), false
	if slot < c.ws.workload.Rollout.Partition && c.previous != nil {
		// The old revision is known only through its pods: this slot's own if it had one.
		template, outdated = c.previous, true
		if c.slots[slot] != nil {
			template, outdated = c.slots[slot].template, c.slots[slot].outdated
		} else if len(template.Shape.Claims) > 0 {
			template = c.ws.workload.TemplateFor(ordinal)
		}
	}
	rep := c.toCreate[ordinal]
	if rep == nil {
		rep = c.ws.trial.newReplica(c.ws, template)
		rep.ordinal, rep.outdated = int32(ordinal), outdated
	}
	if !c.ws.admits(rep.template) {
		return false
	}
	delete(c.toCreate, ordinal)
	c.slots[slot] = c.ws.create(rep)
	return true
}

// update deletes outdated replicas from the highest ordinal down, as far as availability allows.
func (c *statefulSetController) update() {
	rollout, order := c.ws.workload.Rollout, c.ws.trial.scenario.Behaviour.OrdinalUpdate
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
		case !rep.alive() || !rep.outdated || rep.onDeadNode:
		case order == model.UpdateUnavailableFirst && !rep.ready:
			c.ws.deleteAndWait(rep)
		case allowed > 0:
			allowed--
			c.ws.deleteAndWait(rep)
		}
	}
}

// updateNext deletes the highest outdated replica, once all those above it are ready.
func (c *statefulSetController) updateNext() {
	for slot := len(c.slots) - 1; slot >= c.ws.workload.Rollout.Partition; slot-- {
		rep := c.slots[slot]
		if rep.alive() && rep.outdated && !rep.onDeadNode {
			c.ws.deleteAndWait(rep)
			return
		}
		if !rep.available() {
			return
		}
	}
}

func (c *statefulSetController) status() controllerStatus {
	a := controllerStatus{desired: len(c.slots)}
	for slot, rep := range c.slots {
		switch {
		case !rep.alive() && c.ws.refused != nil:
			a.uncreated++
		case rep.alive() && rep.outdated && rep.node != noNode && !rep.onDeadNode &&
			(slot < c.ws.workload.Rollout.Partition && c.ws.workload.Rollout.ManualPause == "" || c.ws.workload.Rollout.Strategy == model.OnDelete):
			a.kept++
		}
	}
	return a
}

func (c *statefulSetController) clone() controller {
	copied := *c
	copied.slots, copied.toCreate = slices.Clone(c.slots), maps.Clone(c.toCreate)
	return &copied
}

func (c *statefulSetController) handOver(*model.Workload) []*replica {
	return slices.SortedFunc(maps.Values(c.toCreate), func(a, b *replica) int { return cmp.Compare(a.ordinal, b.ordinal) })
}
