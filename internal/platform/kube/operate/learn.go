package operate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// observation is what a group's running pods show of how its operator makes them.
type observation struct {
	// pod is the newest of those that are up to date, or else of all. It is nil if none runs.
	pod *corev1.Pod
	// labels are those that all of them have, and that do not name one pod or one revision.
	labels map[string]string
}

func observe(m members, revisionKey, revision string) (seen observation) {
	if len(m.active) == 0 {
		return seen
	}
	isCurrent := func(pod *store.Pod) bool { return pod.Shared.Labels[revisionKey] == revision }
	newest := slices.MaxFunc(m.active, func(a, b *store.Pod) int {
		return cmp.Or(model.FalseFirst(isCurrent(a), isCurrent(b)), cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name))
	})
	seen.pod, seen.labels = newest.Shared.Pod(), maps.Clone(newest.Shared.Labels)
	maps.DeleteFunc(seen.labels, func(key, value string) bool {
		return model.IsRevisionLabel(key) || key == revisionKey || value == newest.Name || strings.HasSuffix(key, "-index") ||
			strings.HasPrefix(key, "topology.kubernetes.io/") ||
			slices.ContainsFunc(m.active, func(pod *store.Pod) bool { return pod.Shared.Labels[key] != value })
	})
	return seen
}

// teach gives a controller's template what the pods have beyond the group that made them, which is nil if the inputs lack it.
// What the files change is left as they have it. Well-known injectors, and all of an exact group's, are for package inject.
func (seen observation) teach(c *store.Controller, made *custom.Group) {
	g := c.Operated.Group
	c.Operated.Added = slices.DeleteFunc(slices.Clone(g.Defaulted), func(name string) bool { return inject.Has(&g.Written.Spec, name) })
	if seen.pod == nil {
		return
	}
	template := g.Pod.DeepCopy()
	seen.teachRules(c, &template.Spec, &cmp.Or(made, g).Pod.Spec)
	if !g.Exact {
		seen.teachAdditions(c, template, cmp.Or(made, g).Pod)
	}
	c.Template = podspec.Compacted(template)
}

// teachAdditions takes over labels, security settings and containers. unchanged is the template before the change.
func (seen observation) teachAdditions(c *store.Controller, template, unchanged *corev1.Pod) {
	spec, before := &template.Spec, &unchanged.Spec
	for key, value := range seen.labels {
		if _, stated := unchanged.Labels[key]; !stated && template.Labels[key] == "" {
			template.Labels = object.WithKey(template.Labels, key, value)
		}
	}
	if equality.Semantic.DeepEqual(spec.SecurityContext, before.SecurityContext) {
		spec.SecurityContext = cmp.Or(seen.pod.Spec.SecurityContext, spec.SecurityContext)
	}
	running := seen.pod.Spec.Containers
	if len(running) > 0 && !slices.ContainsFunc(running, func(c corev1.Container) bool { return inject.Has(before, c.Name) }) {
		// The row has the main container under another name.
		running = running[1:]
	}
	spec.InitContainers = teachContainers(c, spec.InitContainers, before.InitContainers, seen.pod.Spec.InitContainers)
	spec.Containers = teachContainers(c, spec.Containers, before.Containers, running)
}

func named(containers []corev1.Container, name string) *corev1.Container {
	if at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); at >= 0 {
		return &containers[at]
	}
	return nil
}

// teachContainers returns one list of a template's containers, given that list before the change and in a running pod.
func teachContainers(c *store.Controller, wanted, before, running []corev1.Container) (taught []corev1.Container) {
	g := c.Operated.Group
	for _, container := range wanted {
		old, seen := named(before, container.Name), named(running, container.Name)
		switch {
		case old != nil && seen == nil && !inject.Has(&g.Written.Spec, container.Name):
			continue // this operator does not add it after all
		case old == nil || seen == nil:
		default:
			if container.Image == custom.UnknownImage {
				container.Image = seen.Image
			}
			if slices.Contains(g.Defaulted, container.Name) && equality.Semantic.DeepEqual(container.Resources, old.Resources) {
				container.Resources = seen.Resources
			}
			if equality.Semantic.DeepEqual(container.SecurityContext, old.SecurityContext) {
				container.SecurityContext = cmp.Or(seen.SecurityContext, container.SecurityContext)
			}
		}
		taught = append(taught, container)
	}
	for _, container := range running {
		if named(before, container.Name) == nil && named(wanted, container.Name) == nil && !inject.Added(container.Name, nil) {
			taught = append(taught, *container.DeepCopy())
			c.Operated.Added = append(c.Operated.Added, container.Name)
		}
	}
	return taught
}

// teachRules takes over the placement rules that the pods have beyond their group's, or says that it cannot.
func (seen observation) teachRules(c *store.Controller, spec, before *corev1.PodSpec) {
	g, running := c.Operated.Group, &seen.pod.Spec
	if g.KeepsOld.Value > 0 || g.Rollout.Strategy == model.OnDelete {
		return // the pods may be from any earlier version of the resource
	}
	unknown := false
	if hardAffinities(running) > hardAffinities(before) && g.As != object.DaemonSet {
		unknown = g.Exact || !equality.Semantic.DeepEqual(spec.Affinity, before.Affinity)
		if !unknown {
			spec.Affinity = running.Affinity
		}
	}
	if len(running.TopologySpreadConstraints) > len(before.TopologySpreadConstraints) {
		if g.Exact || !equality.Semantic.DeepEqual(spec.TopologySpreadConstraints, before.TopologySpreadConstraints) {
			unknown = true
		} else {
			spec.TopologySpreadConstraints = running.TopologySpreadConstraints
		}
	}
	if unknown {
		c.Operated.Notes = append(c.Operated.Notes, note.OperatorPods.New(
			"its running pods have placement rules that berth does not find in the resource, and its new ones are planned without them"))
	}
	if g.Exact {
		return
	}
	for key, value := range running.NodeSelector {
		if _, stated := before.NodeSelector[key]; !stated && spec.NodeSelector[key] == "" {
			spec.NodeSelector = object.WithKey(spec.NodeSelector, key, value)
		}
	}
	for _, toleration := range running.Tolerations {
		sameKey := func(other corev1.Toleration) bool { return other.Key == toleration.Key }
		if !strings.HasPrefix(toleration.Key, "node.kubernetes.io/") && !slices.ContainsFunc(before.Tolerations, sameKey) {
			spec.Tolerations = append(spec.Tolerations, toleration)
		}
	}
}

// hardAffinities counts the conditions of a pod's required affinities.
func hardAffinities(spec *corev1.PodSpec) (count int) {
	for _, terms := range admit.PeerTermsOf(spec) {
		count += len(terms.Required)
	}
	if required := podspec.RequiredNodeAffinity(spec); required != nil {
		for _, term := range required.NodeSelectorTerms {
			count += len(term.MatchExpressions) + len(term.MatchFields)
		}
	}
	return count
}
