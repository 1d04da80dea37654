package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// This file plays node autoscalers. When a trial leaves replicas waiting for which they would add nodes, the plan starts again with
// those nodes arriving at that point. So the nodes of a result are enough for every trial, and the controllers have proved that.

// Bounds on the work for one plan. Past them, what still waits is a gap.
const (
	mostRestarts = 40
	mostNewNodes = 5000
)

// needsNodes is the error of a plan that must start again, with another scenario.
type needsNodes struct{ scenario *model.Scenario }

func (*needsNodes) Error() string { return "an autoscaler adds nodes" }

// runWithAutoscalers starts a plan again until no trial leaves anything for the autoscalers to do.
func runWithAutoscalers(ctx context.Context, scenario *model.Scenario, options Options) (*Result, error) {
	var autoscalers *autoscale.Autoscalers
	for restarts := 0; ; restarts++ {
		p := &planner{scenario: scenario, options: options, autoscalers: autoscalers, mayBuy: options.Autoscale && restarts < mostRestarts}
		result, err := p.run(ctx)
		more, restart := errors.AsType[*needsNodes](err)
		if !restart {
			return result, err
		}
		scenario, options.base, options.steady, autoscalers = more.scenario, nil, nil, p.autoscalers
	}
}

func (p *planner) ensureAutoscalers() *autoscale.Autoscalers {
	if p.autoscalers == nil {
		p.autoscalers = autoscale.New(p.scenario)
	}
	return p.autoscalers
}

// stateAt is the cluster as the autoscalers see it in some phase.
func (p *planner) stateAt(t *controlplane.Trial, phase model.Phase) autoscale.State {
	state := autoscale.State{Cluster: t.Cluster}
	for _, node := range t.Nodes {
		if node.Arrival != nil && node.Arrival.Phase <= phase {
			state.Added = append(state.Added, node)
		}
	}
	if phase >= model.LosingNodes {
		state.Lost = p.options.Lose
	}
	return state
}

func waitingIn(workloads ...*controlplane.WorkloadState) (waiting []autoscale.Replica) {
	for _, ws := range workloads {
		if len(ws.WaitingReplicas()) == 0 {
			continue
		}
		for _, rep := range ws.Waiting() {
			if autoscale.CanUseNewNode(rep.Template.Shape) {
				waiting = append(waiting, forAutoscaler(rep))
			}
		}
	}
	return waiting
}

func forAutoscaler(rep *controlplane.Replica) autoscale.Replica {
	r := autoscale.Replica{Template: rep.Template}
	if listed := rep.Listed; listed != nil && listed.Fault != nil && !listed.Fault.FilesMayCure {
		r.Waited = listed.Fault.Seconds
	}
	return r
}

// scaleUp returns a needsNodes if the autoscalers add nodes for what waits at the end of a phase.
func (p *planner) scaleUp(ctx context.Context, t *controlplane.Trial, number int, phase model.Phase) error {
	if !p.mayBuy || !p.scenario.Autoscales() {
		return nil
	}
	waiting := waitingIn(t.Workloads...)
	if waiting == nil {
		return nil
	}
	state := p.stateAt(t, phase)
	nodes := p.ensureAutoscalers().Buy(ctx, state, waiting)
	if nodes == nil {
		return nil
	}
	w := &WhatIf{session: t.OpenSession(ctx, nil), planner: p}
	defer w.Close()
	added, err := w.addInRounds(ctx, Conditions{Trial: number}, state, nodes, func() []autoscale.Replica { return waitingIn(t.Workloads...) })
	return cmp.Or(err, p.restartWith(added, phase))
}

// addInRounds adds some nodes, and then those that are bought for what still waits, for as long as that places anything.
// A rollout or an ordered StatefulSet has few replicas waiting at a time. It returns the nodes of each round.
func (w *WhatIf) addInRounds(
	ctx context.Context, c Conditions, state autoscale.State, nodes []*model.Node, waiting func() []autoscale.Replica,
) (rounds [][]*model.Node, err error) {
	for nodes != nil && len(state.Added) < mostNewNodes {
		nodes = nodes[:min(len(nodes), mostNewNodes-len(state.Added))]
		before, first := w.Checkpoint(), len(w.session.Trial.Nodes)
		var events []Event
		for _, node := range nodes {
			events = append(events, AddNode{Node: node, Like: node.Arrival.Like})
		}
		if err := w.Play(c, events...); err != nil {
			return nil, err
		}
		helps := nodes[0].Arrival.Launching
		for i := range nodes {
			helps = helps || w.session.HasWorkOn(engine.NodeID(first+i))
		}
		if !helps {
			w.Rollback(before)
			break
		}
		rounds, state.Added = append(rounds, nodes), append(state.Added, nodes...)
		nodes = nil
		if left := waiting(); left != nil {
			nodes = w.planner.autoscalers.Buy(ctx, state, left)
		}
	}
	return rounds, nil
}

// scaleUpForHooks is scaleUp for the hooks of one phase. Each had the cluster to itself, at a time that has passed.
func (p *planner) scaleUpForHooks(ctx context.Context, t *controlplane.Trial, phase model.Phase) error {
	if !p.mayBuy || !p.scenario.Autoscales() {
		return nil
	}
	for i, w := range p.scenario.Workloads {
		if !w.Hook.Runs() || w.Hook.Before != (phase == model.HooksBefore) {
			continue
		}
		var nodes []*model.Node
		if waiting := waitingIn(t.Reported(i)); waiting != nil {
			t.Cluster.AtMark(t.Reported(i).Waiting()[0].Before, func() { nodes = p.ensureAutoscalers().Buy(ctx, p.stateAt(t, phase), waiting) })
		}
		if nodes != nil {
			return p.restartWith([][]*model.Node{nodes}, phase)
		}
	}
	return nil
}

// restartWith returns nil if there are no rounds. The nodes of later phases are dropped, since less may wait by then.
func (p *planner) restartWith(rounds [][]*model.Node, phase model.Phase) error {
	if rounds == nil {
		return nil
	}
	grown := *p.scenario
	grown.Nodes = slices.DeleteFunc(slices.Clone(grown.Nodes), func(n *model.Node) bool { return n.Arrival != nil && n.Arrival.Phase > phase })
	round := 0
	for _, node := range grown.Nodes {
		if node.Arrival != nil {
			round = max(round, node.Arrival.Round)
		}
	}
	for _, nodes := range rounds {
		round++
		for _, node := range nodes {
			node.Arrival.Phase, node.Arrival.Round = phase, round
		}
		grown.Nodes = append(grown.Nodes, nodes...)
	}
	return &needsNodes{&grown}
}
