package model

import (
	"slices"
	"strings"
)

// transientTaintPrefixes begin the keys of the taints that Kubernetes, clouds and autoscalers
// put on a node that is failing, under pressure, starting or about to go.
var transientTaintPrefixes = []string{
	AvailabilityTaint, "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/",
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
	return n.Failed || slices.ContainsFunc(n.Taints, func(t Taint) bool {
		return t.Key == UnreachableTaints[0].Key || t.Key == AvailabilityTaint && t.Value != "paused" && t.Value != "drained"
	})
}
