package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// preferenceWeight is that of each soft rule that berth writes: the most that Kubernetes allows.
const preferenceWeight = 100

// hardRules returns an intent's hard rules as the node affinity that they compile to.
func hardRules(intent *intent) (rules []model.NodeRule) {
	for _, rule := range intent.Hard {
		rules = append(rules, rule.NodeRule(model.RuleNodeAffinity, model.Term{rule.Requirement}))
	}
	return rules
}

// addIntent gives the shape just what its compiled form would have.
func (s *shaper) addIntent() {
	shape := s.shape
	shape.NodeRules = append(shape.NodeRules, hardRules(&s.intent)...)
	shape.Gang = s.intent.Gang
	s.addSeparations()
	if shape.Binding == model.Direct {
		return
	}
	// The scheduler narrows its search to a named node only if every term names one, and an empty term stays empty.
	required := cmp.Or(requiredNodeAffinity(&s.pod.Spec), &corev1.NodeSelector{})
	narrows := !s.pinned && len(nodeTerms(required)) == len(required.NodeSelectorTerms)
	for _, rule := range s.intent.Hard {
		if rule.Scope == model.InName && narrows {
			named := namedNodes(rule.Values, rule.Source)
			named.Origin = rule.Origin
			shape.NodeRules = append(shape.NodeRules, named)
		}
	}
	for _, rule := range s.intent.Soft {
		shape.Preferences = append(shape.Preferences, model.NodePreference{Term: model.Term{rule.Requirement}, Weight: preferenceWeight})
	}
	for _, level := range s.intent.Spread {
		constraint := spreadOver(level.Key, s.pod.Labels)
		selector := selectorTerm(constraint.LabelSelector)
		for _, key := range constraint.MatchLabelKeys {
			selector = append(selector, equalities(map[string]string{key: s.pod.Labels[key]})...)
		}
		shape.Spread = append(shape.Spread, s.spread(constraint, selector, level.Source))
	}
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

// spreadOver keeps the pods that are like one with these labels even over a node label.
// Each revision is counted alone, so that a rollout ends even.
func spreadOver(key string, labels map[string]string) corev1.TopologySpreadConstraint {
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

// additions words what an intent adds to a pod.
func additions(intent *intent) (lines []string) {
	for _, rule := range intent.Hard {
		lines = append(lines, rule.Added("the rule "+rule.String()))
	}
	for _, rule := range intent.Soft {
		lines = append(lines, rule.Added("a preference for "+rule.String()))
	}
	for _, level := range intent.Spread {
		lines = append(lines, level.Added("a spread over "+level.Key))
	}
	for _, other := range intent.separations {
		lines = append(lines, other.addition())
	}
	return lines
}

// compromises words the soft rules that Kubernetes cannot follow to the letter.
func compromises(intent *intent, labels map[string]string) []string {
	lines := slices.Clone(intent.Ignored)
	switch levels := intent.Spread; {
	case len(levels) > 0 && len(labels) == 0:
		lines = append(lines, fmt.Sprintf("the spread has no effect: the pod has no labels by which to count its peers (%s)", levels[0].Source))
	case len(levels) > 1:
		lines = append(lines, fmt.Sprintf("the spreads over %s and %s are weighed together: Kubernetes cannot nest one within the other (%s)",
			levels[0].Key, levels[1].Key, levels[1].Source))
	}
	return lines
}

// unenforced returns the hard rules of a shape's block and policy that its native ones do not imply.
func unenforced(shape *model.Shape) (rules []model.NodeRule) {
	for _, rule := range shape.NodeRules {
		if rule.Origin != model.Native && !rule.ImpliedBy(shape.NodeRules) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// noteUncompiled says so where the cluster's own scheduler would not do as the plan does.
func (s *shaper) noteUncompiled() {
	followed := s.pod.Spec.SchedulerName == OwnScheduler && !slices.ContainsFunc(s.intent.separations, func(other separation) bool { return other.otherScheduler })
	if followed || s.intent.Empty() {
		return
	}
	ignored := len(unenforced(s.shape))+len(s.intent.Soft)+len(s.intent.Spread)+len(s.intent.Apart)+s.intent.Gang > 0
	s.uncompiled = ignored && s.intended
	if ignored && !s.intended {
		s.note(note.PolicyNotDeployed, "it is placed under its placement block or the policy, which kube-scheduler ignores until they are compiled")
	}
}
