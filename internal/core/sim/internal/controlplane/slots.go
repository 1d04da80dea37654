package controlplane

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// slotController keeps one replica in each slot and updates slot by slot, in no fixed
// order, as a DaemonSet and a Swarm service do.
type slotController struct {
	ws    *WorkloadState
	slots []*slot
	queue slotQueue
	// byOrdinal is nil until it is needed, and then has a service's slots in that order.
	byOrdinal []*slot
	// memory is that of a daemon's slots, for the next trial to reuse.
	memory []slot
}

// slot is a node, or one of a service's numbered places. It has two replicas while
// the new one starts beside the old.
type slot struct {
	pin      engine.NodeID
	ordinal  int32
	old, new *Replica
	position int // in slotController.slots
	// unwanted is set on a node that may keep its replica, but would not get another.
	unwanted bool
	// updating is set from the start of a Swarm update until the new task runs.
	updating bool
	// vacated is set while the restart policy keeps it empty.
	vacated *model.VacatedSlot
}

// inherited reports whether the slot's new replica was left by an earlier update.
func (s *slot) inherited() bool {
	return s.new.alive() && s.new.Listed != nil && s.new.Listed.Inherited
}

func (s *slot) empty() bool { return !s.old.alive() && !s.new.alive() }

func newSlotController(ws *WorkloadState, toCreate []*Replica) *slotController {
	c := &slotController{ws: ws}
	if ws.Workload.Rollout.Strategy == model.Rolling {
		ws.awaitTerminating()
	}
	ws.createEach(&toCreate)
	if ws.Workload.Mode == model.PerNode {
		c.slotPerNode()
	} else {
		c.slotPerOrdinal()
	}
	if ws.Rollout.UnderWay {
		shuffle(ws.Trial.random, c.slots)
	}
	if ws.Rollout.UnderWay && !ws.Trial.instantTermination && slices.ContainsFunc(c.slots, (*slot).inherited) {
		// This order leaves fewest available, so the first trial must have it.
		slices.SortStableFunc(c.slots, func(a, b *slot) int { return model.TrueFirst(a.inherited(), b.inherited()) })
	}
	for i, s := range c.slots {
		s.position = i
	}
	return c
}

// take puts an existing replica in a slot, or deletes it if its place there is taken.
func (c *slotController) take(s *slot, rep *Replica) {
	place := &s.new
	if rep.Outdated {
		place = &s.old
	}
	if *place != nil && ((*place).Ready || !rep.Ready) {
		c.ws.deleteAndWait(rep)
		return
	}
	if *place != nil {
		c.ws.deleteAndWait(*place)
	}
	*place = rep
	s.updating = s.new.starting() && c.ws.Rollout.UnderWay && !s.inherited()
}

// daemonNode is a node that may keep a daemon. With unwanted, it would not get another.
type daemonNode struct {
	id       engine.NodeID
	unwanted bool
}

func (t *Trial) daemonNodes(w *model.Workload) (nodes []daemonNode) {
	// Only a session changes the nodes.
	inPlan := t.session == nil && !t.options.Afresh
	if known, found := t.Base.daemonNodes[w]; found && inPlan {
		return known
	}
	nodes = make([]daemonNode, 0, len(t.Nodes))
	for id, node := range t.Nodes {
		if gets, keeps := w.Eligible.Suits(node); keeps {
			nodes = append(nodes, daemonNode{engine.NodeID(id), !gets})
		}
	}
	if inPlan {
		if t.Base.daemonNodes == nil {
			t.Base.daemonNodes = map[*model.Workload][]daemonNode{}
		}
		t.Base.daemonNodes[w] = nodes
	}
	return nodes
}

func (c *slotController) slotPerNode() {
	t := c.ws.Trial
	var slots []slot
	// In a session, the journal may hold the previous controller.
	if previous, found := c.ws.controller.(*slotController); found && t.session == nil {
		slots, c.slots = previous.memory[:0], previous.slots[:0]
	}
	nodes := t.daemonNodes(c.ws.Workload)
	slots = slices.Grow(slots, len(nodes))
	for _, node := range nodes {
		slots = append(slots, slot{pin: node.id, unwanted: node.unwanted})
	}
	c.memory = slots
	t.slotByNode = slices.Grow(t.slotByNode[:0], len(t.Nodes))[:len(t.Nodes)]
	byNode := t.slotByNode
	clear(byNode)
	c.slots = slices.Grow(c.slots, len(slots))[:len(slots)]
	for i := range slots {
		c.slots[i], byNode[slots[i].pin] = &slots[i], &slots[i]
	}
	for _, rep := range c.ws.Replicas {
		switch node := rep.targetNode(); {
		case node < 0:
			c.slots = append(c.slots, &slot{pin: node, unwanted: true})
			c.take(c.slots[len(c.slots)-1], rep)
		case byNode[node] == nil:
			c.ws.deleteAndWait(rep)
		default:
			c.take(byNode[node], rep)
		}
	}
	for i := range c.ws.Workload.Vacated {
		vacated := &c.ws.Workload.Vacated[i]
		if id := c.ws.Trial.Base.Locate(vacated.Node); id >= 0 && byNode[id] != nil {
			byNode[id].vacated = vacated
		}
	}
}

// slotPerOrdinal scales as Swarm does: down from the nodes with most of the
// service's tasks, and tasks with no node before any.
func (c *slotController) slotPerOrdinal() {
	byOrdinal, highest := map[int32]*slot{}, int32(0)
	for _, rep := range c.ws.Replicas {
		if byOrdinal[rep.Ordinal] == nil {
			byOrdinal[rep.Ordinal] = &slot{pin: NoNode, ordinal: rep.Ordinal}
			c.slots = append(c.slots, byOrdinal[rep.Ordinal])
		}
		c.take(byOrdinal[rep.Ordinal], rep)
		highest = max(highest, rep.Ordinal)
	}
	for i := range c.ws.Workload.Vacated {
		vacated := &c.ws.Workload.Vacated[i]
		c.slots = append(c.slots, &slot{pin: NoNode, ordinal: int32(vacated.Ordinal), vacated: vacated})
		highest = max(highest, int32(vacated.Ordinal))
	}
	desired := c.ws.Workload.Desired
	if len(c.slots) > desired {
		rank, onNode := map[*slot]int{}, map[engine.NodeID]int{}
		shuffle(c.ws.Trial.random, c.slots)
		slices.SortStableFunc(c.slots, func(a, b *slot) int {
			return model.TrueFirst(cmp.Or(a.old, a.new).available(), cmp.Or(b.old, b.new).available())
		})
		for _, s := range c.slots {
			rank[s] = len(c.slots) + 1
			if node := c.soleNode(s); node != NoNode {
				onNode[node]++
				rank[s] = onNode[node]
			}
		}
		slices.SortStableFunc(c.slots, func(a, b *slot) int { return cmp.Compare(rank[a], rank[b]) })
		for _, s := range c.slots[desired:] {
			for _, rep := range []*Replica{s.old, s.new} {
				if rep.alive() {
					c.ws.delete(rep)
				}
			}
		}
		c.slots = c.slots[:desired]
	}
	for _, ordinal := range ordinalsWithData(c.ws.Workload, c.slots) {
		if len(c.slots) < desired {
			c.slots = append(c.slots, &slot{pin: NoNode, ordinal: ordinal})
			highest = max(highest, ordinal)
		}
	}
	for len(c.slots) < desired {
		highest++
		c.slots = append(c.slots, &slot{pin: NoNode, ordinal: highest})
	}
}

// soleNode returns the node of a slot's one task, even one that has ended.
func (c *slotController) soleNode(s *slot) engine.NodeID {
	switch {
	case s.vacated != nil:
		return c.ws.Trial.Base.Locate(s.vacated.Node)
	case s.old != nil && s.new != nil:
		return NoNode
	}
	return cmp.Or(s.old, s.new).Node
}

func (c *slotController) dead(s *slot) bool {
	return c.ws.Trial.isDead(s.pin)
}

func (c *slotController) wants(s *slot) bool { return !s.unwanted && !c.dead(s) }

func (c *slotController) createIn(s *slot) {
	if c.wants(s) && c.ws.admits(c.ws.Workload.Template) {
		remember(c.ws.Trial, s)
		previous := s.new
		s.new, s.vacated = c.ws.Trial.newReplica(c.ws, c.ws.Workload.Template), nil
		if previous != nil {
			s.new.restarts = previous.restarts + 1
		}
		s.new.Pin, s.new.Ordinal = s.pin, s.ordinal
		c.ws.create(s.new)
	}
}

func (c *slotController) reconcile() {
	c.refreshQueue()
	rollout := c.ws.Workload.Rollout
	daemons := rollout.Strategy == model.Rolling
	for _, s := range c.queue.busy {
		switch {
		case c.dead(s) || s.vacated != nil:
		case s.empty() && (s.old == nil && s.new == nil || cmp.Or(s.new, s.old).getsReplaced()):
			c.createIn(s)
		case s.old.alive() && s.new.available():
			c.ws.delete(s.old)
		case daemons && s.old.alive() && s.new.alive() && !s.old.Ready:
			// An old pod that does not serve has nothing to wait for.
			c.ws.delete(s.old)
		}
	}
	switch {
	case !c.ws.Rollout.UnderWay || rollout.Paused || rollout.Strategy == model.OnDelete:
	case daemons && c.ws.Refused != nil:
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
	idle := cmp.Or(c.ws.Workload.Rollout.Parallelism, len(c.slots)) -
		c.countBusy(func(s *slot) bool { return s.updating && (s.new.starting() || c.ws.Workload.Rollout.Failing) })
	for _, s := range c.due(idle) {
		if idle <= 0 || !c.wants(s) {
			continue
		}
		if s.old.alive() && (c.ws.Workload.Rollout.Strategy == model.StopFirst || s.inherited()) {
			c.ws.delete(s.old)
		}
		if !s.inherited() {
			remember(c.ws.Trial, s)
			s.updating, idle = true, idle-1
			c.createIn(s)
		}
	}
}

func (c *slotController) replaceDaemons() {
	allowed := max(1, c.ws.Workload.Rollout.Unavailable.Up(c.queue.wanted)) -
		c.countBusy(func(s *slot) bool { return (c.wants(s) || !s.empty()) && !s.old.available() && !s.new.available() })
	for _, s := range c.due(allowed) {
		if s.old.Ready && allowed <= 0 {
			continue
		}
		if s.old.Ready {
			allowed--
		}
		c.ws.deleteAndWait(s.old)
	}
}

func (c *slotController) surgeDaemons() {
	allowed := c.ws.Workload.Rollout.Surge.Up(c.queue.wanted) - c.countBusy(func(s *slot) bool { return s.old.alive() && s.new.alive() })
	for _, s := range c.due(allowed) {
		switch {
		case !c.wants(s):
			c.ws.delete(s.old)
		case !s.old.Ready:
			c.createIn(s)
		case allowed > 0:
			allowed--
			c.createIn(s)
		}
	}
}

func (c *slotController) status() (a controllerStatus) {
	unfinished := c.mayBeUnfinished()
	a.Desired = len(c.slots) - len(unfinished)
	for _, s := range unfinished {
		ended := s.vacated != nil && !s.vacated.Outdated
		if c.dead(s) || s.unwanted && s.empty() || ended && s.vacated.Ending == model.Completed {
			continue
		}
		a.Desired++
		switch {
		case ended && s.vacated.Ending == model.LostItsNode:
			a.Lost++
		case s.empty() && c.ws.Refused != nil:
			a.Uncreated++
		case s.old.alive() && s.old.Node != NoNode && !s.new.alive() && (s.unwanted || c.ws.Workload.Rollout.Strategy == model.OnDelete):
			a.Kept++
		}
	}
	if c.ws.Refused != nil {
		a.Uncreated = max(a.Uncreated, 1)
	}
	return a
}
