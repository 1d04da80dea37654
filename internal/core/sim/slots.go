package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// slotController keeps one replica in each slot and updates slot by slot, in no fixed
// order, as a DaemonSet and a Swarm service do.
type slotController struct {
	ws    *workloadState
	slots []*slot
	queue slotQueue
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

func newSlotController(ws *workloadState, toCreate []*replica) *slotController {
	c := &slotController{ws: ws}
	if ws.workload.Rollout.Strategy == model.Rolling {
		ws.awaitTerminating()
	}
	ws.createEach(toCreate)
	if ws.workload.Mode == model.PerNode {
		c.slotPerNode()
	} else {
		c.slotPerOrdinal()
	}
	if ws.rollout.underWay {
		shuffle(ws.trial.random, c.slots)
	}
	if ws.rollout.underWay && !ws.trial.instantTermination && slices.ContainsFunc(c.slots, (*slot).inherited) {
		// This order leaves fewest available, so the first trial must have it.
		slices.SortStableFunc(c.slots, func(a, b *slot) int { return model.TrueFirst(a.inherited(), b.inherited()) })
	}
	return c
}

// take puts an existing replica in a slot, or deletes it if its place there is taken.
func (c *slotController) take(s *slot, rep *replica) {
	place := &s.new
	if rep.outdated {
		place = &s.old
	}
	if *place != nil && ((*place).ready || !rep.ready) {
		c.ws.deleteAndWait(rep)
		return
	}
	if *place != nil {
		c.ws.deleteAndWait(*place)
	}
	*place = rep
	s.updating = s.new.starting() && c.ws.rollout.underWay && !s.inherited()
}

func (c *slotController) slotPerNode() {
	nodes := c.ws.trial.nodes
	byNode := make([]*slot, len(nodes))
	for id, node := range nodes {
		if gets, keeps := c.ws.workload.Eligible.Suits(node); keeps {
			byNode[id] = &slot{pin: engine.NodeID(id), unwanted: !gets}
			c.slots = append(c.slots, byNode[id])
		}
	}
	for _, rep := range c.ws.replicas {
		switch home := rep.targetNode(); {
		case home < 0:
			c.slots = append(c.slots, &slot{pin: home, unwanted: true})
			c.take(c.slots[len(c.slots)-1], rep)
		case byNode[home] == nil:
			c.ws.deleteAndWait(rep)
		default:
			c.take(byNode[home], rep)
		}
	}
	for i := range c.ws.workload.Vacated {
		vacated := &c.ws.workload.Vacated[i]
		if id := c.ws.trial.base.locate(vacated.Node); id >= 0 && byNode[id] != nil {
			byNode[id].vacated = vacated
		}
	}
}

// slotPerOrdinal scales as Swarm does: down from the nodes with most of the
// service's tasks, and tasks with no node before any.
func (c *slotController) slotPerOrdinal() {
	byOrdinal, highest := map[int32]*slot{}, int32(0)
	for _, rep := range c.ws.replicas {
		if byOrdinal[rep.ordinal] == nil {
			byOrdinal[rep.ordinal] = &slot{pin: noNode, ordinal: rep.ordinal}
			c.slots = append(c.slots, byOrdinal[rep.ordinal])
		}
		c.take(byOrdinal[rep.ordinal], rep)
		highest = max(highest, rep.ordinal)
	}
	for i := range c.ws.workload.Vacated {
		vacated := &c.ws.workload.Vacated[i]
		c.slots = append(c.slots, &slot{pin: noNode, ordinal: int32(vacated.Ordinal), vacated: vacated})
		highest = max(highest, int32(vacated.Ordinal))
	}
	desired := c.ws.workload.Desired
	if len(c.slots) > desired {
		rank, onNode := map[*slot]int{}, map[engine.NodeID]int{}
		shuffle(c.ws.trial.random, c.slots)
		slices.SortStableFunc(c.slots, func(a, b *slot) int {
			return model.TrueFirst(cmp.Or(a.old, a.new).available(), cmp.Or(b.old, b.new).available())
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
					c.ws.delete(rep)
				}
			}
		}
		c.slots = c.slots[:desired]
	}
	for _, ordinal := range ordinalsWithData(c.ws.workload, c.slots) {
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
func (c *slotController) soleNode(s *slot) engine.NodeID {
	switch {
	case s.vacated != nil:
		return c.ws.trial.base.locate(s.vacated.Node)
	case s.old != nil && s.new != nil:
		return noNode
	}
	return cmp.Or(s.old, s.new).node
}

func (c *slotController) dead(s *slot) bool {
	return c.ws.trial.isDead(s.pin)
}

func (c *slotController) wants(s *slot) bool { return !s.unwanted && !c.dead(s) }

func (c *slotController) createIn(s *slot) {
	if c.wants(s) && c.ws.admits(c.ws.workload.Template) {
		s.new, s.vacated = c.ws.trial.newReplica(c.ws, c.ws.workload.Template), nil
		s.new.pin, s.new.ordinal = s.pin, s.ordinal
		c.ws.create(s.new)
	}
}

func (c *slotController) reconcile() {
	c.refreshQueue()
	rollout := c.ws.workload.Rollout
	daemons := rollout.Strategy == model.Rolling
	for _, s := range c.queue.busy {
		switch {
		case c.dead(s) || s.vacated != nil:
		case s.empty() && (s.old == nil && s.new == nil || c.ws.workload.Recovery != model.Abandons):
			c.createIn(s)
		case s.old.alive() && s.new.available():
			c.ws.delete(s.old)
		case daemons && s.old.alive() && s.new.alive() && !s.old.ready:
			// An old pod that does not serve has nothing to wait for.
			c.ws.delete(s.old)
		}
	}
	switch {
	case !c.ws.rollout.underWay || rollout.Paused || rollout.Strategy == model.OnDelete:
	case daemons && c.ws.refused != nil:
		// The DaemonSet controller gives up on a round in which it cannot create a pod.
	case rollout.Strategy == model.Recreate:
		for _, s := range c.due(len(c.slots)) {
			c.ws.deleteAndWait(s.old)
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
func (c *slotController) updateInParallel() {
	idle := cmp.Or(c.ws.workload.Rollout.Parallelism, len(c.slots)) -
		c.countBusy(func(s *slot) bool { return s.updating && (s.new.starting() || c.ws.workload.Rollout.Failing) })
	for _, s := range c.due(idle) {
		if idle <= 0 || !c.wants(s) {
			continue
		}
		if s.old.alive() && (c.ws.workload.Rollout.Strategy == model.StopFirst || s.inherited()) {
			c.ws.delete(s.old)
		}
		if !s.inherited() {
			s.updating, idle = true, idle-1
			c.createIn(s)
		}
	}
}

func (c *slotController) replaceDaemons() {
	allowed := max(1, c.ws.workload.Rollout.Unavailable.Up(c.queue.wanted)) -
		c.countBusy(func(s *slot) bool { return (c.wants(s) || !s.empty()) && !s.old.available() && !s.new.available() })
	for _, s := range c.due(allowed) {
		if s.old.ready && allowed <= 0 {
			continue
		}
		if s.old.ready {
			allowed--
		}
		c.ws.deleteAndWait(s.old)
	}
}

func (c *slotController) surgeDaemons() {
	allowed := c.ws.workload.Rollout.Surge.Up(c.queue.wanted) - c.countBusy(func(s *slot) bool { return s.old.alive() && s.new.alive() })
	for _, s := range c.due(allowed) {
		switch {
		case !c.wants(s):
			c.ws.delete(s.old)
		case !s.old.ready:
			c.createIn(s)
		case allowed > 0:
			allowed--
			c.createIn(s)
		}
	}
}

func (c *slotController) status() (a controllerStatus) {
	for _, s := range c.slots {
		ended := s.vacated != nil && !s.vacated.Outdated
		if c.dead(s) || s.unwanted && s.empty() || ended && s.vacated.Ending == model.Completed {
			continue
		}
		a.desired++
		switch {
		case ended && s.vacated.Ending == model.LostItsNode:
			a.lost++
		case s.empty() && c.ws.refused != nil:
			a.uncreated++
		case s.old.alive() && s.old.node != noNode && !s.new.alive() && (s.unwanted || c.ws.workload.Rollout.Strategy == model.OnDelete):
			a.kept++
		}
	}
	if c.ws.refused != nil {
		a.uncreated = max(a.uncreated, 1)
	}
	return a
}
