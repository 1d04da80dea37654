package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// slotQueue sorts a controller's slots, so that an update of one at a time does not look at them all in
// each step. A slot that is in neither list is done with. Both lists are in the order of the slots.
type slotQueue struct {
	// queued slots are wanted, and have just an old replica that is ready. They can only wait their turn.
	busy, queued []*slot
	wanted       int
	// builtFor is the key for which the lists were made, or nil.
	builtFor *slotQueueKey
}

// slotQueueKey counts the outside events that can change a slot: evictions, and changes to nodes.
type slotQueueKey struct {
	displaced, nodeChanges int
}

// refreshQueue sorts the slots again if something outside the controller has changed them, and drops those that are done.
func (c *slotController) refreshQueue() {
	if now := (slotQueueKey{len(c.ws.Displaced), c.ws.Trial.nodeChanges}); c.queue.builtFor == nil || *c.queue.builtFor != now {
		c.queue = slotQueue{builtFor: new(now)}
		for i, s := range c.slots {
			s.position = i
			if c.wants(s) {
				c.queue.wanted++
			}
			if c.wants(s) && s.old.available() && !s.new.alive() {
				c.queue.queued = append(c.queue.queued, s)
			} else if !c.isDone(s) {
				c.queue.busy = append(c.queue.busy, s)
			}
		}
	}
	c.queue.busy = slices.DeleteFunc(c.queue.busy, c.isDone)
}

func (c *slotController) isDone(s *slot) bool {
	return s.new.available() && !s.old.alive() || s.empty() && !c.wants(s)
}

// due returns the slots whose update has not begun, but of the queued ones only as many as may begin now.
func (c *slotController) due(allowed int) (slots []*slot) {
	allowed = min(max(allowed, 0), len(c.queue.queued))
	c.queue.busy, c.queue.queued = append(c.queue.busy, c.queue.queued[:allowed]...), c.queue.queued[allowed:]
	slices.SortFunc(c.queue.busy, func(a, b *slot) int { return a.position - b.position })
	for _, s := range c.queue.busy {
		if (s.old.alive() && (!s.new.alive() || s.inherited()) || s.vacated != nil && s.vacated.Outdated) && !c.dead(s) {
			slots = append(slots, s)
		}
	}
	return slots
}

// countBusy leaves out the slots of removed nodes. Their replicas go with them, and so hold no update back.
func (c *slotController) countBusy(test func(*slot) bool) (count int) {
	for _, s := range c.queue.busy {
		if isRemoved := c.dead(s) && c.ws.Trial.health[s.pin] == removed; !isRemoved && test(s) {
			count++
		}
	}
	return count
}

// clone leaves the copy to sort its slots again.
func (c *slotController) clone() controller {
	copied := &slotController{ws: c.ws, slots: make([]*slot, len(c.slots))}
	slots := make([]slot, len(c.slots))
	for i, s := range c.slots {
		slots[i] = *s
		copied.slots[i] = &slots[i]
	}
	return copied
}

func (c *slotController) handOver(spec *model.Workload) []*Replica {
	for _, s := range c.slots {
		if s.vacated != nil {
			spec.Vacated = append(spec.Vacated, *s.vacated)
		}
	}
	return nil
}

// setWanted follows a change in whether a node should get a daemon.
func (c *slotController) setWanted(node engine.NodeID, wanted, isNew bool) {
	at := -1
	if !isNew {
		at = slices.IndexFunc(c.slots, func(s *slot) bool { return s.pin == node })
	}
	if at < 0 {
		at = len(c.slots)
		c.slots = append(c.slots, &slot{pin: node})
	}
	c.slots[at].unwanted = !wanted
	c.ws.dirty = true
}
