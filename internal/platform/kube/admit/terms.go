package admit

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// PeerTerms is one of a pod's two sets of terms about other pods.
type PeerTerms struct {
	Field     string // podAffinity or podAntiAffinity
	Anti      bool
	Required  []corev1.PodAffinityTerm
	Preferred []corev1.WeightedPodAffinityTerm
}

// The fields that hold an affinity's hard and soft terms.
const (
	RequiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	PreferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

// PeerTermsOf returns a pod's affinity and anti-affinity. Those that it lacks have no terms.
func PeerTermsOf(spec *corev1.PodSpec) (sets [2]PeerTerms) {
	if spec.Affinity == nil {
		return sets
	}
	if a := spec.Affinity.PodAffinity; a != nil {
		sets[0] = PeerTerms{"podAffinity", false,
			a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution}
	}
	if a := spec.Affinity.PodAntiAffinity; a != nil {
		sets[1] = PeerTerms{"podAntiAffinity", true,
			a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution}
	}
	return sets
}

// AffinityTerms yields every term that a pod has about other pods.
func AffinityTerms(spec *corev1.PodSpec) iter.Seq[*corev1.PodAffinityTerm] {
	return func(yield func(*corev1.PodAffinityTerm) bool) {
		for _, set := range PeerTermsOf(spec) {
			for i := range set.Required {
				if !yield(&set.Required[i]) {
					return
				}
			}
			for i := range set.Preferred {
				if !yield(&set.Preferred[i].PodAffinityTerm) {
					return
				}
			}
		}
	}
}
