package check

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var (
	budgetNeverAllows = define(Kind{"budget-never-allows", Warning, onPlacement, false,
		"A PodDisruptionBudget allows no eviction even when every replica is ready.",
		"Every drain of its pods' nodes blocks, and a pool upgrade fails or breaks the budget.",
		"Use maxUnavailable: 1, or run more replicas than minAvailable; berth drain proves a fix."})
	budgetsOverlap = define(Kind{"budgets-overlap", Warning, onPlacement, false,
		"More than one PodDisruptionBudget selects a workload's pods.",
		"Kubernetes evicts no such pod, however generous the budgets are, so every drain of its node blocks.",
		"Delete all but one, or narrow their selectors."})
)

// checkBudgets finds the disruption budgets that block every drain. Where there are files, it looks only at
// the budgets in them, and at those that select a workload in them.
func (c *checker) checkBudgets(anyIntended bool) {
	under := workloadsUnder(c.scenario.Budgets, c.planned.Outcomes)
	covering := map[*sim.Outcome][]*model.Budget{}
	for i := range c.scenario.Budgets {
		b := &c.scenario.Budgets[i]
		pods, evictable := podsUnder(b, under[i])
		for _, o := range evictable {
			if budget.Covers(b, o.Template().Shape) {
				covering[o] = append(covering[o], b)
			}
		}
		at := slices.IndexFunc(evictable, func(o *sim.Outcome) bool { return !anyIntended || b.Intended || o.Workload.Intended })
		if at < 0 || !budget.NeverAllows(b, pods) || b.Switchover && evictable[at].Desired > 1 {
			continue
		}
		c.add(budgetNeverAllows, evictable[at].Workload, b.Source, "its budget %s (%s) %s.", b.Object().Name, b.Limit(), budget.WhyNever(b, pods))
	}
	for _, o := range c.planned.Outcomes {
		budgets, asked := covering[o], !anyIntended || o.Workload.Intended
		var names []string
		for _, b := range budgets {
			names, asked = append(names, b.Object().Name), asked || b.Intended
		}
		if len(budgets) > 1 && asked {
			c.add(budgetsOverlap, o.Workload, budgets[1].Source, "the budgets %s each select its pods.", english.Abridge(names, 5))
		}
	}
}

// withShape is an outcome and the shape of its Template, which takes a pass over the replicas to find.
type withShape struct {
	*sim.Outcome
	shape *model.Shape
}

// workloadsUnder returns, by budget and in the order of the plan, some workloads among which are all that it covers.
func workloadsUnder(budgets []model.Budget, outcomes []*sim.Outcome) [][]withShape {
	under, matcher := make([][]withShape, len(budgets)), budget.NewMatcher(budgets)
	for _, o := range outcomes {
		template := o.Template()
		if o.Desired == 0 || template == nil {
			continue
		}
		add := func(shape *model.Shape) {
			for _, i := range matcher.Of(shape).ForEviction {
				if known := under[i]; len(known) == 0 || known[len(known)-1].Outcome != o {
					under[i] = append(known, withShape{o, template.Shape})
				}
			}
		}
		add(template.Shape)
		for i := 0; o.Workload.Mode == model.Listed && i < len(o.Workload.Replicas); i++ {
			add(o.Workload.Replicas[i].Template.Shape)
		}
	}
	return under
}

// podsUnder counts the pods that a budget covers once every workload has all its replicas.
// It also returns those of the workloads that a drain would evict.
func podsUnder(b *model.Budget, outcomes []withShape) (pods budget.Pods, evictable []*sim.Outcome) {
	for _, o := range outcomes {
		w, selected := o.Workload, 0
		if w.Mode != model.Listed && budget.Covers(b, o.shape) {
			selected = o.Desired
		}
		// With no template to go by, its pods may differ in their labels, as a database's do by role.
		for i := 0; w.Mode == model.Listed && i < len(w.Replicas); i++ {
			if shape := w.Replicas[i].Template.Shape; !shape.Terminating && budget.Covers(b, shape) {
				selected++
			}
		}
		if selected == 0 {
			continue
		}
		pods.Selected += selected
		pods.OwnerLacksScale = pods.OwnerLacksScale || w.Owner == model.Unscalable
		if w.Owner == model.Scalable {
			pods.OwnersScale += o.Desired
		}
		if w.OnDrain == model.DrainEvicts || w.OnDrain == model.DrainNeedsForce {
			evictable = append(evictable, o.Outcome)
		}
	}
	return pods, evictable
}
