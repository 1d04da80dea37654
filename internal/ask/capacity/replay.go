package capacity

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// replayer plays some failures again, in every trial, with each set of new nodes that a search proposes.
type replayer struct {
	assessor *assessor
	failures []*Failure
	// only is the one failure, unless the search is for the total.
	only *Failure
	// leftByTotal is how many replicas the total leaves short in that one. Its search has looked for a way to help them already.
	leftByTotal int
	// replays is in the order in which they are played: those that have ruled out some nodes come first.
	replays []replay
	// lastChecks are the replays of the failures in which nothing lacks room. New nodes seldom do harm, so only the answer is put to them.
	lastChecks []replay
	// replans is set if new nodes change how things stand before a failure, so that each try takes a whole plan.
	replans bool

	// work counts the replicas that have been moved or tried, and other costs in the same measure.
	work, budget int
	// tooDear is set if the budget allows so few tries that none is made.
	tooDear bool
	// proofs holds the outcomes that are known in full, by the text of their additions. latest is the last of them.
	proofs map[string]*proof
	latest *proof
	// needy is the last replay that needed more nodes. excused holds how short each workload is even with plenty.
	needy    *replay
	excused  map[shortIn]int
	progress func(done, of int)
	// beyondHelp has, by failure, the gap of a replay that no room could make smaller. It is nil but in replayUntilNeed.
	beyondHelp map[*Failure]int
	// playedAt has, for each replay, the count of plays when it was last played.
	playedAt map[replay]int
	plays    int
}

// replay is one trial of one failure. The zero value stands for the deploy, before any failure.
type replay struct {
	failure *Failure
	trial   int
}

// shortIn has the workload by name, since each plan may have its own copy.
type shortIn struct {
	failure  *Failure
	workload note.Subject
}

// newReplayer returns one for every failure of some sweeps. Those that are likeliest to need nodes are played first.
func (a *assessor) newReplayer(sweeps []Sweep, budget int) *replayer {
	r := &replayer{assessor: a, budget: budget, replans: a.waitsAlready(), proofs: map[string]*proof{}, excused: map[shortIn]int{}}
	r.playedAt = map[replay]int{}
	var worst, others []replay
	for _, sweep := range sweeps {
		for _, f := range sweep.Worst() {
			if f.mayGain {
				worst = append(worst, replay{f, f.trial})
			}
		}
		for trial := range sweep.Trials {
			for i := range sweep.Failures {
				switch f := &sweep.Failures[i]; {
				case !f.mayGain:
					r.lastChecks = append(r.lastChecks, replay{f, trial})
				case trial != f.trial:
					others = append(others, replay{f, trial})
				}
			}
		}
		for i := range sweep.Failures {
			r.failures = append(r.failures, &sweep.Failures[i])
		}
	}
	r.replays = slices.Concat(worst, others)
	return r
}

func (a *assessor) newReplayerOf(f *Failure, trials, budget int) *replayer {
	r := a.newReplayer(nil, budget)
	r.only, r.failures = f, []*Failure{f}
	for trial := range trials {
		r.replays = append(r.replays, replay{f, (f.trial + trial) % trials})
	}
	return r
}

// costOf estimates the work of one replay.
func (r *replayer) costOf(f *Failure) int { return 10 + f.Displaced + len(r.assessor.nodes)/25 }

// affordsProof reports whether the budget is enough for a few full proofs.
func (r *replayer) affordsProof() bool {
	cost := 0
	for _, each := range r.replays {
		cost += r.costOf(each.failure)
	}
	if r.replans {
		cost += r.assessor.costOfPlan(r.assessor.planned.Trials)
	}
	return 2*cost <= r.budget
}

// search returns the nodes to add, and what they leave short.
func (r *replayer) search() (answer grow.Answer, p *proof, err error) {
	for {
		problem, guide := r.problem()
		if r.assessor.slow {
			answer, err = grow.Search(problem)
		} else {
			answer, err = grow.Repair(problem, guide)
		}
		if err == nil {
			_, err = r.try(answer.Add, math.MaxInt)
		}
		if err != nil {
			return answer, nil, err
		}
		p = r.proofs[keyOf(answer.Add)]
		harmed, err := r.check(answer.Add, p)
		if err != nil || len(harmed) == 0 {
			return answer, p, err
		}
		for _, each := range r.lastChecks {
			if harmed[each.failure] {
				r.replays = append(r.replays, each)
			}
		}
		r.lastChecks = slices.DeleteFunc(r.lastChecks, func(each replay) bool { return harmed[each.failure] })
		r.latest, r.work = nil, 0
		clear(r.proofs)
	}
}

// check adds the lastChecks to a proof, and returns the failures that the new nodes make worse.
func (r *replayer) check(additions []grow.Addition, p *proof) (harmed map[*Failure]bool, err error) {
	if len(r.lastChecks) == 0 {
		return nil, nil
	}
	harmed = map[*Failure]bool{}
	_, err = r.playWith(additions, r.assessor.planned.Trials, r.lastChecks, func(_ *proof, outcome played) bool {
		if f := outcome.failure; f != nil {
			p.add(outcome)
			if outcome.gap.homeless > f.gap.homeless {
				harmed[f] = true
			}
		}
		return false
	})
	return harmed, err
}

func (r *replayer) problem() (grow.Problem, grow.Guide) {
	a := r.assessor
	guide := grow.Guide{Replay: r.replayUntilNeed, Excuse: r.excuse}
	problem := grow.Problem{Short: r.timesBefore() * a.gapBefore.homeless, Try: r.try, Spent: r.spent}
	countBeyondHelp := func(shortages []Shortage) {
		for _, s := range shortages {
			problem.BeyondHelp += s.Rejected + s.WithoutVolume + s.Lost - s.awaiting
		}
	}
	countBeyondHelp(a.waitingOrSurging())
	problem.BeyondHelp *= r.timesBefore()
	replicas, dearest := Shortfall(a.waitingOrSurging()), 0
	for _, each := range r.replays {
		// Each failure has one replay of its worst trial.
		f := each.failure
		if each.trial != f.trial {
			continue
		}
		problem.Short += f.gap.homeless
		replicas, dearest = max(replicas, f.Displaced, f.gap.homeless+a.gapBefore.homeless), max(dearest, r.costOf(f))
		guide.First = append(guide.First, f.needs)
		if !f.preempts {
			countBeyondHelp(f.Stranded)
		}
	}
	problem.BeyondHelp = max(problem.BeyondHelp, r.leftByTotal)
	if r.replans {
		dearest += a.costOfPlan(1)
	}
	if replicas > 0 {
		problem.Pools = a.poolsFor(r.only, replicas)
	}
	// Taking nodes away is of little use unless there is time for many tries.
	const fewestTries = 20
	r.tooDear = fewestTries*dearest > r.budget
	return problem, guide
}

func (r *replayer) spent() bool { return !r.assessor.slow && (r.tooDear || r.work > r.budget) }

// timesBefore is how often a replica counts that is short before any failure. Counted once, it would gain nothing
// from a node that some failure takes away again.
func (r *replayer) timesBefore() int { return max(1, len(r.failures)) }

func keyOf(additions []grow.Addition) (key string) {
	for _, add := range additions {
		key += fmt.Sprintf("%d %q,", add.Nodes, add.Like.Name)
	}
	return key
}

// try returns how many replicas have nowhere to go, summed over the failures. It stops as soon as they exceed the bound.
func (r *replayer) try(additions []grow.Addition, bound int) (int, error) {
	if known := r.proofs[keyOf(additions)]; known != nil {
		return known.homeless, nil
	}
	// Where fewer nodes are to do as well as the latest, they must do so in each failure.
	limits := r.latest
	if limits != nil && limits.homeless != bound {
		limits = nil
	}
	p, err := r.prove(additions, r.replays, func(p *proof, outcome played) bool {
		f := outcome.failure
		return p.homeless > bound || limits != nil && f != nil && outcome.gap.homeless > limits.byFailure[f].homeless
	})
	if p == nil {
		return math.MaxInt, err
	}
	return p.homeless, err
}

func (r *replayer) replayUntilNeed(additions []grow.Addition) (replayed grow.Replayed, err error) {
	// Finding enough nodes is not a matter of choice, so it leaves the budget whole.
	defer func(work int) { r.work = work }(r.work)
	r.beyondHelp = map[*Failure]int{}
	defer func() { r.beyondHelp = nil }()
	beyondHelp := true
	p, err := r.prove(additions, r.leastRecentFirst(), func(_ *proof, outcome played) bool {
		// What waits before one failure, and no new node outside it would take, is left to the total unless plans are cheap.
		leftToTotal := outcome.failure == nil && r.only != nil && r.plansAreDear()
		if outcome.needs.beyondHelp || leftToTotal {
			r.beyondHelp[outcome.failure] = outcome.gap.homeless
		}
		beyondHelp = beyondHelp && outcome.gap.homeless <= r.beyondHelp[outcome.failure]
		short := map[*model.Workload]int{}
		for _, s := range outcome.shortages {
			short[s.Workload] += s.Replicas() - s.Replaceable
		}
		isExcused := func(w *model.Workload) bool { return short[w] <= r.excused[shortIn{outcome.failure, w.Subject()}] }
		replayed.Needs = outcome.needs.all(isExcused)
		if r.only != nil {
			replayed.Needs = grow.Without(replayed.Needs, r.only.takesCopiesOf)
		}
		if replayed.Needs == nil {
			return false
		}
		replayed.Again = r.needy != nil && *r.needy == outcome.replay
		r.needy = &outcome.replay
		return true
	})
	if p != nil {
		replayed.Short, replayed.BeyondHelp = p.homeless, beyondHelp
	}
	return replayed, err
}

// leastRecentFirst orders the replays for a try with more nodes than the last. One that has passed is likely to pass again,
// so those come last, and a set of nodes that is still too small is found out early.
func (r *replayer) leastRecentFirst() []replay {
	replays := slices.Clone(r.replays)
	// The first is the one that fell short.
	slices.SortStableFunc(replays[min(1, len(replays)):], func(a, b replay) int { return r.playedAt[a] - r.playedAt[b] })
	return replays
}

func (r *replayer) excuse(plenty []grow.Addition) (excused bool, err error) {
	defer func(work int) { r.work = work }(r.work)
	_, err = r.prove(plenty, r.replays, func(_ *proof, outcome played) bool {
		if outcome.replay != *r.needy {
			return false
		}
		for _, s := range outcome.shortages {
			key, short := shortIn{outcome.failure, s.Workload.Subject()}, s.Replicas()-s.Replaceable
			needed := slices.ContainsFunc(outcome.needs.found, func(n workloadNeed) bool { return n.short == s.Workload })
			if short > r.excused[key] {
				r.excused[key], excused = short, excused || needed
			}
		}
		return true
	})
	return excused, err
}

// prove plays every replay with some new nodes. It returns nil if stop ends that early, and plays that replay first next time.
func (r *replayer) prove(additions []grow.Addition, replays []replay, stop func(*proof, played) bool) (*proof, error) {
	const manyNewNodes = 600
	newNodes := 0
	for _, add := range additions {
		newNodes += add.Nodes
	}
	// Very many new nodes make any plan dear, since each trial starts all their daemons.
	if r.replans && (r.plansAreDear() || newNodes > manyNewNodes) {
		if passes, err := r.screen(additions, stop); !passes {
			return nil, err
		}
	}
	p, err := r.playWith(additions, r.assessor.planned.Trials, replays, stop)
	if p != nil {
		r.proofs[keyOf(additions)], r.latest = p, p
	}
	return p, err
}

func (r *replayer) plansAreDear() bool {
	return r.assessor.costOfPlan(r.assessor.planned.Trials-1) > r.budget/10
}

// screen plays the first replay on a plan of one trial, which is enough to rule most sets of nodes out. That plan may place replicas
// otherwise than the whole one, so it also rules out some sets that would do. It is only for where plans are dear.
func (r *replayer) screen(additions []grow.Addition, stop func(*proof, played) bool) (passes bool, err error) {
	p, err := r.playWith(additions, 1, r.replays[:min(1, len(r.replays))], stop)
	return p != nil, err
}

func (r *replayer) playWith(additions []grow.Addition, planTrials int, replays []replay, stop func(*proof, played) bool) (*proof, error) {
	a, newNodes := r.assessor, grow.NewNodes(additions)
	r.work += 5 * len(newNodes)
	var grown *grownCluster
	var err error
	if r.replans && len(newNodes) > 0 {
		r.work += a.costOfPlan(planTrials)
		grown, err = a.replanWith(newNodes, planTrials, a.offerFor(r.only))
	} else {
		grown, err = a.addNodes(newNodes)
	}
	if err != nil {
		return nil, err
	}
	defer grown.close()
	p := newProof(r.timesBefore())
	p.add(grown.before)
	if r.replans && stop(p, grown.before) {
		return nil, nil
	}
	// same holds the failures that are known to end alike in every trial.
	same := map[*Failure]bool{}
	for i, each := range replays {
		if same[each.failure] {
			continue
		}
		if r.progress != nil {
			r.progress(i, len(replays))
		}
		outcome, err := r.play(grown, each, newNodes)
		if err != nil {
			return nil, err
		}
		p.add(outcome)
		same[each.failure] = outcome.sameInEveryTrial
		if stop(p, outcome) {
			r.moveToFront(each)
			return nil, nil
		}
	}
	return p, nil
}

func (r *replayer) moveToFront(each replay) {
	copy(r.replays[1:], r.replays[:slices.Index(r.replays, each)])
	r.replays[0] = each
}

func (r *replayer) play(grown *grownCluster, each replay, newNodes []sim.AddNode) (played, error) {
	a, f := r.assessor, each.failure
	needs := newNeedFinder(a.offerFor(f))
	_, known := r.beyondHelp[f]
	needs.beyondHelp = r.beyondHelp != nil && !known && !r.spent()
	r.plays++
	r.playedAt[each] = r.plays
	if len(newNodes) == 0 && !f.mayGain {
		// The sweep has played just this, and nothing in it waits for room.
		return played{each, f.gap, loss{shortages: f.Stranded, quorumLost: f.QuorumLost, sameInEveryTrial: true}, needs}, nil
	}
	dying := slices.Clip(f.members)
	for i, added := range newNodes {
		if value, _ := added.Node.Get(f.attribute); value == f.Name {
			dying = append(dying, engine.NodeID(len(a.nodes)+i))
		}
	}
	r.work += r.costOf(f)
	l, err := a.playLoss(grown.whatIf, dying, lossOptions{trial: each.trial, needs: needs})
	return played{each, a.gapOfShortages(l.shortages), l, needs}, err
}
