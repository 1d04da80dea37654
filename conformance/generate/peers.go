package generate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	appLabel     = "app"
	tierLabel    = "tier"
	releaseLabel = "release"
	teamLabel    = "team" // on namespaces
)

var (
	apps       = []string{"web", "db", "cache", "queue"}
	tiers      = []string{"front", "back", ""}
	namespaces = []string{"default", "shop", "tools"}

	topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, rackLabel, corev1.LabelTopologyRegion}
)

func (d Dice) namespace() string { return namespaces[pick(d, 0, 0, 0, 0, 1, 2)] }

func (d Dice) podLabels() map[string]string {
	labels := map[string]string{appLabel: pick(d, apps...)}
	if d.Percent(70) {
		labels[tierLabel] = pick(d, tiers...)
	}
	if d.Percent(70) {
		labels[releaseLabel] = pick(d, "1", "2")
	}
	return labels
}

func (d Dice) topologyKey() string { return topologyKeys[pick(d, 0, 0, 0, 1, 1, 1, 2, 3)] }

func (d Dice) labelExpression(key string, values []string) metav1.LabelSelectorRequirement {
	r := metav1.LabelSelectorRequirement{Key: key, Operator: pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpIn,
		metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)}
	if r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn {
		r.Values = some(d, 1, 2, values...)
	}
	return r
}

func (d Dice) podSelector(ownApp string) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{}
	switch roll := d.IntN(100); {
	case roll < 5:
		return nil
	case roll < 11:
		return selector
	case roll < 75:
		selector.MatchLabels = map[string]string{appLabel: pick(d, ownApp, ownApp, pick(d, apps...))}
	default:
		selector.MatchExpressions = append(selector.MatchExpressions, d.labelExpression(appLabel, apps))
	}
	if d.Percent(20) {
		selector.MatchExpressions = append(selector.MatchExpressions, d.labelExpression(tierLabel, tiers))
	}
	return selector
}

func (d Dice) peerTerm(ownApp string) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{LabelSelector: d.podSelector(ownApp), TopologyKey: d.topologyKey()}
	if d.Percent(20) {
		term.Namespaces = some(d, 1, 2, namespaces...)
	}
	if d.Percent(20) {
		term.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: several(d, 0, 1, func() metav1.LabelSelectorRequirement {
			return pick(d, d.labelExpression(teamLabel, teams), d.labelExpression(corev1.LabelMetadataName, namespaces))
		})}
	}
	switch {
	case term.LabelSelector == nil:
	case d.Percent(15):
		term.MatchLabelKeys = []string{releaseLabel}
	case d.Percent(10):
		term.MismatchLabelKeys = []string{releaseLabel}
	}
	return term
}

func (d Dice) peerTerms(ownApp string) (required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	for range pick(d, 0, 0, 1, 1, 2) {
		required = append(required, d.peerTerm(ownApp))
	}
	return required, several(d, 0, 2, func() corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: d.weight(), PodAffinityTerm: d.peerTerm(ownApp)}
	})
}

func (d Dice) podAffinity(ownApp string) *corev1.PodAffinity {
	a := &corev1.PodAffinity{}
	a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution = d.peerTerms(ownApp)
	return a
}

func (d Dice) podAntiAffinity(ownApp string) *corev1.PodAntiAffinity {
	return (*corev1.PodAntiAffinity)(d.podAffinity(ownApp))
}

var teams = []string{"red", "blue"}

func (d Dice) namespaceObject(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if d.Percent(70) {
		namespace.Labels = map[string]string{teamLabel: pick(d, teams...)}
	}
	return namespace
}
