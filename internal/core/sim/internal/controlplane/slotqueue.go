package controlplane

import (
	"cmp"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// slotQueue sorts a controller's slots, so that an update of one at a time does not look at them all in
// each step. A slot that is in neither list is done with. Both lists are in the order of the slots.
type slotQueue struct {
	// queued slots are wanted, and have just an old replica that is ready. They can only wait their turn.
	busy, queued []*slot
	wanted       int
	// builtFor is the key for which the lists were made, if built is set.
	builtFor slotQueueKey
	built    bool
}

// slotQueueKey counts the outside events that can change a slot: evictions, and changes to nodes.
// It has the journal's epoch too, since the lists of an earlier one must stay as they are.
type slotQueueKey struct {
	displaced, nodeChanges int
	epoch                  int32
}

// refreshQueue sorts the slots again if something outside the controller has changed them, and drops those that are done.
func (c *slotController) refreshQueue() {
	ws := c.ws
	if now := (slotQueueKey{len(ws.Displaced), ws.Trial.nodeChanges, ws.copiedIn}); !c.queue.built || c.queue.builtFor != now {
		unfinished := c.mayBeUnfinished()
		remember(ws.Trial, &c.queue)
		c.queue = slotQueue{builtFor: now, built: true, wanted: len(c.slots) - len(unfinished)}
		for _, s := range unfinished {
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

// mayBeUnfinished returns some slots, in order. Each of the others is wanted, and has just a new replica that is ready.
// A service's slot stays so until that replica is displaced. A daemon's also depends on its node.
func (c *slotController) mayBeUnfinished() []*slot {
	ws := c.ws
	if !c.queue.built || ws.Workload.Mode == model.PerNode || ws.Trial.options.Afresh {
		return c.slots
	}
	slots := slices.Concat(c.queue.busy, c.queue.queued)
	for _, d := range ws.Displaced[c.queue.builtFor.displaced:] {
		slots = append(slots, c.numbered(int32(d.Ordinal))...)
	}
	slices.SortFunc(slots, inSlotOrder)
	return slices.Compact(slots)
}

// numbered returns the slots that have an ordinal. A vacated one may share its ordinal with another.
func (c *slotController) numbered(ordinal int32) []*slot {
	if c.byOrdinal == nil {
		c.byOrdinal = slices.Clone(c.slots)
		slices.SortFunc(c.byOrdinal, func(a, b *slot) int { return cmp.Compare(a.ordinal, b.ordinal) })
	}
	from := sort.Search(len(c.byOrdinal), func(i int) bool { return c.byOrdinal[i].ordinal >= ordinal })
	to := from
	for to < len(c.byOrdinal) && c.byOrdinal[to].ordinal == ordinal {
		to++
	}
	return c.byOrdinal[from:to]
}

func inSlotOrder(a, b *slot) int { return a.position - b.position }

func (c *slotController) isDone(s *slot) bool {
	return s.new.available() && !s.old.alive() || s.empty() && !c.wants(s)
}

// due returns the slots whose update has not begun, but of the queued ones only as many as may begin now.
func (c *slotController) due(allowed int) (slots []*slot) {
	allowed = min(max(allowed, 0), len(c.queue.queued))
	c.queue.busy, c.queue.queued = append(c.queue.busy, c.queue.queued[:allowed]...), c.queue.queued[allowed:]
	slices.SortFunc(c.queue.busy, inSlotOrder)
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
		remember(c.ws.Trial, &c.slots)
		c.slots = append(c.slots, &slot{pin: node, position: at})
	}
	remember(c.ws.Trial, c.slots[at])
	c.slots[at].unwanted = !wanted
	c.ws.dirty = true
}
