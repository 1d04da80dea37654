package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

func (b *builder) configureAdmission() (quotas []model.Quota) {
	b.server = admit.Server{
		Release:         b.cluster.Release,
		PriorityClasses: map[string]*schedulingv1.PriorityClass{},
		RuntimeClasses:  map[string]*nodev1.RuntimeClass{},
		LimitRanges:     map[string][]admit.LimitRange{},
	}
	for _, class := range b.priorityClasses.values {
		b.server.PriorityClasses[class.object.Name] = class.object
	}
	for _, class := range b.runtimeClasses.values {
		b.server.RuntimeClasses[class.object.Name] = class.object
	}
	for _, lr := range byName(b.limitRanges) {
		namespace := lr.object.Namespace
		b.server.LimitRanges[namespace] = append(b.server.LimitRanges[namespace], admit.NewLimitRange(lr.object, lr.at))
	}
	for _, entry := range byName(b.quotas) {
		quota := *entry.object
		if live := entry.live; live != nil && slices.Equal(live.Spec.Scopes, quota.Spec.Scopes) &&
			equality.Semantic.DeepEqual(live.Spec.ScopeSelector, quota.Spec.ScopeSelector) {
			quota.Status = live.Status
		}
		quotas = append(quotas, b.server.AddQuota(&quota, entry.at))
	}
	return quotas
}

// create changes a new pod as the webhooks and the API server would, and says whether it would be refused.
func (b *builder) create(pod *corev1.Pod, context podContext) (admit.Outcome, inject.Result) {
	written := pod.DeepCopy()
	decoded := b.server.BeforeAdmission(pod)
	injected := b.inject(pod, context.workload)
	outcome := b.server.Create(pod)
	if outcome.Field != "" && len(injected.Alterations) > 0 {
		// The field's path must be the manifest's. What only an injector spoils fails pod by pod.
		outcome.Field = ""
		if plain := b.server.Create(written); plain.Field != "" {
			outcome = plain
		}
	}
	context.injected = injected
	if outcome.Field == "" {
		b.checkAccountAndSecurity(pod, context, &outcome)
	}
	outcome.Alterations = slices.Concat(decoded.Alterations, injected.Alterations, outcome.Alterations)
	outcome.RequestOrigins = slices.Concat(decoded.RequestOrigins, outcome.RequestOrigins)
	outcome.Notes = slices.Concat(injected.Notes, outcome.Notes)
	return outcome, injected
}

// checkAccountAndSecurity keeps the order of the server's plugins: the account is looked up first, and only quota comes after Pod Security.
func (b *builder) checkAccountAndSecurity(pod *corev1.Pod, context podContext, outcome *admit.Outcome) {
	if name := b.missingAccountOf(pod); name != "" {
		cause := fmt.Sprintf("error looking up service account %s/%s: serviceaccount %[2]q not found", pod.Namespace, name)
		outcome.Rejection, outcome.RefusedBy = admit.Forbidden(pod.Name, cause), model.ByAccount
		return
	}
	if outcome.Rejection != "" && outcome.RefusedBy != model.ByQuota {
		return
	}
	if violation := b.securityViolation(pod, context, outcome); violation != "" {
		outcome.Rejection = admit.Forbidden(pod.Name, violation)
		outcome.RefusedBy = model.ByPodSecurity
	}
}

// countQuotaUse raises each quota's use to that of the pods in the inputs. Its
// status may be absent, and the inputs may not hold every pod, so the greater counts.
func countQuotaUse(scenario *model.Scenario) {
	seen := budget.NewLedger(scenario.Quotas)
	for _, quota := range seen {
		for i := range quota.Limits {
			quota.Limits[i].Used = 0
		}
	}
	for _, workload := range scenario.Workloads {
		for _, replica := range workload.Replicas {
			if !replica.New {
				seen.Add(replica.Template.Charges, 1)
			}
		}
	}
	for i, quota := range scenario.Quotas {
		for j := range quota.Limits {
			quota.Limits[j].Used = max(quota.Limits[j].Used, seen[i].Limits[j].Used)
		}
	}
}
