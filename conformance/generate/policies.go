package generate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

var (
	runtimeClassNames  = []string{"sandbox", "vm"}
	priorityClassNames = []string{"low", "middle", "high"}
)

// Policies makes what governs admission in the default namespace.
func (d Dice) Policies() upstream.Policies {
	policies := upstream.Policies{RuntimeClasses: d.runtimeClasses(), PriorityClasses: d.priorityClasses()}
	// No two ranges bound the same resource, since the server applies them in no fixed order.
	kinds := some(d, 3, 3, resourceKinds[:3]...)
	for i, bounded := range some(d, 0, 2, kinds[:2], kinds[2:]) {
		policies.LimitRanges = append(policies.LimitRanges, d.limitRange(fmt.Sprintf("limits-%d", i), bounded))
	}
	for i := range d.IntN(4) {
		policies.Quotas = append(policies.Quotas, d.quota(fmt.Sprintf("quota-%d", i)))
	}
	return policies
}

func (d Dice) runtimeClasses() (classes []*nodev1.RuntimeClass) {
	for _, name := range runtimeClassNames {
		class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: name}
		if d.Percent(80) {
			class.Overhead = &nodev1.Overhead{PodFixed: d.cpuAndMemory()}
		}
		if d.Percent(40) {
			class.Scheduling = &nodev1.Scheduling{NodeSelector: pick(d, d.nodeSelector(), nil), Tolerations: several(d, 0, 2, d.toleration)}
		}
		classes = append(classes, class)
	}
	return classes
}

func (d Dice) priorityClasses() (classes []*schedulingv1.PriorityClass) {
	for i, name := range priorityClassNames {
		classes = append(classes, &schedulingv1.PriorityClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(i-1) * 1000, GlobalDefault: d.Percent(20),
			PreemptionPolicy: perhaps(d, 40, corev1.PreemptNever, corev1.PreemptLowerPriority),
		})
	}
	return classes
}

func (d Dice) limitRange(name string, kinds []resourceKind) *corev1.LimitRange {
	container := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer}
	pod := corev1.LimitRangeItem{Type: corev1.LimitTypePod}
	for _, kind := range kinds {
		set := func(list *corev1.ResourceList, chance int, amount string) {
			if !d.Percent(chance) {
				return
			}
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[kind.name] = resource.MustParse(amount)
		}
		last := len(kind.asked) - 1
		defaults := []int{d.between(1, last-1), d.between(1, last-1)}
		set(&container.Min, 15, kind.asked[d.IntN(2)])
		set(&container.DefaultRequest, 40, kind.asked[slices.Min(defaults)])
		set(&container.Default, 40, kind.asked[slices.Max(defaults)])
		set(&container.Max, 30, kind.asked[d.between(last-1, last)])
		set(&container.MaxLimitRequestRatio, 6, pick(d, "1", "2", "3.33", "20"))
		set(&pod.Min, 8, kind.asked[d.between(1, 2)])
		set(&pod.Max, 12, pick(d, kind.offered[1:]...))
		set(&pod.MaxLimitRequestRatio, 4, pick(d, "2", "10"))
	}
	return &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{container, pod}},
	}
}

// quotaEntry is something that a quota can cap, with a likely cap and present use.
type quotaEntry struct {
	name       corev1.ResourceName
	hard, used string
}

// The first two suit any scope, and the first eight any but BestEffort.
var quotaEntries = []quotaEntry{
	{"pods", "25", "3"}, {"count/pods", "40", "1"},
	{"cpu", "20", "1500m"}, {"requests.cpu", "12500m", "13"}, {"limits.cpu", "40", "2"},
	{"memory", "30Gi", "1Gi"}, {"requests.memory", "20G", "100Mi"}, {"limits.memory", "50Gi", "7Gi"},
	{"ephemeral-storage", "20Gi", "1Gi"}, {"requests.ephemeral-storage", "9Gi", "1Gi"}, {"limits.ephemeral-storage", "30Gi", "1Gi"},
	{hugePages, "200Mi", "2Mi"}, {"requests." + hugePages, "100Mi", "2Mi"},
	{"requests." + gpu, "5", "1"}, {"limits." + gpu, "1", "1"}, {"requests." + battery, "3", "1"}, {"services", "1", "1"},
}

func (d Dice) quota(name string) corev1.ResourceQuota {
	quota := corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	entries := quotaEntries
	if d.Percent(35) {
		entries = quotaEntries[:8]
		quota.Spec.Scopes = []corev1.ResourceQuotaScope{pick(d,
			corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeBestEffort,
			corev1.ResourceQuotaScopeNotBestEffort, corev1.ResourceQuotaScopeCrossNamespacePodAffinity, corev1.ResourceQuotaScopePriorityClass)}
	}
	if d.Percent(25) {
		entries = quotaEntries[:8]
		scope := d.labelExpression("", priorityClassNames)
		quota.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{
			ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOperator(scope.Operator), Values: scope.Values,
		}}}
	}
	if slices.Contains(quota.Spec.Scopes, corev1.ResourceQuotaScopeBestEffort) {
		entries = quotaEntries[:2]
	}
	quota.Spec.Hard, quota.Status.Used = corev1.ResourceList{}, corev1.ResourceList{}
	for _, entry := range some(d, 1, min(3, len(entries)), entries...) {
		quota.Spec.Hard[entry.name] = resource.MustParse(entry.hard)
		quota.Status.Used[entry.name] = resource.MustParse(pick(d, "0", "0", entry.used))
	}
	quota.Status.Hard = quota.Spec.Hard
	return quota
}
