package model

// Authored is a workload as its author wrote it, before any default. Planning does not need it.
type Authored struct {
	Containers []AuthoredContainer
	// Shared holds the requests and limits of the pod as a whole.
	Shared AuthoredContainer
	// Scratch lists the volumes that are empty folders on the node's disk.
	Scratch []Named
	// BindMounts lists the folders of the node that a Swarm service mounts, less those that every node has.
	BindMounts []Named
	// WildcardToleration is where it tolerates every taint, if it does.
	WildcardToleration Source
	// PlacementBlock is where its placement block is, if it has one.
	PlacementBlock Source
	Scheduler      string
	// Inexpressible are the hard rules that its orchestrator has no way to say.
	Inexpressible []Named
	// Ignores are the ids of the findings that it silences.
	Ignores []Named
}

// AuthoredContainer is one container's requests and limits, in its author's own spelling.
type AuthoredContainer struct {
	Name             string
	Requests, Limits []Quantity
	// Locate finds the line of a request or a limit or, given no resource, that of them all. It searches the text, and few
	// lines are ever wanted. It is nil if the author wrote no such container.
	Locate func(side ResourceSide, resource Resource) Source
}

// ResourceSide tells a container's requests from its limits.
type ResourceSide uint8

// The sides.
const (
	InRequests ResourceSide = iota
	InLimits
)

// Source returns where the container's resources are written, if anywhere.
func (c AuthoredContainer) Source() Source {
	if c.Locate == nil {
		return Source{}
	}
	return c.Locate(InRequests, "")
}

// Named is a name, or a few words, with where it was written.
type Named struct {
	Name   string
	Source Source
}
