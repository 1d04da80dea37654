// Package rebalance finds the few moves that mend a cluster, and proves where each replica lands.
//
// A goal is something that should hold, such as a spread, with a cost that is 0 when it does. A step lowers the cost of
// one goal and raises no other's, except that a hard rule outranks the rest. So the search ends, and has nothing to
// add when it is run again. Each step is replayed as events of a sim.WhatIf before it is taken.
package rebalance

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Platform is what a rebalance needs of an orchestrator's documents.
type Platform interface {
	Wording() model.Wording
	MoveCommand(model.Move) string
}

// Options say how much may move.
type Options struct {
	// MaxMoves of 0 is no limit.
	MaxMoves int
	// Namespace, if set, is the only one whose replicas move, and whose broken rules are reported.
	Namespace string
	// Accepted holds the gaps that are no reason to leave a replica where it is.
	Accepted verdict.Acceptances
	Platform Platform
	// Slow assesses every move in full, and tries every goal in every pass. Tests hold the usual way to it.
	Slow bool
}

// Result is a rebalance's answer, less its verdict.
type Result struct {
	Document *api.Rebalance
	Facts    verdict.Facts
}

// Find answers for the cluster as a plan left it, and leaves its replicas so.
func Find(ctx context.Context, planned *sim.Result, options Options) (*Result, error) {
	s := newSearch(ctx, planned, options)
	s.run()
	// A command cannot name a pod that does not exist yet, so the steps so far move none twice.
	named := len(s.steps)
	s.movesTwice = true
	s.run()
	left, notes := s.leftOver(), s.whatIf.Notes()
	s.whatIf.Close()

	all, steps := s.steps, s.steps[:named]
	if named < len(all) && s.err == nil {
		direct, found := shorten(ctx, planned, options, all)
		if found && (options.MaxMoves == 0 || countMoves(direct) <= options.MaxMoves) {
			all, steps = direct, direct
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.err != nil {
		return nil, s.err
	}
	steps = within(steps, options.MaxMoves)
	document := describe(steps, options.Platform)
	document.Left, document.Further = left, countMoves(all)-countMoves(steps)
	return &Result{document, facts(planned, steps, left, notes)}, nil
}

func countMoves(steps []*step) (moves int) {
	for _, s := range steps {
		moves += len(s.Moves)
	}
	return moves
}

// within returns the first steps. Each was proved after those before it, so none can be skipped.
func within(steps []*step, maxMoves int) []*step {
	moves := 0
	for i, s := range steps {
		moves += len(s.Moves)
		if maxMoves > 0 && moves > maxMoves {
			return steps[:i]
		}
	}
	return steps
}

func describe(steps []*step, platform Platform) *api.Rebalance {
	document := &api.Rebalance{Moves: []api.Move{}, Steps: []api.RebalanceStep{}, Commands: []string{}}
	for _, s := range steps {
		document.Moves = append(document.Moves, s.Moves...)
		document.Steps = append(document.Steps, s.RebalanceStep)
		document.Commands = append(document.Commands, platform.MoveCommand(s.command))
	}
	return document
}

// facts are about the workloads that move, and those that should and cannot.
func facts(planned *sim.Result, steps []*step, left []api.Imbalance, notes []note.Note) verdict.Facts {
	scenario := planned.Scenario()
	facts := verdict.Facts{Asked: map[note.Subject]bool{}, Notes: slices.Clone(notes), NothingToPlace: len(steps) == 0}
	for _, imbalance := range left {
		if subject := note.Subject(imbalance.Object); imbalance.Needed {
			facts.Asked[subject] = true
			facts.Problems = append(facts.Problems, verdict.Problem{Workload: subject})
		}
	}
	if len(steps) == 0 {
		return facts
	}
	facts.Notes = slices.Concat(facts.Notes, scenario.NotesIfPlacing, scenario.NotesIfDraining)
	// The note below says that of just the steps for which it is true.
	facts.Notes = slices.DeleteFunc(facts.Notes, func(n note.Note) bool { return n.Kind == note.Sampled })
	for _, s := range steps {
		w := s.command.Workload
		if w.HostPathsNotSaved && !facts.Asked[w.Subject()] {
			facts.Notes = append(facts.Notes, note.HostPathsNotSaved.New("this early snapshot leaves out hostPath volumes, "+
				"so berth cannot tell whether its pods keep data on their nodes").Of(w.Subject()))
		}
		facts.Asked[w.Subject()] = true
	}
	if slices.ContainsFunc(planned.Outcomes, (*sim.Outcome).PlacesAny) || len(planned.LostNodes) > 0 {
		facts.Notes = append(facts.Notes, note.MovesAfterPlan.New("the moves start from the cluster as berth plan leaves it, "+
			"which is not yet as it is; ask again once it is"))
	}
	if inexact := slices.IndexFunc(steps, func(s *step) bool { return s.MayDiffer }); inexact >= 0 {
		cause := "kube-scheduler scores only a sample when over " + english.Count(scoredInFull, "node") + " suit a pod"
		if scenario.Behaviour.Batches {
			cause = "Swarm chooses at random among equal nodes"
		}
		facts.Notes = append(facts.Notes, note.LandingMayDiffer.New("from step %d on, a replica may get another node than the one shown, "+
			"since %s; ask again afterwards", inexact+1, cause))
	}
	return facts
}

// shorten takes each replica of some steps straight to its last node, if it can prove an order for that.
func shorten(ctx context.Context, planned *sim.Result, options Options, steps []*step) (direct []*step, found bool) {
	if planned.Scenario().Behaviour.Batches || slices.ContainsFunc(steps, func(s *step) bool { return s.MayDiffer }) {
		return nil, false
	}
	s := newSearch(ctx, planned, options)
	defer s.whatIf.Close()
	type journey struct {
		change
		mends api.Imbalance
	}
	var waiting []journey
	for _, taken := range steps {
		moved := taken.changes[0]
		next := journey{change{s.replicas[moved.replica.position], moved.to, moved.shape}, taken.Mends}
		if at := slices.IndexFunc(waiting, func(j journey) bool { return j.replica == next.replica }); at >= 0 {
			next.mends = waiting[at].mends
			waiting = slices.Delete(waiting, at, at+1)
		}
		if next.to != next.replica.node {
			waiting = append(waiting, next)
		}
	}
	for before := -1; before != len(s.steps); {
		before = len(s.steps)
		waiting = slices.DeleteFunc(waiting, func(j journey) bool {
			return !s.assess(nil, j.change).breaksRule && s.steer(j.mends, j.change, nil) == ""
		})
	}
	return s.steps, len(waiting) == 0 && s.err == nil
}
