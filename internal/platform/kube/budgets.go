package kube

import (
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func disruptionBudgets(objects *store.Store) (budgets []model.Budget) {
	for _, entry := range objects.DisruptionBudgets.Values {
		spec := &entry.Object.Spec
		// A missing selector covers nothing, unlike an empty one.
		if spec.Selector == nil {
			continue
		}
		policy := spec.UnhealthyPodEvictionPolicy
		budget := model.Budget{
			Name:                object.RefOf(entry.Object).String(),
			Peers:               model.Peers{Namespaces: []string{entry.Object.Namespace}, Labels: convert.Selector(spec.Selector)},
			MinAvailable:        convert.OptionalShare(spec.MinAvailable),
			MaxUnavailable:      convert.OptionalShare(spec.MaxUnavailable),
			AlwaysEvictsUnready: policy != nil && *policy == policyv1.AlwaysAllow,
		}
		if status := entry.Object.Status; entry.Origin == store.FromCluster && hasStatus(&status) {
			budget.Allowed = new(int(status.DisruptionsAllowed))
		}
		budgets = append(budgets, budget)
	}
	return budgets
}

func hasStatus(status *policyv1.PodDisruptionBudgetStatus) bool {
	return status.ObservedGeneration != 0 || status.ExpectedPods != 0 || status.DisruptionsAllowed != 0
}
