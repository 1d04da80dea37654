package controlplane

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// TrialOptions choose one order of events, and one way of breaking ties.
type TrialOptions struct {
	Seed   uint64
	Number int
	// Step keeps a replica that gets a node from becoming ready, so that controllers stop where real ones would wait.
	Step bool
	// EndTerminating ends the replicas that the inputs show terminating, before anything else happens.
	EndTerminating bool
	// ExpectedPlacements is roughly how many replicas will need a node. Many are not placed one by one in turns.
	ExpectedPlacements int
	NoPreemption       bool
	// PresumeRoom counts a replica as running without finding it a node. See RoomIsCertain.
	PresumeRoom bool
	// Afresh takes over nothing from the previous trial or play. It is slower, and changes no result.
	Afresh   bool
	Observer Observer
}

// Trial is one simulated cluster: its nodes, its workloads with their controllers, and the scheduler's queue.
type Trial struct {
	Base     *Baseline
	Scenario *model.Scenario
	Cluster  *engine.Cluster
	ctx      context.Context
	Notes    *noteLog
	Quotas   budget.Ledger

	options TrialOptions
	random  *rand.Rand
	// turnLength is how many replicas a workload creates or places before the next one may.
	turnLength int
	// With instantTermination a deleted replica is gone at once. Otherwise it keeps
	// its room and quota until its replacement has had one try at a node.
	instantTermination bool
	// With slowControllers, a controller that has waited for a replica to end creates the next only
	// after the scheduler and the other controllers have had a turn at the room and quota that it left.
	slowControllers bool

	// Nodes are as they would be if none had died. The cluster has them as the scheduler sees them.
	Nodes  []*model.Node
	health []nodeHealth // by node
	// toArrive holds the nodes that an autoscaler is yet to add, in order. hasNewNodes is set once it has added any.
	toArrive    []engine.NodeID
	hasNewNodes bool
	// nodeChanges counts the events that added or changed nodes.
	nodeChanges int
	// removedInEngine holds the removed nodes that the engine still has as dead ones: see blankRemovedNodes.
	removedInEngine []engine.NodeID
	losses          losses.Counts
	// unreachable holds the answers of volumeUnreachable, by nodeChanges and the rules of the volumes.
	unreachable map[string]bool

	// Workloads are in the order of the inputs, and order in the one in which this trial takes them.
	Workloads, Order []*WorkloadState
	// active holds the workloads that settle looks at: in a plan at least those that are not idle,
	// and in a what-if those that events have woken.
	active         []*WorkloadState
	lowestPriority int32
	// idle is by position. positions is memory for orderWorkloads.
	idle      []idleWorkload
	positions []int32

	// unscaled holds the workloads whose autoscalers act once everything has settled.
	unscaled []*WorkloadState
	// provisioning has the claims whose volumes are being made in this pass of the scheduler, each with its node.
	provisioning map[*model.Claim]engine.NodeID
	// hookRuns holds the last run of each hook, by its position.
	hookRuns map[int]*WorkloadState
	// inGracePeriod holds deleted replicas that still have their room.
	inGracePeriod []*Replica
	// attaching holds the replicas that have a node and wait for a disk.
	attaching []*Replica
	// terminatingOn has, by node, the replicas that the inputs show terminating.
	terminatingOn map[engine.NodeID][]*Replica
	// index is nil until something needs it: see replicaIndex.
	index *replicaIndex
	// session is nil unless what-if events are being played.
	session *Session
	// unused is memory for new replicas.
	unused []Replica
	// slotByNode is memory for slotPerNode.
	slotByNode []*slot
	// unlisted holds the replicas that controllers make. Those from position made on are not in use.
	unlisted []*Replica
	made     int
	// clock counts placements, which gives new replicas an order of age. serial counts the replicas that workloads have gained.
	clock, serial int32
	Work          workDone
	lastShape     *model.Shape
}

// workDone measures a trial in operations, so that the number of trials does not depend on a clock.
type workDone struct {
	// Attempts counts the tries at placing a replica, and shapeChanges those that can cost a pass over the nodes.
	Attempts, ShapeChanges, ListedReplicas int
}

// StartTrial returns a trial in which nothing has moved yet. It ends the baseline's previous trial, and reuses its memory.
// Most workloads of a real cluster are as they should be and nothing happens to them, so it starts only the others afresh.
func (b *Baseline) StartTrial(ctx context.Context, options TrialOptions) *Trial {
	b.Cluster.Rollback(b.start)
	scenario, t := b.scenario, b.latest
	if t == nil {
		t = &Trial{Workloads: make([]*WorkloadState, len(scenario.Workloads)), idle: make([]idleWorkload, len(scenario.Workloads))}
		states := make([]WorkloadState, len(t.Workloads))
		for i := range states {
			t.Workloads[i] = &states[i]
		}
		listed := 0
		for i, nodes := range b.listedNodes {
			states[i].Workload, states[i].listedNodes = scenario.Workloads[i], nodes
			listed += len(nodes)
		}
		t.unused, b.listedNodes = make([]Replica, listed), nil
	}
	*t = Trial{
		Base: b, Scenario: scenario, Cluster: b.Cluster, ctx: ctx, Notes: b.Notes, Quotas: budget.NewLedger(scenario.Quotas),
		Nodes: scenario.Nodes, health: make([]nodeHealth, len(scenario.Nodes)), losses: b.losses, unreachable: map[string]bool{},
		lowestPriority: b.lowestPriority, terminatingOn: map[engine.NodeID][]*Replica{}, hookRuns: map[int]*WorkloadState{},
		Workloads: t.Workloads, Order: slices.Grow(t.Order[:0], len(t.Workloads)), idle: t.idle, positions: t.positions,
		unused: t.unused, unlisted: t.unlisted, slotByNode: t.slotByNode,
	}
	b.latest = t
	t.holdBackNewNodes()
	t.configure(options)
	t.Cluster.Seed(t.random)
	for i, w := range scenario.Workloads {
		if t.staysIdle(i) {
			continue
		}
		t.Work.ListedReplicas += len(w.Replicas)
		switch ws := t.Workloads[i]; {
		case w.Hook.Runs():
			ws.startHook(t, w, i)
		case w.RaisedBy != "" && !w.Template.RejectedWhole && t.lags():
			ws.startUnscaled(t, w, i)
		case ws.untouched && ws.firstSerial == t.serial && !options.Afresh:
			ws.takeOver()
		default:
			ws.restart(t, w, i)
		}
	}
	t.orderWorkloads()
	t.chooseTurns(options.ExpectedPlacements)
	return t
}

// configure has the trial's number choose among the ways in which real controllers race each other.
func (t *Trial) configure(options TrialOptions) {
	t.options = options
	t.random = rand.New(rand.NewPCG(options.Seed, uint64(options.Number)))
	t.turnLength = math.MaxInt
	t.instantTermination = options.Number%4 >= 2
	t.slowControllers = options.Number%8 >= 4 && !t.Scenario.Behaviour.Batches
}

// chooseTurns has replicas arrive mixed in the odd trials, as they do when several controllers start at once.
func (t *Trial) chooseTurns(placements int) {
	// Taking turns replica by replica can cost a pass over the nodes for each one.
	const interleavingBudget = 2_000_000
	if t.options.Number%2 == 1 && placements*len(t.Nodes) <= interleavingBudget && !t.Scenario.Behaviour.Batches {
		t.turnLength = 1
		t.mixPriorities()
	}
}

// Settle runs the controllers and the scheduler until nothing moves. One replica's
// arrival or departure can make room for another.
func (t *Trial) Settle() {
	var dirty []*WorkloadState
	for moved := true; moved && !t.cancelled(); {
		t.wakeWaiting()
		dirty = dirty[:0]
		for _, ws := range t.active {
			if ws.dirty {
				dirty = append(dirty, ws)
			}
		}
		moved = inTurns(dirty, (*WorkloadState).reconcile)
		moved = t.schedule() || moved
		t.provisioning = nil
		for _, rep := range t.inGracePeriod {
			rep.release()
			moved = true
		}
		t.inGracePeriod = t.inGracePeriod[:0]
		for _, ws := range t.active {
			if ws.delayed {
				ws.delayed, ws.dirty = false, true
				moved = true
			}
		}
		moved = t.attachFreedDisks() || moved || t.autoscale()
	}
	for _, ws := range t.active {
		ws.queue.turnPriority = nil
	}
}

// EndRollouts keeps what happens next out of the rollouts' figures.
func (t *Trial) EndRollouts() {
	clear(t.idle)
	t.active = t.Order
	for _, ws := range t.Workloads {
		ws.Rollout.ended = true
	}
}

// cancelled reports whether the caller has given up. The trial then stops where it is, and its outcome is thrown away.
func (t *Trial) cancelled() bool { return t.ctx.Err() != nil }

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// inTurns gives each workload turns until it achieves nothing, and says whether any did.
func inTurns(workloads []*WorkloadState, step func(*WorkloadState) bool) (moved bool) {
	for active := slices.Clone(workloads); len(active) > 0; moved = moved || len(active) > 0 {
		active = slices.DeleteFunc(active, func(ws *WorkloadState) bool { return !step(ws) })
	}
	return moved
}

// schedule tries each waiting replica once: by priority, and within a priority
// those that were waiting already before those that the trial created.
func (t *Trial) schedule() (moved bool) {
	var queue []*WorkloadState
	for _, ws := range t.active {
		if len(ws.queue.waiting) > 0 && ws.queue.restart() {
			queue = append(queue, ws)
		}
	}
	moved = t.placeDaemonsOnNewNodes(queue)
	byUrgency := func(a, b *WorkloadState) int {
		return cmp.Or(cmp.Compare(b.queue.priority, a.queue.priority), model.TrueFirst(a.queue.pendingInInputs, b.queue.pendingInInputs))
	}
	slices.SortStableFunc(queue, byUrgency)
	for len(queue) > 0 {
		tier := 1
		for tier < len(queue) && byUrgency(queue[0], queue[tier]) == 0 {
			tier++
		}
		moved = inTurns(queue[:tier], (*WorkloadState).placeNominees) || moved
		moved = inTurns(queue[:tier], (*WorkloadState).place) || moved
		queue = queue[tier:]
	}
	return moved
}
