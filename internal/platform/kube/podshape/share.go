package podshape

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// A workload's running pods and its new ones are mostly alike, and their templates are made in a row. So the lists of a template
// are put together in spare memory, and get memory of their own only if they differ from those of the template before.

// sharedParts is for one goroutine. The zero value is ready to use.
type sharedParts struct {
	tolerations        sharedList[model.Toleration]
	requests           sharedList[model.Amount]
	images, namespaces sharedList[string]
	routineAlterations sharedList[string]
	spread             sharedList[model.Spread]

	term model.Term
	// containers are converted from sizes.
	containers []model.Container
	sizes      []corev1.ResourceRequirements
}

type sharedList[E any] struct{ spare, last []E }

// start returns an empty list, to be appended to and then kept.
func (l *sharedList[E]) start() []E { return l.spare[:0] }

// keepFunc returns a list that equals the one that was started. It must not be changed.
func (l *sharedList[E]) keepFunc(list []E, equal func(a, b E) bool) []E {
	l.spare = list
	if len(list) == 0 {
		return nil
	}
	if !slices.EqualFunc(list, l.last, equal) {
		l.last = slices.Clip(slices.Clone(list))
	}
	return l.last
}

func keep[E comparable](l *sharedList[E], list []E) []E {
	return l.keepFunc(list, func(a, b E) bool { return a == b })
}

// onlyNamespace returns the list of one namespace.
func (p *sharedParts) onlyNamespace(name string) []string {
	return keep(&p.namespaces, append(p.namespaces.start(), name))
}

// selector is convert.Selector.
func (p *sharedParts) selector(selector *metav1.LabelSelector) model.Term {
	if selector == nil || len(selector.MatchExpressions) > 0 {
		return convert.Selector(selector)
	}
	if len(p.term) != len(selector.MatchLabels) || !p.term.MatchesLabels(selector.MatchLabels) {
		p.term = convert.Equalities(selector.MatchLabels)
	}
	return p.term
}

// containersOf is convert.Containers, with those of some names marked as injected.
func (p *sharedParts) containersOf(spec *corev1.PodSpec, injected []string) []model.Container {
	if p.hasContainersOf(spec, injected) {
		return p.containers
	}
	p.containers, p.sizes = slices.Clip(convert.Containers(spec)), p.sizes[:0]
	for c := range admit.Containers(spec) {
		p.containers[len(p.sizes)].Injected = slices.Contains(injected, c.Name)
		p.sizes = append(p.sizes, c.Resources)
	}
	return p.containers
}

func (p *sharedParts) hasContainersOf(spec *corev1.PodSpec, injected []string) bool {
	if len(p.containers) != len(spec.InitContainers)+len(spec.Containers) {
		return false
	}
	i := 0
	for c := range admit.Containers(spec) {
		last, isInit := &p.containers[i], i < len(spec.InitContainers) && !podspec.IsSidecar(c)
		if last.Name != c.Name || last.Init != isInit || last.Injected != slices.Contains(injected, c.Name) ||
			!maps.Equal(p.sizes[i].Requests, c.Resources.Requests) || !maps.Equal(p.sizes[i].Limits, c.Resources.Limits) {
			return false
		}
		i++
	}
	return true
}

func sameSpread(a, b model.Spread) bool {
	return a.Source == b.Source && a.Key == b.Key && a.MaxSkew == b.MaxSkew && a.MinDomains == b.MinDomains && a.Hard == b.Hard &&
		a.CountsSelf == b.CountsSelf && a.HonorAffinity == b.HonorAffinity && a.HonorTaints == b.HonorTaints &&
		a.KeyOptional == b.KeyOptional && a.Peers.AnyNamespace == b.Peers.AnyNamespace &&
		slices.Equal(a.Peers.Namespaces, b.Peers.Namespaces) && slices.EqualFunc(a.Peers.Labels, b.Peers.Labels, model.Requirement.Equal)
}
