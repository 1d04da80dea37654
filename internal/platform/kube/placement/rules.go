package placement

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// PreferenceWeight is that of each soft rule that berth writes: the most that Kubernetes allows.
const PreferenceWeight = 100

// HardRules returns the hard rules as the node affinity that they compile to.
func HardRules(asked *Rules) (rules []model.NodeRule) {
	for _, rule := range asked.Hard {
		rules = append(rules, rule.NodeRule(model.RuleNodeAffinity, model.Term{rule.Requirement}))
	}
	return rules
}

var (
	// runLabels tell one revision or run of a workload from the next.
	runLabels = []string{appsv1.DefaultDeploymentUniqueLabelKey, batchv1.JobNameLabel}
	// generatedLabels are all that controllers and the API server add to a template's own.
	generatedLabels = slices.Concat(runLabels, []string{
		appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
		batchv1.ControllerUidLabel, batchv1.JobCompletionIndexAnnotation, "job-name", "controller-uid",
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	})
)

// SpreadOver keeps the pods that are like one with these labels even over a node label.
// Each revision is counted alone, so that a rollout ends even.
func SpreadOver(key string, labels map[string]string) corev1.TopologySpreadConstraint {
	if key == "node" {
		key = corev1.LabelHostname
	}
	own := maps.Clone(labels)
	maps.DeleteFunc(own, func(label, _ string) bool { return slices.Contains(generatedLabels, label) })
	return corev1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: own},
		MatchLabelKeys: slices.DeleteFunc(slices.Clone(runLabels), func(label string) bool { return labels[label] == "" }),
	}
}

// Additions words what a placement block and the Policy add to a pod.
func Additions(asked *Rules) (lines []string) {
	for _, rule := range asked.Hard {
		lines = append(lines, rule.Added("the rule "+rule.String()))
	}
	for _, rule := range asked.Soft {
		lines = append(lines, rule.Added("a preference for "+rule.String()))
	}
	for _, level := range asked.Spread {
		lines = append(lines, level.Added("a spread over "+level.Key))
	}
	for _, other := range asked.AntiAffinities {
		lines = append(lines, other.addition())
	}
	return lines
}

// Compromises words the soft rules that Kubernetes cannot follow to the letter.
func Compromises(asked *Rules, labels map[string]string) []string {
	lines := slices.Clone(asked.Ignored)
	switch levels := asked.Spread; {
	case len(levels) > 0 && len(labels) == 0:
		lines = append(lines, fmt.Sprintf(
			"the spread has no effect: the pod has no labels by which to count its peers (%s)", levels[0].Source))
	case len(levels) > 1:
		lines = append(lines, fmt.Sprintf(
			"the spreads over %s and %s are weighed together: Kubernetes cannot nest one within the other (%s)",
			levels[0].Key, levels[1].Key, levels[1].Source))
	}
	return lines
}

// Unenforced returns the hard rules of a shape's block and policy that its native ones do not imply.
func Unenforced(shape *model.Shape) (rules []model.NodeRule) {
	for _, rule := range shape.NodeRules {
		if rule.Origin != model.Native && !rule.ImpliedBy(shape.NodeRules) {
			rules = append(rules, rule)
		}
	}
	return rules
}
