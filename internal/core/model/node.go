package model

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/text/english"
)

// Well-known node labels.
const (
	HostnameLabel = "kubernetes.io/hostname"
	ZoneLabel     = "topology.kubernetes.io/zone"
	BetaOSLabel   = "beta.kubernetes.io/os"
	BetaArchLabel = "beta.kubernetes.io/arch"
	PoolLabel     = "berth/pool"
	TenantLabel   = "node-restriction.kubernetes.io/tenant"
)

// Facts of a Swarm node, named as constraints name them. Its role is manager or worker.
const (
	IDFact       = "node.id"
	HostnameFact = "node.hostname"
	IPFact       = "node.ip"
	RoleFact     = "node.role"
)

// Node is a machine that replicas can be placed on.
type Node struct {
	Name   string
	Labels map[string]string
	// Facts are what rules can test besides the name and labels, such as a
	// feature that the node's agent declares.
	Facts       map[string]string
	Taints      []Taint
	Cordoned    bool
	Allocatable Resources
	// Capacity is its size before anything is reserved. Only Karpenter's limits need it, and it may be empty.
	Capacity Resources
	Images   []Image
	// AttachLimits caps the volumes of each storage driver.
	AttachLimits map[string]int
	// Devices names the node or the described pool whose own devices it has, or has copies of. It is empty if it has none.
	Devices string
	// State says whether a Swarm node takes tasks. Kubernetes says that with taints and a cordon.
	State NodeState
	// Manager is set if it counts towards a swarm's quorum.
	Manager bool
	// Failed is set if its agent has stopped answering, or says that it is not ready.
	Failed bool
	// Pressure names the shortages that its agent reports, such as MemoryPressure.
	Pressure []string
	// ProtectedBy is the annotation that keeps autoscalers from removing it, if it has one.
	ProtectedBy string
	// Edited is set if a file adds or changes it, so that the cluster's scheduler has not seen it like this.
	Edited bool
	// Arrival is nil unless it does not exist yet, and an autoscaler adds it.
	Arrival *Arrival
	// Proposed is set if it comes from a fix that adds nodes, so that there is no such machine yet.
	Proposed bool
	// Price is what its NodePool states. PriceList.PriceOf also looks at its type.
	Price  Price
	Source Source
}

// Pool is a set of like nodes that an autoscaler may add to.
type Pool struct {
	Name            string
	Count, MaxCount int
	// Zones is empty if it names none.
	Zones []string
	// Spare are the nodes that it would add, in order.
	Spare []*Node
}

// Image is a container image that a node already holds.
type Image struct {
	Name  string
	Bytes int64
}

// Attribute addresses one value of a node.
type Attribute struct {
	Scope Scope
	Key   string
}

// Scope says where on a node an attribute is looked up.
type Scope uint8

// The scopes. InName has no key.
const (
	InLabels Scope = iota
	InFacts
	InName
)

// Label addresses a label.
func Label(key string) Attribute { return Attribute{InLabels, key} }

// Fact addresses one of a node's facts.
func Fact(key string) Attribute { return Attribute{InFacts, key} }

// NodeName addresses a node's name.
var NodeName = Attribute{Scope: InName}

// Get returns the node's value for an attribute, and whether it has one.
func (n *Node) Get(attribute Attribute) (string, bool) {
	var values map[string]string
	switch attribute.Scope {
	case InLabels:
		values = n.Labels
	case InName:
		return n.Name, true
	case InFacts:
		values = n.Facts
	}
	value, present := values[attribute.Key]
	return value, present
}

// AnyHas reports whether any of some nodes has an attribute.
func AnyHas(attribute Attribute, nodes []*Node) bool {
	return slices.ContainsFunc(nodes, func(node *Node) bool {
		_, present := node.Get(attribute)
		return present
	})
}

// LabelsOf returns the keys of all the labels that some nodes have, in order.
func LabelsOf(nodes []*Node) []string {
	keys := map[string]bool{}
	for _, node := range nodes {
		for key := range node.Labels {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// ValuesOf returns the distinct values that some nodes have for an attribute, in order.
func ValuesOf(attribute Attribute, nodes []*Node) []string {
	values := map[string]bool{}
	for _, node := range nodes {
		if value, present := node.Get(attribute); present {
			values[value] = true
		}
	}
	return slices.SortedFunc(maps.Keys(values), english.CompareNames)
}
