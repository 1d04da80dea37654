package kube

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func disruptionBudgets(objects *store.Store) (budgets []model.Budget) {
	budgets = slices.Grow(budgets, len(objects.DisruptionBudgets.Values))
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
			Intended:            entry.Origin == store.FromFile,
			Source:              entry.At,
			Switchover:          guardsPrimary(spec.Selector),
		}
		if owner := metav1.GetControllerOfNoCopy(entry.Object); owner != nil {
			budget.Operator = owner.Kind + " " + owner.Name
		}
		if status := entry.Object.Status; entry.Origin == store.FromCluster && hasStatus(&status) {
			budget.Allowed = new(int(status.DisruptionsAllowed))
			budget.Expected = int(status.ExpectedPods)
		}
		budget.FailsToSync = slices.ContainsFunc(entry.InCluster().Status.Conditions, failsToSync)
		budgets = append(budgets, budget)
	}
	return budgets
}

func failsToSync(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason }

// guardsPrimary knows the budget that CloudNativePG makes for a cluster's primary, by its present label or its earlier one.
func guardsPrimary(selector *metav1.LabelSelector) bool {
	labels := selector.MatchLabels
	return labels["cnpg.io/cluster"] != "" && (labels["cnpg.io/instanceRole"] == "primary" || labels["role"] == "primary")
}

// notesIfDraining says so if the cluster may have budgets that the inputs leave out.
func notesIfDraining(objects *store.Store) []note.Note {
	switch {
	case objects.ListedKinds[object.PodDisruptionBudget] || !objects.ListedKinds[object.Node]:
		return nil
	case objects.HasCoverage:
		return []note.Note{note.BudgetsNotRead.New("the cluster's PodDisruptionBudgets were not read, and any of them could block the drain")}
	}
	return []note.Note{note.NoBudgets.New("the cluster's files hold no PodDisruptionBudget, so berth assumes that it has none; " +
		"if it has, add poddisruptionbudgets to what kubectl get saves")}
}

func hasStatus(status *policyv1.PodDisruptionBudgetStatus) bool {
	return status.ObservedGeneration != 0 || status.ExpectedPods != 0 || status.DisruptionsAllowed != 0
}
