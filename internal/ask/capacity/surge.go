package capacity

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Surge is the extra replicas that every other answer was given with.
type Surge struct {
	Workloads, Placed int
	// Short are the surge replicas that do not fit even before any failure.
	Short []Shortage
}

// holdSurge has every workload that starts new replicas before it stops old ones run as many extra as it may.
// needs, if set, is shown what does not fit.
func (a *assessor) holdSurge(planned *sim.Result, whatIf *sim.WhatIf, needs *needFinder) (*Surge, error) {
	var events []sim.Event
	// runningBefore has each workload that gets extra replicas, with its count of running ones.
	runningBefore := map[*model.Workload]int{}
	owners := map[*model.Workload]*model.Workload{}
	for _, o := range planned.Outcomes {
		switch extra := o.SurgeLeft(); {
		case extra == 0:
		case o.Workload.Mode != model.PerNode:
			events = append(events, sim.Scale{Workload: o.Workload, By: extra})
			runningBefore[o.Workload] = o.Running()
		default:
			if daemons := surgeDaemons(planned, o, extra); len(daemons.Replicas) > 0 {
				events = append(events, sim.Deploy{Workload: daemons})
				runningBefore[daemons], owners[daemons] = 0, o.Workload
			}
		}
	}
	start := whatIf.Checkpoint()
	if err := whatIf.Play(sim.Conditions{}, events...); err != nil {
		return nil, err
	}
	effects := whatIf.Since(start)
	short := shortagesOf(whatIf, effects)
	// Only the plan that is reported needs messages.
	if planned == a.planned {
		for i := range short {
			short[i].Message = a.messageFor(&effects.Shortfalls[i])
		}
	}
	if needs != nil {
		needs.addEffects(effects)
	}
	surge := &Surge{Workloads: len(events), Short: worstFirst(short)}
	for i, s := range surge.Short {
		surge.Placed -= s.WithoutVolume
		surge.Short[i].Workload = cmp.Or(owners[s.Workload], s.Workload)
	}
	for w, before := range runningBefore {
		surge.Placed += max(0, whatIf.Outcome(w).Running()-before)
	}
	return surge, nil
}

// surgeDaemons returns second replicas for some of a daemon's nodes. They are a workload of their own, since a daemon cannot be scaled.
func surgeDaemons(planned *sim.Result, o *sim.Outcome, extra int) *model.Workload {
	w := o.Workload
	daemons := &model.Workload{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Source: w.Source, Owner: w.Owner, Refused: w.Refused}
	for replica := range o.PlacedReplicas() {
		if len(daemons.Replicas) < extra && !replica.Outdated {
			node := planned.Scenario().Nodes[replica.Node]
			daemons.Replicas = append(daemons.Replicas, model.Replica{Template: w.Template, Pin: node.Name, New: true})
		}
	}
	return daemons
}
