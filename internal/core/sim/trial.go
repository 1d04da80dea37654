package sim

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// trialOptions choose one order of events, and one way of breaking ties.
type trialOptions struct {
	seed   uint64
	number int
	// step keeps a replica that gets a node from becoming ready, so that controllers stop where real ones would wait.
	step bool
	// endTerminating ends the replicas that the inputs show terminating, before anything else happens.
	endTerminating bool
	// expectedPlacements is roughly how many replicas will need a node. Many are not placed one by one in turns.
	expectedPlacements int
	noPreemption       bool
	// presumeRoom counts a replica as running without finding it a node. See roomIsCertain.
	presumeRoom bool
}

// trial is one simulated cluster: its nodes, its workloads with their controllers, and the scheduler's queue.
type trial struct {
	base     *baseline
	scenario *model.Scenario
	cluster  *engine.Cluster
	ctx      context.Context
	notes    *noteLog
	quotas   budget.Ledger

	options trialOptions
	random  *rand.Rand
	// turnLength is how many replicas a workload creates or places before the next one may.
	turnLength int
	// With instantTermination a deleted replica is gone at once. Otherwise it keeps
	// its room and quota until its replacement has had one try at a node.
	instantTermination bool
	// With slowControllers, a controller that has waited for a replica to end creates the next only
	// after the scheduler and the other controllers have had a turn at the room and quota that it left.
	slowControllers bool

	// nodes are as they would be if none had died. The cluster has them as the scheduler sees them.
	nodes  []*model.Node
	health []nodeHealth // by node
	// nodeChanges counts the events that added or changed nodes.
	nodeChanges int
	// removedInEngine holds the removed nodes that the engine still has as dead ones: see blankRemovedNodes.
	removedInEngine []engine.NodeID
	losses          lossCounts

	// workloads are in the order of the inputs, and order in the one in which this trial takes them.
	workloads, order []*workloadState
	// active holds the workloads that settle looks at: all of them in a plan, and in a what-if those that events have woken.
	active         []*workloadState
	lowestPriority int32

	// inGracePeriod holds deleted replicas that still have their room.
	inGracePeriod []*replica
	// attaching holds the replicas that have a node and wait for a disk.
	attaching []*replica
	// terminatingOn has, by node, the replicas that the inputs show terminating.
	terminatingOn map[engine.NodeID][]*replica
	// index is nil until something needs it: see replicaIndex.
	index *replicaIndex
	// session is nil unless what-if events are being played.
	session *session
	// unused is memory for new replicas.
	unused []replica
	// clock counts placements, which gives new replicas an order of age. serial counts the replicas that workloads have gained.
	clock, serial int64
	// These measure the trial's work.
	attempts, shapeChanges, listedReplicas int
	lastShape                              *model.Shape
}

// startTrial returns a trial in which nothing has moved yet. It ends the baseline's previous trial.
func (b *baseline) startTrial(ctx context.Context, options trialOptions) *trial {
	b.cluster.Rollback(b.start)
	scenario := b.scenario
	t := &trial{
		base: b, scenario: scenario, cluster: b.cluster, ctx: ctx, notes: b.notes, quotas: budget.NewLedger(scenario.Quotas),
		nodes: scenario.Nodes, health: make([]nodeHealth, len(scenario.Nodes)), losses: b.losses,
		lowestPriority: b.lowestPriority, terminatingOn: map[engine.NodeID][]*replica{},
	}
	t.configure(options)
	t.cluster.Seed(t.random)
	states := make([]workloadState, len(scenario.Workloads))
	t.workloads = make([]*workloadState, len(states))
	for i, w := range scenario.Workloads {
		t.workloads[i] = &states[i]
		states[i].start(t, w, i)
	}
	t.order = slices.Clone(t.workloads)
	t.active = t.order
	t.arrange(options.expectedPlacements)
	return t
}

// configure has the trial's number choose among the ways in which real controllers race each other.
func (t *trial) configure(options trialOptions) {
	t.options = options
	t.random = rand.New(rand.NewPCG(options.seed, uint64(options.number)))
	t.turnLength = math.MaxInt
	t.instantTermination = options.number%4 >= 2
	t.slowControllers = options.number%8 >= 4 && !t.scenario.Behaviour.Batches
}

// arrange leaves the active workloads in the order of the inputs in trial 0, and shuffles them in the others.
// In the odd ones their replicas arrive mixed, as they do when several controllers start at once.
func (t *trial) arrange(placements int) {
	// Taking turns replica by replica can cost a pass over the nodes for each one.
	const interleavingBudget = 2_000_000
	if t.options.number > 0 {
		shuffle(t.random, t.active)
	}
	if t.options.number%2 == 1 && placements*len(t.nodes) <= interleavingBudget && !t.scenario.Behaviour.Batches {
		t.turnLength = 1
	}
}

// settle runs the controllers and the scheduler until nothing moves. One replica's
// arrival or departure can make room for another.
func (t *trial) settle() {
	for moved := true; moved && !t.cancelled(); {
		t.wakeWaiting()
		dirty := slices.DeleteFunc(slices.Clone(t.active), func(ws *workloadState) bool { return !ws.dirty })
		moved = inTurns(dirty, (*workloadState).reconcile)
		moved = t.schedule() || moved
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
		moved = t.attachFreedDisks() || moved
	}
}

// endRollouts keeps what happens next out of the rollouts' figures.
func (t *trial) endRollouts() {
	for _, ws := range t.workloads {
		ws.rollout.ended = true
	}
}

// cancelled reports whether the caller has given up. The trial then stops where it is, and its outcome is thrown away.
func (t *trial) cancelled() bool { return t.ctx.Err() != nil }

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// inTurns gives each workload turns until it achieves nothing, and says whether any did.
func inTurns(workloads []*workloadState, step func(*workloadState) bool) (moved bool) {
	for active := slices.Clone(workloads); len(active) > 0; moved = moved || len(active) > 0 {
		active = slices.DeleteFunc(active, func(ws *workloadState) bool { return !step(ws) })
	}
	return moved
}

// schedule tries each waiting replica once: by priority, and within a priority
// those that were waiting already before those that the trial created.
func (t *trial) schedule() (moved bool) {
	var queue []*workloadState
	for _, ws := range t.active {
		if ws.queue.restart() {
			queue = append(queue, ws)
		}
	}
	byUrgency := func(a, b *workloadState) int {
		return cmp.Or(cmp.Compare(b.queue.priority, a.queue.priority), model.TrueFirst(a.queue.pendingInInputs, b.queue.pendingInInputs))
	}
	slices.SortStableFunc(queue, byUrgency)
	for len(queue) > 0 {
		tier := 1
		for tier < len(queue) && byUrgency(queue[0], queue[tier]) == 0 {
			tier++
		}
		moved = inTurns(queue[:tier], (*workloadState).placeNominees) || moved
		moved = inTurns(queue[:tier], (*workloadState).place) || moved
		queue = queue[tier:]
	}
	return moved
}
