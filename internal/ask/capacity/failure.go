package capacity

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// loss is how things stand after a failure, once everything that can be replaced has been.
type loss struct {
	// displaced has the workload of each replica that was on the nodes, daemons aside. A workload's replicas are together.
	displaced  []*model.Workload
	quorumLost bool
	outages    []*model.Workload
	shortages  []Shortage
}

// lossOptions say how a failure is played.
type lossOptions struct {
	trial int
	// describes, if set, picks the workloads whose Shortage gets a Message.
	describes func(*model.Workload) bool
}

// playLoss makes some nodes die, goes on to delete them if any workload waits for that, and undoes it all.
func (a *assessor) playLoss(whatIf *sim.WhatIf, nodes []engine.NodeID, options lossOptions) (loss, error) {
	start := whatIf.Checkpoint()
	defer whatIf.Rollback(start)
	conditions := sim.Conditions{Trial: options.trial, PresumeRoom: options.describes == nil && whatIf.RoomIsCertain(nodes)}
	if err := whatIf.Play(conditions, sim.LoseNodes(nodes)); err != nil {
		return loss{}, err
	}
	effects := whatIf.Since(start)
	l := loss{quorumLost: effects.QuorumLost, outages: effects.Outages, shortages: a.shortagesOf(whatIf, effects, options.describes)}
	for _, d := range effects.Displaced {
		if d.Cause == sim.NodeLost && d.Replacement != sim.NeverStarts {
			l.displaced = append(l.displaced, d.Workload)
		}
	}
	if slices.ContainsFunc(effects.Shortfalls, func(s sim.Shortfall) bool { return s.Awaiting > 0 }) {
		if err := whatIf.Play(conditions, sim.RemoveNodes(nodes)); err != nil {
			return loss{}, err
		}
		a.addNodeDeletion(whatIf, l.shortages, whatIf.Since(start), options.describes)
	}
	return l, nil
}

// addNodeDeletion says, of the replicas that wait for a dead Node to be deleted, how many get a node afterwards.
func (a *assessor) addNodeDeletion(whatIf *sim.WhatIf, shortages []Shortage, deleted sim.Effects, describes func(*model.Workload) bool) {
	before := make(map[*model.Workload]int, len(shortages))
	for _, s := range shortages {
		before[s.Workload] = s.Replicas()
	}
	shortfalls := make(map[*model.Workload]*sim.Shortfall, len(deleted.Shortfalls))
	for i := range deleted.Shortfalls {
		shortfalls[deleted.Shortfalls[i].Workload] = &deleted.Shortfalls[i]
	}
	none := &sim.Shortfall{}
	after := func(w *model.Workload) *sim.Shortfall { return cmp.Or(shortfalls[w], none) }
	// A replacement that gets its node by leaving another workload short mends nothing.
	harmsOthers := map[*model.Workload]bool{}
	for _, d := range deleted.Displaced {
		if d.By != nil && after(d.Workload).Replicas() > before[d.Workload] {
			harmsOthers[d.By] = true
		}
	}
	for i := range shortages {
		s := &shortages[i]
		if s.awaiting == 0 {
			continue
		}
		then := after(s.Workload)
		s.Replaceable = min(s.awaiting, max(0, s.Replicas()-then.Replicas()))
		if s.Replaceable < s.awaiting {
			s.waiting, s.Rejection = then.Template, then.Rejection
			s.Message = a.messageFor(*then, describes)
		}
		if harmsOthers[s.Workload] {
			s.Replaceable = 0
		}
		s.waiting = cmp.Or(s.waiting, s.Workload.Template)
		if s.OnlyAwaitsDeletion() {
			whatIf.NoteNodeDeletion(s.Workload)
		}
	}
}

// shortagesOf must be called before the next play or rollback.
func (a *assessor) shortagesOf(whatIf *sim.WhatIf, effects sim.Effects, describes func(*model.Workload) bool) (shortages []Shortage) {
	shortages = slices.Grow(shortages, len(effects.Shortfalls))
	for _, s := range effects.Shortfalls {
		whatIf.NoteWaiting(s)
		shortages = append(shortages, Shortage{
			Workload: s.Workload, Pending: s.Pending, Rejected: s.Rejected, Held: s.Held, Lost: s.Lost, Fate: s.Replacement,
			AfterFailure: s.Displaced, Message: a.messageFor(s, describes), Rejection: s.Rejection,
			WithoutVolume: s.WithoutVolume, VolumeCause: s.VolumeCause, waiting: s.Template, awaiting: s.Awaiting,
		})
	}
	return shortages
}

func (a *assessor) messageFor(s sim.Shortfall, describes func(*model.Workload) bool) (message string) {
	if describes != nil && describes(s.Workload) {
		s.Examine(func(attempt sim.Attempt) { message = explain.Waiting(attempt, a.wording) })
	}
	return message
}

func everyWorkload(*model.Workload) bool { return true }
