package sim

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// session plays events on a trial that has settled, and can undo them.
// Only the workloads that an event touches are woken, so its cost does not grow with the number of workloads.
type session struct {
	trial   *trial
	journal journal
	opening checkpoint
	// planCtx, planNotes and planOptions go back into the trial when the session closes.
	planCtx     context.Context
	planNotes   *noteLog
	planOptions trialOptions

	byWorkload map[*model.Workload]*workloadState
	daemons    []*workloadState
	// waiting holds every workload that has lacked replicas at some time. They sleep until hints say that something may help.
	waiting []*workloadState
	hints   queueHints

	// outages holds the workloads that have lost their last ready replica, and refusals the evictions that were refused.
	outages  []*model.Workload
	refusals []RefusedEviction
	// budgets has the accounts that the evictions of this play draw on, by position in the scenario.
	budgets map[int]*budget.Account
	// disrupted counts the replicas that the events of this play took from their nodes.
	disrupted int

	// seededFor is the trial whose tie-breaks the cluster has.
	seededFor  int
	spareNodes map[*model.Shape]spareNodes
}

// openSession costs one pass over the replicas. The session's notes start from those given.
func (t *trial) openSession(ctx context.Context, notes []note.Note) *session {
	s := &session{
		trial: t, planCtx: t.ctx, planNotes: t.notes, planOptions: t.options, seededFor: -1,
		byWorkload: make(map[*model.Workload]*workloadState, len(t.workloads)),
		budgets:    map[int]*budget.Account{}, spareNodes: map[*model.Shape]spareNodes{},
	}
	t.replicaIndex()
	t.endRollouts()
	for _, ws := range t.workloads {
		s.byWorkload[ws.original] = ws
		if ws.workload.Mode == model.PerNode {
			s.daemons = append(s.daemons, ws)
		}
		// An earlier session's marks mean nothing to this one.
		ws.amongWaiting = false
		s.recount(ws)
	}
	t.ctx, t.session, t.active = ctx, s, nil
	t.nodes = slices.Clone(t.nodes)
	t.notes = &noteLog{templates: maps.Clone(t.notes.templates)}
	t.notes.Add(notes...)
	s.opening = s.checkpoint()
	return s
}

// close leaves the trial as the session found it.
func (s *session) close() {
	s.rollback(s.opening)
	t := s.trial
	t.ctx, t.notes, t.session, t.active = s.planCtx, s.planNotes, nil, t.order
}

// play has some events happen together, and then runs the controllers and the scheduler until nothing moves.
// After an error the trial is fit only to be rolled back.
func (s *session) play(options trialOptions, events func() error) error {
	t := s.trial
	options.seed = s.planOptions.seed
	if options.number != s.seededFor {
		s.seededFor = options.number
		t.cluster.Seed(rand.New(rand.NewPCG(options.seed, uint64(options.number))))
	}
	t.configure(options)
	remember(t, &t.attaching)
	t.attaching = slices.Clone(t.attaching)
	remember(t, &t.clock)
	remember(t, &t.serial)
	// What was known of spare nodes holds again once this play is undone.
	remember(t, &s.spareNodes)
	s.spareNodes = map[*model.Shape]spareNodes{}
	clear(s.budgets)
	s.disrupted = 0

	err := events()
	if err == nil {
		t.wakeWaiting()
		slices.SortFunc(t.active, func(a, b *workloadState) int { return a.position - b.position })
		t.arrange(s.disrupted)
		t.settle()
		err = t.ctx.Err()
	}
	for _, ws := range t.active {
		ws.awake = false
		s.recount(ws)
	}
	t.active, t.inGracePeriod, t.options = t.active[:0], nil, s.planOptions
	s.hints = queueHints{}
	return err
}

// recount brings a workload's lack up to date.
func (s *session) recount(ws *workloadState) {
	ws.lack = ws.countLack()
	if ws.lack.waits() && !ws.amongWaiting {
		ws.amongWaiting = true
		remember(s.trial, &s.waiting)
		s.waiting = append(s.waiting, ws)
	}
}

// queueHints record the changes that could help a waiting replica, as kube-scheduler's queueing hints do.
type queueHints struct {
	// room is set if a live node has gained room or been opened, and quota if a quota has gained room.
	room, quota           bool
	nodeDied, nodeRemoved bool
	// moved holds the shapes of the replicas that have come to a node or are leaving one.
	moved []*model.Shape
}

func (t *trial) hintMoved(shape *model.Shape) {
	s := t.session
	if s == nil || len(s.waiting) == 0 {
		return
	}
	if moved := s.hints.moved; len(moved) == 0 || moved[len(moved)-1] != shape {
		s.hints.moved = append(moved, shape)
	}
}

// wakeWaiting wakes the sleeping workloads that the latest changes may help.
func (t *trial) wakeWaiting() {
	s := t.session
	if s == nil {
		return
	}
	for _, ws := range s.waiting {
		if !ws.awake && s.hints.mayHelp(ws) {
			ws.wake()
			ws.dirty = true
		}
	}
	s.hints = queueHints{moved: s.hints.moved[:0]}
}

func (h *queueHints) mayHelp(ws *workloadState) bool {
	if h.quota && ws.refused != nil && ws.refused.Rejection == "" {
		return true
	}
	var tested *model.Shape
	for _, rep := range ws.queue.waiting {
		if shape := rep.template.Shape; rep.waits() && shape != tested {
			if h.room || h.mayOpenNodeTo(shape) {
				return true
			}
			tested = shape
		}
	}
	return false
}

// mayOpenNodeTo covers the rules by which a change on one node decides whether a replica may have another.
func (h *queueHints) mayOpenNodeTo(shape *model.Shape) bool {
	anyMoved := func(peers model.Peers) bool {
		return slices.ContainsFunc(h.moved, func(other *model.Shape) bool { return peers.Include(other.Namespace, other.Labels) })
	}
	spreadChanged := func(rule model.Spread) bool {
		return rule.Hard && (h.nodeRemoved || h.nodeDied && rule.HonorTaints || anyMoved(rule.Peers))
	}
	peersMoved := func(rule model.PeerRule) bool { return anyMoved(rule.Peers) }
	if slices.ContainsFunc(shape.Spread, spreadChanged) || slices.ContainsFunc(shape.Affinity, peersMoved) {
		return true
	}
	if !h.nodeRemoved {
		return false
	}
	// A replica on a dead node keeps its claims, and repels others, until the node is removed.
	repels := func(rule model.PeerRule) bool { return rule.Peers.Include(shape.Namespace, shape.Labels) }
	return slices.ContainsFunc(shape.AntiAffinity, peersMoved) || slices.ContainsFunc(h.moved, func(other *model.Shape) bool {
		sharesClaims := len(other.Claims) > 0 && len(shape.Claims) > 0 && other.Namespace == shape.Namespace
		return sharesClaims || slices.ContainsFunc(other.AntiAffinity, repels)
	})
}
