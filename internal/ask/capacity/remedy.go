package capacity

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Remedy is the nodes that would close a failure's gap. It is proved by playing the
// failure out again with them, in every trial, after they have started their daemons.
// The replicas that waited before the failure would take the new room first, so they count too.
type Remedy struct {
	// Add is empty if no number of nodes helps.
	Add []Addition
	// Left counts the replicas that are stranded even so, and that no more nodes would help.
	Left int
	// Awaiting counts those of them that wait only for a dead Node to be deleted.
	Awaiting int
	// Waited counts the replicas that were short before the failure, and that the search took in.
	Waited int
	// Generous is set if the search was cut short, so that fewer nodes may do.
	Generous bool
}

// Addition is new nodes for one pool, each a clone of its member Like.
type Addition struct {
	Pool, Zone, Like string
	Nodes            int
}

// Total is one remedy for every failure of every sweep. New nodes die with the domain that they are in.
// Its Left is that of the failure which leaves most.
type Total struct {
	Remedy
	// BeyondHelp has each workload that is short even so, the worst first.
	BeyondHelp []Unhelped
	// QuorumLost has the failures that cost a swarm its quorum even so.
	QuorumLost []string
}

// Unhelped is a workload that no number of nodes helps, in the failure that leaves it shortest.
type Unhelped struct {
	Workload *model.Workload
	Replicas int
	// Lose is that failure's selector. It is empty if the workload is as short without any.
	Lose     string
	Obstacle api.Obstacle
}

// Budgets count work as replayer.work does. They bound only the work that may make a remedy smaller.
const (
	// searchBudget is about a fifth of a second.
	searchBudget = 30_000
	// The worst ownBudgets failures of a sweep each have a searchBudget. The rest share sharedBudget.
	ownBudgets   = 3
	sharedBudget = 100_000
)

// seekRemedies finds the total first. A failure that is too big for a search of its own, or too mild, then has its part of that.
func (a *assessor) seekRemedies(result *Result, options Options) error {
	for i := range result.Sweeps {
		if err := a.describeWorst(&result.Sweeps[i]); err != nil {
			return err
		}
	}
	// What replays with other nodes have to say is not about this cluster.
	a.notes = slices.Clone(a.whatIf.Notes())
	if options.SkipRemedies {
		return nil
	}
	all := a.newReplayer(result.Sweeps, searchBudget)
	all.replans = all.replans || slices.ContainsFunc(a.planned.Outcomes, (*sim.Outcome).PlacesAny)
	all.progress = options.RemedyProgress
	answer, total, err := all.search()
	if err != nil {
		return err
	}
	result.Remedy = a.totalOf(answer, total, all.failures)
	for _, sweep := range result.Sweeps {
		shared := sharedBudget
		for i, f := range slices.DeleteFunc(sweep.Worst(), func(f *Failure) bool { return !f.Waits() }) {
			own := a.newReplayerOf(f, sweep.Trials, searchBudget)
			own.leftByTotal = total.before.homeless + total.byFailure[f].homeless
			if i >= ownBudgets {
				own.budget = min(shared, searchBudget)
			}
			if !own.affordsProof() && !a.slow {
				f.Remedy = a.partOf(answer, total, f, all.replans)
				continue
			}
			answer, proof, err := own.search()
			if err != nil {
				return err
			}
			f.Remedy = a.remedyOf(answer, proof, proof.byFailure[f])
			shared -= own.work
		}
	}
	for _, n := range a.whatIf.Notes()[len(a.notes):] {
		if n.Kind == note.DeadNodeDeleted {
			a.notes = append(a.notes, n)
		}
	}
	return nil
}

// describeWorst plays a sweep's worst failures again, for their messages and for what they need.
func (a *assessor) describeWorst(sweep *Sweep) error {
	const budget = 5 * searchBudget
	work := 0
	for i, f := range slices.DeleteFunc(sweep.Worst(), func(f *Failure) bool { return !f.Waits() }) {
		if i >= ownBudgets && work > budget {
			break
		}
		if !f.described {
			needs := newNeedFinder(a.offerFor(f))
			l, err := a.playLoss(a.whatIf, f.members, lossOptions{trial: f.trial, describes: true, needs: needs})
			if err != nil {
				return err
			}
			f.Stranded, f.needs = worstFirst(a.strandedBy(l)), needs.all(nil)
		}
		work += f.Displaced + min(len(f.Stranded), mostDescribed)*len(a.nodes)/50
	}
	return nil
}

// waitingOrSurging is all that is short before any failure.
func (a *assessor) waitingOrSurging() []Shortage {
	if a.surge == nil {
		return a.waiting
	}
	return slices.Concat(a.waiting, a.surge.Short)
}

// waitsAlready reports whether replicas lack a node before any failure.
func (a *assessor) waitsAlready() bool {
	return slices.ContainsFunc(a.waitingOrSurging(), func(s Shortage) bool { return s.Pending > 0 })
}

func (a *assessor) remedyOf(answer grow.Answer, p *proof, left gap) *Remedy {
	waited := 0
	if a.waitsAlready() {
		left, waited = left.plus(p.before), Shortfall(a.waitingOrSurging())
	}
	remedy := &Remedy{Left: left.homeless + left.awaiting, Awaiting: left.awaiting, Waited: waited, Generous: answer.Generous}
	for _, add := range answer.Add {
		zone := add.Like.Labels[a.planned.Scenario().Keys.Zone]
		remedy.Add = append(remedy.Add, Addition{Pool: add.Pool, Zone: zone, Like: add.Like.Name, Nodes: add.Nodes})
	}
	return remedy
}

// partOf returns one failure's remedy from the total. The new nodes that die in it can go, unless a new plan has put replicas on them.
func (a *assessor) partOf(total grow.Answer, p *proof, f *Failure, replanned bool) *Remedy {
	part := grow.Answer{Generous: true}
	if p.byFailure[f].homeless < f.gap.homeless || a.waitsAlready() {
		needless := func(add grow.Addition) bool { return !replanned && f.takesCopiesOf(add.Like) }
		part.Add = slices.DeleteFunc(slices.Clone(total.Add), needless)
	}
	return a.remedyOf(part, p, p.byFailure[f])
}

func (a *assessor) totalOf(answer grow.Answer, p *proof, failures []*Failure) *Total {
	// The failure that strands most need not be the one that does so once the dead Nodes are deleted.
	homeless, stranded := 0, 0
	for _, left := range p.byFailure {
		homeless, stranded = max(homeless, left.homeless), max(stranded, left.homeless+left.awaiting)
	}
	total := &Total{Remedy: *a.remedyOf(answer, p, gap{homeless, stranded - homeless})}
	if !a.waitsAlready() {
		total.Left += p.before.homeless + p.before.awaiting
		total.Awaiting += p.before.awaiting
	}
	for _, unhelped := range p.unhelped {
		total.BeyondHelp = append(total.BeyondHelp, unhelped)
	}
	slices.SortFunc(total.BeyondHelp, func(x, y Unhelped) int {
		return cmp.Or(y.Replicas-x.Replicas, compareWorkloads(x.Workload, y.Workload))
	})
	for _, f := range failures {
		if p.quorumLost[f] {
			total.QuorumLost = append(total.QuorumLost, f.Lose)
		}
	}
	return total
}
