package model

import "slices"

// MaxClaimUsers is how many replicas may share one device claim.
const MaxClaimUsers = 256

// Devices is what a scenario knows of the devices that replicas claim, such as GPUs.
type Devices struct {
	Inventory DeviceInventory
	// HeldByOthers are the allocations that no listed replica gives back, each once for every user that the inputs lack.
	HeldByOthers []*DeviceAllocation
}

// DeviceInventory is safe for concurrent use.
type DeviceInventory interface {
	// DevicesOf returns the devices that a node can reach, whether or not they are in use.
	DevicesOf(node *Node) []Device
	// RuledOut returns the partitions that no claim holds, and that need hardware which the query's allocations use.
	RuledOut(DeviceQuery) []DeviceID
}

// DeviceID names a device across the cluster.
type DeviceID struct{ Driver, Pool, Name string }

func (id DeviceID) String() string { return id.Driver + "/" + id.Pool + "/" + id.Name }

// Device is one that a driver publishes.
type Device struct {
	DeviceID
	// Node is empty for a device of a pool that several nodes reach.
	Node string
	// Classes are the device classes whose selectors it passes, in order of name.
	Classes []string
	// Taints are those that keep a request away unless it tolerates them.
	Taints []Taint
	// Shareable is set if several claims can draw on its capacity. Partition is set if taking it can rule out other devices.
	Shareable, Partition bool
	Source               Source
}

// DeviceNeeds is what each replica of a shape claims.
type DeviceNeeds struct {
	Claims []DeviceClaim
	// Extended lists the requested resources that devices serve, on a node that does not have the resource itself.
	Extended []Resource
	// Ranked is set if a request has alternatives, so that some nodes can serve it better than others.
	Ranked    bool
	Allocator DeviceAllocator
	// Key is the same for needs whose allocators give the same verdicts, errors aside. The zero value is like no other.
	Key    DeviceNeedsKey
	Source Source
}

// DeviceNeedsKey stands for what some claims ask for, among the devices of one inventory.
type DeviceNeedsKey struct {
	Inventory DeviceInventory
	Requests  [32]byte
}

// Serves reports whether devices stand in for a resource on a node. It is false of nil.
func (n *DeviceNeeds) Serves(resource Resource, node *Node) bool {
	return n != nil && slices.Contains(n.Extended, resource) && node.Allocatable.Of(resource) == 0
}

// ReplicasOnEmpty counts, up to enough, the replicas that would get their devices on a node if no device were in use.
// For nil that is enough.
func (n *DeviceNeeds) ReplicasOnEmpty(node *Node, enough int) int {
	if n == nil {
		return enough
	}
	query := DeviceQuery{Node: node, Allocated: make([]*DeviceAllocation, len(n.Claims))}
	for replicas := range enough {
		if n.Allocator.Try(query).Refusal != nil {
			return replicas
		}
		fresh := n.Allocator.Allocate(query)
		if len(fresh) == 0 {
			break
		}
		query.OnNode = append(query.OnNode, fresh...)
		query.OnNetwork = query.OnNode
		for i, claim := range n.Claims {
			if query.Allocated[i] != nil {
				continue
			}
			if claim.Shared {
				query.Allocated[i] = fresh[0]
			}
			fresh = fresh[1:]
		}
	}
	return enough
}

// DeviceClaim asks for some devices.
type DeviceClaim struct {
	// Name is the claim's if it is Shared, and otherwise that of the template from which each replica gets its own.
	Name string
	// Shared is set if all the replicas of the namespace that name it use the same devices.
	Shared bool
	Source Source
}

// DeviceAllocator finds devices for one DeviceNeeds. It keeps no state that bears on an answer, and is safe for concurrent use.
type DeviceAllocator interface {
	// Try says whether the claims that have no devices yet can all get theirs.
	Try(DeviceQuery) DeviceVerdict
	// Allocate returns a new allocation for each of those claims in order, and then one for the extended resources if
	// devices serve any on this node. It returns none if Try has a refusal.
	Allocate(DeviceQuery) []*DeviceAllocation
	DeviceExaminer
}

// DeviceQuery is one node, and what is taken.
type DeviceQuery struct {
	Node *Node
	// Allocated has, for each of the claims, the allocation that it has already, or nil.
	Allocated []*DeviceAllocation
	// OnNode holds the allocations with a device of the node's own, and OnNetwork those with one that several nodes reach.
	// Their order is of no account.
	OnNode, OnNetwork []*DeviceAllocation
}

// DeviceVerdict is how well a node can serve a replica's claims.
type DeviceVerdict struct {
	// Refusal is nil if it can.
	Refusal *DeviceRefusal
	// Score is higher for earlier alternatives. It is neither scaled nor weighted.
	Score int32
}

// DeviceRefusal is why a node cannot serve a replica's claims.
type DeviceRefusal struct {
	Problem DeviceProblem
	// Claim and Allocation are set for ClaimElsewhere and ClaimFull.
	Claim      *DeviceClaim
	Allocation *DeviceAllocation
	// Error is the allocator's own message, for InvalidPool and AllocationFails. Node is where the latter arose.
	Error, Node string
	// Shortage is nil until whoever explains a refusal for TooFewDevices has asked for it.
	Shortage *DeviceShortage
}

// DeviceProblem is one way in which a node cannot serve a replica's claims.
type DeviceProblem uint8

const (
	// TooFewDevices says that no choice among the node's free devices meets all the requests.
	TooFewDevices DeviceProblem = iota
	// InvalidPool is TooFewDevices on a node with a pool whose slices contradict each other.
	InvalidPool
	// ClaimElsewhere says that a shared claim has devices that the node cannot reach.
	ClaimElsewhere
	// ClaimFull says that a shared claim has MaxClaimUsers. The scheduler chooses a node all the same, and then fails to bind.
	ClaimFull
	// AllocationFails says that the search ends in an error on some node, as when a selector reads an attribute that a
	// device lacks. The scheduler then gives up on the replica, so it holds for every node.
	AllocationFails
)

// DeviceAllocation is the devices of one claim. It never changes, and the engine knows it by its address.
type DeviceAllocation struct {
	// Claim is the name of a ResourceClaim, or for one that is yet to be created that of its DeviceClaim.
	Namespace, Claim string
	// Shared is set if other replicas may name the claim.
	Shared  bool
	Devices []AllocatedDevice
	// Reach says which nodes can use the devices. It is nil if all can.
	Reach *NodeRule
	// Score is the claim's part in DeviceVerdict.Score.
	Score int32
}

// AllocatedDevice is one device of an allocation.
type AllocatedDevice struct {
	DeviceID
	// Node is as in Device.
	Node    string
	Request string
	// AdminAccess takes nothing from other claims.
	AdminAccess bool
	// Share is set if other claims may use the device too. Consumed is what this one takes of its capacities, in order of name.
	Share    bool
	Consumed []Quantity
}

// RequestMatch is how one request, or one of its alternatives, looks on one node.
type RequestMatch struct {
	// Claim is a position in DeviceNeeds.Claims, or the one past the end for the extended resources.
	Claim int
	// Request is its name, as in gpu or, for an alternative, gpu/large.
	Request, Class string
	// Count is 0 if it asks for all the devices that match.
	Count  int
	Source Source
	// Selectors has the class's and then the request's own.
	Selectors []SelectorMatch
	// Devices pass every selector. Tainted is those of them that have a taint which the request does not tolerate.
	Devices, Tainted []DeviceID
}

// SelectorMatch is what one selector makes of the devices that have passed those before it.
type SelectorMatch struct {
	Expression string
	OfClass    bool
	Source     Source
	Passed     int
	// Error is empty unless the expression fails to give an answer, as it first does for the device FailedOn.
	Error    string
	FailedOn DeviceID
}
