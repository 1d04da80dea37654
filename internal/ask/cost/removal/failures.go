package removal

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// failureCounts has the most replicas of each workload that any failure of each kind leaves without a node.
type failureCounts map[workloadInFailure]int

type workloadInFailure struct {
	workload  *model.Workload
	attribute model.Attribute
}

// waiting leaves out the replicas that go with their node wherever they are, as a bare pod does.
func waiting(st guard.Stranded) int { return st.Pending + st.Held + st.Rejected + st.WithoutVolume }

// keepNeededNodes keeps those whose room a replica lacks already, as things stand or in a failure.
func (s *search) keepNeededNodes() error {
	for _, o := range s.planned.Outcomes {
		if o.Changes() {
			s.deployWork += 2 + o.Desired
		}
		if o.Pending > 0 {
			obstacle := because(api.KeptRoom, "%s waits for room on nodes like it already.", o.Workload.Object().Path())
			s.planned.Examine(o, func(attempt sim.Attempt) { s.keepFor(attempt, obstacle) })
		}
	}
	if len(s.Survive) == 0 {
		return nil
	}
	whatIf := s.planned.BeginWhatIf(s.ctx)
	defer whatIf.Close()
	failures := guard.Failures(s.Survive, s.nodes, whatIf.DeadNodes())
	var tally guard.Tally
	s.before = failureCounts{}
	examined := map[*model.Workload]bool{}
	see := func(st guard.Stranded) {
		key := workloadInFailure{st.Workload, st.Failure.Attribute}
		s.before[key] = max(s.before[key], waiting(st))
		tally.Add(st, s.Platform.Wording())
		if !examined[st.Workload] {
			obstacle := because(api.KeptSurvival, "%s lacks room already if %s is lost.", st.Workload.Object().Path(), st.Failure.Selector())
			st.Examine(func(attempt sim.Attempt) {
				examined[st.Workload] = s.keepFor(attempt, obstacle) || len(s.nodes) > manyNodes
			})
		}
	}
	for trial, trials := 0, s.planned.Options().Trials; trial < max(trials, 1); trial++ {
		displaced := 0
		for i := range failures {
			loss, err := failures[i].Play(whatIf, trial, see)
			if err != nil {
				return err
			}
			tally.AddLoss(&failures[i], loss)
			displaced += loss.Displaced
		}
		if trials == 0 {
			trials = sim.DefaultTrials(len(s.nodes), displaced, displaced)
		}
	}
	s.result.Stranded = tally.List
	return nil
}

// manyNodes is where a look at every node takes too long to repeat often.
const manyNodes = 100

// keepFor keeps the nodes that admit a waiting replica, if it lacks only room on one of them, and says whether it does.
func (s *search) keepFor(attempt sim.Attempt, obstacle guard.Obstacle) (lacksRoom bool) {
	var admitting []engine.NodeID
	var refusals []model.Refusal
	for id, node := range s.nodes {
		if attempt.Shape.Binding != model.Scheduled || !guard.Admits(node, attempt.Shape) {
			continue
		}
		admitting = append(admitting, engine.NodeID(id))
		if !lacksRoom {
			refusals = attempt.RefusalsOn(engine.NodeID(id), refusals[:0])
			lacksRoom = len(refusals) > 0 && guard.LacksOnlyRoom(refusals)
		}
	}
	for _, id := range admitting {
		if lacksRoom && s.kept[id].Cause == "" {
			s.kept[id] = obstacle
		}
		s.needed[id] = s.needed[id] || lacksRoom
	}
	s.result.LacksRoom = s.result.LacksRoom || lacksRoom
	return lacksRoom
}

func (s *search) movesOntoNeededNode(d *api.Drain) bool {
	return slices.ContainsFunc(d.Steps, func(step api.Step) bool {
		return slices.ContainsFunc(step.Moves, func(move api.Move) bool {
			to, placed := s.planned.Cluster.Lookup(move.To)
			return placed && s.needed[to]
		})
	})
}

// judgeFailures plays each failure on the nodes that stay. None may leave more of a workload waiting than it does now.
func (s *search) judgeFailures(p *proof, whatIf *sim.WhatIf, trial int, takesNeededRoom bool) error {
	if takesNeededRoom {
		obstacle := because(api.KeptRoom, "Its replicas would take room that others lack already.")
		p.troubles = append(p.troubles, trouble{Obstacle: obstacle, node: noNode})
		return nil
	}
	failures := guard.Failures(s.Survive, s.nodes, slices.Concat(p.nodes, whatIf.DeadNodes()))
	for i := range failures {
		loss, err := failures[i].Play(whatIf, trial, func(st guard.Stranded) {
			shape := shapeOf(st.Workload)
			if st.Template != nil {
				shape = st.Template.Shape
			}
			worse := waiting(st) > s.before[workloadInFailure{st.Workload, st.Failure.Attribute}]
			if worse && len(p.troubles) < mostTroubles && !s.competes(shape, p) {
				obstacle := because(api.KeptSurvival, "Without it, losing %s would strand %s.", st.Failure.Selector(), st.Workload.Object().Path())
				p.troubles = append(p.troubles, trouble{obstacle, noNode, shape})
			}
		})
		if err != nil {
			return err
		}
		s.work += 10 + loss.Displaced
	}
	return nil
}

// competes reports whether a shape goes only where room is lacking already, and the removal changes nothing.
// Which workloads a failure strands there is a matter of luck.
func (s *search) competes(shape *model.Shape, p *proof) bool {
	if !s.result.LacksRoom || shape == nil {
		return false
	}
	needed := false
	for id, node := range s.nodes {
		if (s.needed[id] || p.gone[id]) && guard.Admits(node, shape) {
			if p.gone[id] {
				return false
			}
			needed = true
		}
	}
	return needed
}
