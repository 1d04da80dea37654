package scheduler

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/ledger"
)

// cycle is one scheduling cycle: it looks for nodes for the pods of one queue entry.
// It only tries things out, so the engine is rolled back when it ends.
type cycle struct {
	*state
	start engine.Mark
	// nominations are other pods' claims to room, which these pods must leave free.
	nominations []nomination

	assignments []assignment
	unassigned  []*pod
	// blockingBudget names a disruption budget that stood in the way of a preemption.
	blockingBudget name
}

type nomination struct {
	shape *model.Shape
	node  engine.NodeID
}

// assignment is the node chosen for a pod, with the victims that must first leave it.
type assignment struct {
	pod     *pod
	node    string
	volumes []engine.VolumeMatch
	devices ledger.Choice
	victims []*pod
}

func (s *state) newCycle(entry *queueEntry) *cycle {
	c := &cycle{state: s, start: s.cluster.Mark()}
	for node, nominated := range s.nominatedPods {
		id, exists := s.cluster.Lookup(node)
		for p := range nominated {
			if shape := s.shape(p); exists && p.entry != entry && shape.Priority >= entry.priority && shape.Blocked == nil {
				c.nominations = append(c.nominations, nomination{shape, id})
			}
		}
	}
	c.eachNomination(s.cluster.Place)
	return c
}

func (c *cycle) end() { c.cluster.Rollback(c.start) }

func (c *cycle) eachNomination(visit func(*model.Shape, engine.NodeID)) {
	for _, p := range c.nominations {
		visit(p.shape, p.node)
	}
}

// assignAll assigns as many of the pods as there is room for now.
func (c *cycle) assignAll(pods []*pod) {
	// One member of a gang can open the way for another, by its affinity or its spread.
	for before := -1; len(pods) > 0 && len(c.assignments) > before; pods = c.unassigned {
		before, c.unassigned = len(c.assignments), nil
		failed := sets.Set[*variant]{}
		for _, p := range pods {
			if !failed.Has(p.variant) && c.unmodelled(p) == nil {
				if node, found := c.choose(p); found {
					c.assign(p, node, nil)
					continue
				}
			}
			failed.Insert(p.variant)
			c.unassigned = append(c.unassigned, p)
		}
	}
}

func (c *cycle) assign(p *pod, node engine.NodeID, victims []*pod) {
	shape := c.shape(p)
	assigned := assignment{pod: p, node: c.cluster.Nodes()[node].Name, volumes: c.cluster.Volumes(shape, node), victims: victims}
	if shape.Devices != nil {
		assigned.devices = c.ledger.Choose(p.id(), p.Devices.Claims, shape, node)
	}
	c.assignments = append(c.assignments, assigned)
	if p.gang != nil {
		c.cluster.Bind(shape, node)
		c.cluster.Place(shape, node)
	}
}

// preferred returns the pod's nominated node if it fits there, and else the best.
func (c *cycle) preferred(p *pod) (engine.NodeID, bool) {
	if node, exists := c.cluster.Lookup(p.nominatedNode); exists && c.cluster.Fits(c.shape(p), node) {
		return node, true
	}
	return c.cluster.Choose(c.shape(p))
}

// choose finds a node that suits the pod whether or not the nominated pods ever arrive.
func (c *cycle) choose(p *pod) (engine.NodeID, bool) {
	shape := c.shape(p)
	best, found := c.preferred(p)
	if !found || len(c.nominations) == 0 || !needsPeers(shape) {
		return best, found
	}
	with := c.cluster.Inspect(shape)
	defer c.cluster.Rollback(c.cluster.Mark())
	c.eachNomination(c.cluster.Remove)
	if c.cluster.Fits(shape, best) {
		return best, true
	}
	found = false
	for id := range engine.NodeID(len(with)) {
		if len(with[id].Refusals) == 0 && (!found || with[id].Scores.Total() > with[best].Scores.Total()) && c.cluster.Fits(shape, id) {
			best, found = id, true
		}
	}
	return best, found
}

// unmodelled returns what stops berth from placing a pod of its own, which it would otherwise have to guess at.
func (s *state) unmodelled(p *pod) []string {
	if p.Scheduler != s.Name {
		return nil
	}
	return note.Messages(s.template(p).Notes)
}
