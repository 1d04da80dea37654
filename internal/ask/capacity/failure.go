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
	// preempts is set if any replica was preempted.
	preempts bool
	// sameInEveryTrial is set if every replacement is sure of a node, and no two race for quota.
	sameInEveryTrial bool
}

// lossOptions say how a failure is played.
type lossOptions struct {
	trial int
	// describes is set if the worst Shortages are to get a Message.
	describes bool
	// needs, if set, is shown what is short.
	needs *needFinder
}

// playLoss makes some nodes die, goes on to delete them if any workload waits for that, and undoes it all.
func (a *assessor) playLoss(whatIf *sim.WhatIf, nodes []engine.NodeID, options lossOptions) (loss, error) {
	start := whatIf.Checkpoint()
	defer whatIf.Rollback(start)
	conditions := sim.Conditions{Trial: options.trial, PresumeRoom: !a.slow && whatIf.RoomIsCertain(nodes)}
	if err := whatIf.Play(conditions, sim.LoseNodes(nodes)); err != nil {
		return loss{}, err
	}
	effects := a.since(whatIf, start)
	l := loss{quorumLost: effects.QuorumLost, outages: effects.Outages, shortages: shortagesOf(whatIf, effects)}
	if options.describes {
		a.describe(l.shortages, func(i int) *sim.Shortfall { return &effects.Shortfalls[i] })
	}
	l.displaced = make([]*model.Workload, 0, len(effects.Displaced))
	for _, d := range effects.Displaced {
		if d.Cause == sim.NodeLost && d.Replacement != sim.NeverStarts {
			l.displaced = append(l.displaced, d.Workload)
		}
		l.preempts = l.preempts || d.By != nil
	}
	if options.needs != nil {
		options.needs.addEffects(effects)
	}
	refused := func(s sim.Shortfall) bool { return s.Rejected > 0 }
	l.sameInEveryTrial = conditions.PresumeRoom && !slices.ContainsFunc(effects.Shortfalls, refused)
	if slices.ContainsFunc(effects.Shortfalls, func(s sim.Shortfall) bool { return s.Awaiting > 0 }) {
		if err := whatIf.Play(conditions, sim.RemoveNodes(nodes)); err != nil {
			return loss{}, err
		}
		deleted := a.since(whatIf, start)
		l.sameInEveryTrial = l.sameInEveryTrial && !slices.ContainsFunc(deleted.Shortfalls, refused)
		a.addNodeDeletion(whatIf, l.shortages, deleted, options)
	}
	return l, nil
}

// since returns effects that are valid until the next call.
func (a *assessor) since(whatIf *sim.WhatIf, start sim.Checkpoint) sim.Effects {
	a.effects = whatIf.SinceInto(a.effects, start)
	return a.effects
}

// addNodeDeletion says, of the replicas that wait for a dead Node to be deleted, how many get a node afterwards.
func (a *assessor) addNodeDeletion(whatIf *sim.WhatIf, shortages []Shortage, deleted sim.Effects, options lossOptions) {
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
	homeless := map[int]*sim.Shortfall{}
	for i := range shortages {
		s := &shortages[i]
		if s.awaiting == 0 {
			continue
		}
		then := after(s.Workload)
		s.Replaceable = min(s.awaiting, max(0, s.Replicas()-then.Replicas()))
		if s.Replaceable < s.awaiting {
			s.Rejection = then.Rejection
			s.Message, homeless[i] = "", then
			if options.needs != nil {
				options.needs.addShortfall(then)
			}
		}
		if harmsOthers[s.Workload] {
			s.Replaceable = 0
			if options.needs != nil {
				options.needs.addPreemptor(s.Workload, s.Workload)
			}
		}
		if s.OnlyAwaitsDeletion() {
			whatIf.NoteNodeDeletion(s.Workload)
		}
	}
	if options.describes {
		a.describe(shortages, func(i int) *sim.Shortfall { return homeless[i] })
	}
}

// shortagesOf has a Shortage, with no Message, for each of the effects' Shortfalls.
func shortagesOf(whatIf *sim.WhatIf, effects sim.Effects) (shortages []Shortage) {
	shortages = slices.Grow(shortages, len(effects.Shortfalls))
	for _, s := range effects.Shortfalls {
		whatIf.NoteWaiting(s)
		shortages = append(shortages, Shortage{
			Workload: s.Workload, Pending: s.Pending, Rejected: s.Rejected, Held: s.Held, Lost: s.Lost, Fate: s.Replacement,
			AfterFailure: s.Displaced, Rejection: s.Rejection,
			WithoutVolume: s.WithoutVolume, VolumeCause: s.VolumeCause, awaiting: s.Awaiting,
		})
	}
	return shortages
}

// mostDescribed bounds a failure's messages, since each takes a look at every node.
const mostDescribed = 50

// describe gives a Message to the worst of those shortages that have a shortfall with a waiting replica.
// It must be called before the next play or rollback.
func (a *assessor) describe(shortages []Shortage, shortfallOf func(int) *sim.Shortfall) {
	var waiting []int
	for i := range shortages {
		if s := shortfallOf(i); s != nil && s.Template != nil {
			waiting = append(waiting, i)
		}
	}
	slices.SortFunc(waiting, func(i, j int) int { return compareShortages(shortages[i], shortages[j]) })
	for _, i := range waiting[:min(len(waiting), mostDescribed)] {
		shortages[i].Message = a.messageFor(shortfallOf(i))
	}
}

func (a *assessor) messageFor(s *sim.Shortfall) (message string) {
	s.Examine(func(attempt sim.Attempt) { message = explain.Waiting(attempt, a.wording) })
	return message
}
