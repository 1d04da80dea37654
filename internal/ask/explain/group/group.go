// Package group sorts the workloads that have something wrong by what is wrong.
//
// After a zone is lost thousands of workloads may wait, so it asks as few nodes about each as settle the matter.
package group

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Kind is a kind of trouble that workloads can share.
type Kind uint8

// The kinds, and the fields of a Cause that each uses.
const (
	// unshared is for a workload whose trouble is its own.
	unshared Kind = iota
	// Full nodes would take the replicas if they had room.
	Full
	// SpreadCountsDeadDomain is a spread over Key, in which a value whose nodes are all down still counts.
	SpreadCountsDeadDomain
	// VolumesDown can be reached only from nodes that are down.
	VolumesDown
	// NodesDown are all the nodes that the workloads' rules allow.
	NodesDown
	// NoNodeSuits workloads that have the same rules about nodes.
	NoNodeSuits
	// TooBig replicas have the same Request of Resource, which is more than any node that they may use has.
	TooBig
	// KeptOff every node by a rule of the kind Rule, over Key if it has one.
	KeptOff
	// AwaitDeletion is for controllers that replace a replica once its dead Node is deleted. Cured is set if that is enough.
	AwaitDeletion
	// NotReplaced replicas lost their node, and Fate is why no other comes.
	NotReplaced
	// OnFailedNodes are replicas that the inputs show on a node that has failed.
	OnFailedNodes
	// Refused replicas are turned away in Namespace, by the quota named Quota or else for the same reason.
	Refused
)

// Cause is the facts that the workloads of a group have in common.
type Cause struct {
	Kind             Kind
	Rule             model.RuleKind
	Key              string
	Resource         model.Resource
	Request          int64
	Fate             sim.Replacement
	Cured            bool
	Namespace, Quota string

	// rules and account keep apart the groups that need different fixes.
	rules, account string
}

// Group is two or more workloads with one cause.
type Group struct {
	Cause
	// Members has first those that lack most replicas.
	Members []*sim.Outcome
	// Shortages divides a Full group by the nodes that its members may use. The widest comes first.
	Shortages []*Shortage
	// DeadValues are those of Key, for a SpreadCountsDeadDomain group.
	DeadValues []string
}

// Shortage is some workloads that compete for the same nodes.
type Shortage struct {
	Nodes   []*model.Node
	Members []*sim.Outcome
}

// few is as many workloads as an answer has room to explain one by one.
const few = 5

// Find returns the groups among some outcomes, the widest first. There are none if only a few have something wrong.
func Find(result *sim.Result, outcomes []*sim.Outcome) (groups []*Group) {
	troubled := slices.DeleteFunc(slices.Clone(outcomes), func(o *sim.Outcome) bool { return !o.HasProblem() })
	if len(troubled) <= few {
		return nil
	}
	slices.SortStableFunc(troubled, func(a, b *sim.Outcome) int { return b.Shortfall() - a.Shortfall() })
	c := newClassifier(result)
	byCause, shortages := map[Cause]*Group{}, map[*nodeSet]*Shortage{}
	for _, o := range troubled {
		cause := c.causeOf(o)
		if cause.Kind == unshared {
			continue
		}
		g := byCause[cause]
		if g == nil {
			g = &Group{Cause: cause}
			if cause.Kind == SpreadCountsDeadDomain {
				g.DeadValues = c.deadValuesOf(cause.Key)
			}
			byCause[cause], groups = g, append(groups, g)
		}
		g.Members = append(g.Members, o)
		if cause.Kind == Full {
			set := c.nodesFor(o.Template().Shape).same
			if shortages[set] == nil {
				shortages[set] = &Shortage{Nodes: c.nodesOf(set)}
				g.Shortages = append(g.Shortages, shortages[set])
			}
			shortages[set].Members = append(shortages[set].Members, o)
		}
	}
	groups = slices.DeleteFunc(groups, func(g *Group) bool { return len(g.Members) == 1 })
	for _, g := range groups {
		slices.SortStableFunc(g.Shortages, func(a, b *Shortage) int { return len(b.Members) - len(a.Members) })
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return len(b.Members) - len(a.Members) })
	return groups
}
