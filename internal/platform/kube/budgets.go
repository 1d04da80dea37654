package kube

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (b *builder) budgets() (budgets []model.Budget) {
	for _, entry := range b.disruptionBudgets.values {
		spec := &entry.object.Spec
		// A missing selector covers nothing, unlike an empty one.
		if spec.Selector == nil {
			continue
		}
		policy := spec.UnhealthyPodEvictionPolicy
		budget := model.Budget{
			Name:                refOf(entry.object).String(),
			Peers:               model.Peers{Namespaces: []string{entry.object.Namespace}, Labels: selectorTerm(spec.Selector)},
			MinAvailable:        optionalShare(spec.MinAvailable),
			MaxUnavailable:      optionalShare(spec.MaxUnavailable),
			AlwaysEvictsUnready: policy != nil && *policy == policyv1.AlwaysAllow,
		}
		if status := entry.object.Status; entry.origin == FromCluster && hasStatus(&status) {
			budget.Allowed = new(int(status.DisruptionsAllowed))
		}
		budgets = append(budgets, budget)
	}
	return budgets
}

func hasStatus(status *policyv1.PodDisruptionBudgetStatus) bool {
	return status.ObservedGeneration != 0 || status.ExpectedPods != 0 || status.DisruptionsAllowed != 0
}

func optionalShare(value *intstr.IntOrString) *model.Share {
	if share, valid := parseShare(value, model.Share{}); valid && value != nil {
		return &share
	}
	return nil
}

// ownerOfKind assumes that a custom kind has a scale subresource.
func ownerOfKind(kind string) model.Owner {
	switch kind {
	case kindPod:
		return model.NoOwner
	case kindJob, kindCronJob, kindDaemonSet:
		return model.Unscalable
	}
	return model.Scalable
}
