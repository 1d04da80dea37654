package sim

import "slices"

// agenda sorts a controller's slots, so that an update of one at a time does not look at them all in
// each step. A slot that is in neither list is done with. Both lists are in the order of the slots.
type agenda struct {
	// queued slots are wanted, and have just an old replica that is ready. They can only wait their turn.
	busy, queued []*slot
	wanted       int
	// drawnUp is how things stood when the lists were made, if they have been.
	drawnUp *upsets
}

// upsets are all that can change a slot which its controller has left alone.
type upsets struct {
	displaced int
	died      bool
}

// review brings the agenda up to date.
func (c *slotted) review() {
	if now := (upsets{len(c.displaced), c.trial.died}); c.drawnUp == nil || *c.drawnUp != now {
		c.agenda = agenda{drawnUp: new(now)}
		for i, s := range c.slots {
			s.position = i
			if c.wants(s) {
				c.wanted++
			}
			if c.wants(s) && s.old.serving() && !s.new.alive() {
				c.queued = append(c.queued, s)
			} else {
				c.busy = append(c.busy, s)
			}
		}
	}
	c.busy = slices.DeleteFunc(c.busy, func(s *slot) bool { return s.new.serving() && !s.old.alive() || s.empty() && !c.wants(s) })
}

// due returns the slots whose update has not begun, but of the queued ones only as many as may begin now.
func (c *slotted) due(allowed int) (slots []*slot) {
	allowed = min(max(allowed, 0), len(c.queued))
	c.busy, c.queued = append(c.busy, c.queued[:allowed]...), c.queued[allowed:]
	slices.SortFunc(c.busy, func(a, b *slot) int { return a.position - b.position })
	for _, s := range c.busy {
		if (s.old.alive() && (!s.new.alive() || s.inherited()) || s.vacated != nil && s.vacated.Outdated) && !c.dead(s) {
			slots = append(slots, s)
		}
	}
	return slots
}

func (c *slotted) countBusy(test func(*slot) bool) (count int) {
	for _, s := range c.busy {
		if test(s) {
			count++
		}
	}
	return count
}
