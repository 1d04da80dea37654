package prove

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// needsSeparating reports whether a workload of the files is refused for rules that allow it a node with one that it must keep apart from.
func needsSeparating(w *model.Workload) bool {
	return w.Intended && slices.ContainsFunc(w.Apart, func(other model.Separation) bool { return len(other.CommonNodes) > 0 })
}

// separate proves constraints under which a group of Swarm services has no common node. It keeps the first that cure the whole group.
func (p *Prover) separate(ctx context.Context, outcome *sim.Outcome) Advice {
	group := p.groupOf(outcome)
	for _, r := range remedy.Separations(group, p.result.Scenario()) {
		patch, result := p.planWith(ctx, r.Edits, func(sim.TrialEnd) bool { return true })
		if result == nil || p.leavesProblem(result, group) {
			continue
		}
		after := compare.Find(result, outcome.Workload)
		return Advice{Fixes: []Fix{{
			Summary: r.Summary, GivesUp: r.GivesUp, Effect: Effect{Places: max(0, after.Placed-outcome.Placed), Cures: true},
			Target: "workload", Patch: patch, tried: r,
		}}}
	}
	return Advice{}
}

func outcomeNamed(result *sim.Result, name string) *sim.Outcome {
	return result.Outcomes[slices.IndexFunc(result.Outcomes, func(o *sim.Outcome) bool { return o.Workload.Name == name })]
}

// leavesProblem reports whether anything is wrong afterwards with the group, or another workload is worse off.
func (p *Prover) leavesProblem(after *sim.Result, group []*model.Workload) bool {
	return slices.ContainsFunc(group, func(w *model.Workload) bool { return compare.Find(after, w).HasProblem() }) ||
		slices.ContainsFunc(compare.Harms(p.result, after), func(h compare.Harm) bool {
			return !slices.ContainsFunc(group, func(w *model.Workload) bool { return w.Name == h.After.Workload.Name })
		})
}

// groupOf returns the workloads that are tied to one, directly or not, by a separation that does not hold.
func (p *Prover) groupOf(outcome *sim.Outcome) []*model.Workload {
	group := []*model.Workload{outcome.Workload}
	for i := 0; i < len(group); i++ {
		for _, other := range group[i].Apart {
			if w := outcomeNamed(p.result, other.Name).Workload; len(other.CommonNodes) > 0 && !slices.Contains(group, w) {
				group = append(group, w)
			}
		}
	}
	// Each of them is then offered the same fix.
	slices.SortFunc(group, func(a, b *model.Workload) int { return cmp.Compare(a.Name, b.Name) })
	return group
}
