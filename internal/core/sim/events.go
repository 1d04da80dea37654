package sim

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Event is one thing that happens to a cluster. WhatIf.Play has the workloads' own controllers and the scheduler respond.
// An event names a workload as the scenario has it, or as the Deploy that added it did, however it has changed since.
type Event interface {
	apply(*controlplane.Session) error
}

// Deploy adds a workload, or gives one a new spec. A spec with another Template starts a rollout.
type Deploy struct {
	Workload *model.Workload
	// Updates is the workload that gets the spec, or nil for a new one.
	Updates *model.Workload
}

// Scale changes a workload's desired count of replicas.
type Scale struct {
	Workload *model.Workload
	By       int
}

// Restart replaces a workload's replicas by a rollout that changes nothing else.
type Restart struct{ Workload *model.Workload }

// Evict asks the Eviction API to evict a replica. If a budget refuses, that is in Effects.Refused.
type Evict struct {
	Replica ReplicaID
	// IgnoreBudgets deletes the replica instead, as a forced upgrade does.
	IgnoreBudgets bool
}

// LoseNodes makes nodes die at once. They stay in the cluster, and still count as topology domains.
type LoseNodes []engine.NodeID

// RemoveNodes deletes Nodes, dead or alive, with the replicas that are on them.
type RemoveNodes []engine.NodeID

// Cordon closes nodes to new replicas.
type Cordon []engine.NodeID

// Uncordon opens nodes to new replicas.
type Uncordon []engine.NodeID

// AddNode adds an empty node, which gets the next NodeID.
type AddNode struct {
	Node *model.Node
	// Like, if set, names the node that it is a copy of. It gets that node's daemons even where the inputs leave out their owner.
	Like string
}

func (e Deploy) apply(s *controlplane.Session) error {
	if e.Updates == nil {
		return s.AddWorkload(e.Workload)
	}
	return s.Update(e.Updates, e.Workload)
}

func (e Scale) apply(s *controlplane.Session) error   { return s.Scale(e.Workload, e.By) }
func (e Restart) apply(s *controlplane.Session) error { return s.Restart(e.Workload) }
func (e Evict) apply(s *controlplane.Session) error {
	return s.RequestEviction(e.Replica, e.IgnoreBudgets)
}
func (e AddNode) apply(s *controlplane.Session) error { return s.AddNode(e.Node, e.Like) }

func (e LoseNodes) apply(s *controlplane.Session) error   { return onNodes(s, e, s.Trial.LoseNodes) }
func (e RemoveNodes) apply(s *controlplane.Session) error { return onNodes(s, e, s.Trial.RemoveNodes) }
func (e Cordon) apply(s *controlplane.Session) error      { return setCordons(s, e, true) }
func (e Uncordon) apply(s *controlplane.Session) error    { return setCordons(s, e, false) }

func setCordons(s *controlplane.Session, nodes []engine.NodeID, cordoned bool) error {
	return onNodes(s, nodes, func(nodes []engine.NodeID) {
		for _, id := range nodes {
			s.SetCordon(id, cordoned)
		}
	})
}

// onNodes acts on some nodes, if they all exist.
func onNodes(s *controlplane.Session, nodes []engine.NodeID, act func([]engine.NodeID)) error {
	for _, id := range nodes {
		if id < 0 || int(id) >= len(s.Trial.Nodes) {
			return fmt.Errorf("there is no node number %d", id)
		}
	}
	act(nodes)
	return nil
}
