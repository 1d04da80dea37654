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

// trial is one order of events, and one way of breaking ties.
type trial struct {
	*planner
	ctx       context.Context
	random    *rand.Rand
	quotas    budget.Ledger
	workloads []workloadState // by workload
	order     []*workloadState
	// turnLength is how many replicas a workload creates or places before the next one may.
	turnLength int
	// In a hasty trial a deleted replica is gone at once. Otherwise it lingers, with
	// its room and quota, until its successor has had one try at a node.
	instantTermination bool
	inGracePeriod      []*replica
	// With slowSuccessors, a controller that has waited for a replica to end creates the next only
	// after the scheduler and the other controllers have had a turn at the room and quota that it left.
	slowControllers bool
	// attaching holds the replicas that have a node and wait for a disk.
	attaching []*replica
	// terminatingOn files by node the replicas that the inputs show terminating.
	terminatingOn map[engine.NodeID][]*replica
	// died is set once the chosen nodes have been lost.
	died bool
	// onDeadNodes holds the replicas that were on them.
	onDeadNodes []*replica
	// certain is set in a fork whose replicas are all sure to find a node, and need not be told which.
	certain bool

	index  *replicaIndex // nil until a replica might preempt
	forked *fork         // nil unless the trial is a fork
	unused []replica
	// clock counts placements, which gives new replicas an order of age.
	clock int64
	// These measure the trial's work.
	attempts, shapeChanges, listedReplicas int
	lastShape                              *model.Shape
}

// Taking turns replica by replica can cost a pass over the nodes for each one.
const interleavingBudget = 2_000_000

// runTrial takes the workloads in the order of the inputs in trial 0, and shuffled
// in the others. In the odd ones their replicas arrive mixed, as they do when
// several controllers start at once.
func (p *planner) runTrial(ctx context.Context, number int) *trial {
	t := p.startTrial(ctx, number)
	t.settle()
	if p.options.evicting {
		t.evictTainted()
		t.settle()
	}
	if len(p.lost) > 0 {
		t.loseNodes()
		t.settle()
	}
	if p.options.deleting {
		t.deleteDeadNodes()
		t.settle()
	}
	return t
}

// startTrial returns a trial in which nothing has moved yet.
func (p *planner) startTrial(ctx context.Context, number int) *trial {
	p.cluster.Rollback(p.start)
	t := &trial{
		ctx: ctx, planner: p, random: rand.New(rand.NewPCG(p.options.Seed, uint64(number))), turnLength: math.MaxInt, instantTermination: number%4 >= 2,
		quotas: budget.NewLedger(p.scenario.Quotas), workloads: make([]workloadState, len(p.scenario.Workloads)), terminatingOn: map[engine.NodeID][]*replica{},
	}
	t.slowControllers = number%8 >= 4 && !p.scenario.Behaviour.Batches
	p.cluster.Seed(t.random)
	for i, w := range p.scenario.Workloads {
		t.workloads[i].start(t, w)
		t.order = append(t.order, &t.workloads[i])
	}
	if number > 0 {
		shuffle(t.random, t.order)
	}
	if number%2 == 1 && p.firstTrialWork*len(p.scenario.Nodes) <= interleavingBudget && !p.scenario.Behaviour.Batches {
		t.turnLength = 1
	}
	return t
}

// cancelled reports whether the caller has given up. The trial then stops where it is, and its outcome is thrown away.
func (t *trial) cancelled() bool { return t.ctx.Err() != nil }

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// settle runs the controllers and the scheduler until nothing moves: one replica's
// place, or its going, can open another's.
func (t *trial) settle() {
	for moved := true; moved && !t.cancelled(); {
		busy := slices.DeleteFunc(slices.Clone(t.order), func(ws *workloadState) bool { return !ws.dirty })
		moved = inTurns(busy, (*workloadState).reconcile)
		moved = t.schedule() || moved
		for _, gone := range t.inGracePeriod {
			gone.release()
			moved = true
		}
		t.inGracePeriod = t.inGracePeriod[:0]
		for _, ws := range t.order {
			if ws.delayed {
				ws.delayed, ws.dirty, moved = false, true, true
			}
		}
		moved = t.attachFreedDisks() || moved
	}
}

// inTurns gives each run turns until it achieves nothing, and says whether any did.
func inTurns(runs []*workloadState, step func(*workloadState) bool) (moved bool) {
	for active := slices.Clone(runs); len(active) > 0; moved = moved || len(active) > 0 {
		active = slices.DeleteFunc(active, func(ws *workloadState) bool { return !step(ws) })
	}
	return moved
}

// schedule tries each waiting replica once: by priority, and within a priority
// those that were waiting already before those that the trial created.
func (t *trial) schedule() (moved bool) {
	var queue []*workloadState
	for _, ws := range t.order {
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
