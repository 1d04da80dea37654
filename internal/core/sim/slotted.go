package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// slotted keeps one replica in each slot and updates slot by slot, in no fixed
// order, as a DaemonSet and a Swarm service do.
type slotted struct {
	*run
	slots []*slot
	agenda
}

// slot is a node, or one of a service's numbered places. It has two replicas while
// the new one starts beside the old.
type slot struct {
	pin      engine.NodeID
	ordinal  int32
	old, new *replica
	position int // in slotted.slots
	// unwanted is set on a node that may keep its replica, but would not get another.
	unwanted bool
	// updating is set from the start of a Swarm update until the new task runs.
	updating bool
	// vacated is set while the restart policy keeps it empty.
	vacated *model.VacatedSlot
}

// inherited reports whether the slot's new replica was left by an earlier update.
func (s *slot) inherited() bool {
	return s.new.alive() && s.new.listed != nil && s.new.listed.Inherited
}

func (s *slot) empty() bool { return !s.old.alive() && !s.new.alive() }

func newSlotted(r *run, unborn []*replica) *slotted {
	c := &slotted{run: r}
	if r.workload.Rollout.Strategy == model.Rolling {
		r.awaitLeavers()
	}
	r.createEach(unborn)
	if r.workload.Mode == model.PerNode {
		c.slotPerNode()
	} else {
		c.slotPerOrdinal()
	}
	if r.rollout.underWay {
		shuffle(r.trial.random, c.slots)
	}
	if r.rollout.underWay && !r.trial.hasty && slices.ContainsFunc(c.slots, (*slot).inherited) {
		// This order leaves fewest available, so the first trial must have it.
		slices.SortStableFunc(c.slots, func(a, b *slot) int { return model.TrueFirst(a.inherited(), b.inherited()) })
	}
	return c
}

// take puts an existing replica in a slot, or deletes it if its place there is taken.
func (c *slotted) take(s *slot, rep *replica) {
	place := &s.new
	if rep.outdated {
		place = &s.old
	}
	if *place != nil && ((*place).ready || !rep.ready) {
		c.deleteAndWait(rep)
		return
	}
	if *place != nil {
		c.deleteAndWait(*place)
	}
	*place = rep
	s.updating = s.new.starting() && c.rollout.underWay && !s.inherited()
}

func (c *slotted) slotPerNode() {
	nodes := c.trial.scenario.Nodes
	byNode := make([]*slot, len(nodes))
	for id, node := range nodes {
		if gets, keeps := c.workload.Eligible.Suits(node); keeps {
			byNode[id] = &slot{pin: engine.NodeID(id), unwanted: !gets}
			c.slots = append(c.slots, byNode[id])
		}
	}
	for _, rep := range c.members {
		switch home := rep.home(); {
		case home < 0:
			c.slots = append(c.slots, &slot{pin: home, unwanted: true})
			c.take(c.slots[len(c.slots)-1], rep)
		case byNode[home] == nil:
			c.deleteAndWait(rep)
		default:
			c.take(byNode[home], rep)
		}
	}
	for i := range c.workload.Vacated {
		vacated := &c.workload.Vacated[i]
		if id := c.trial.locate(vacated.Node); id >= 0 && byNode[id] != nil {
			byNode[id].vacated = vacated
		}
	}
}

// slotPerOrdinal scales as Swarm does: down from the nodes with most of the
// service's tasks, and tasks with no node before any.
func (c *slotted) slotPerOrdinal() {
	byOrdinal, highest := map[int32]*slot{}, int32(0)
	for _, rep := range c.members {
		if byOrdinal[rep.ordinal] == nil {
			byOrdinal[rep.ordinal] = &slot{pin: noNode, ordinal: rep.ordinal}
			c.slots = append(c.slots, byOrdinal[rep.ordinal])
		}
		c.take(byOrdinal[rep.ordinal], rep)
		highest = max(highest, rep.ordinal)
	}
	for i := range c.workload.Vacated {
		vacated := &c.workload.Vacated[i]
		c.slots = append(c.slots, &slot{pin: noNode, ordinal: int32(vacated.Ordinal), vacated: vacated})
		highest = max(highest, int32(vacated.Ordinal))
	}
	desired := c.workload.Desired
	if len(c.slots) > desired {
		rank, onNode := map[*slot]int{}, map[engine.NodeID]int{}
		shuffle(c.trial.random, c.slots)
		slices.SortStableFunc(c.slots, func(a, b *slot) int {
			return model.TrueFirst(cmp.Or(a.old, a.new).serving(), cmp.Or(b.old, b.new).serving())
		})
		for _, s := range c.slots {
			rank[s] = len(c.slots) + 1
			if node := c.soleNode(s); node != noNode {
				onNode[node]++
				rank[s] = onNode[node]
			}
		}
		slices.SortStableFunc(c.slots, func(a, b *slot) int { return cmp.Compare(rank[a], rank[b]) })
		for _, s := range c.slots[desired:] {
			for _, rep := range []*replica{s.old, s.new} {
				if rep.alive() {
					c.delete(rep)
				}
			}
		}
		c.slots = c.slots[:desired]
	}
	for _, ordinal := range ordinalsWithData(c.workload, c.slots) {
		if len(c.slots) < desired {
			c.slots = append(c.slots, &slot{pin: noNode, ordinal: ordinal})
			highest = max(highest, ordinal)
		}
	}
	for len(c.slots) < desired {
		highest++
		c.slots = append(c.slots, &slot{pin: noNode, ordinal: highest})
	}
}

// soleNode returns the node of a slot's one task, even one that has ended.
func (c *slotted) soleNode(s *slot) engine.NodeID {
	switch {
	case s.vacated != nil:
		return c.trial.locate(s.vacated.Node)
	case s.old != nil && s.new != nil:
		return noNode
	}
	return cmp.Or(s.old, s.new).node
}

func (c *slotted) dead(s *slot) bool { return c.trial.died && s.pin >= 0 && c.trial.isLost[s.pin] }

func (c *slotted) wants(s *slot) bool { return !s.unwanted && !c.dead(s) }

func (c *slotted) createIn(s *slot) {
	if c.wants(s) && c.admits(c.workload.Template) {
		s.new, s.vacated = c.trial.newReplica(c.run, c.workload.Template), nil
		s.new.pin, s.new.ordinal = s.pin, s.ordinal
		c.create(s.new)
	}
}

func (c *slotted) reconcile() {
	c.review()
	rollout := c.workload.Rollout
	daemons := rollout.Strategy == model.Rolling
	for _, s := range c.busy {
		switch {
		case c.dead(s) || s.vacated != nil:
		case s.empty() && (s.old == nil && s.new == nil || c.workload.Recovery != model.Abandons):
			c.createIn(s)
		case s.old.alive() && s.new.serving():
			c.delete(s.old)
		case daemons && s.old.alive() && s.new.alive() && !s.old.ready:
			// An old pod that does not serve has nothing to wait for.
			c.delete(s.old)
		}
	}
	switch {
	case !c.rollout.underWay || rollout.Paused || rollout.Strategy == model.OnDelete:
	case daemons && c.refused != nil:
		// The DaemonSet controller gives up on a round in which it cannot create a pod.
	case rollout.Strategy == model.Recreate:
		for _, s := range c.due(len(c.slots)) {
			c.deleteAndWait(s.old)
		}
	case rollout.Strategy != model.Rolling:
		c.updateInParallel()
	case rollout.Surge.Value > 0:
		c.surgeDaemons()
	default:
		c.replaceDaemons()
	}
}

// updateInParallel is Swarm's update: each worker stays with one slot until its new
// task runs, however long that task waits. One that finds a new task there already
// stops the old one and moves on, whatever the order.
func (c *slotted) updateInParallel() {
	idle := cmp.Or(c.workload.Rollout.Parallelism, len(c.slots)) -
		c.countBusy(func(s *slot) bool { return s.updating && (s.new.starting() || c.workload.Rollout.Failing) })
	for _, s := range c.due(idle) {
		if idle <= 0 || !c.wants(s) {
			continue
		}
		if s.old.alive() && (c.workload.Rollout.Strategy == model.StopFirst || s.inherited()) {
			c.delete(s.old)
		}
		if !s.inherited() {
			s.updating, idle = true, idle-1
			c.createIn(s)
		}
	}
}

func (c *slotted) replaceDaemons() {
	allowed := max(1, c.workload.Rollout.Unavailable.Up(c.wanted)) -
		c.countBusy(func(s *slot) bool { return (c.wants(s) || !s.empty()) && !s.old.serving() && !s.new.serving() })
	for _, s := range c.due(allowed) {
		if s.old.ready && allowed <= 0 {
			continue
		}
		if s.old.ready {
			allowed--
		}
		c.deleteAndWait(s.old)
	}
}

func (c *slotted) surgeDaemons() {
	allowed := c.workload.Rollout.Surge.Up(c.wanted) - c.countBusy(func(s *slot) bool { return s.old.alive() && s.new.alive() })
	for _, s := range c.due(allowed) {
		switch {
		case !c.wants(s):
			c.delete(s.old)
		case !s.old.ready:
			c.createIn(s)
		case allowed > 0:
			allowed--
			c.createIn(s)
		}
	}
}

func (c *slotted) account() (a account) {
	for _, s := range c.slots {
		ended := s.vacated != nil && !s.vacated.Outdated
		if c.dead(s) || s.unwanted && s.empty() || ended && s.vacated.Ending == model.Completed {
			continue
		}
		a.desired++
		switch {
		case ended && s.vacated.Ending == model.LostItsNode:
			a.lost++
		case s.empty() && c.refused != nil:
			a.uncreated++
		case s.old.alive() && s.old.node != noNode && !s.new.alive() && (s.unwanted || c.workload.Rollout.Strategy == model.OnDelete):
			a.kept++
		}
	}
	if c.refused != nil {
		a.uncreated = max(a.uncreated, 1)
	}
	return a
}
