package placement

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
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// AntiAffinity is one name of a block's apart list, as the anti-affinity that it compiles to.
type AntiAffinity struct {
	model.Named
	selector *metav1.LabelSelector
	// OtherScheduler is set if the named workload is not scheduled by berth, which alone reads blocks.
	OtherScheduler bool
}

// Term returns the pod anti-affinity as a manifest has it.
func (s AntiAffinity) Term() corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{LabelSelector: s.selector, TopologyKey: corev1.LabelHostname}
}

// Peers returns the pods to keep apart from, for a pod in a namespace.
func (s AntiAffinity) Peers(namespace string) model.Peers {
	return model.Peers{Namespaces: []string{namespace}, Labels: convert.Selector(s.selector)}
}

// namedWorkload is what an apart list needs to know of a workload that it names.
type namedWorkload struct {
	selector *metav1.LabelSelector
	// template is nil for berth schedule, which keeps only the selectors of controllers.
	template *corev1.Pod
}

// antiAffinities finds the workloads that a pod is to keep apart from.
func antiAffinities(objects *store.Store, pod *corev1.Pod, names []model.Named) (all []AntiAffinity, err error) {
	for _, name := range names {
		others := workloadsNamed(objects, object.NewRef(pod.Namespace, name.Name))
		if len(others) == 0 {
			return nil, document.Errorf(name.Source,
				"placement block apart: namespace %s has no workload named %s, so berth cannot tell its pods' labels%s",
				pod.Namespace, name.Name, cmp.Or(spelling.Hint(name.Name, workloadNames(objects, pod.Namespace)), "; give its file too"))
		}
		for _, other := range others {
			selector, err := other.selectorFor(pod)
			if err != nil {
				return nil, document.Errorf(name.Source, "placement block apart: it cannot be kept apart from %s, since %v", name.Name, err)
			}
			all = append(all, AntiAffinity{
				name, selector, other.template != nil && other.template.Spec.SchedulerName != object.OwnScheduler,
			})
		}
	}
	return all, nil
}

// workloadsNamed returns one for each kind that has a workload of this name.
func workloadsNamed(objects *store.Store, name object.Ref) (found []namedWorkload) {
	for _, kind := range object.Kinds {
		if c, exists := objects.Controllers.Get(object.ID{Kind: kind.Name, Ref: name}); exists {
			found = append(found, asNamed(c))
		}
	}
	if entry, exists := objects.Pods.Get(name); exists && entry.Shared != nil {
		pod := entry.Shared.Pod()
		found = append(found, namedWorkload{&metav1.LabelSelector{MatchLabels: pod.Labels}, pod})
	}
	if found != nil {
		return found
	}
	// A Deployment may be known only by its ReplicaSets, and a custom kind is not in the table.
	for _, c := range objects.Controllers.Values {
		if c.Operated != nil && c.Ref == name {
			return []namedWorkload{asNamed(c)}
		}
		if c.Kind == object.ReplicaSet && c.Owner.Ref == name && c.Selector() != nil {
			named := namedWorkload{c.Selector().DeepCopy(), c.Template.View()}
			delete(named.selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey)
			return []namedWorkload{named}
		}
	}
	return nil
}

// asNamed prefers the selector to the template's labels, since it cannot change and so covers every revision.
func asNamed(c *store.Controller) namedWorkload {
	switch c.Kind {
	case object.Job:
		return namedWorkload{&metav1.LabelSelector{MatchLabels: map[string]string{batchv1.JobNameLabel: c.Name}}, c.Template.View()}
	case object.CronJob:
		return namedWorkload{&metav1.LabelSelector{MatchLabels: c.Template.Labels()}, c.Template.View()}
	}
	return namedWorkload{c.Selector(), c.Template.View()}
}

func workloadNames(objects *store.Store, namespace string) (names []string) {
	for _, c := range objects.Controllers.Values {
		if c.Namespace == namespace && c.Owner.Kind == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// selectorFor returns a selector of the workload's pods that leaves out those like the given one,
// unless that is one of the workload's own.
func (w namedWorkload) selectorFor(pod *corev1.Pod) (*metav1.LabelSelector, error) {
	term := convert.Selector(w.selector)
	switch {
	case len(term) == 0:
		return nil, errors.New("that has no labels to select its pods by")
	case pod.Spec.NodeName != "":
		return nil, errors.New("spec.nodeName bypasses the scheduler; pin the pod with node in a placement block")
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

func (s AntiAffinity) addition() string {
	return fmt.Sprintf("placement: its block adds an anti-affinity to %s (%s)", s.Name, s.Source)
}
