package scheduler

import (
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
)

// budgetLedger is the disruption budgets as one cycle sees them, by number.
type budgetLedger struct {
	accounts    []budgetAccount
	byNamespace map[string][]int
	byVariant   map[*variant][]int
}

type budgetAccount struct {
	name     name
	selector labels.Selector
	budget   *policyv1.PodDisruptionBudget
	// healthy counts the pods that it covers which are ready and staying, and spent those that the cycle evicts.
	healthy, spent int
}

func (s *state) newBudgetLedger() *budgetLedger {
	a := &budgetLedger{byNamespace: map[string][]int{}, byVariant: map[*variant][]int{}}
	for _, key := range slices.SortedFunc(maps.Keys(s.budgets), func(a, b name) int { return strings.Compare(a.String(), b.String()) }) {
		// One that cannot be parsed covers nothing for its controller either.
		if selector, err := metav1.LabelSelectorAsSelector(s.budgets[key].Spec.Selector); err == nil {
			a.byNamespace[key.Namespace] = append(a.byNamespace[key.Namespace], len(a.accounts))
			a.accounts = append(a.accounts, budgetAccount{name: key, selector: selector, budget: s.budgets[key]})
		}
	}
	if a.accounts == nil {
		return a
	}
	for _, p := range s.pods {
		if p.phase == bound && p.Ready && !p.Terminating && !s.victims.Has(p) {
			for _, number := range a.covering(p) {
				a.accounts[number].healthy++
			}
		}
	}
	return a
}

// covering returns the budgets that cover a pod with a node.
func (a *budgetLedger) covering(p *pod) []int {
	budgets, known := a.byVariant[p.variant]
	if !known && a.accounts != nil {
		for _, number := range a.byNamespace[p.name.Namespace] {
			if a.accounts[number].selector.Matches(labels.Set(p.placedAs.Shape.Labels)) {
				budgets = append(budgets, number)
			}
		}
		a.byVariant[p.variant] = budgets
	}
	return budgets
}

// Allowed returns how many more disruptions a budget allows. It counts the pods that have gone since
// the budget's controller last looked, or two quick preemptions would spend one allowance.
func (a *budgetLedger) Allowed(number int) int {
	account := &a.accounts[number]
	status := &account.budget.Status
	if status.ObservedGeneration < account.budget.Generation {
		return 0 // as for an eviction: the status is that of an earlier spec
	}
	reported := budget.Status{Healthy: int(status.CurrentHealthy), Allowed: int(status.DisruptionsAllowed)}
	return reported.WithHealthy(account.healthy).Spend(account.spent).Allowed
}

func (a *budgetLedger) charge(budgets []int) {
	for _, number := range budgets {
		a.accounts[number].spent++
	}
}

// brokenBy names a budget that evicting them all would break, if there is one.
func (a *budgetLedger) brokenBy(victims []engine.Resident) name {
	evicted := map[int]int{}
	for _, victim := range victims {
		for _, number := range victim.Budgets {
			evicted[number]++
			if evicted[number] > a.Allowed(number) {
				return a.accounts[number].name
			}
		}
	}
	return name{}
}
