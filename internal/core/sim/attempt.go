package sim

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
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
	// Removed, if set, tells the nodes that Tally leaves out. The engine keeps the places of nodes that are gone.
	Removed func(engine.NodeID) bool

	cluster *engine.Cluster
	pin     engine.NodeID
}

// NewAttempt returns the attempt of a replica that belongs to no plan, and has no node. If pin is set, it may get no other.
func NewAttempt(cluster *engine.Cluster, shape *model.Shape, pin string) Attempt {
	attempt := Attempt{Shape: shape, cluster: cluster, pin: controlplane.NoNode}
	if id, found := cluster.Lookup(pin); found {
		attempt.pin = id
	} else if pin != "" {
		attempt.pin = controlplane.UnknownNode
	}
	return attempt
}

// Nodes returns the cluster's nodes, in the order of Refusals and Verdicts.
func (s Attempt) Nodes() []*model.Node { return s.cluster.Nodes() }

// Requested returns how much of a resource is reserved on a node.
func (s Attempt) Requested(node engine.NodeID, resource model.Resource) int64 {
	return s.cluster.Requested(node, resource)
}

// DeviceQuery returns what the allocator of a shape that claims devices is asked about a node.
func (s Attempt) DeviceQuery(shape *model.Shape, node engine.NodeID) model.DeviceQuery {
	return s.cluster.DeviceQuery(shape, node)
}

// pinned starts a node's refusals with the replica's pin, if that is to another node.
func (s Attempt) pinned(node engine.NodeID, refusals []model.Refusal) []model.Refusal {
	if s.pin != controlplane.NoNode && s.pin != node {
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

// Tally is Refusals for a caller that only counts them. It yields one node's refusals, with how many nodes fail just the same rules.
func (s Attempt) Tally() iter.Seq2[[]model.Refusal, int] {
	return func(yield func([]model.Refusal, int) bool) {
		var refusals []model.Refusal
		for _, alike := range s.alikeNodes() {
			// A hook may run before an autoscaler adds a node for something else.
			if s.Nodes()[alike.One].State == model.NodeAbsent {
				continue
			}
			refusals = s.RefusalsOn(alike.One, refusals[:0])
			if !yield(refusals, alike.Count) {
				return
			}
		}
	}
}

// isBarredEverywhere reports whether every node fails a static rule, or a spread of the replica's own kind over more than single nodes.
func (s Attempt) isBarredEverywhere() bool {
	bars := func(r model.Refusal) bool {
		return r.Kind.Traits().Static || r.Kind == model.RuleSpread && r.Spread.CountsSelf && !r.SparesEmptyNode()
	}
	for refusals := range s.Tally() {
		if !slices.ContainsFunc(refusals, bars) {
			return false
		}
	}
	return s.Gang == nil
}

func (s Attempt) alikeNodes() (all []engine.AlikeNodes) {
	if s.pin == controlplane.NoNode && s.Removed == nil {
		return s.cluster.Tally(s.Shape)
	}
	for id := range engine.NodeID(len(s.cluster.Nodes())) {
		if s.Removed == nil || !s.Removed(id) {
			all = append(all, engine.AlikeNodes{One: id, Count: 1})
		}
	}
	return all
}

// RefusalsOn appends one node's refusals.
func (s Attempt) RefusalsOn(node engine.NodeID, refusals []model.Refusal) []model.Refusal {
	return s.cluster.Refusals(s.Shape, node, s.pinned(node, refusals))
}

// RefusalsOf is RefusalsOn for a node that the cluster has, given its name.
func (s Attempt) RefusalsOf(name string, refusals []model.Refusal) []model.Refusal {
	node, _ := s.cluster.Lookup(name)
	return s.RefusalsOn(node, refusals)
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

// examinePlaced shows a replica that has a known node to a function, with the cluster as it was just before it got that node.
func examinePlaced(rep *controlplane.Replica, examine func(Attempt)) {
	c := rep.Owner.Trial.Cluster
	s := Attempt{Shape: rep.Template.Shape, Running: rep.PlacedAt == 0, cluster: c, pin: rep.Pin}
	visit := func() {
		s.Node = c.Nodes()[rep.Node]
		s.Nominated = rep.Listed != nil && rep.Template.Nominated == s.Node.Name
		examine(s)
	}
	if s.Running {
		defer c.Rollback(c.Mark())
		c.Remove(rep.Occupies, rep.Node)
		visit()
	} else {
		c.AtMark(rep.Before, visit)
	}
}

// Gang is how near a gang that cannot start came to it.
type Gang struct {
	Size int
	// Existing counts its replicas, and Fitting those that have a node or could have one.
	Existing, Fitting int
	// Reserved has the node of each that could have one. They hold their room while the gang is examined.
	Reserved []engine.NodeID
}

// examineWaiting shows a waiting replica to a function. For one that waits for its gang it
// shows the first of the gang to find no node, with those before it in their places.
func examineWaiting(rep *controlplane.Replica, examine func(Attempt)) {
	if rep.Owner.Original.Hook.Runs() {
		// The cluster has moved on since the hook's phase.
		rep.Owner.Trial.Cluster.AtMark(rep.Before, func() { examineWaitingNow(rep, examine) })
		return
	}
	examineWaitingNow(rep, examine)
}

func examineWaitingNow(rep *controlplane.Replica, examine func(Attempt)) {
	ws, c := rep.Owner, rep.Owner.Trial.Cluster
	s := Attempt{Shape: rep.Template.Shape, cluster: c, pin: rep.Pin}
	if missing := ws.MissingFromGang(rep); missing > 0 && s.Shape.Blocked == nil {
		before := c.Mark()
		defer c.Rollback(before)
		reservations, unplaced := ws.Reserve(ws.WaitingReplicas(), rep.Revision, missing, false)
		s.Gang = &Gang{Size: s.Shape.Gang, Existing: ws.ByRevision[rep.Revision].Alive, Fitting: s.Shape.Gang - missing + len(reservations)}
		if unplaced == nil {
			c.Rollback(before) // it lacks replicas, not room
		} else {
			s.Shape, s.pin = unplaced.Template.Shape, unplaced.Pin
			for _, b := range reservations {
				s.Gang.Reserved = append(s.Gang.Reserved, b.Node)
			}
		}
	}
	examine(s)
}
