package controlplane

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/hints"
)

// Session plays events on a trial that has settled, and can undo them.
// Only the workloads that an event touches are woken, so its cost does not grow with the number of workloads.
type Session struct {
	Trial   *Trial
	journal journal
	opening Checkpoint
	// planCtx, planNotes and planOptions go back into the trial when the session closes.
	planCtx     context.Context
	planNotes   *noteLog
	planOptions TrialOptions

	byWorkload map[*model.Workload]*WorkloadState
	daemons    []*WorkloadState
	// waiting holds every workload that has lacked replicas at some time. They sleep until hints say that something may help.
	waiting []*WorkloadState
	hints   hints.Changes

	// outages holds the workloads that have lost their last ready replica, and refusals the evictions that were refused.
	outages  []*model.Workload
	refusals []RefusedEviction
	// budgets has the accounts that the evictions of this play draw on, by position in the scenario.
	budgets map[int]*budget.Account
	// disrupted counts the replicas that the events of this play took from their nodes.
	disrupted int

	// seededFor is the trial whose tie-breaks the cluster has.
	seededFor  int
	spareNodes map[spareKey]spareNodes
	// foreseen is memory for RoomIsCertain.
	foreseen hints.Changes
	// edited holds the replicas that this play has changed.
	edited []*Replica
	// changes is memory for ChangedSince.
	changes []workloadChange
}

// OpenSession costs one pass over the replicas. The session's notes start from those given.
func (t *Trial) OpenSession(ctx context.Context, notes []note.Note) *Session {
	s := &Session{
		Trial: t, planCtx: t.ctx, planNotes: t.Notes, planOptions: t.options, seededFor: -1,
		byWorkload: make(map[*model.Workload]*WorkloadState, len(t.Workloads)),
		budgets:    map[int]*budget.Account{}, spareNodes: map[spareKey]spareNodes{},
	}
	s.journal = t.Base.spareJournal
	t.Base.latest, t.Base.session, t.Base.spareJournal = nil, s, journal{}
	t.ensureIndex()
	t.EndRollouts()
	for _, ws := range t.Workloads {
		s.byWorkload[ws.Original] = ws
		if ws.Workload.Mode == model.PerNode {
			s.daemons = append(s.daemons, ws)
		}
		// An earlier session's marks mean nothing to this one.
		ws.amongWaiting = false
		ws.takeCensus()
		s.recount(ws)
	}
	t.ctx, t.session, t.active = ctx, s, nil
	t.Nodes = slices.Clone(t.Nodes)
	t.Notes = &noteLog{templates: maps.Clone(t.Notes.templates)}
	t.Notes.Add(notes...)
	s.opening = s.Checkpoint()
	return s
}

// Close leaves the trial as the session found it.
func (s *Session) Close() {
	s.Rollback(s.opening)
	t := s.Trial
	t.ctx, t.Notes, t.session, t.active = s.planCtx, s.planNotes, nil, t.Order
}

// Play has some events happen together, and then runs the controllers and the scheduler until nothing moves.
// After an error the trial is fit only to be rolled back.
func (s *Session) Play(options TrialOptions, events func() error) error {
	t := s.Trial
	options.Seed, options.Afresh = s.planOptions.Seed, s.planOptions.Afresh
	if options.Number != s.seededFor {
		s.seededFor = options.Number
		t.Cluster.Seed(rand.New(rand.NewPCG(options.Seed, uint64(options.Number))))
	}
	t.configure(options)
	remember(t, &t.attaching)
	t.attaching = slices.Clone(t.attaching)
	remember(t, &t.clock)
	remember(t, &t.serial)
	// What was known of spare nodes holds again once this play is undone.
	remember(t, &s.spareNodes)
	s.spareNodes = map[spareKey]spareNodes{}
	clear(s.budgets)
	s.disrupted = 0

	err := events()
	if err == nil {
		t.wakeWaiting()
		slices.SortFunc(t.active, func(a, b *WorkloadState) int { return a.position - b.position })
		if options.Number > 0 {
			shuffle(t.random, t.active)
		}
		t.chooseTurns(s.disrupted)
		t.Settle()
		err = t.ctx.Err()
	}
	s.updateCensuses()
	for _, ws := range t.active {
		ws.awake = false
		if options.Afresh {
			ws.takeCensus()
		}
		s.recount(ws)
	}
	t.active, t.inGracePeriod, t.options = t.active[:0], nil, s.planOptions
	s.hints.Reset()
	return err
}

// recount brings a workload's lack up to date.
func (s *Session) recount(ws *WorkloadState) {
	ws.Lack = ws.countLack()
	if ws.Lack.waits() && !ws.amongWaiting {
		ws.amongWaiting = true
		remember(s.Trial, &s.waiting)
		s.waiting = append(s.waiting, ws)
	}
}

func (t *Trial) hintMoved(shape *model.Shape) {
	if s := t.session; s != nil && len(s.waiting) > 0 {
		s.hints.Move(shape)
	}
}

// wakeWaiting wakes the sleeping workloads that the latest changes may help.
func (t *Trial) wakeWaiting() {
	s := t.session
	if s == nil {
		return
	}
	for _, ws := range s.waiting {
		if !ws.awake && ws.mayGainFrom(&s.hints) {
			ws.wake()
			ws.dirty = true
		}
	}
	s.hints.Reset()
}

func (ws *WorkloadState) mayGainFrom(changes *hints.Changes) bool {
	if changes.Quota && ws.Refused != nil && ws.Refused.Rejection == "" {
		return true
	}
	var tested *model.Shape
	for _, rep := range ws.queue.waiting {
		if shape := rep.Template.Shape; rep.pending() && shape != tested {
			if changes.MayOpenNodeTo(shape) {
				return true
			}
			tested = shape
		}
	}
	return false
}
