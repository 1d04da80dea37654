package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Fit says in how many trials every replica of a workload was placed.
type Fit string

// The answers.
const (
	Always    Fit = "always"
	Sometimes Fit = "sometimes"
	Never     Fit = "never"
)

// Outcome is what became of one workload.
type Outcome struct {
	Workload *model.Workload
	Desired  int
	// Placed replicas are of the newest revision. Pending ones are of any.
	Placed, Pending, Rejected int
	// Held replicas are not created until others have started. Kept ones are of an
	// old revision, and meant to stay so. Lost ones went with their node, or to a
	// preemption, and nothing replaces them.
	Held, Kept, Lost int

	// Worst has the highest of each count in any trial.
	Worst Deficit

	FittedTrials int
	Fit          Fit
	Rejection    string
	// Shortage is set if Rejection is for want of room in a quota.
	Shortage *model.QuotaShortage
	// Range is set for a Swarm service whose nodes differ between trials, and RangeCause says why.
	Range      []NodeRange
	RangeCause string
	// Rollout is nil unless there were old replicas to replace.
	Rollout *Rollout
	// Displaced are its own replicas that lost their node. Victims are those that it preempted.
	Displaced, Victims []Displacement

	// Faults are what is wrong with its replicas besides the counts above.
	Faults []Fault
	// Obstacles say, for each autoscaled pool, why it adds no node for the first replica that waits.
	Obstacles []autoscale.Obstacle
	// NodeDeletion is nil unless its controller waits for a dead Node to be deleted.
	NodeDeletion *NodeDeletion

	// Owner is the outcome that Only narrowed this one from.
	Owner *Outcome

	// placed replicas are of the newest revision and previous ones of older revisions. Both have a node.
	placed, waiting, previous []*controlplane.Replica
	refused                   *model.Template
	// steady is set if isSteady holds. Other plans may then share the outcome, so nothing may change it.
	steady bool
}

func outcomeOf(ws *controlplane.WorkloadState) *Outcome { return new(Outcome).fillFrom(ws) }

// fillFrom overwrites an outcome, and reuses its memory.
func (o *Outcome) fillFrom(ws *controlplane.WorkloadState) *Outcome {
	a := ws.Status()
	*o = Outcome{
		Workload: ws.Original, Desired: a.Desired, Rejected: a.Uncreated, Kept: a.Kept, Lost: ws.NeverReplaced + a.Lost,
		Displaced: ws.Displaced, Victims: ws.Victims, refused: ws.Refused, placed: slices.Grow(o.placed[:0], ws.Total.Alive),
	}
	for _, rep := range ws.Replicas {
		switch {
		case rep.Deleted || rep.OnDeadNode && rep.IsDaemon():
		case rep.OnDeadNode:
			o.Lost++
		case rep.Node == controlplane.NoNode:
			o.waiting = append(o.waiting, rep)
		case rep.Outdated:
			o.previous = append(o.previous, rep)
		default:
			o.placed = append(o.placed, rep)
		}
	}
	o.Placed, o.Pending = len(o.placed), len(o.waiting)
	o.Held = max(0, o.Desired-o.Placed-o.Pending-o.Rejected-o.Kept-o.Lost)
	slices.SortStableFunc(o.waiting, func(a, b *controlplane.Replica) int {
		return cmp.Or(model.FalseFirst(a.Outdated, b.Outdated), model.FalseFirst(a.BlockedInBatch(), b.BlockedInBatch()),
			cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.Pin, b.Pin))
	})
	if t := ws.Refused; t != nil && (o.Rejected > 0 || t.RejectedWhole) {
		o.Rejection, o.Shortage = ws.Rejection(), t.Shortage
		if t.Rejection == "" {
			o.Shortage = ws.Trial.Quotas.Shortage(t.Charges)
		}
	}
	return o
}

// Shortfall counts the replicas that are wanted and are not running as wanted.
func (o *Outcome) Shortfall() int { return o.Pending + o.Rejected + o.Held + o.Lost }

// HasProblem reports whether anything is wrong with the workload, in any trial.
func (o *Outcome) HasProblem() bool { return o.Unplaced() || len(o.Faults) > 0 }

// Unplaced reports whether, in any trial, replicas wait, are refused or lost, or its rollout is stuck.
func (o *Outcome) Unplaced() bool { return o.Fit != Always || o.Rejection != "" || o.Stuck() }

// OnlyWaits reports whether more nodes would leave nothing wrong with the workload.
func (o *Outcome) OnlyWaits() bool {
	return (o.Pending > 0 || o.Fit == Sometimes) && o.Rejection == "" && o.Lost == 0 && len(o.Faults) == 0
}

// Template returns the template of the replica that best stands for the workload.
func (o *Outcome) Template() *model.Template {
	switch {
	case len(o.waiting) > 0:
		return o.waiting[0].Template
	case o.refused != nil:
		return o.refused
	case len(o.placed) > 0:
		return o.lastPlaced().Template
	}
	return o.Workload.Template
}

func (o *Outcome) lastPlaced() *controlplane.Replica {
	return slices.MaxFunc(o.placed, func(a, b *controlplane.Replica) int { return cmp.Compare(a.PlacedAt, b.PlacedAt) })
}

// Changes reports whether the plan creates, places or moves any of the workload's replicas.
func (o *Outcome) Changes() bool {
	return o.Shortfall() > 0 || o.PlacesAny()
}

// Unscheduled counts the replicas that wait in the cluster now, and that the plan places
// with no need for others to go first. Their scheduler has not answered yet.
func (o *Outcome) Unscheduled() (n int) {
	if o.Rollout != nil || len(o.Victims) > 0 {
		return 0
	}
	for _, rep := range o.placed {
		if !rep.Owner.Trial.ListsTerminating() && rep.Listed != nil && !rep.Listed.New && rep.Listed.Node == "" && rep.Listed.Fault == nil {
			n++
		}
	}
	return n
}

// FirstWaiting returns the first replica with no node, if the cluster has it already.
func (o *Outcome) FirstWaiting() *model.Replica {
	if len(o.waiting) == 0 || o.waiting[0].Listed == nil || o.waiting[0].Listed.New {
		return nil
	}
	return o.waiting[0].Listed
}

// Stuck reports whether the workload has a rollout that does not finish.
func (o *Outcome) Stuck() bool { return o.Rollout != nil && o.Rollout.Stuck }

// Whole returns the outcome of the whole workload, where this one is of one pod of it.
func (o *Outcome) Whole() *Outcome { return cmp.Or(o.Owner, o) }

// Only narrows an outcome to one listed replica, as if it were a workload of this
// kind. It returns nil if the workload has no such replica left.
func (o *Outcome) Only(kind, name string) *Outcome {
	named := func(list []*controlplane.Replica) []*controlplane.Replica {
		if i := slices.IndexFunc(list, func(r *controlplane.Replica) bool { return r.Listed != nil && r.Listed.Name == name }); i >= 0 {
			return list[i : i+1]
		}
		return nil
	}
	one := &Outcome{
		Workload: &model.Workload{Kind: kind, Namespace: o.Workload.Namespace, Name: name, Source: o.Workload.Source},
		Desired:  1, Fit: o.Fit, FittedTrials: o.FittedTrials, Owner: o,
		placed: slices.Concat(named(o.placed), named(o.previous)), waiting: named(o.waiting),
	}
	one.Workload.Failures, one.Faults = o.Workload.FailuresOf(name), o.faultsOf(name)
	one.Placed, one.Pending = len(one.placed), len(one.waiting)
	at := slices.IndexFunc(o.Workload.Replicas, func(r model.Replica) bool { return r.Name == name })
	displaced := slices.IndexFunc(o.Displaced, func(d Displacement) bool { return d.Name == name })
	switch {
	case one.Placed > 0:
		one.Victims = o.Victims
		if one.placed[0].PlacedAt == 0 {
			one.Fit, one.Victims = Always, nil
		} else if o.Fit == Never {
			one.Fit = Sometimes
		}
	case one.Pending > 0:
		one.Obstacles = o.Obstacles
	case displaced >= 0:
		one.Lost, one.Fit, one.Displaced = 1, Never, o.Displaced[displaced:displaced+1]
	case at >= 0 && o.Workload.Replicas[at].New && o.Rejected > 0:
		one.refused = o.Workload.Replicas[at].Template
		one.Rejected, one.Rejection = 1, cmp.Or(one.refused.Rejection, o.Rejection)
	case len(one.Workload.Failures) > 0:
		one.Desired, one.Fit = 0, Always
	default:
		return nil
	}
	return one
}

// Running counts the replicas, of any revision, that have a live node.
func (o *Outcome) Running() int { return len(o.placed) + len(o.previous) }

// SurgeLeft is how many more replicas than it has now the workload's rollout may start before it stops any.
func (o *Outcome) SurgeLeft() int {
	w, surge := o.Workload, 0
	switch {
	case w.Template == nil || w.Template.RejectedWhole || w.Rollout.Paused || w.Mode == model.Listed:
	case w.Rollout.Strategy == model.Rolling:
		surge = w.Rollout.Surge.Up(o.Desired)
	case w.Rollout.Strategy == model.StartFirst:
		surge = cmp.Or(w.Rollout.Parallelism, o.Desired)
	}
	inUse := max(0, o.Running()+o.Pending-o.Desired)
	return max(0, min(surge, o.Desired)-inUse)
}

// FirstWithoutVolume finds, among the placed replicas after the oldest few, the first that cannot have its volumes.
// It returns how many of those come before it, and the cause, which is empty if there is no such replica.
func (o *Outcome) FirstWithoutVolume(oldest int) (before int, cause string) {
	placed := o.placed[min(oldest, len(o.placed)):]
	at := slices.IndexFunc(placed, (*controlplane.Replica).LacksVolume)
	if at < 0 {
		return len(placed), ""
	}
	return at, volumeFault(placed[at]).Cause
}
