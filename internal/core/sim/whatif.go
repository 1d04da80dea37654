package sim

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// WhatIf is the cluster as a plan left it, ready for questions of the form "what
// if". Each is played out in a fork and then undone, at the cost of what it moves.
// Replicas that were waiting already take no part.
type WhatIf struct {
	// planner is a copy, in which a question may change the lost and the added nodes.
	*planner
	ctx    context.Context
	quotas budget.Ledger
	// residents is the index of replicas by node.
	residents *replicaIndex
	// placed has each workload's headcounts by revision, of the replicas that have a live node.
	placed    map[*model.Workload][]replicaCounts
	positions map[*model.Workload]int // in the inputs
	found     engine.Mark
	// seededFor is the trial whose lots the cluster holds.
	seededFor int
	vacancies map[*model.Shape]vacancies
}

// BeginWhatIf borrows the result's cluster until Close.
func (r *Result) BeginWhatIf(ctx context.Context) *WhatIf {
	p, scenario := *r.planner, *r.planner.scenario
	scenario.Nodes = slices.Clone(scenario.Nodes)
	p.scenario, p.isLost, p.notes, p.noted = &scenario, slices.Clone(p.isLost), note.List{}, maps.Clone(p.noted)
	p.notes.Add(r.Notes...)
	s := &WhatIf{
		ctx: ctx, planner: &p, quotas: budget.NewLedger(r.final.quotas), residents: newReplicaIndex(r.final),
		placed: map[*model.Workload][]replicaCounts{}, positions: map[*model.Workload]int{}, found: r.Cluster.Mark(), seededFor: -1,
		vacancies: map[*model.Shape]vacancies{},
	}
	for i, w := range scenario.Workloads {
		s.placed[w], s.positions[w] = r.final.workloads[i].placedByRevision(), i
	}
	return s
}

func (ws *workloadState) placedByRevision() []replicaCounts {
	counts := slices.Clone(ws.byRevision)
	for _, rep := range ws.replicas {
		if rep.unplaced() {
			counts[rep.revision].alive--
		}
	}
	return counts
}

// Close puts back the replicas as Stand found them.
func (s *WhatIf) Close() { s.cluster.Rollback(s.found) }

// Quotas returns the quotas with what is charged to them.
func (s *WhatIf) Quotas() []model.Quota { return budget.NewLedger(s.quotas) }

// Notes adds to the plan's notes those that the questions so far have raised.
func (s *WhatIf) Notes() []note.Note { return s.notes.All }

// Lost reports whether the plan itself made a node die.
func (s *WhatIf) Lost(node engine.NodeID) bool { return s.isLost[node] }

// Occupants yields the template of each replica that holds room on a node.
func (s *WhatIf) Occupants(node engine.NodeID) iter.Seq[*model.Template] {
	return func(yield func(*model.Template) bool) {
		for _, id := range s.residents.byNode[node] {
			if rep := s.residents.all[id]; rep.occupies != nil && !yield(rep.template) {
				return
			}
		}
	}
}
