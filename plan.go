package berth

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

const kindPlan = "Plan"

func hasProblem(w *api.Workload) bool { return w.HasProblem }

// Plan says where the deploy lands, and what is left waiting or refused.
func (c *Cluster) Plan(ctx context.Context, o Options) (*api.Plan, error) {
	q, err := c.allowingStandIns().simulateDeploy(ctx, o)
	if err != nil {
		return nil, err
	}
	b := plan.DescribeAll(q.result, q.wording)
	b.Plan.Answer = q.answer(kindPlan, verdict.OfPlan(q.result).OfDeploy(q.result.Outcomes))
	if o.Explain {
		if err := b.Explain(ctx, c.loaded.NewEditor(), hasProblem, o.OnProgress); err != nil {
			return nil, err
		}
	}
	return b.Plan, nil
}

// Why says why a workload waits, or why it lands where it does, and proves fixes. The name is NAME, KIND/NAME or
// NAMESPACE/NAME, of a workload or of one pod. With no name it explains everything that has something wrong.
func (c *Cluster) Why(ctx context.Context, name string, o Options) (*api.Plan, error) {
	q, err := c.allowingStandIns().simulateDeploy(ctx, o)
	if err != nil {
		return nil, err
	}
	var b *plan.Builder
	wanted := hasProblem
	if name == "" {
		b = q.describeProblems(c.namespace)
	} else {
		found, err := lookup.Workload(q.result.Outcomes, name, c.namespace)
		if err != nil {
			return nil, err
		}
		b = q.describeOne(found)
		wanted = func(*api.Workload) bool { return true }
	}
	if err := b.Explain(ctx, c.loaded.NewEditor(), wanted, o.OnProgress); err != nil {
		return nil, err
	}
	return b.Plan, nil
}

func (q *question) describeOne(outcome *sim.Outcome) *plan.Builder {
	shown := []*sim.Outcome{outcome}
	q.result.Notes = append(q.result.Notes, plan.UnscheduledNotes(shown)...)
	b := plan.Describe(q.result, shown, nil, q.wording)
	b.Plan.Answer = q.answer(kindPlan, verdict.OfWorkloads(q.result, shown))
	return b
}

// describeProblems judges a whole namespace, or with none the whole cluster, and shows only what has something wrong.
func (q *question) describeProblems(namespace string) *plan.Builder {
	result := q.result
	outcomes := lookup.InNamespace(result.Outcomes, namespace)
	if len(outcomes) == 0 && len(result.Outcomes) > 0 {
		result.Notes = append(result.Notes, note.UnusedName.New("namespace %s has no workloads; leave out -n to ask about all", namespace))
	}
	result.Notes = append(result.Notes, plan.UnscheduledNotes(outcomes)...)
	refused := slices.DeleteFunc(slices.Clone(result.Scenario().Refused), func(o model.RefusedObject) bool {
		return namespace != "" && o.Namespace != namespace && o.Namespace != ""
	})
	answer := q.answer(kindPlan, verdict.OfPart(result, outcomes, refused).OfDeploy(outcomes))
	shown := slices.DeleteFunc(outcomes, func(o *sim.Outcome) bool { return !o.HasProblem() && len(o.Workload.Failures) == 0 })
	slices.SortStableFunc(shown, func(a, b *sim.Outcome) int {
		return model.FalseFirst(a.CuredByNodeDeletion(), b.CuredByNodeDeletion())
	})
	b := plan.Describe(result, shown, refused, q.wording)
	b.Plan.Answer = answer
	return b
}
