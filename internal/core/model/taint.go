package model

import "slices"

// Effect is what a taint does to replicas that do not tolerate it.
type Effect string

// The effects. Only PreferNoSchedule is soft.
const (
	NoSchedule       Effect = "NoSchedule"
	PreferNoSchedule Effect = "PreferNoSchedule"
	NoExecute        Effect = "NoExecute"
)

// Taint keeps replicas off a node unless they tolerate it.
type Taint struct {
	Key, Value string
	Effect     Effect
}

// CordonTaint is the taint whose toleration also passes a cordon.
var CordonTaint = Taint{Key: "node.kubernetes.io/unschedulable", Effect: NoSchedule}

// The keys of the taints that Kubernetes puts on a node which says that it is not ready, and on one which has stopped answering.
const (
	NotReadyKey    = "node.kubernetes.io/not-ready"
	UnreachableKey = "node.kubernetes.io/unreachable"
)

// UnreachableTaints are what Kubernetes puts on a node that has died.
var UnreachableTaints = []Taint{{Key: UnreachableKey, Effect: NoSchedule}, {Key: UnreachableKey, Effect: NoExecute}}

// MeansFailure reports whether Kubernetes gives the taint to a node that has failed.
func (t Taint) MeansFailure() bool { return t.Key == NotReadyKey || t.Key == UnreachableKey }

func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + string(t.Effect)
	}
	return t.Key + "=" + t.Value + ":" + string(t.Effect)
}

// Tainted reports whether the node has a taint with this key.
func (n *Node) Tainted(key string) bool {
	return slices.ContainsFunc(n.Taints, func(t Taint) bool { return t.Key == key })
}

// Toleration passes taints. An empty Key or Effect stands for any.
type Toleration struct {
	Key, Value string
	AnyValue   bool
	Effect     Effect
	// Expires is set if it only delays an eviction.
	Expires bool
}

// Tolerations are all of one replica's tolerations.
type Tolerations []Toleration

// Tolerate reports whether any toleration passes the taint.
func (ts Tolerations) Tolerate(taint Taint) bool {
	for _, t := range ts {
		if (t.Effect == "" || t.Effect == taint.Effect) &&
			(t.Key == "" || t.Key == taint.Key) &&
			(t.AnyValue || t.Value == taint.Value) {
			return true
		}
	}
	return false
}

// TolerateForever reports whether a replica is never evicted for the taint.
func (ts Tolerations) TolerateForever(taint Taint) bool {
	for _, t := range ts {
		if (Tolerations{t}).Tolerate(taint) {
			return !t.Expires // only the first that matches counts
		}
	}
	return false
}
