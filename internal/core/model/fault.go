package model

import "github.com/berth-scheduler/berth/internal/core/note"

// FaultKind is one way in which a replica fails that counting replicas on nodes does not show.
type FaultKind string

// The kinds. Their values are a promise to users.
const (
	// Unschedulable is the cluster's own scheduler saying that it found no node.
	Unschedulable FaultKind = "unschedulable"
	// NotStarting is a replica that has a node and has failed for minutes to start there.
	NotStarting FaultKind = "notStarting"
	// LimitTooSmall is a limit under which no container runs.
	LimitTooSmall FaultKind = "limitTooSmall"
	NodeFailed    FaultKind = "nodeFailed"
	NodeDeleted   FaultKind = "nodeDeleted"
	// MultiAttach is a replica that has a node, and a volume that is attached to another.
	MultiAttach FaultKind = "multiAttach"
	// OutOfStorage is a replica whose new volumes each fit in its node's free storage, but not all together.
	OutOfStorage FaultKind = "outOfStorage"
	// WithoutDevices is a container that starts with none of the devices that its pod claims for it.
	WithoutDevices FaultKind = "withoutDevices"
	// TaintEvicts is a NoExecute taint that is about to evict replicas which then have nowhere to go.
	TaintEvicts FaultKind = "taintEvicts"
	// LeavesVolume is a task that starts, or may start, on a node that lacks the data of its local volume.
	LeavesVolume FaultKind = "leavesVolume"
	// CrossesBoundary is a replica that runs outside its tenant or its residency.
	CrossesBoundary FaultKind = "crossesLine"
	// MayCrossBoundary is a replica that nothing keeps off another tenant's nodes.
	MayCrossBoundary FaultKind = "mayCrossLine"
	// NotApart is a replica that shares a node, or may come to, with a workload that it must keep apart from.
	NotApart FaultKind = "notApart"
)

// FailingFor is how many seconds a replica must have been failing to start before berth assumes that it will go on failing.
const FailingFor = 120

// Fault is why a replica does not run as it should.
type Fault struct {
	Kind FaultKind
	// Cause is a sentence in berth's words.
	Cause string
	// Quote is the cluster's own message, if the inputs hold it.
	Quote string
	// Seconds is how long it has lasted, and 0 if that is not known.
	Seconds int64
	// FilesMayCure is set if the files add something that an unschedulable replica depends on, such as its claim.
	FilesMayCure bool
	// OtherNodeMayCure is set if an unschedulable replica may start on a node that the files add, or change so that it suits.
	OtherNodeMayCure bool
	// IfReplaced, if set, is the note to give when the plan replaces the replica.
	IfReplaced *note.Note
}

// RefusedObject is an object in a file that the cluster would not take.
type RefusedObject struct {
	note.Subject
	Source Source
	// Reason is a sentence with no full stop.
	Reason string
}
