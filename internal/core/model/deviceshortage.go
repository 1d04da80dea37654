package model

// DeviceExaminer gives the reasons that a search for devices does not. No decision depends on it.
type DeviceExaminer interface {
	// Matches says which of a node's devices each request selects, whether or not they are in use.
	Matches(node *Node) []RequestMatch
	// Shortage explains a query that is refused for TooFewDevices.
	Shortage(DeviceQuery) *DeviceShortage
	// FailingSelectors returns the selectors that end in an error on a device of some nodes, whether or not a search would get that far.
	FailingSelectors(nodes []*Node) []FailingSelector
}

// DeviceLack is what one node's devices lack. A later one comes nearer to serving the replica.
type DeviceLack uint8

const (
	// NoneOfClass says that the node reaches no device of the request's class.
	NoneOfClass DeviceLack = iota
	// PoolIncomplete says that the devices are in a pool whose driver has not published all its slices.
	PoolIncomplete
	// NotSelected says that one of the request's own selectors leaves too few.
	NotSelected
	// FewerThanCount says that the node has fewer than the request asks for.
	FewerThanCount
	// TaintedDevices says that too few are without a taint that the request does not tolerate.
	TaintedDevices
	// TooSmall says that enough match, but lack the capacity or are partitions of the same hardware.
	TooSmall
	// ConstraintUnmet says that the requests of a claim could be met, but for one of its constraints.
	ConstraintUnmet
	// NotTogether says that each request could be met if it were the only one.
	NotTogether
	// DevicesInUse says that the request would be met if other claims gave their devices back.
	DevicesInUse
)

// DeviceShortage is the first thing that keeps one node's devices from serving a replica.
type DeviceShortage struct {
	Lack DeviceLack
	// EvenIfFree is set if the node would not serve the replica with no device in use.
	EvenIfFree bool
	// Claim is nil if the request is for the extended resource Resource.
	Claim    *DeviceClaim
	Resource Resource
	// Request is the one that fails. Of Alternatives, if it has any, it is the one that comes nearest.
	// For ConstraintUnmet and NotTogether it is the largest of those concerned.
	Request      RequestMatch
	Alternatives int
	// Free are those of the request's devices that are neither tainted nor in use. InTheWay are in use, and would help if they were not.
	Free, InTheWay []DeviceID

	// Source is where the request is written or, if one is at fault, the selector or the constraint.
	Source Source
	// Text is that selector or constraint. Values are what the devices have for the attributes that it names, each as NAME=VALUE.
	// For TooSmall and DevicesInUse, Text is the capacity that the request asks of each device, if any.
	Text   string
	Values []string
	// Taint is set for TaintedDevices. TaintedByRule is set if an administrator has laid it, and not the driver.
	Taint         Taint
	TaintedByRule bool
	// Pool is set for PoolIncomplete. It has so many Slices of the WantedSlices.
	Pool                 string
	Slices, WantedSlices int
}

// FailingSelector is one that gives no answer for some devices.
type FailingSelector struct {
	SelectorMatch
	// Claim is nil if the request is for an extended resource.
	Claim          *DeviceClaim
	Request, Class string
	// Nodes are those that reach such a device.
	Nodes []*Node
	// Missing is the attribute or capacity that FailedOn lacks. It is empty if the error is of another kind.
	Missing string
	// Meant is what the devices have in its place, if none of them has Missing and one has the like.
	Meant string
	// Mended, if set, gives an answer for every device. It has the name Meant or, with none, passes over the devices that lack one.
	Mended string
}

// DeviceEdit is the part of an Edit that is about devices.
type DeviceEdit struct {
	// Claim is zero if the edit is of the device class Class, or of an extended resource.
	Claim DeviceClaim
	Class string
	// Field is a JSON pointer from the spec of the claim or the class.
	Field, Value string
	Replacement  DeviceClaim
}

// Kind is the kind of object that the claim names.
func (c DeviceClaim) Kind() string {
	if c.Shared {
		return "ResourceClaim"
	}
	return "ResourceClaimTemplate"
}

func (c DeviceClaim) String() string { return c.Kind() + " " + c.Name }
