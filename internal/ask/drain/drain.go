// Package drain rehearses the draining of nodes, and the upgrade of a pool, on the cluster as a plan leaves it.
//
// A replay plays one procedure once, as events of a sim.WhatIf. A rehearsal is several replays, with other orders and
// tie-breaks. The least surge and the fixes are searches, each step of which is a rehearsal.
package drain

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain/prove"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Platform is what a drain needs of an orchestrator's documents.
type Platform interface {
	Wording() model.Wording
	Authored(*model.Workload) model.Authored
	DrainCommands(model.Drain) []string
}

// Options say what to drain, and how.
type Options struct {
	// Selectors pick the nodes. They are drained in this order, and those of one selector by name.
	Selectors []model.Term
	// Force evicts the pods that no controller would create again.
	Force bool
	// Upgrade is nil for a plain drain.
	Upgrade *Upgrade
	// Trials of 0 means 20, or fewer for big inputs.
	Trials int
	// Progress, if set, is called before each trial.
	Progress func(trial, of int)

	Platform Platform
	Editor   prove.Editor
}

// Result is a drain's answer, less its verdict.
type Result struct {
	Document *api.Drain
	// Planned is the deploy that the reported trial starts from.
	Planned *sim.Result
	// Facts are what the verdict is reached from.
	Facts verdict.Facts
}

// question holds what every rehearsal of one drain needs.
type question struct {
	Options
	// firstTrial is the number of the trial with which a rehearsal begins.
	firstTrial int

	ctx     context.Context
	planned *sim.Result
	// nodes names those to drain, in order.
	nodes []string
	// work adds up the cost of the replays so far. See replay.work.
	work int
	// searchLimit is the work at which the search for the fix in hand gives up. cutShort is set once one has.
	searchLimit int
	cutShort    bool
	// atEnd, if set, sees each replay before it is undone.
	atEnd func(*replay, *outcome)
}

// Rehearse answers for the cluster as a plan left it, and leaves its replicas so.
func Rehearse(ctx context.Context, planned *sim.Result, options Options) (*Result, error) {
	q := &question{Options: options, ctx: ctx, planned: planned, nodes: pick(planned.Scenario().Nodes, options.Selectors)}
	asked := procedure{nodes: q.nodes, force: options.Force, upgrade: options.Upgrade}
	found, err := q.rehearse(planned, asked, nil)
	if err != nil {
		return nil, err
	}
	// The searches take as many trials, and show no progress.
	q.Trials, q.Progress = found.trials, nil
	document := q.describe(found)
	if asked.upgrade != nil {
		if err := q.describeUpgrade(document, found); err != nil {
			return nil, err
		}
	}
	document.Fixes, err = q.findFixes(found, document.SurgeNeeded)
	if err != nil {
		return nil, err
	}
	document.FixesCutShort = q.cutShort
	return &Result{Document: document, Planned: found.worst.planned, Facts: q.facts(found)}, nil
}

func pick(nodes []*model.Node, selectors []model.Term) (names []string) {
	picked := map[*model.Node]bool{}
	for _, selector := range selectors {
		first := len(names)
		for _, node := range nodes {
			if !picked[node] && selector.MatchesNode(node) {
				picked[node], names = true, append(names, node.Name)
			}
		}
		slices.SortFunc(names[first:], english.CompareNames)
	}
	return names
}

func (q *question) describe(found *rehearsal) *api.Drain {
	worst := found.worst
	document := &api.Drain{
		Fit: api.Sometimes, Trials: found.trials, PassedTrials: found.passed,
		Steps: worst.steps, Blockers: []api.Blocker{}, Stranded: worst.stranded, Waiting: worst.waiting, Workloads: []api.Disruption{},
	}
	switch found.passed {
	case 0:
		document.Fit = api.Never
	case found.trials:
		document.Fit = api.Always
	}
	for _, b := range slices.Concat(worst.blockers, worst.laterBlockers) {
		document.Blockers = append(document.Blockers, b.Blocker)
	}
	for _, d := range worst.disruptions {
		described := d.Disruption
		if d.Moves > 0 && described.LosesData == "" {
			described.LosesData = q.localData(d.workload)
		}
		document.Workloads = append(document.Workloads, described)
	}
	if q.Upgrade == nil {
		document.Commands = q.Platform.DrainCommands(model.Drain{Nodes: q.nodes, Force: q.Force})
	}
	return document
}

// localData names the kind of data that a workload's replica leaves on its node, or returns "".
func (q *question) localData(w *model.Workload) string {
	switch {
	case len(w.Volumes) > 0:
		return "local volume"
	case w.BindMounts != nil:
		return "bind mount"
	case w.HostPath:
		return "hostPath"
	case w.EmptyDir || w.Intended && len(q.Platform.Authored(w).Scratch) > 0:
		return "emptyDir"
	}
	return ""
}

// facts are about the workloads that any trial touches, those in the files, and those that are short already.
func (q *question) facts(found *rehearsal) verdict.Facts {
	scenario, worst := q.planned.Scenario(), found.worst
	facts := verdict.Facts{Asked: map[note.Subject]bool{}, Problems: worst.problems, NothingToPlace: len(found.touched) == 0}
	facts.Notes = slices.Concat(worst.notes, found.gaps, scenario.NotesIfDraining)
	if len(found.touched) > 0 {
		facts.Notes = append(facts.Notes, scenario.NotesIfPlacing...)
	}
	for _, o := range q.planned.Outcomes {
		if found.touched[o.Workload] || o.Workload.Intended || o.Pending > 0 {
			facts.Asked[o.Workload.Subject()] = true
		}
	}
	for range scenario.Refused {
		facts.Problems = append(facts.Problems, verdict.Problem{})
	}
	return facts
}
