package budget

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Matcher finds the disruption budgets that cover a pod, without testing every one. It is for one goroutine.
type Matcher struct {
	budgets []model.Budget
	// A budget covers only its own namespace.
	namespaces map[string]*namespaceBudgets
	known      map[*model.Shape]Covering
}

// Covering has the positions of the budgets that select a pod, in order. Preemption and eviction read an empty selector differently.
type Covering struct{ ForEviction, ForPreemption []int }

type namespaceBudgets struct {
	// byLabel has those that require a label, by its key and then by each value. others has the rest.
	byLabel map[string]map[string][]int
	others  []int
}

// NewMatcher indexes some budgets, which must not change afterwards.
func NewMatcher(budgets []model.Budget) *Matcher {
	m := &Matcher{budgets: budgets, namespaces: map[string]*namespaceBudgets{}, known: map[*model.Shape]Covering{}}
	for position := range budgets {
		peers := &budgets[position].Peers
		for _, name := range peers.Namespaces {
			if m.namespaces[name] == nil {
				m.namespaces[name] = &namespaceBudgets{byLabel: map[string]map[string][]int{}}
			}
			m.namespaces[name].add(position, peers.Labels)
		}
	}
	return m
}

func (n *namespaceBudgets) add(position int, selector model.Term) {
	at := slices.IndexFunc(selector, func(r model.Requirement) bool { return r.Operator == model.In })
	if at < 0 {
		n.others = append(n.others, position)
		return
	}
	required := selector[at]
	if n.byLabel[required.Key] == nil {
		n.byLabel[required.Key] = map[string][]int{}
	}
	for _, value := range required.Values {
		n.byLabel[required.Key][value] = append(n.byLabel[required.Key][value], position)
	}
}

// Of returns the budgets that cover a pod. The lists must not be changed.
func (m *Matcher) Of(pod *model.Shape) Covering {
	covering, known := m.known[pod]
	if known {
		return covering
	}
	if n := m.namespaces[pod.Namespace]; n != nil {
		candidates := slices.Clone(n.others)
		for key, byValue := range n.byLabel {
			candidates = append(candidates, byValue[pod.Labels[key]]...)
		}
		slices.Sort(candidates)
		for _, position := range slices.Compact(candidates) {
			if Covers(&m.budgets[position], pod) {
				covering.ForEviction = append(covering.ForEviction, position)
			}
			if CoversForPreemption(&m.budgets[position], pod) {
				covering.ForPreemption = append(covering.ForPreemption, position)
			}
		}
	}
	m.known[pod] = covering
	return covering
}
