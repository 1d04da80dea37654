package model

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/api"
)

// DrainRule is what draining a node does with a workload's replicas there.
type DrainRule uint8

const (
	// DrainEvicts is the usual case.
	DrainEvicts DrainRule = iota
	// DrainLeavesDaemon is for a replica that belongs to its node, and gets no replacement elsewhere.
	DrainLeavesDaemon
	// DrainLeavesStatic is for a pod that its node's kubelet runs from a file. A node like it has one like it.
	DrainLeavesStatic
	// DrainNeedsForce is for a pod that no controller would create again. Unless forced, kubectl then evicts nothing from its node.
	DrainNeedsForce
)

// Drain is a drain as someone would carry it out.
type Drain struct {
	Nodes []string
	// Restart holds the workloads that are restarted once the nodes are cordoned, so that they leave by a rollout.
	Restart []*Workload
	Force   bool
	// Reopen asks only for the commands that let the nodes take replicas again.
	Reopen bool
}

// Object names a disruption budget in an answer.
func (b *Budget) Object() api.Object {
	namespace, name, qualified := strings.Cut(b.Name, "/")
	if !qualified {
		namespace, name = "", b.Name
	}
	return api.Object{Kind: "PodDisruptionBudget", Namespace: namespace, Name: name}
}

// Limit is a budget's limit as its manifest has it, as in "minAvailable: 80%".
func (b *Budget) Limit() string {
	switch {
	case b.MaxUnavailable != nil:
		return "maxUnavailable: " + b.MaxUnavailable.String()
	case b.MinAvailable != nil:
		return "minAvailable: " + b.MinAvailable.String()
	}
	return "neither minAvailable nor maxUnavailable"
}

func (s Share) String() string {
	if s.Percent {
		return fmt.Sprint(s.Value, "%")
	}
	return fmt.Sprint(s.Value)
}
