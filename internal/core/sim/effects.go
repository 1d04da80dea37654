package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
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
	// Displaced is set if any of the workload's replicas lost its node.
	Displaced bool
	// Template is that of the first replica that is Pending, and Rejection is why the Rejected are.
	Template  *model.Template
	Rejection string

	waiting *replica
}

// Replicas counts all that the workload is short of.
func (s *Shortfall) Replicas() int { return s.Pending + s.Rejected + s.Held + s.Lost }

// Examine shows a replica that has no node to a function, if there is one. It must come before the next play or rollback.
func (s *Shortfall) Examine(examine func(Attempt)) {
	if s.waiting != nil {
		s.waiting.examine(examine)
	}
}

// lack counts how far a workload is from what its controller wants.
type lack struct {
	pending, rejected, lost int
	// missing counts the desired replicas that have no live node, for whatever reason. Any revision will do.
	missing  int
	outdated int
}

// waits reports whether room or quota could help.
func (l lack) waits() bool { return l.pending > 0 || l.rejected > 0 || l.missing > l.lost }

func (ws *workloadState) countLack() lack {
	status, running := ws.controller.status(), 0
	l := lack{rejected: status.uncreated, lost: ws.neverReplaced}
	for _, rep := range ws.replicas {
		switch {
		case rep.deleted || rep.onDeadNode && rep.isDaemon():
			continue
		case rep.onDeadNode:
			l.lost++
		case rep.node == noNode:
			l.pending++
		default:
			running++
		}
		if rep.outdated {
			l.outdated++
		}
	}
	l.missing = max(0, status.desired-running)
	return l
}

func (s *session) since(c checkpoint) Effects {
	effects := Effects{
		Outages: slices.Clone(s.outages[c.outages:]), Refused: slices.Clone(s.refusals[c.refusals:]),
		QuorumLost: s.trial.losses.quorumLost(s.trial.scenario),
	}
	var changed []*savedWorkload
	for i := c.workloads; i < len(s.journal.workloads); i++ {
		// Only a workload's first entry has it as it was at the checkpoint.
		if saved := &s.journal.workloads[i]; saved.was.savedIn < c.epoch {
			changed = append(changed, saved)
		}
	}
	slices.SortFunc(changed, func(a, b *savedWorkload) int { return a.at.position - b.at.position })
	for _, saved := range changed {
		displaced := saved.at.displaced[len(saved.was.displaced):]
		effects.Displaced = append(effects.Displaced, displaced...)
		if short := saved.at.shortfallSince(saved.was.lack, displaced, c.serial); short.Replicas() > 0 {
			effects.Shortfalls = append(effects.Shortfalls, short)
		}
	}
	return effects
}

func (ws *workloadState) shortfallSince(before lack, displaced []Displacement, serial int64) Shortfall {
	now := ws.lack
	lost := now.lost - before.lost
	s := Shortfall{Workload: ws.original, Lost: max(0, lost), Displaced: len(displaced) > 0}
	// Either count can miss harm. In a rollout more can wait though no fewer run, and a controller that waits creates nothing.
	unplaced := max(0, now.pending+now.rejected-before.pending-before.rejected, now.missing-before.missing-lost)
	s.Pending = min(unplaced, max(0, now.pending-before.pending))
	if ws.refused != nil && unplaced > s.Pending {
		s.Rejected, s.Rejection = unplaced-s.Pending, ws.rejection()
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
		s.waiting = ws.firstWaitingAfter(serial)
	}
	if s.waiting != nil {
		s.Template = s.waiting.template
	}
	// A task that restarts away from its local volumes runs, but its data is lost.
	if restarted := len(displaced) - s.Replicas(); restarted > 0 && len(ws.workload.Volumes) > 0 {
		s.Lost, s.Replacement = s.Lost+restarted, StartsEmpty
	}
	return s
}

// firstWaitingAfter returns the first replica without a node that is newer than a serial number, or else any that has none.
func (ws *workloadState) firstWaitingAfter(serial int64) (found *replica) {
	for _, rep := range ws.replicas {
		if !rep.waits() || rep.onDeadNode {
			continue
		}
		if rep.serial > serial {
			return rep
		}
		found = cmp.Or(found, rep)
	}
	return found
}
