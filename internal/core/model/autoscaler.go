package model

import "strings"

// Autoscaler is something that adds nodes for waiting replicas. The values are a promise to users.
type Autoscaler string

// The autoscalers. ByMaxCount is the one that a NodePool's maxCount stands for.
const (
	Karpenter         Autoscaler = "karpenter"
	ClusterAutoscaler Autoscaler = "cluster-autoscaler"
	ByMaxCount        Autoscaler = "maxCount"
)

// Labels that Karpenter gives its nodes.
const (
	KarpenterPoolLabel = "karpenter.sh/nodepool"
	CapacityTypeLabel  = "karpenter.sh/capacity-type"
)

// KarpenterRestricts reports whether Karpenter keeps a label for itself, so that no NodePool may name it.
func KarpenterRestricts(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return key == HostnameLabel || strings.HasSuffix("."+domain, ".karpenter.sh") && key != CapacityTypeLabel
}

// ProvisionWithin is how many seconds both Karpenter and cluster-autoscaler give a new node to arrive.
const ProvisionWithin = 15 * 60

// NodeCount is the resource in which a pool's limit counts nodes.
const NodeCount Resource = "nodes"

// PoolID names a pool that an autoscaler may add to.
type PoolID struct {
	Autoscaler Autoscaler
	Name       string
}

func (id PoolID) String() string {
	switch id.Autoscaler {
	case Karpenter:
		return "Karpenter's NodePool " + id.Name
	case ClusterAutoscaler:
		return "cluster-autoscaler's group " + id.Name
	case ByMaxCount:
	}
	return "NodePool " + id.Name
}

// ScaledPool is one of Karpenter's NodePools, one of cluster-autoscaler's node groups, or a NodePool with a maxCount.
type ScaledPool struct {
	PoolID
	// Edited is set if a file adds or changes it, so that its autoscaler has not seen it like this.
	Edited  bool
	Members []*Node
	// Templates are the nodes that it would copy, one for each of its zones. Karpenter's pools have none.
	Templates []*Node
	Limits    []PoolLimit
	// MinSize is the fewest nodes that the cloud lets a group have, or the replicas of a static NodePool of Karpenter's.
	MinSize int
	// Stopped, if set, is a clause on why it adds no node now.
	Stopped string
	// Unknown, if set, is a clause on why the inputs do not tell what it would add.
	Unknown string

	// The rest is Karpenter's. Heavier pools are tried first.
	Weight       int
	Labels       map[string]string
	Taints       []Taint
	Requirements Term
	MinValues    []MinValues
	Slots        PodSlots
	// Launching are the nodes that have been ordered and have not joined yet.
	Launching []*Node
}

// PodSlots caps the pods of a new node, in all and for each core. A 0 is no cap.
type PodSlots struct {
	Max, PerCore int64
}

// PoolLimit caps the total capacity of a pool's nodes.
type PoolLimit struct {
	Resource  Resource
	Max, Used int64
}

// CapacityOf is what a node counts for against a PoolLimit. Where only its allocatable is known, that is rounded up to whole cores.
func (n *Node) CapacityOf(resource Resource) int64 {
	switch {
	case resource == NodeCount:
		return 1
	case len(n.Capacity) > 0:
		return n.Capacity.Of(resource)
	case resource == CPU:
		return (n.Allocatable.Of(resource) + 999) / 1000 * 1000
	}
	return n.Allocatable.Of(resource)
}

// MinValues asks that the types which could serve a new node have at least Count values of a label.
type MinValues struct {
	Key   string
	Count int
}

// Phase is a part of a trial in which replicas can be left waiting for a node.
type Phase uint8

// The phases, in the order in which they are played.
const (
	HooksBefore Phase = iota
	Deploying
	HooksAfter
	TaintsEvicting
	LosingNodes
	DeletingNodes
)

// Arrival says that a node does not exist yet, and when an autoscaler adds it.
type Arrival struct {
	Pool PoolID
	// The node joins in some phase, once all that can happen without it has. Round counts those waits, from 1.
	Phase Phase
	Round int
	// Like names a node whose daemons it gets even where the inputs leave out their owner. It may be empty.
	Like string
	// Daemons is what the daemons that run on it request.
	Daemons Resources
	// Launching is set if the autoscaler has ordered it already.
	Launching bool
}

// Autoscales reports whether anything may add nodes.
func (s *Scenario) Autoscales() bool { return len(s.ScaledPools)+len(s.Pools) > 0 && !s.NodesUnread }

// WantsCopyOn reports whether the owner of a daemon that is known only by one replica would run another on a node.
func (s *Shape) WantsCopyOn(node *Node) bool {
	wanted, _ := (&Eligibility{Rules: s.NodeRules, Tolerations: s.Tolerations}).Suits(node)
	return wanted
}
