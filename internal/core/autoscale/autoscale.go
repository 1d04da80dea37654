// Package autoscale decides which nodes an autoscaler would add for some waiting replicas, or what stops it.
//
// Each pool has offers: the kinds of node that it could add. A batch packs replicas onto claims, which are nodes that are
// planned and may still become any of several offers. Karpenter and cluster-autoscaler differ in the order in which they pack, and in
// how they choose a pool. Nothing here is proof: package sim plays the nodes' arrival with the real controllers.
package autoscale

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// Autoscalers are all those of one scenario. They are for one goroutine.
type Autoscalers struct {
	scenario *model.Scenario
	// karpenter is in the order in which Karpenter tries its pools. The pools in groups each copy a template.
	karpenter, groups []*pool
	// downZones holds the zones in which the inputs show every node down.
	downZones map[string]bool
}

// New works out what each pool could add.
func New(scenario *model.Scenario) *Autoscalers {
	present := *scenario
	present.Nodes = slices.DeleteFunc(slices.Clone(scenario.Nodes), func(n *model.Node) bool { return n.Arrival != nil })
	a := &Autoscalers{scenario: &present, downZones: downZones(&present)}
	daemons, types := daemonsOf(&present), nodepool.Types(&present)
	for i := range scenario.ScaledPools {
		if spec := &scenario.ScaledPools[i]; spec.Autoscaler == model.Karpenter {
			a.karpenter = append(a.karpenter, newKarpenterPool(spec, &present, types, daemons))
		} else {
			a.groups = append(a.groups, newGroup(spec, &present, daemons))
		}
	}
	for _, described := range scenario.Pools {
		group := newGroup(describedPool(described, &present), &present, daemons)
		group.spare = described.Spare
		a.groups = append(a.groups, group)
	}
	slices.SortFunc(a.karpenter, func(p, q *pool) int { return cmp.Or(q.Weight-p.Weight, strings.Compare(q.Name, p.Name)) })
	slices.SortStableFunc(a.groups, func(p, q *pool) int { return strings.Compare(p.Name, q.Name) })
	return a
}

func downZones(scenario *model.Scenario) map[string]bool {
	down := map[string]bool{}
	for _, node := range scenario.Nodes {
		zone := node.Labels[scenario.Keys.Zone]
		if allDown, seen := down[zone]; zone != "" {
			down[zone] = node.Down() && (allDown || !seen)
		}
	}
	return down
}

// State is the cluster at a time when replicas wait.
type State struct {
	// Cluster is left as it was found.
	Cluster *engine.Cluster
	// Added are the nodes that autoscalers have added so far.
	Added []*model.Node
	// Lost picks where a new node would die with the others, such as a zone.
	Lost []model.Term
}

// Replica is one that waits for a node.
type Replica struct {
	Template *model.Template
	// Waited is how many seconds the cluster has had no node for it, and 0 if that is not known.
	Waited int64
}

// CanUseNewNode reports whether a replica is one that the scheduler would try on a new node.
func CanUseNewNode(shape *model.Shape) bool {
	return shape.Blocked == nil && shape.Binding == model.Scheduled
}

// Buy returns the nodes that the autoscalers add for some replicas that wait at the same time. Those that have been ordered
// already come first, by themselves. The caller sets the phase and the round of each Arrival.
func (a *Autoscalers) Buy(ctx context.Context, s State, waiting []Replica) []*model.Node {
	if launching := a.launching(s); launching != nil {
		return launching
	}
	mark := s.Cluster.Mark()
	b := a.newBatch(s)
	b.ctx = ctx
	b.growGroups(b.provision(waiting))
	s.Cluster.Rollback(mark)

	var nodes []*model.Node
	lastNumber := map[*pool]int{}
	for _, c := range b.claims {
		var name string
		for taken := true; taken; {
			lastNumber[c.pool]++
			name = c.pool.nameOfNode(lastNumber[c.pool])
			_, taken = s.Cluster.Lookup(name)
			taken = taken || slices.ContainsFunc(nodes, func(n *model.Node) bool { return n.Name == name })
		}
		chosen := c.cheapest()
		node := nodepool.NewNodeLike(chosen.node, name)
		node.Arrival = &model.Arrival{Pool: c.pool.PoolID, Like: chosen.like, Daemons: chosen.overhead}
		nodes = append(nodes, node)
	}
	return nodes
}

// launching returns the nodes that are on their way, and have not been added yet.
func (a *Autoscalers) launching(s State) (nodes []*model.Node) {
	for _, p := range a.karpenter {
		for _, o := range p.launching {
			if _, added := s.Cluster.Lookup(o.node.Name); !added && !a.isOut(s, o) {
				node := *o.node
				node.Arrival = &model.Arrival{Pool: p.PoolID, Like: o.like, Daemons: o.overhead, Launching: true}
				nodes = append(nodes, &node)
			}
		}
	}
	return nodes
}

// isOut reports whether a new node would be in a zone that is down, or be lost with the others.
// A swarm's manager is not added after a loss, since it must not count towards the quorum that is left.
func (a *Autoscalers) isOut(s State, o *offer) bool {
	return a.downZones[o.zone] || o.node.Manager && s.Lost != nil ||
		slices.ContainsFunc(s.Lost, func(term model.Term) bool { return term.MatchesNode(o.node) })
}

// nameOfNode counts from 1. A described pool goes on with its own names.
func (p *pool) nameOfNode(number int) string {
	if number <= len(p.spare) {
		return p.spare[number-1].Name
	}
	return p.Name + "-new-" + strconv.Itoa(number)
}
