package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Effects are what the events since a checkpoint have done.
type Effects struct {
	// Shortfalls are in the order of the inputs. What a workload lacked at the checkpoint is not among them.
	Shortfalls []Shortfall
	// Displaced are the replicas that lost their node. A daemon that dies with its node is not among them.
	Displaced []Displacement
	// Outages are the workloads whose last ready replica was lost or evicted, whether or not they came back.
	Outages []*model.Workload
	Refused []RefusedEviction
	// QuorumLost is set if nodes have died, and too few of a swarm's managers are left.
	QuorumLost bool
}

// Shortfall is the replicas that events have left one workload short of.
type Shortfall struct {
	Workload *model.Workload
	// Pending replicas have no node, Rejected ones may not be created, and Held ones are not created until others are ready.
	Pending, Rejected, Held int
	// Lost replicas get no replacement, for the reason that Replacement gives.
	Lost        int
	Replacement Replacement
	// Awaiting counts the Lost that wait for their Node to be deleted.
	Awaiting int
	// WithoutVolume replicas have a node, and do not start there for want of a volume. VolumeCause says why.
	WithoutVolume int
	VolumeCause   string
	// Displaced is set if any of the workload's replicas lost its node.
	Displaced bool
	// Template is that of the first replica that is Pending, and Rejection is why the Rejected are.
	Template  *model.Template
	Rejection string

	waiting *controlplane.Replica
}

// Replicas counts all that the workload is short of.
func (s *Shortfall) Replicas() int { return s.Pending + s.Rejected + s.Held + s.Lost + s.WithoutVolume }

// Examine shows a replica that has no node to a function, if there is one. It must come before the next play or rollback.
func (s *Shortfall) Examine(examine func(Attempt)) {
	if s.waiting != nil {
		examineWaiting(s.waiting, examine)
	}
}

// NoRoomCouldHelp reports whether each of the workload's waiting replicas would wait even if all other workloads were gone.
// It may say no where the answer is yes, and must come before the next play or rollback.
func (s *Shortfall) NoRoomCouldHelp() bool {
	if s.waiting == nil {
		return true
	}
	var tested *model.Template
	barred := true
	for _, rep := range s.waiting.Owner.WaitingReplicas() {
		if barred && !rep.Deleted && (rep.Template != tested || rep.Pin != controlplane.NoNode) {
			tested = rep.Template
			examineWaiting(rep, func(attempt Attempt) { barred = attempt.isBarredEverywhere() })
		}
	}
	return barred
}

// Since returns what the events after a checkpoint have done.
func (w *WhatIf) Since(c Checkpoint) Effects { return w.SinceInto(Effects{}, c) }

// SinceInto is Since in the memory of some effects whose Shortfalls and Displaced are no longer needed.
func (w *WhatIf) SinceInto(spare Effects, c Checkpoint) Effects {
	effects := Effects{Shortfalls: spare.Shortfalls[:0], Displaced: spare.Displaced[:0], QuorumLost: w.session.Trial.QuorumLost()}
	effects.Outages, effects.Refused = w.session.LoggedSince(c.at)
	changes, displaced := w.session.ChangedSince(c.at), 0
	for _, change := range changes {
		displaced += len(change.Displaced)
	}
	effects.Displaced = slices.Grow(effects.Displaced, displaced)
	for _, change := range changes {
		effects.Displaced = append(effects.Displaced, change.Displaced...)
		if short := shortfallSince(change.State, *change.Before, change.Displaced, c.at.Serial); short.Replicas() > 0 {
			effects.Shortfalls = append(effects.Shortfalls, short)
		}
	}
	return effects
}

// shortfallSince compares a workload with how it stood at a checkpoint. Replicas with a higher serial are newer than that.
func shortfallSince(ws *controlplane.WorkloadState, before controlplane.Lack, displaced []Displacement, serial int32) Shortfall {
	now := ws.Lack
	lost := now.Lost - before.Lost
	s := Shortfall{Workload: ws.Original, Lost: max(0, lost), Displaced: len(displaced) > 0}
	// Either count can miss harm. In a rollout more can wait though no fewer run, and a controller that waits creates nothing.
	unplaced := max(0, now.Pending+now.Rejected-before.Pending-before.Rejected, now.Missing-before.Missing-lost)
	s.Pending = min(unplaced, max(0, now.Pending-before.Pending))
	if ws.Refused != nil && unplaced > s.Pending {
		s.Rejected, s.Rejection = unplaced-s.Pending, ws.Rejection()
	} else {
		s.Held = unplaced - s.Pending
	}
	for _, d := range displaced {
		if d.Replacement != Replaced && s.Lost > 0 {
			s.Replacement = d.Replacement
		}
		if d.Replacement == AwaitsNode && s.Awaiting < s.Lost {
			s.Awaiting++
		}
	}
	if s.Pending+s.Held > 0 {
		s.waiting = ws.FirstWaitingAfter(serial)
	}
	if s.waiting != nil {
		s.Template = s.waiting.Template
	}
	if s.WithoutVolume = max(0, now.WithoutVolume-before.WithoutVolume); s.WithoutVolume > 0 {
		for _, rep := range slices.Backward(ws.Replicas) {
			if !rep.Deleted && !rep.OnDeadNode && rep.LacksVolume() {
				s.VolumeCause = volumeFault(rep).Cause
				break
			}
		}
	}
	// A task that restarts away from its local volumes runs, but its data is lost.
	if restarted := len(displaced) - s.Replicas(); restarted > 0 && len(ws.Workload.Volumes) > 0 {
		s.Lost, s.Replacement = s.Lost+restarted, StartsEmpty
	}
	return s
}
