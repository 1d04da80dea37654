package sim

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Attempt is one replica, with the cluster as that replica saw it.
type Attempt struct {
	Shape *model.Shape
	// Node is where the replica went, or nil if it waits.
	Node *model.Node
	// Running is set if it had that node before the plan.
	Running bool
	// Nominated is set if the cluster's scheduler had promised it that node.
	Nominated bool
	// Gang is set if it waits for its gang.
	Gang *Gang

	cluster *engine.Cluster
	pin     engine.NodeID
}

// NewAttempt returns the attempt of a replica that belongs to no plan, and has no node. If pin is set, it may get no other.
func NewAttempt(cluster *engine.Cluster, shape *model.Shape, pin string) Attempt {
	attempt := Attempt{Shape: shape, cluster: cluster, pin: noNode}
	if id, found := cluster.Lookup(pin); found {
		attempt.pin = id
	} else if pin != "" {
		attempt.pin = unknownNode
	}
	return attempt
}

// Nodes returns the cluster's nodes, in the order of Refusals and Verdicts.
func (s Attempt) Nodes() []*model.Node { return s.cluster.Nodes() }

// Examine shows a workload's first waiting replica, or else its last placed one,
// to a function. It does nothing for a workload that has neither.
func (r *Result) Examine(o *Outcome, examine func(Attempt)) {
	c := r.Cluster
	if len(o.waiting) > 0 {
		o.waiting[0].examine(examine)
		return
	}
	if len(o.placed) == 0 || o.lastPlaced().node < 0 {
		return
	}
	last := o.lastPlaced()
	s := Attempt{Shape: last.template.Shape, Running: last.placedAt == 0, cluster: c, pin: last.pin}
	visit := func() {
		s.Node = c.Nodes()[last.node]
		s.Nominated = last.listed != nil && last.template.Nominated == s.Node.Name
		examine(s)
	}
	if s.Running {
		defer c.Rollback(c.Mark())
		c.Remove(last.occupies, last.node)
		visit()
	} else {
		c.AtMark(last.before, visit)
	}
}

// pinned starts a node's refusals with the replica's pin, if that is to another node.
func (s Attempt) pinned(node engine.NodeID, refusals []model.Refusal) []model.Refusal {
	if s.pin != noNode && s.pin != node {
		return append(refusals, model.Refusal{Kind: model.RuleNamedNodes})
	}
	return refusals
}

// Refusals yields each node's refusals, in a slice that it then reuses.
func (s Attempt) Refusals() iter.Seq[[]model.Refusal] {
	return func(yield func([]model.Refusal) bool) {
		var refusals []model.Refusal
		for id := range engine.NodeID(len(s.cluster.Nodes())) {
			refusals = s.cluster.Refusals(s.Shape, id, s.pinned(id, refusals[:0]))
			if !yield(refusals) {
				return
			}
		}
	}
}

// Verdicts returns every node's verdict, in the order of the nodes.
func (s Attempt) Verdicts() []engine.NodeResult {
	verdicts := s.cluster.Inspect(s.Shape)
	for id := range verdicts {
		if first := s.pinned(engine.NodeID(id), nil); first != nil {
			verdicts[id] = engine.NodeResult{Refusals: append(first, verdicts[id].Refusals...)}
		}
	}
	return verdicts
}

// Emptiest returns the nodes in the domains that hold a hard spread rule's minimum down.
func (s Attempt) Emptiest(rule *model.Spread) []engine.NodeID {
	return s.cluster.Emptiest(s.Shape, rule)
}

// PlacedReplica is a replica that holds room on a node at the end of the plan.
type PlacedReplica struct {
	// Name is empty for one that the plan itself created.
	Name     string
	Workload *model.Workload
	Shape    *model.Shape
	Node     engine.NodeID
	Outdated bool
}

// PlacedReplicas yields every replica that holds room.
func (r *Result) PlacedReplicas() iter.Seq[PlacedReplica] {
	return func(yield func(PlacedReplica) bool) {
		for _, run := range r.final.order {
			for _, rep := range slices.Concat(run.replicas, run.terminating) {
				if rep.occupies != nil && !yield(PlacedReplica{rep.name(), run.workload, rep.occupies, rep.node, rep.outdated}) {
					return
				}
			}
		}
	}
}
