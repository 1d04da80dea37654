package removal

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/drain"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// proof is what came of removing some nodes together.
type proof struct {
	nodes []engine.NodeID
	gone  []bool // by node
	// troubles are those of the first trial that had any.
	troubles []trouble
	// work is what its trials took, as search.work counts it.
	trials, work int
	// drain describes the first trial.
	drain *api.Drain
	notes note.List
}

func (p *proof) passed() bool { return len(p.troubles) == 0 }

// mostTroubles is enough to tell which kinds of node have to be put back.
const mostTroubles = 40

// prove replays the drain of some nodes in every trial, removes them and plays the failures. It then plans as if they had never been there.
func (s *search) prove(ids []engine.NodeID) (*proof, error) {
	s.proofs++
	if s.Progress != nil {
		s.Progress(s.proofs)
	}
	p := &proof{nodes: s.inOrder(ids), gone: make([]bool, len(s.nodes))}
	for _, id := range p.nodes {
		p.gone[id] = true
	}
	if missing := guard.Missing(s.presences, s.without(ids)); missing != nil {
		p.troubles = []trouble{{guard.Obstacle{Cause: api.KeptRules, Reason: missing.Reason()}, noNode, shapeOf(missing.Workload)}}
		return p, nil
	}
	if p.troubles = s.belowMinSize(ids); !p.passed() {
		return p, nil
	}
	// In a large cluster the one plan is much the quicker way to fail. The drains give the better reasons.
	steps := []func(*proof) error{s.replayDrains, s.compareWithout}
	if len(s.nodes) > manyNodes && s.deployWork == 0 {
		slices.Reverse(steps)
	}
	before := s.work
	err := steps[0](p)
	if err == nil && p.passed() {
		err = steps[1](p)
	}
	p.work = s.work - before
	return p, err
}

// extend plays the further trials that search.trials asks of a proof which has passed.
func (s *search) extend(p *proof) error {
	if err := s.replayDrains(p); err != nil || !p.passed() || s.deployWork == 0 {
		return err
	}
	return s.compareWithout(p)
}

// replayDrains goes on from the trials that a proof has had.
func (s *search) replayDrains(p *proof) error {
	var names []string
	for _, id := range p.nodes {
		names = append(names, s.nodes[id].Name)
	}
	var failed error
	options := drain.Options{Trials: cmp.Or(s.trials, s.planned.Options().Trials), Platform: s.Platform}
	err := drain.EachTrial(s.ctx, s.planned, names, p.trials, options, func(end drain.TrialEnd) bool {
		failed = s.judgeTrial(p, end)
		return failed == nil && p.passed()
	})
	return cmp.Or(err, failed)
}

func (s *search) judgeTrial(p *proof, end drain.TrialEnd) error {
	d, whatIf := end.Document, end.WhatIf
	s.work += 20 + len(s.nodes) + len(s.planned.Outcomes) + s.deployWork
	for _, step := range d.Steps {
		s.work += 2 * len(step.Moves)
	}
	p.trials++
	p.notes.Add(end.Notes...)
	if p.drain == nil {
		p.drain = d
	}
	p.troubles = s.troublesOf(whatIf.Since(end.Start), p.gone, mostTroubles)
	s.addStepTroubles(p, d)
	if !p.passed() {
		return nil
	}
	if err := whatIf.Play(sim.Conditions{Trial: end.Number}, sim.RemoveNodes(p.nodes)); err != nil {
		return err
	}
	p.troubles = s.troublesOf(whatIf.Since(end.Start), p.gone, mostTroubles)
	if !p.passed() {
		return nil
	}
	return s.judgeFailures(p, whatIf, end.Number, s.movesOntoNeededNode(d))
}

// addStepTroubles adds those that one node is to blame for.
func (s *search) addStepTroubles(p *proof, d *api.Drain) {
	for at, step := range d.Steps {
		add := func(obstacle guard.Obstacle) {
			p.troubles = append(p.troubles, trouble{Obstacle: obstacle, node: p.nodes[at]})
		}
		for _, blocker := range step.Blockers {
			if blocker.Cause != api.NoRoom {
				add(obstacleOf(blocker))
			}
		}
		for _, move := range step.Moves {
			if to, placed := s.planned.Cluster.Lookup(move.To); placed && p.gone[to] && !s.planned.Scenario().Behaviour.DrainStopsAll {
				add(comesBack(move.Owner()))
			} else if placed && move.Waits {
				add(because(api.KeptRoom, "%s would have to wait for room.", move.Owner().Path()))
			}
		}
	}
	if !p.passed() {
		return
	}
	// The drain knows of harm that leaves no workload short, such as a replacement that never starts.
	for _, stranded := range d.Stranded {
		obstacle := because(api.KeptRules, "%s would not run as it does now. %s", stranded.Path(), stranded.Message)
		p.troubles = append(p.troubles, trouble{Obstacle: obstacle, node: s.firstLeftBy(d, stranded.Object, p)})
	}
	if p.passed() && len(d.Blockers) > 0 {
		p.troubles = []trouble{{Obstacle: obstacleOf(d.Blockers[0]), node: noNode}}
	}
}

func (s *search) firstLeftBy(d *api.Drain, workload api.Object, p *proof) engine.NodeID {
	for at, step := range d.Steps {
		if slices.ContainsFunc(step.Moves, func(m api.Move) bool { return m.Owner() == workload }) {
			return p.nodes[at]
		}
	}
	return noNode
}

func obstacleOf(blocker api.Blocker) guard.Obstacle {
	switch {
	case blocker.Budget != "":
		return because(api.KeptBudget, "%s cannot be evicted. %s", blocker.Owner().Path(), blocker.Reason)
	case blocker.Cause == api.NoController:
		return because(api.KeptNoController, "%s cannot move, since nothing would create it again.", blocker.Owner().Path())
	}
	return because(api.KeptDown, "%s", blocker.Reason)
}

// compareWithout plans with the nodes gone before the deploy, and all their replicas waiting at once. Nothing may be worse for that.
func (s *search) compareWithout(p *proof) error {
	scenario := withoutNodes(s.planned.Scenario(), s.without(p.nodes))
	if s.Renumber != nil {
		scenario.Nodes = s.Renumber(scenario.Nodes)
	}
	// The drains have been played in every trial. Only a deploy makes this plan's other trials tell more.
	trials := 1
	if s.deployWork > 0 {
		trials = max(s.trials, s.planned.Trials)
	}
	after, err := s.planned.ReplanWith(s.ctx, scenario, sim.Variation{Trials: trials})
	if err != nil {
		return err
	}
	s.work += trials*(20+s.deployWork) + len(s.planned.Outcomes)
	for _, harm := range compare.Harms(s.planned, after) {
		w := harm.Before.Workload
		obstacle := because(api.KeptRoom, "The nodes that stay would not always have room for %s.", w.Object().Path())
		if len(harm.Faults) > 0 {
			obstacle = because(api.KeptRules, "%s would not run as it does now. %s", w.Object().Path(), harm.Faults[0].Cause)
		}
		if len(p.troubles) < mostTroubles {
			p.troubles = append(p.troubles, trouble{obstacle, noNode, shapeOf(w)})
		}
	}
	return nil
}

// withoutNodes returns a scenario with only some of its nodes. The replicas of the others wait, and their daemons are gone.
func withoutNodes(scenario *model.Scenario, remaining []*model.Node) *model.Scenario {
	gone := map[string]bool{}
	for _, node := range scenario.Nodes {
		gone[node.Name] = true
	}
	for _, node := range remaining {
		delete(gone, node.Name)
	}
	smaller, quotas := *scenario, budget.NewLedger(scenario.Quotas)
	smaller.Nodes, smaller.Workloads, smaller.Quotas = remaining, slices.Clone(scenario.Workloads), quotas
	isThere := func(r model.Replica) bool { return gone[r.Node] || gone[r.Pin] }
	for at, original := range scenario.Workloads {
		if !slices.ContainsFunc(original.Replicas, isThere) {
			continue
		}
		w := *original
		w.Replicas = nil
		for _, replica := range original.Replicas {
			shape := replica.Template.Shape
			switch {
			case !isThere(replica):
				w.Replicas = append(w.Replicas, replica)
			case !guard.IsDaemon(&w, shape) && !shape.Terminating:
				replica.Node, replica.Fault, replica.Devices, replica.DeviceTainted = "", nil, nil, false
				w.Replicas = append(w.Replicas, replica)
			case !replica.New:
				quotas.Add(replica.Template.Charges, -1)
			}
		}
		smaller.Workloads[at] = &w
	}
	return &smaller
}
