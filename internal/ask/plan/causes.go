package plan

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// sharedCause is a group of workloads, and what the answer says of it.
type sharedCause struct {
	*group.Group
	described api.Cause
}

// findSharedCauses describes each group, with no fix.
func (b *Builder) findSharedCauses(described map[*sim.Outcome]*api.Workload) {
	b.sharing = map[*api.Workload]bool{}
	for _, g := range group.Find(b.result, b.outcomes) {
		d := explain.DiagnoseGroup(b.result, g)
		cause := api.Cause{Summary: d.Cause, Evidence: d.Evidence}
		for _, o := range g.Members {
			w := described[o]
			cause.Workloads, cause.Level = append(cause.Workloads, w), max(cause.Level, w.Level)
			b.sharing[w] = true
		}
		b.shared = append(b.shared, &sharedCause{g, cause})
	}
}

// listCauses lists the shared causes, and the other workloads that have something wrong or that were explained.
// Those that strike most workloads come first, and then those that leave most replicas short.
func (b *Builder) listCauses() {
	var causes []api.Cause
	for _, shared := range b.shared {
		causes = append(causes, shared.described)
	}
	for _, w := range b.Plan.Workloads {
		if !b.sharing[w] && (w.HasProblem || w.Explained || len(w.Health) > 0) {
			causes = append(causes, api.Cause{Workloads: []*api.Workload{w}, Level: w.Level, Summary: w.Cause, Evidence: w.Evidence})
		}
	}
	slices.SortStableFunc(causes, func(a, b api.Cause) int {
		p, q := a.Workloads[0], b.Workloads[0]
		return cmp.Or(len(b.Workloads)-len(a.Workloads), model.FalseFirst(p.CuredByNodeDeletion, q.CuredByNodeDeletion),
			q.Shortfall().Total()-p.Shortfall().Total())
	})
	b.Plan.Causes = causes
}
