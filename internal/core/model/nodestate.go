package model

import (
	"slices"
	"strings"
)

// NodeState is a node's availability, as a message words it. No toleration passes a state other than NodeActive.
// A node that is not ready may have a state not listed here, such as "unknown".
type NodeState string

// The states that berth tells apart.
const (
	NodeActive  NodeState = ""
	NodePaused  NodeState = "paused"
	NodeDrained NodeState = "drained"
	NodeDown    NodeState = "down"
)

// Evicts reports whether a node in this state loses the replicas that it has.
func (s NodeState) Evicts() bool { return s == NodeDrained || s == NodeDown }

// SetByOperator reports whether someone chose the state, and so can undo it.
func (s NodeState) SetByOperator() bool { return s == NodePaused || s == NodeDrained }

// transientTaintPrefixes begin the keys of the taints that Kubernetes, clouds and autoscalers
// put on a node that is failing, under pressure, starting or about to go.
var transientTaintPrefixes = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/disrupt", "karpenter.sh/unregistered",
	"aws-node-termination-handler/", "cloud.google.com/impending-node-termination",
}

// Transient reports whether a taint tells of the node's present state, not of its kind.
func (t Taint) Transient() bool {
	// Network and storage drivers keep replicas off a node with this until their agent runs there.
	if strings.HasSuffix(t.Key, "/agent-not-ready") {
		return true
	}
	return slices.ContainsFunc(transientTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) })
}

// Down reports whether a node has failed or is out of reach. One that is only cordoned, paused or drained is not down.
func (n *Node) Down() bool {
	return n.Failed || n.Tainted(UnreachableTaints[0].Key) || n.State != NodeActive && !n.State.SetByOperator()
}
