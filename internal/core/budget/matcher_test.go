package budget_test

import (
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestAMatcherFindsWhatTestingEveryBudgetDoes(t *testing.T) {
	covered := 0
	for seed := range 300 {
		r := modeltest.NewRandom(seed)
		budgets := make([]model.Budget, 8)
		for i := range budgets {
			budgets[i].Peers.Namespaces = []string{modeltest.Pick(r, "a", "b")}
			for range r.IntN(3) {
				budgets[i].Peers.Labels = append(budgets[i].Peers.Labels, model.Requirement{
					Attribute: model.Label(modeltest.Pick(r, "app", "tier")), Operator: modeltest.Pick(r, model.In, model.In, model.NotIn),
					Values: []string{modeltest.Pick(r, "x", "y", ""), modeltest.Pick(r, "x", "z")},
				})
			}
		}
		pod := &model.Shape{Namespace: modeltest.Pick(r, "a", "b", "c"), Labels: map[string]string{}}
		for range r.IntN(4) {
			pod.Labels[modeltest.Pick(r, "app", "tier")] = modeltest.Pick(r, "x", "y", "")
		}
		var want budget.Covering
		for i := range budgets {
			if budget.Covers(&budgets[i], pod) {
				want.ForEviction = append(want.ForEviction, i)
			}
			if budget.CoversForPreemption(&budgets[i], pod) {
				want.ForPreemption = append(want.ForPreemption, i)
			}
		}
		if got := budget.NewMatcher(budgets).Of(pod); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the matcher finds %v, not %v", seed, got, want)
		}
		covered += len(want.ForPreemption)
	}
	if covered < 100 {
		t.Errorf("only %d budgets covered a pod by its labels", covered)
	}
}
