package controlplane

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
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

// OpenSession costs one pass over the replicas. The session's notes start from those given.
func (t *Trial) OpenSession(ctx context.Context, notes []note.Note) *Session {
	s := &Session{
		Trial: t, planCtx: t.ctx, planNotes: t.Notes, planOptions: t.options, seededFor: -1,
		byWorkload: make(map[*model.Workload]*WorkloadState, len(t.Workloads)),
		budgets:    map[int]*budget.Account{}, spareNodes: map[*model.Shape]spareNodes{},
	}
	t.Base.latest = nil
	t.ensureIndex()
	t.EndRollouts()
	for _, ws := range t.Workloads {
		s.byWorkload[ws.Original] = ws
		if ws.Workload.Mode == model.PerNode {
			s.daemons = append(s.daemons, ws)
		}
		// An earlier session's marks mean nothing to this one.
		ws.amongWaiting = false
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
	options.Seed = s.planOptions.Seed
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
	s.spareNodes = map[*model.Shape]spareNodes{}
	clear(s.budgets)
	s.disrupted = 0

	err := events()
	if err == nil {
		t.wakeWaiting()
		slices.SortFunc(t.active, func(a, b *WorkloadState) int { return a.position - b.position })
		t.arrange(s.disrupted)
		t.Settle()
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
func (s *Session) recount(ws *WorkloadState) {
	ws.Lack = ws.countLack()
	if ws.Lack.waits() && !ws.amongWaiting {
		ws.amongWaiting = true
		remember(s.Trial, &s.waiting)
		s.waiting = append(s.waiting, ws)
	}
}

// queueHints record the changes that could help a waiting replica, as kube-scheduler's queueing hints do.
type queueHints struct {
	// room is set if a live node has gained room or been opened, and quota if a quota has gained room.
	room, quota           bool
	nodeDied, nodeRemoved bool
	// cordonedRoom is set if a node that is cordoned or paused has gained room, which few replicas can use.
	cordonedRoom bool
	// moved holds the shapes of the replicas that have come to a node or are leaving one.
	moved []*model.Shape
}

func (h *queueHints) freeRoomOn(node *model.Node) {
	if node.Cordoned || node.State != model.NodeActive {
		h.cordonedRoom = true
	} else {
		h.room = true
	}
}

func (t *Trial) hintMoved(shape *model.Shape) {
	s := t.session
	if s == nil || len(s.waiting) == 0 {
		return
	}
	if moved := s.hints.moved; len(moved) == 0 || moved[len(moved)-1] != shape {
		s.hints.moved = append(moved, shape)
	}
}

// wakeWaiting wakes the sleeping workloads that the latest changes may help.
func (t *Trial) wakeWaiting() {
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

func (h *queueHints) mayHelp(ws *WorkloadState) bool {
	if h.quota && ws.Refused != nil && ws.Refused.Rejection == "" {
		return true
	}
	var tested *model.Shape
	for _, rep := range ws.queue.waiting {
		if shape := rep.Template.Shape; rep.pending() && shape != tested {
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
	if h.cordonedRoom && (shape.Binding != model.Scheduled || shape.Tolerations.Tolerate(model.CordonTaint)) {
		return true
	}
	if !h.nodeRemoved && !h.cordonedRoom {
		return false
	}
	// A replica keeps its claims, and repels others, until it has ended or its dead node is removed.
	repels := func(rule model.PeerRule) bool { return rule.Peers.Include(shape.Namespace, shape.Labels) }
	return slices.ContainsFunc(shape.AntiAffinity, peersMoved) || slices.ContainsFunc(h.moved, func(other *model.Shape) bool {
		sharesClaims := len(other.Claims) > 0 && len(shape.Claims) > 0 && other.Namespace == shape.Namespace
		return sharesClaims || slices.ContainsFunc(other.AntiAffinity, repels)
	})
}
