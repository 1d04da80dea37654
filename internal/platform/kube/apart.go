package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// separation is one name of a block's apart list, as the anti-affinity that it compiles to.
type separation struct {
	model.Named
	selector *metav1.LabelSelector
	// otherScheduler is set if the named workload is not scheduled by berth, which alone reads blocks.
	otherScheduler bool
}

func (s separation) term() corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{LabelSelector: s.selector, TopologyKey: corev1.LabelHostname}
}

func (s separation) peers(namespace string) model.Peers {
	return model.Peers{Namespaces: []string{namespace}, Labels: selectorTerm(s.selector)}
}

// namedWorkload is what an apart list needs to know of a workload that it names.
type namedWorkload struct {
	selector *metav1.LabelSelector
	// template is nil for berth schedule, which keeps only the selectors of controllers.
	template *corev1.Pod
}

// separations finds the workloads that a pod is to keep apart from.
func (in *Inputs) separations(pod *corev1.Pod, names []model.Named) (all []separation, err error) {
	for _, name := range names {
		others := in.workloadsNamed(ref{pod.Namespace, name.Name})
		if len(others) == 0 {
			return nil, document.Errorf(name.Source, "placement block apart: namespace %s has no workload named %s, so berth cannot tell its pods' labels%s",
				pod.Namespace, name.Name, cmp.Or(spelling.Hint(name.Name, in.workloadNames(pod.Namespace)), "; give its file too"))
		}
		for _, other := range others {
			selector, err := other.selectorFor(pod)
			if err != nil {
				return nil, document.Errorf(name.Source, "placement block apart: it cannot be kept apart from %s, since %v", name.Name, err)
			}
			all = append(all, separation{name, selector, other.template != nil && other.template.Spec.SchedulerName != OwnScheduler})
		}
	}
	return all, nil
}

// workloadsNamed returns one for each kind that has a workload of this name.
func (in *Inputs) workloadsNamed(name ref) (found []namedWorkload) {
	for _, kind := range object.Kinds {
		if c, exists := in.controllers.get(ownerRef{kind.Name, name}); exists {
			found = append(found, c.asNamed())
		}
	}
	if entry, exists := in.pods.get(name); exists && entry.variant != nil {
		pod := entry.variant.pod()
		found = append(found, namedWorkload{&metav1.LabelSelector{MatchLabels: pod.Labels}, pod})
	}
	if found != nil {
		return found
	}
	// A Deployment may be known only by its ReplicaSets.
	for _, c := range in.controllers.values {
		if c.kind == kindReplicaSet && c.owner.ref == name && c.selector != nil {
			named := namedWorkload{c.selector.DeepCopy(), c.template}
			delete(named.selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey)
			return []namedWorkload{named}
		}
	}
	return nil
}

// asNamed prefers the selector to the template's labels, since it cannot change and so covers every revision.
func (c *controller) asNamed() namedWorkload {
	switch c.kind {
	case kindJob:
		return namedWorkload{&metav1.LabelSelector{MatchLabels: map[string]string{batchv1.JobNameLabel: c.name}}, c.template}
	case kindCronJob:
		return namedWorkload{&metav1.LabelSelector{MatchLabels: c.template.Labels}, c.template}
	}
	return namedWorkload{c.selector, c.template}
}

func (in *Inputs) workloadNames(namespace string) (names []string) {
	for _, c := range in.controllers.values {
		if c.namespace == namespace && c.owner.kind == "" {
			names = append(names, c.name)
		}
	}
	return names
}

// selectorFor returns a selector of the workload's pods that leaves out those like the given one,
// unless that is one of the workload's own.
func (w namedWorkload) selectorFor(pod *corev1.Pod) (*metav1.LabelSelector, error) {
	term := selectorTerm(w.selector)
	switch {
	case len(term) == 0:
		return nil, errors.New("that has no labels to select its pods by")
	case pod.Spec.NodeName != "":
		return nil, errors.New("spec.nodeName passes the scheduler by; pin the pod with node in a placement block")
	case w.template == nil || !term.MatchesLabels(pod.Labels):
		return w.selector, nil
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		theirs, labelled := w.template.Labels[key]
		if !slices.Contains(generatedLabels, key) && (!labelled || theirs != pod.Labels[key]) {
			narrowed := w.selector.DeepCopy()
			narrowed.MatchExpressions = append(narrowed.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{pod.Labels[key]}})
			return narrowed, nil
		}
	}
	return w.selector, nil
}

// addSeparations gives the shape the anti-affinity that its compiled form would have.
func (s *shaper) addSeparations() {
	for _, other := range s.intent.separations {
		s.shape.AntiAffinity = append(s.shape.AntiAffinity, model.PeerRule{Key: corev1.LabelHostname, Peers: other.peers(s.pod.Namespace), Source: other.Source})
	}
}

func (s separation) addition() string {
	return fmt.Sprintf("placement: its block adds an anti-affinity to %s (%s)", s.Name, s.Source)
}
