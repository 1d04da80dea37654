package controlplane

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// budgetIndex matches disruption budgets with workloads. It knows a budget by its position in the scenario.
// In a trial that runs Afresh it tests every budget against every workload, and remembers no allowance.
type budgetIndex struct {
	trial *Trial
	// under has, by budget, the workloads of which it selects any replica, listed or to come. over has the same by workload.
	// A link may outlast its cause, which does no harm. Both are nil until they are needed, and are filled a namespace at a time.
	under [][]*WorkloadState
	over  [][]int
	// unlinked has, by namespace, the workloads that may have a template for which those lack a link.
	unlinked map[string][]*WorkloadState
	// allowed has, by budget, how many more disruptions it allows.
	allowed []allowance
}

type allowance struct {
	disruptions int32
	known       bool
}

func (x *budgetIndex) of(shape *model.Shape) budget.Covering {
	b := x.trial.Base
	if b.budgets == nil {
		b.budgets = budget.NewMatcher(b.scenario.Budgets)
	}
	return b.budgets.Of(shape)
}

// workloadsUnder returns some workloads, among which are all of which a budget selects any replica.
func (x *budgetIndex) workloadsUnder(position int) []*WorkloadState {
	t := x.trial
	if t.options.Afresh {
		return t.Workloads
	}
	if x.under == nil {
		x.under, x.over = make([][]*WorkloadState, len(t.Scenario.Budgets)), make([][]int, len(t.Workloads))
		x.unlinked = map[string][]*WorkloadState{}
		for _, ws := range t.Workloads {
			x.relink(ws)
		}
	}
	for _, namespace := range t.Scenario.Budgets[position].Peers.Namespaces {
		for _, ws := range x.unlinked[namespace] {
			x.link(ws)
		}
		delete(x.unlinked, namespace)
	}
	return x.under[position]
}

func (x *budgetIndex) link(ws *WorkloadState) {
	var last *model.Shape
	for template := range ws.templates() {
		if template.Shape == last {
			continue
		}
		last = template.Shape
		for _, position := range x.of(last).ForEviction {
			if !slices.Contains(x.over[ws.position], position) {
				x.under[position], x.over[ws.position] = append(x.under[position], ws), append(x.over[ws.position], position)
			}
		}
	}
}

// relink is for when a workload gets a template that budgets may see differently.
func (x *budgetIndex) relink(ws *WorkloadState) {
	if x.under == nil {
		return
	}
	clear(x.allowed)
	for template := range ws.templates() {
		x.unlinked[template.Shape.Namespace] = append(x.unlinked[template.Shape.Namespace], ws)
		break
	}
}

// unlinkAll is for when a workload comes or goes.
func (x *budgetIndex) unlinkAll() { *x = budgetIndex{trial: x.trial} }

// countsChanged forgets what the budgets over a workload allow.
func (x *budgetIndex) countsChanged(ws *WorkloadState) {
	if x.allowed == nil {
		return
	}
	for _, position := range x.over[ws.position] {
		x.allowed[position].known = false
	}
}

// allows returns how many more disruptions a budget allows.
func (x *budgetIndex) allows(position int) int {
	if x.trial.options.Afresh {
		return x.status(position).Allowed
	}
	if x.allowed == nil || !x.allowed[position].known {
		disruptions := x.status(position).Allowed
		if x.allowed == nil {
			x.allowed = make([]allowance, len(x.under))
		}
		x.allowed[position] = allowance{int32(disruptions), true}
	}
	return int(x.allowed[position].disruptions)
}

// templates yields those of a workload's listed replicas, and those from which it makes or has made others. Some come twice.
func (ws *WorkloadState) templates() iter.Seq[*model.Template] {
	return func(yield func(*model.Template) bool) {
		w := ws.Workload
		if w.Template != nil && !yield(w.Template) {
			return
		}
		for _, set := range w.Revisions {
			if set.Template != nil && !yield(set.Template) {
				return
			}
		}
		for i := range w.Replicas {
			if !yield(w.Replicas[i].Template) {
				return
			}
		}
		for _, rep := range ws.Replicas {
			if rep.Listed == nil && !yield(rep.Template) {
				return
			}
		}
	}
}

// status works out a budget's status as its controller would have by now.
func (x *budgetIndex) status(position int) budget.Status {
	return budget.StatusOf(&x.trial.Scenario.Budgets[position], x.podsUnder(position))
}

func (x *budgetIndex) podsUnder(position int) budget.Pods {
	spec := &x.trial.Scenario.Budgets[position]
	var tested *model.Shape
	var covered bool
	covers := func(t *model.Template) bool {
		if t.Shape != tested {
			tested, covered = t.Shape, budget.Covers(spec, t.Shape)
		}
		return covered
	}
	var pods budget.Pods
	for _, ws := range x.workloadsUnder(position) {
		w := ws.Workload
		for i := range w.Replicas {
			listed := &w.Replicas[i]
			if listed.Node != "" && !listed.Unready && !listed.Template.Shape.Terminating && covers(listed.Template) {
				pods.HealthyWhenRead++
			}
		}
		before := pods.Selected
		for _, rep := range ws.Replicas {
			if rep.alive() && covers(rep.Template) {
				pods.Selected++
				if rep.Ready {
					pods.Healthy++
				}
			}
		}
		switch {
		case pods.Selected == before:
		case w.Owner == model.Scalable:
			desired := ws.controller.status().Desired
			pods.OwnersScale += desired
			pods.Uncreated += max(0, desired-ws.Total.Alive)
			pods.Deployed = pods.Deployed || w.Intended || w.RescaledByAutoscaler || w.RaisedAtPeak() || w.Desired != ws.Original.Desired
		case w.Owner == model.Unscalable:
			pods.OwnerLacksScale = true
			pods.Deployed = pods.Deployed || w.Intended || w.RaisedAtPeak()
		}
	}
	return pods
}
