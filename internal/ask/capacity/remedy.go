package capacity

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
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
	// remedyBudget bounds a search for remedies to a few seconds. It is counted as sim.DefaultTrials counts.
	remedyBudget = 200_000_000
	// The worst ownBudgets failures of a sweep each have a budget. The rest share what the last leaves.
	ownBudgets = 3
	// mostDescribed bounds a failure's messages, since each takes a look at every node.
	mostDescribed = 50
	// Before a search gives up, it tries as many new nodes as the cluster has, or fewNewNodes if that is more.
	fewNewNodes = 1000
)

// remedySearch tries sets of new nodes against one failure.
type remedySearch struct {
	assessor *assessor
	failure  *Failure
	// trials is in the order in which they are played: those that have ruled out some nodes come first.
	trials []int
	budget *int
	// replans is set if replicas wait before the failure, so that each try takes a whole plan.
	replans bool
	// proved holds the gaps that are known in full, by the text of their additions.
	proved   map[string]gap
	progress func()
}

func (a *assessor) seekRemedies(sweep *Sweep, progress func(done, of int)) error {
	budget := 0
	replans := slices.ContainsFunc(a.waitingOrSurging(), func(s Shortage) bool { return s.Pending > 0 })
	failures := slices.DeleteFunc(sweep.Worst(), func(f *Failure) bool { return !f.Waits() })
	for i, f := range failures {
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
		f.Stranded = worstFirst(a.strandedBy(l))
		budget -= (100 + 10*len(described)) * len(a.nodes)
		s := &remedySearch{assessor: a, failure: f, budget: &budget, replans: replans, proved: map[string]gap{}, progress: func() {}}
		for trial := range sweep.Trials {
			s.trials = append(s.trials, (f.trial+trial)%sweep.Trials)
		}
		if !replans {
			s.proved[""] = f.gap
		}
		if progress != nil {
			s.progress = func() { progress(i, len(failures)) }
		}
		f.Remedy, err = s.remedy(sweep.Attribute)
		if err != nil {
			return err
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

func (s *remedySearch) remedy(swept model.Attribute) (*Remedy, error) {
	a, shortages := s.assessor, s.failure.Stranded
	if s.replans {
		shortages = slices.Concat(shortages, a.waitingOrSurging())
	}
	before, err := s.gapWith(nil, sim.MaxReplicas)
	if err != nil {
		return nil, err
	}
	problem := grow.Problem{
		Short: before.homeless, Spent: func() bool { return *s.budget <= 0 },
		Try: func(additions []grow.Addition, bound int) (int, error) {
			left, err := s.gapWith(additions, bound)
			return left.homeless, err
		},
	}
	for _, short := range shortages {
		problem.BeyondHelp += short.Rejected + short.WithoutVolume + short.Lost - short.awaiting
		if waiting := short.Pending + short.Held + short.awaiting - short.Replaceable; short.waiting != nil && waiting > 0 {
			problem.Waiting = append(problem.Waiting, grow.Demand{Shape: short.waiting.Shape, Replicas: waiting})
		}
	}
	problem.Pools = a.poolsFor(s.failure, swept, problem.Waiting, max(s.failure.Displaced, problem.Short))
	answer, err := grow.Search(problem)
	if err != nil {
		return nil, err
	}
	left := a.gapOfShortages(shortages)
	if answer.Add != nil {
		left, err = s.gapWith(answer.Add, sim.MaxReplicas)
	}
	remedy := &Remedy{
		Left: left.homeless + left.awaiting, Awaiting: left.awaiting,
		Waited: Shortfall(shortages) - Shortfall(s.failure.Stranded), Generous: answer.Generous,
	}
	for _, add := range answer.Add {
		zone := add.Like.Labels[a.planned.Scenario().Keys.Zone]
		remedy.Add = append(remedy.Add, Addition{Pool: add.Pool, Zone: zone, Like: add.Like.Name, Nodes: add.Nodes})
	}
	return remedy, err
}

// poolsFor returns the pools whose new nodes could help some replicas. Those that lost nodes come first, then the larger.
func (a *assessor) poolsFor(f *Failure, swept model.Attribute, waiting []grow.Demand, replicas int) (pools []grow.Pool) {
	failed := func(member int) bool {
		_, found := slices.BinarySearch(f.members, engine.NodeID(member))
		return found
	}
	rank := func(pool model.NodeGroup) int {
		if slices.ContainsFunc(pool.Members, failed) {
			return len(pool.Members) + len(a.nodes)
		}
		return len(pool.Members)
	}
	// A copy of a failed node has the failed label, and would die with the rest. But a node's name is its own.
	copiesFail := swept != model.NodeName && swept != model.Label(model.HostnameLabel)
	keys := grow.TopologyKeys(waiting, a.planned.Scenario().Keys.Zone)
	needs := grow.Needs{Waiting: waiting, Keys: keys, Outage: grow.OutageOf(a.planned)}
	allKinds := 0
	for _, pool := range slices.SortedStableFunc(slices.Values(a.pools), func(a, b model.NodeGroup) int { return rank(b) - rank(a) }) {
		var members []*model.Node
		for _, member := range pool.Members {
			if !copiesFail || !failed(member) {
				members = append(members, a.nodes[member])
			}
		}
		if kinds := needs.KindsAmong(members, true); kinds != nil {
			pools = append(pools, grow.Pool{Name: pool.Name, Kinds: kinds})
			allKinds += len(kinds)
		}
	}
	for i, pool := range pools {
		// However tightly the replicas are bound to one kind, a node for each is enough.
		each := min(replicas, max(len(a.nodes), fewNewNodes)/allKinds)
		pools[i].Most = max(each, 1) * len(pool.Kinds)
	}
	return pools
}

// gapWith plays the failure with some new nodes. It may give up as soon as the replicas with nowhere to go exceed the bound.
func (s *remedySearch) gapWith(additions []grow.Addition, bound int) (left gap, err error) {
	key := ""
	for _, add := range additions {
		key += fmt.Sprintf("%d %q,", add.Nodes, add.Like.Name)
	}
	if known, found := s.proved[key]; found {
		return known, nil
	}
	s.progress()
	if s.replans {
		left, err = s.replan(grow.NewNodes(additions), bound)
	} else {
		left, err = s.worstTrial(s.assessor.whatIf, grow.NewNodes(additions), bound)
	}
	if err == nil && left.homeless <= bound {
		s.proved[key] = left
	}
	return left, err
}

func (s *remedySearch) worstTrial(whatIf *sim.WhatIf, newNodes []sim.AddNode, bound int) (worst gap, err error) {
	a := s.assessor
	defer whatIf.Rollback(whatIf.Checkpoint())
	if len(newNodes) > 0 {
		events := make([]sim.Event, len(newNodes))
		for i, event := range newNodes {
			events[i] = event
		}
		// This is a play of its own, since a daemon that does not fit on a new node was never running, and so is not missed.
		if err := whatIf.Play(sim.Conditions{}, events...); err != nil {
			return gap{}, err
		}
	}
	for i, trial := range s.trials {
		l, err := a.playLoss(whatIf, s.failure.members, lossOptions{trial: trial})
		if err != nil {
			return gap{}, err
		}
		worst = worst.worst(a.gapOfShortages(l.shortages))
		// Adding nodes and drawing new ties cost about as much as a hundred shapes.
		shapes := 100 + min(len(l.displaced), len(a.planned.Outcomes))
		*s.budget -= shapes*(len(a.nodes)+len(newNodes)) + 100*len(l.displaced)
		if worst.homeless > bound {
			copy(s.trials[1:], s.trials[:i])
			s.trials[0] = trial
			break
		}
	}
	return worst, nil
}

// replan plans everything again with the new nodes, and then has the failure happen.
func (s *remedySearch) replan(newNodes []sim.AddNode, bound int) (gap, error) {
	a := s.assessor
	cost := (100 + min(s.failure.Displaced, len(a.planned.Outcomes))) * (len(a.nodes) + len(newNodes))
	for _, o := range a.planned.Outcomes {
		cost += 100 * o.Desired
	}
	const fewestTries = 100
	variation := sim.Variation{Trials: max(1, min(a.planned.Trials, remedyBudget/fewestTries/cost)), NodeDeletion: true}
	*s.budget -= variation.Trials * cost
	// A plan holds no surge, so with one the failure is played on top of the plan.
	if a.surge == nil {
		variation.AlsoLose = s.failure.members
	}
	enlarged, err := a.planned.ReplanWith(a.ctx, grow.WithNodes(a.planned.Scenario(), newNodes), variation)
	if err != nil {
		return gap{}, err
	}
	total := a.gapOfPlan(enlarged)
	if a.surge == nil {
		return total, nil
	}
	whatIf := enlarged.BeginWhatIf(a.ctx)
	defer whatIf.Close()
	surge, err := a.holdSurge(enlarged, whatIf, nil)
	if err != nil {
		return gap{}, err
	}
	lost, err := s.worstTrial(whatIf, nil, bound)
	return total.plus(a.gapOfShortages(surge.Short)).plus(lost), err
}
