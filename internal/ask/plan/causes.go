package plan

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// findCauses lists the workloads that have something wrong, or that were explained. Those that lack most replicas come first.
func (b *Builder) findCauses() {
	var causes []api.Cause
	for _, w := range b.Plan.Workloads {
		if w.HasProblem || w.Explained || len(w.Health) > 0 {
			causes = append(causes, api.Cause{Workloads: []*api.Workload{w}, Level: w.Level, Summary: w.Cause, Evidence: w.Evidence})
		}
	}
	slices.SortStableFunc(causes, func(a, b api.Cause) int {
		p, q := a.Workloads[0], b.Workloads[0]
		return cmp.Or(model.FalseFirst(p.CuredByNodeDeletion, q.CuredByNodeDeletion), q.Shortfall().Total()-p.Shortfall().Total())
	})
	b.Plan.Causes = causes
}
