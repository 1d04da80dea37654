package capacity

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// grownCluster is the cluster with some new nodes, ready for a failure. The new nodes' ids follow those of the others.
type grownCluster struct {
	whatIf *sim.WhatIf
	// before is what is short without any failure.
	before played
	close  func()
}

// addNodes leaves every replica where the plan has it.
func (a *assessor) addNodes(newNodes []sim.AddNode) (*grownCluster, error) {
	start := a.whatIf.Checkpoint()
	grown := &grownCluster{whatIf: a.whatIf, close: func() { a.whatIf.Rollback(start) }}
	grown.before = played{gap: a.gapBefore, loss: loss{shortages: a.waitingOrSurging()}, needs: a.needsBefore}
	if len(newNodes) == 0 {
		return grown, nil
	}
	events := make([]sim.Event, len(newNodes))
	for i, event := range newNodes {
		events[i] = event
	}
	// This is a play of its own, since a daemon that does not fit on a new node was never running, and so is not missed.
	return grown, a.whatIf.Play(sim.Conditions{}, events...)
}

// replanWith plans everything again, as if the new nodes had been there from the start. It ends the cluster that it returned before.
func (a *assessor) replanWith(newNodes []sim.AddNode, trials int, offer func() *grow.Offer) (*grownCluster, error) {
	scenario := grow.WithNodes(a.planned.Scenario(), newNodes)
	replan := a.replanner.PlanWith
	if a.slow {
		replan = a.planned.ReplanWith
	}
	enlarged, err := replan(a.ctx, scenario, sim.Variation{Trials: trials, NodeDeletion: true})
	if err != nil {
		return nil, err
	}
	before := played{loss: loss{shortages: a.shortagesOfPlan(enlarged)}, needs: newNeedFinder(offer)}
	before.needs.addPlan(enlarged)
	whatIf := enlarged.BeginWhatIf(a.ctx)
	surge, err := a.prepare(enlarged, whatIf, a.surge != nil, before.needs)
	if surge != nil {
		before.shortages = append(before.shortages, surge.Short...)
	}
	before.gap = a.gapOfShortages(before.shortages)
	// Nothing reads this plan again, so nothing need be undone.
	return &grownCluster{whatIf: whatIf, before: before, close: func() {}}, err
}

// prepare plays what comes between a plan and every question: the surge, if that is asked for, and the deletion of dead Nodes.
func (a *assessor) prepare(planned *sim.Result, whatIf *sim.WhatIf, surges bool, needs *needFinder) (surge *Surge, err error) {
	if surges {
		surge, err = a.holdSurge(planned, whatIf, needs)
		if err != nil {
			return nil, err
		}
	}
	// Where the user accepts that dead Nodes are deleted, the replacements that follow take room too.
	cured := func(o *sim.Outcome) bool { return o.CuredByNodeDeletion() && a.assumesDeletion(o.Workload) }
	if slices.ContainsFunc(planned.Outcomes, cured) {
		err = whatIf.Play(sim.Conditions{}, sim.RemoveNodes(whatIf.DeadNodes()))
	}
	return surge, err
}

// costOfPlan estimates the work of planning everything again, in the measure of replayer.work.
func (a *assessor) costOfPlan(trials int) int {
	listed, placed := 0, 0
	for _, o := range a.planned.Outcomes {
		listed += len(o.Workload.Replicas)
		placed += max(0, o.Desired-len(o.Workload.Replicas)) + o.Workload.Outdated()
	}
	return listed/4 + trials*(10+placed/2+listed/100)
}
