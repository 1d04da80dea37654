package capacity

import (
	"fmt"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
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

const (
	// remedyBudget bounds a search for remedies to a few seconds. Its unit is that of
	// plan.DefaultTrials: one node, looked at for one shape.
	remedyBudget = 200_000_000
	// The worst ownBudgets failures of a sweep each have a budget. The rest share what the last leaves.
	ownBudgets = 3
	// mostDescribed bounds a failure's messages, since each takes a look at every node.
	mostDescribed = 50
	// Before a search gives up, it tries as many new nodes as the cluster has, or fewSpares if that is more.
	fewSpares = 1000
)

// search looks for the remedy of one failure.
type search struct {
	*assessor
	failure *Failure
	trials  int
	budget  *int
	// pools holds the kinds of node that could help, by pool, the likeliest pool first.
	pools [][]*prototype
	// replans is set if replicas wait before the failure, so that each try takes a whole plan.
	replans bool
	err     error
}

func (a *assessor) seekRemedies(sweep *Sweep) error {
	budget := 0
	replans := slices.ContainsFunc(a.waitingOrSurging(), func(s Shortage) bool { return s.Pending > 0 })
	for i, f := range slices.DeleteFunc(sweep.Worst(), func(f *Failure) bool { return !f.Waits() }) {
		if i < ownBudgets {
			budget = remedyBudget
		} else if budget <= 0 {
			return nil
		}
		described := f.Stranded[:min(len(f.Stranded), mostDescribed)]
		l, err := a.playLoss(a.whatIf, f.members, lossOptions{trial: f.trial, describes: func(w *model.Workload) bool {
			return slices.ContainsFunc(described, func(short Shortage) bool { return short.Workload == w })
		}})
		if err != nil {
			return err
		}
		f.Stranded = a.strandedBy(l)
		s := &search{assessor: a, failure: f, trials: sweep.Trials, budget: &budget, replans: replans}
		s.pools = a.prototypes(f, sweep.Attribute)
		budget -= (100 + 10*len(described)) * len(a.nodes)
		f.Remedy = s.remedy()
		if s.err != nil {
			return s.err
		}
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

// shortages is all that the search is to make up for.
func (s *search) shortages() []Shortage {
	if s.replans {
		return slices.Concat(s.failure.Stranded, s.waitingOrSurging())
	}
	return s.failure.Stranded
}

// shortfall counts the replicas with nowhere to go, given the prototypes' present counts.
// It may give up as soon as they exceed the bound.
func (s *search) shortfall(bound int) int { return s.gap(bound).homeless }

func (s *search) gap(bound int) gap {
	var spares []sim.AddNode
	for _, p := range slices.Concat(s.pools...) {
		for range p.count {
			spares = append(spares, sim.AddNode{Node: nodepool.NewNodeLike(s.nodes[p.like], fmt.Sprintf("new node %d", len(spares)+1)), Like: s.nodes[p.like].Name})
		}
	}
	if s.replans {
		return s.replan(spares, bound)
	}
	return s.fail(s.whatIf, spares, bound)
}

// fail plays the failure out, and returns the most that any trial strands.
func (s *search) fail(whatIf *sim.WhatIf, spares []sim.AddNode, bound int) (worst gap) {
	for i := 0; i < s.trials && worst.homeless <= bound; i++ {
		l, err := s.playLoss(whatIf, s.failure.members, lossOptions{trial: (s.failure.trial + i) % s.trials, newNodes: spares})
		if err != nil {
			s.err = err
			break
		}
		worst = worst.worst(s.gapOfShortages(l.shortages))
		// New nodes cost a new index, which is about as much as a hundred shapes.
		shapes := 100 + min(l.displaced, len(s.planned.Outcomes))
		*s.budget -= shapes*(len(s.nodes)+len(spares)) + 100*l.displaced
	}
	return worst
}

// replan plans everything again with the spares, and then has the failure happen.
func (s *search) replan(spares []sim.AddNode, bound int) gap {
	cost := (100 + min(s.failure.Displaced, len(s.planned.Outcomes))) * (len(s.nodes) + len(spares))
	for _, o := range s.planned.Outcomes {
		cost += 100 * o.Desired
	}
	const fewestTries = 100
	trials := max(1, min(s.planned.Trials, remedyBudget/fewestTries/cost))
	*s.budget -= trials * cost
	lose := s.failure.members
	if s.surge != nil {
		// A plan holds no surge, so the failure is played out on top of it.
		lose = nil
	}
	enlarged, err := s.planned.Enlarged(s.ctx, spares, lose, trials)
	if err != nil {
		s.err = err
		return gap{}
	}
	total := s.gapOfPlan(enlarged)
	if s.surge == nil {
		return total
	}
	whatIf := enlarged.BeginWhatIf(s.ctx)
	defer whatIf.Close()
	surge, err := s.holdSurge(enlarged, whatIf, nil)
	if err != nil {
		s.err = err
		return gap{}
	}
	total = total.plus(s.gapOfShortages(surge.Short))
	return total.plus(s.fail(whatIf, nil, bound))
}

// grow doubles the nodes of every kind for as long as that helps. It returns the least
// shortfall, and how many of each kind gave it.
func (s *search) grow(all []*prototype) (best, enough int) {
	best = s.shortfall(sim.MaxReplicas)
	beyondHelp := 0
	for _, short := range s.shortages() {
		beyondHelp += short.Rejected
		if short.Fate != sim.AwaitsNode {
			beyondHelp += short.Lost
		}
	}
	ample := min(max(s.failure.Displaced, best), max(len(s.nodes), fewSpares)/max(len(all), 1))
	for each := 1; best > 0 && len(all) > 0; each *= 2 {
		deal(all, each*len(all))
		left := s.shortfall(best - 1)
		// A few more may do nothing where many would: a gang needs room for all, and
		// small replicas can take the empty nodes before a big one comes.
		if left >= best && best > beyondHelp && each < ample {
			each = ample
			deal(all, each*len(all))
			left = s.shortfall(best - 1)
		}
		if left >= best {
			break
		}
		best, enough = left, each
	}
	return best, enough
}

// remedy adds as many nodes as help, and then takes away all that it can.
func (s *search) remedy() *Remedy {
	all := slices.Concat(s.pools...)
	best, enough := s.grow(all)
	remedy := &Remedy{Waited: Shortfall(s.shortages()) - Shortfall(s.failure.Stranded)}
	if enough == 0 {
		left := s.gapOfShortages(s.shortages())
		remedy.Left, remedy.Awaiting = left.homeless+left.awaiting, left.awaiting
		return remedy
	}
	// least sets the smallest figure, of at most most, that does as well.
	least := func(most int, set func(int)) {
		set(sort.Search(most, func(n int) bool {
			if *s.budget <= 0 {
				remedy.Generous = true
				return false
			}
			set(n)
			return s.shortfall(best) <= best
		}))
	}
	least(len(s.pools), func(pools int) {
		deal(all, 0)
		for _, pool := range s.pools[:pools] {
			deal(pool, enough*len(pool))
		}
	})
	for _, pool := range slices.Backward(s.pools) {
		least(pool[0].count*len(pool), func(nodes int) { deal(pool, nodes) })
		if len(pool) == 1 {
			continue
		}
		for _, p := range pool {
			least(p.count, func(nodes int) { p.count = nodes })
		}
	}
	left := s.gap(sim.MaxReplicas)
	remedy.Left, remedy.Awaiting = left.homeless+left.awaiting, left.awaiting
	for _, p := range all {
		if like := s.nodes[p.like]; p.count > 0 {
			remedy.Add = append(remedy.Add, Addition{Pool: p.pool, Zone: like.Labels[s.planned.Scenario().Keys.Zone], Like: like.Name, Nodes: p.count})
		}
	}
	return remedy
}

// deal shares some nodes out evenly.
func deal(prototypes []*prototype, nodes int) {
	for i, p := range prototypes {
		p.count = (nodes + len(prototypes) - 1 - i) / len(prototypes)
	}
}
