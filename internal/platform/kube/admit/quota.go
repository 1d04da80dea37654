package admit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// quota is the part of a ResourceQuota that pods are charged to.
type quota struct {
	model.Quota
	index  int
	scopes []corev1.ScopedResourceSelectorRequirement
}

// AddQuota makes new pods subject to a ResourceQuota, and returns its limits on
// pods with the use that its status records. Charges refer to quotas by the order
// in which they were added.
func (s *Server) AddQuota(object *corev1.ResourceQuota, at model.Source) model.Quota {
	q := &quota{Quota: model.Quota{Namespace: object.Namespace, Name: object.Name, Source: at}, index: s.quotaCount}
	for _, name := range names(object.Spec.Hard) {
		if capped, ok := cappedResource(name); ok {
			q.Limits = append(q.Limits, model.QuotaLimit{
				Name: string(name), Resource: model.Resource(capped),
				Hard: manifest.Amount(capped, object.Spec.Hard[name]), Used: manifest.Amount(capped, object.Status.Used[name]),
				Written: new(object.Spec.Hard[name]).String(),
			})
		}
	}
	for _, scope := range object.Spec.Scopes {
		q.scopes = append(q.scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if object.Spec.ScopeSelector != nil {
		q.scopes = append(q.scopes, object.Spec.ScopeSelector.MatchExpressions...)
	}
	if s.quotas == nil {
		s.quotas = map[string][]*quota{}
	}
	s.quotas[object.Namespace] = append(s.quotas[object.Namespace], q)
	s.quotaCount++
	return q.Quota
}

const limitsPrefix = "limits."

// cappedResource returns which of a pod's resources an entry of a quota caps.
func cappedResource(entry corev1.ResourceName) (corev1.ResourceName, bool) {
	if entry == corev1.ResourcePods || entry == "count/pods" {
		return corev1.ResourcePods, true
	}
	rest, ofLimits := strings.CutPrefix(string(entry), limitsPrefix)
	rest, ofRequests := strings.CutPrefix(rest, corev1.DefaultResourceRequestsPrefix)
	switch name := corev1.ResourceName(rest); {
	case name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
		return name, true
	case hugePages(name):
		return name, !ofLimits
	default:
		return name, ofRequests && !native(name)
	}
}

func (q *quota) covers(pod *corev1.Pod) bool {
	for _, scope := range q.scopes {
		if !inScope(pod, scope) {
			return false
		}
	}
	return len(q.Limits) > 0
}

func inScope(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return QoS(pod) == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return QoS(pod) != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		class := pod.Spec.PriorityClassName
		return model.Requirement{Operator: model.Operator(scope.Operator), Values: scope.Values}.Accepts(class, class != "")
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		for term := range AffinityTerms(&pod.Spec) {
			if len(term.Namespaces) > 0 || term.NamespaceSelector != nil {
				return true
			}
		}
	}
	return false
}

// checkQuotaNeeds refuses a pod that leaves out a CPU or memory figure which a
// quota caps, since it could not be charged.
func (s *Server) checkQuotaNeeds(pod *corev1.Pod) error {
	if helpers.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, q := range s.quotas[pod.Namespace] {
		if !q.covers(pod) {
			continue
		}
		var gaps []string
		for _, limit := range q.Limits {
			if silent := containersWithout(pod, limit); silent != nil {
				gaps = append(gaps, limit.Name+" for: "+strings.Join(silent, ","))
			}
		}
		if gaps != nil {
			return fmt.Errorf("failed quota: %s: must specify %s", q.Name, strings.Join(gaps, "; "))
		}
	}
	return nil
}

func containersWithout(pod *corev1.Pod, limit model.QuotaLimit) (silent []string) {
	if limit.Resource != model.CPU && limit.Resource != model.Memory {
		return nil
	}
	for c := range Containers(&pod.Spec) {
		if _, present := cappedSide(limit, c.Resources)[corev1.ResourceName(limit.Resource)]; !present {
			silent = append(silent, c.Name)
		}
	}
	slices.Sort(silent)
	return silent
}

func cappedSide(limit model.QuotaLimit, given corev1.ResourceRequirements) corev1.ResourceList {
	if strings.HasPrefix(limit.Name, limitsPrefix) {
		return given.Limits
	}
	return given.Requests
}

func (s *Server) charges(pod *corev1.Pod) (charges []model.Charge) {
	for _, q := range s.quotas[pod.Namespace] {
		if !q.covers(pod) {
			continue
		}
		options := helpers.PodResourcesOptions{UseStatusResources: true}
		totals := corev1.ResourceRequirements{Requests: Requests(pod, options), Limits: helpers.PodLimits(unshared(pod), options)}
		totals.Requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		charge := model.Charge{Quota: q.index}
		for _, limit := range q.Limits {
			name := corev1.ResourceName(limit.Resource)
			charge.Amounts = append(charge.Amounts, manifest.Amount(name, cappedSide(limit, totals)[name]))
		}
		charges = append(charges, charge)
	}
	return charges
}
