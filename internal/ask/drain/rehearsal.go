package drain

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// procedure is one way of going about a drain.
type procedure struct {
	nodes   []string
	force   bool
	upgrade *Upgrade
	// newNodes join before it starts.
	newNodes []sim.AddNode
	// restart holds the workloads that are restarted once the nodes are cordoned.
	restart []*model.Workload
	// breaksBudgets deletes the replicas that budgets keep for good, whatever the provider does.
	breaksBudgets bool
}

// rehearsal is the trials of one procedure.
type rehearsal struct {
	procedure      procedure
	trials, passed int
	worst          *outcome
	// mostShort is the highest outcome.short of any trial.
	mostShort int
	// working is the order of the nodes in a trial that passed.
	working []string
	// waited is set if, in any trial, a replica had to wait for a node. zones holds those to which volumes tied such a replica.
	waited bool
	zones  map[string]bool
	// touched holds the workloads that moved or blocked in any trial. down holds those that had no ready replica for a while.
	touched, down map[*model.Workload]bool
	// blockers and gaps are those of all the trials.
	blockers []blocker
	gaps     []note.Note
}

// workBudget bounds the trials of one rehearsal. Its unit is that of sim.DefaultTrials: one node, looked at for one shape.
const workBudget = 20_000_000

// rehearse plays a procedure in each trial. It stops early at an outcome for which enough, if set, holds.
func (q *question) rehearse(planned *sim.Result, p procedure, enough func(*outcome) bool) (*rehearsal, error) {
	const usualTrials = 20
	all := &rehearsal{
		procedure: p, trials: q.Trials,
		zones: map[string]bool{}, touched: map[*model.Workload]bool{}, down: map[*model.Workload]bool{},
	}
	for trial := q.firstTrial; trial < max(all.trials, 1); trial++ {
		if q.Progress != nil {
			q.Progress(trial+1, max(all.trials, 1))
		}
		order, before := p.orderIn(trial, planned.Options().Seed), q.work
		o, err := q.playTrial(planned, p, trial, order)
		if err != nil {
			return nil, err
		}
		if all.trials == 0 {
			all.trials = min(max(workBudget/max(q.work-before, 1), 1), usualTrials)
		}
		all.add(o, order)
		if enough != nil && enough(o) {
			break
		}
	}
	return all, nil
}

// orderIn returns the order of the nodes in a trial. kubectl follows the one that it is given, and an upgrade chooses its own.
func (p procedure) orderIn(trial int, seed uint64) []string {
	if p.upgrade == nil || trial == 0 {
		return p.nodes
	}
	order := slices.Clone(p.nodes)
	rand.New(rand.NewPCG(seed, uint64(trial))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

// playTrial plans the deploy again if that places anything, since what is on the nodes then depends on tie-breaks too.
func (q *question) playTrial(planned *sim.Result, p procedure, trial int, order []string) (*outcome, error) {
	if slices.ContainsFunc(planned.Outcomes, (*sim.Outcome).Changes) {
		for _, o := range planned.Outcomes {
			q.work += 100 * o.Desired
			if o.Changes() {
				q.work += len(planned.Cluster.Nodes())
			}
		}
		if trial > 0 {
			again, err := planned.ReplanWith(q.ctx, planned.Scenario(), sim.Variation{Trials: 1, Reseed: uint64(trial)})
			if err != nil {
				return nil, err
			}
			// What only the whole plan found out still holds.
			again.Notes = slices.Concat(planned.Notes, again.Notes)
			planned = again
		}
	}
	r := newReplay(q, planned, p, trial)
	defer r.whatIf.Close()
	o, err := r.run(order)
	q.work += r.work()
	if err == nil && q.atEnd != nil {
		q.atEnd(r, o)
	}
	return o, err
}

func (all *rehearsal) add(o *outcome, order []string) {
	if o.passes() {
		all.passed++
		all.working = order
	}
	if all.worst == nil || o.compare(all.worst) > 0 {
		all.worst = o
	}
	all.mostShort = max(all.mostShort, o.short())
	all.waited = all.waited || o.waits > 0
	for _, zone := range o.volumeZones {
		all.zones[zone] = true
	}
	for _, d := range o.disruptions {
		all.touched[d.workload] = true
		if d.GoesDown() {
			all.down[d.workload] = true
		}
	}
	for _, b := range slices.Concat(o.blockers, o.laterBlockers) {
		all.blockers = append(all.blockers, b)
		if b.workload != nil {
			all.touched[b.workload] = true
		}
	}
	for _, n := range o.notes {
		if n.Effect == note.Gap && !n.MayPlace {
			all.gaps = append(all.gaps, n)
		}
	}
}

// compare is above 0 if an outcome is worse than another.
func (o *outcome) compare(other *outcome) int {
	return cmp.Or(o.blockedNodes-other.blockedNodes, o.strandedReplicas-other.strandedReplicas, len(o.blockers)-len(other.blockers),
		len(o.problems)-len(other.problems), o.outages-other.outages, o.waits-other.waits)
}
