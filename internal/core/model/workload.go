package model

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// MaxReplicas bounds one workload's replica count.
const MaxReplicas = 1_000_000

// Mode is how a workload's controller decides which replicas should exist.
type Mode uint8

const (
	// Listed workloads have just the replicas that the inputs list.
	Listed Mode = iota
	// Replicated workloads keep Desired interchangeable replicas.
	Replicated
	// Numbered workloads keep one replica for each of Desired ordinals.
	Numbered
	// PerNode workloads keep one replica on each node that suits them.
	PerNode
)

// Recovery is what a workload's controller does about a replica on a dead node.
type Recovery uint8

const (
	// Replaces makes another once the replica has been evicted.
	Replaces Recovery = iota
	// WaitsForNode makes another only when the replica is known to have stopped.
	WaitsForNode
	// Abandons makes none: nothing owns the replica.
	Abandons
)

// Owner is what a disruption budget's controller finds when it asks how many replicas a workload should have.
type Owner uint8

const (
	// Scalable owners have a replica count.
	Scalable Owner = iota
	// Unscalable owners, such as a Job or a DaemonSet, have none.
	Unscalable
	// NoOwner is the case of a bare pod.
	NoOwner
)

// Workload is a top-level owner of replicas, or one replica that has no owner.
type Workload struct {
	Kind, Namespace, Name string
	Source                Source
	// Intended workloads come from the files to be applied, not from the cluster.
	Intended bool
	// Removed workloads are gone but for replicas that have yet to end, and are not reported.
	Removed bool

	Mode Mode
	// InOrder holds each replica back until those before it have a node.
	InOrder bool
	Desired int
	// FirstOrdinal is where a Numbered workload starts to count.
	FirstOrdinal int
	// Eligible says which nodes suit a PerNode workload.
	Eligible Eligibility

	Rollout Rollout
	// Revisions are a Deployment's sets that have or want replicas, oldest first.
	Revisions []Revision
	Recovery  Recovery
	Owner     Owner
	OnDrain   DrainRule
	// MaxRestarts, if above 0, is how often the replica of one slot is replaced. A drain counts.
	MaxRestarts int
	// EmptyDir is set if a listed replica has a volume whose data goes when the replica does.
	EmptyDir bool
	// HostPath is set if its replicas write to a folder of their node, by a hostPath volume of their own or of a claim.
	HostPath bool
	// UncheckedDisk is set if its replicas share a disk that may attach to only one node, and that is not among a shape's SharedDisks.
	UncheckedDisk bool
	// OwnClaims has an entry for each claim that every replica gets for itself, and that outlives the replica.
	OwnClaims []OwnClaim
	// Uses names the object from which its pods take their template or their settings, or is nil.
	Uses *api.Object
	// Stays, if set, is a clause on why a rebalance must leave its replicas where they are.
	Stays string
	// Tie is that of its new replicas.
	Tie Tie
	// HostPathsNotSaved is set if it is known from an early snapshot, which would not show such a reason to stay.
	HostPathsNotSaved bool
	// Autoscaled is set if an autoscaler sets Desired.
	Autoscaled bool
	// RescaledByAutoscaler is set if an autoscaler in the files changes its count, whether or not it is in them itself.
	RescaledByAutoscaler bool
	// Hook is zero unless a deploy runs it in a phase of its own.
	Hook Hook
	// Possible is nil unless the deploy may start a rollout that the plan does not show.
	Possible *PossibleRollout
	// FindEarlier, if set, is what Earlier returns. Few questions need that, so a platform may put off the work.
	FindEarlier func() *Earlier
	// NextRun, if set, returns the shape of the pods that a CronJob which is between runs will make.
	NextRun func() *Shape
	// Rescale is set if a stack gives a running service another count of replicas.
	Rescale *Rescale

	// Template makes new replicas, except for the ordinals in ByOrdinal.
	Template  *Template
	ByOrdinal map[int]*Template
	// Replicas are those that the inputs list one by one.
	Replicas []Replica
	// Finalizers holds, by a terminating replica's name, one that keeps it from going until its controller removes it.
	Finalizers map[string]string
	// Volumes are the local ones that its replicas mount, less those that are disposable.
	Volumes []LocalVolume
	// BindMounts is nil unless its replicas have data in bind mounts.
	BindMounts *BindMountData
	// Vacated are the slots whose last replica has ended, and that nothing fills again.
	Vacated []VacatedSlot
	// Failures are those on record, of these replicas and of ones that have gone.
	Failures []ReplicaFailure
	// Refused is set while the cluster reports that it refuses new replicas. It is Template with that as its Rejection.
	Refused *Template
	// Apart holds the workloads that its placement block keeps it from.
	Apart []Separation
	// PolicyFaults hold for each of its replicas, whichever node that has.
	PolicyFaults []Fault
	// Halt is nil unless its controller has stopped making replicas.
	Halt *Halt
	// SuddenScaleDown is nil unless applying its file lowers its count as a side effect.
	SuddenScaleDown *SuddenScaleDown
	// RaisedBy names the autoscaler whose minimum raises its count to Desired, if one does. RaisedFrom is the count without that.
	RaisedBy   string
	RaisedFrom int
	// Peak is nil unless the scenario is at peak, and the count follows load or a schedule.
	Peak *Peak
}

// Peak is what peak load does to a workload's count.
type Peak struct {
	// By names what takes the count to Desired, and From is the count without that.
	By   string
	From int
	// Held, if set, is a clause on why the count stays as it is.
	Held string
}

// RaisedAtPeak reports whether it has more replicas than it would off peak.
func (w *Workload) RaisedAtPeak() bool {
	return w.Peak != nil && w.Peak.Held == "" && w.Desired > w.Peak.From
}

// OwnClaim stands for the claims that a workload's replicas get from one template.
type OwnClaim struct {
	// Name has N in place of the ordinal.
	Name string
	// HasData is set if the first replica's claim exists, or is filled from a source when it is made.
	HasData bool
}

// Halt is why a controller makes no more replicas.
type Halt struct {
	// State is a word or two, and Cause a sentence.
	State, Cause string
	// Routine is set if it needs nobody's attention.
	Routine bool
}

// VacatedSlot is a Swarm service's slot that its restart policy leaves empty.
type VacatedSlot struct {
	Ordinal int
	// Node is where its last replica was.
	Node   string
	Ending Ending
	// Policy is the setting that keeps it empty, as a stack file writes it.
	Policy string
	// Command fills it again.
	Command string
	// Outdated slots are filled when the rollout reaches them.
	Outdated bool
}

// Ending is how a slot's last replica ended.
type Ending uint8

// The endings.
const (
	Failed Ending = iota
	Completed
	LostItsNode
)

// Eligibility is how a PerNode workload's controller picks its nodes.
type Eligibility struct {
	Rules []NodeRule
	// ForNew rules keep new replicas off a node, but remove none.
	ForNew      []NodeRule
	Tolerations Tolerations
}

// Suits says whether a node should get a replica, and whether it may keep one.
func (e *Eligibility) Suits(node *Node) (gets, keeps bool) {
	for i := range e.Rules {
		if !e.Rules[i].Admits(node) {
			return false, false
		}
	}
	if node.State.Evicts() {
		return false, false
	}
	gets = node.State == NodeActive && node.Meets(e.ForNew)
	gets = gets && (!node.Cordoned || e.Tolerations.Tolerate(CordonTaint))
	for _, taint := range node.Taints {
		switch {
		case taint.Effect == PreferNoSchedule || e.Tolerations.Tolerate(taint):
		case taint.Effect == NoExecute:
			return false, false
		default:
			gets = false
		}
	}
	return gets, true
}

// String names a workload in a message.
func (w *Workload) String() string {
	if w.Namespace == "" {
		return w.Kind + " " + w.Name
	}
	return w.Kind + " " + w.Namespace + "/" + w.Name
}

// Object names a workload in an answer.
func (w *Workload) Object() api.Object { return api.Object(w.Subject()) }

// Subject names a workload in a note.
func (w *Workload) Subject() note.Subject {
	return note.Subject{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
}

// Earlier returns nil unless the inputs show a revision that differs from this one.
func (w *Workload) Earlier() *Earlier {
	if w.FindEarlier == nil {
		return nil
	}
	return w.FindEarlier()
}

// Active counts the listed replicas that are not on their way out.
func (w *Workload) Active() (count int) {
	for _, replica := range w.Replicas {
		if !replica.Template.Shape.Terminating {
			count++
		}
	}
	return count
}

// Outdated counts the active replicas that a rollout has yet to replace.
func (w *Workload) Outdated() (count int) {
	for _, replica := range w.Replicas {
		if replica.Outdated && !replica.Template.Shape.Terminating {
			count++
		}
	}
	return count
}

// RollsOut reports whether there is an old revision to replace.
func (w *Workload) RollsOut() bool { return w.Outdated() > 0 || w.WantsOldRevision() }

// WantsOldRevision reports whether a revision other than the current one is still meant to have replicas.
func (w *Workload) WantsOldRevision() bool {
	return slices.ContainsFunc(w.Revisions, func(set Revision) bool { return !set.Current && set.Target > 0 })
}

// CurrentRevision is the position in Revisions of the one that Template makes, or the
// one past the end if the cluster does not have it yet.
func (w *Workload) CurrentRevision() int {
	if at := slices.IndexFunc(w.Revisions, func(set Revision) bool { return set.Current }); at >= 0 {
		return at
	}
	return len(w.Revisions)
}

// TemplateFor returns the template that makes the replica with this ordinal.
func (w *Workload) TemplateFor(ordinal int) *Template {
	if own := w.ByOrdinal[ordinal]; own != nil {
		return own
	}
	return w.Template
}

// Replica is one pod or task that the inputs list.
type Replica struct {
	Name     string
	Template *Template
	// Node is empty while the replica has none. Pin is the only node it may get.
	Node, Pin string
	Ordinal   int
	// Devices are the allocations that it uses on its node.
	Devices []*DeviceAllocation
	// Fault is what the cluster reports to be keeping the replica from running.
	Fault *Fault
	// Started, in Unix seconds, orders the victims of a preemption. It is 0 if unknown.
	Started int64
	// New replicas are yet to be created, so admission can still refuse them.
	New bool
	// Outdated replicas belong to an earlier revision of their workload.
	Outdated bool
	// Evicted replicas go before anything else happens, as when their node no longer meets their rules.
	Evicted bool
	// DeviceTainted is set if one of its devices has a taint that will evict it.
	DeviceTainted bool
	// Unready replicas have a node but are failing, and berth assumes that they stay so.
	Unready bool
	Tie     Tie
	// NotStarted replicas are in the phase Pending, so no budget keeps them on their node.
	NotStarted bool
	// Inherited replicas are older than the rollout under way, which does not wait for them to start.
	Inherited bool
	// Starting replicas are not ready yet, and berth assumes that they become so.
	Starting bool
	// Revision is the position in Workload.Revisions, where there are any.
	Revision int32
	// Restarts counts the replacements that its slot has had, as far as they count towards Workload.MaxRestarts.
	Restarts int32
	// DeletionCost and then Created, in Unix seconds, order a scale-down.
	DeletionCost int32
	Created      int64
}

// LowestPriority is that of any of its replicas, listed or to come.
func (w *Workload) LowestPriority() int32 {
	lowest := int32(math.MaxInt32)
	if w.Template != nil {
		lowest = w.Template.Shape.Priority
	}
	for i := range w.Replicas {
		lowest = min(lowest, w.Replicas[i].Template.Shape.Priority)
	}
	return lowest
}
