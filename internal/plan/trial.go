package plan

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/engine"
)

// trial is one order of events, and one way of breaking ties.
type trial struct {
	cluster *engine.Cluster
	random  *rand.Rand
	quotas  admit.Ledger
	runs    []run // by workload
	// turn is how many replicas a workload creates or places before the next one may.
	turn int
}

// Taking turns replica by replica can cost a pass over the nodes for each one.
const interleavingBudget = 2_000_000

// runTrial takes the workloads in the order of the inputs in trial 0, and shuffled
// in the others. In the odd ones their replicas arrive mixed, as they do when
// several controllers start at once.
func (p *planner) runTrial(number int) *trial {
	random := rand.New(rand.NewPCG(p.seed, uint64(number)))
	p.cluster.Seed(random)
	t := &trial{cluster: p.cluster, random: random, quotas: admit.NewLedger(p.scenario.Quotas), runs: make([]run, len(p.demands)), turn: math.MaxInt}
	var busy []*run
	for i, d := range p.demands {
		if t.runs[i].start(t, d); t.runs[i].shortfall() > 0 {
			busy = append(busy, &t.runs[i])
		}
	}
	if number > 0 {
		random.Shuffle(len(busy), func(i, j int) { busy[i], busy[j] = busy[j], busy[i] })
	}
	if number%2 == 1 && p.toPlace*len(p.scenario.Nodes) <= interleavingBudget && !p.batched {
		t.turn = 1
	}
	// One replica's place can open another's, so all are tried until nothing moves.
	for moved := true; moved; {
		busy = slices.DeleteFunc(busy, func(r *run) bool { return r.shortfall() == 0 })
		moved = inTurns(busy, (*run).create)
		moved = schedule(busy) || moved
	}
	return t
}

// inTurns gives each run turns until it achieves nothing, and says whether any did.
func inTurns(runs []*run, step func(*run) bool) (moved bool) {
	for active := slices.Clone(runs); len(active) > 0; moved = moved || len(active) > 0 {
		active = slices.DeleteFunc(active, func(r *run) bool { return !step(r) })
	}
	return moved
}

// schedule tries each waiting replica once: by priority, and within a priority
// those that were waiting already before those that the trial created.
func schedule(runs []*run) (moved bool) {
	queue := slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return len(r.waiting) == 0 })
	for _, r := range queue {
		r.requeue()
	}
	byUrgency := func(a, b *run) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), falseFirst(!a.senior, !b.senior))
	}
	slices.SortStableFunc(queue, byUrgency)
	for len(queue) > 0 {
		tier := 1
		for tier < len(queue) && byUrgency(queue[0], queue[tier]) == 0 {
			tier++
		}
		moved = inTurns(queue[:tier], (*run).place) || moved
		queue = queue[tier:]
	}
	return moved
}
