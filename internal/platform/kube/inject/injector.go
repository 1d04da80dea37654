package inject

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// answer is what a pod and its namespace say to an injector.
type answer uint8

const (
	silent answer = iota
	wanted
	declined
)

func answerOf(value string) answer {
	switch on, isSwitch := switchValues[value]; {
	case !isSwitch:
		return silent
	case on:
		return wanted
	}
	return declined
}

// size holds a CPU request, a memory request, a CPU limit and a memory limit, or the annotations that set them.
type size [4]string

// injector is one whose switches and containers berth knows.
type injector struct {
	name string
	// domain ends the prefix of its labels and annotations.
	domain string
	// containers has the sidecar first.
	containers []string
	answer     func(request) answer
	// switches are its annotations besides the sizes. Those of layout change which containers there are.
	switches, layout []string
	sizeKeys         size
	defaultSize      size
	// sizedWhole is set if any one sizing annotation discards all the defaults.
	sizedWhole bool
	// inherits is set if a pod takes the annotations that it lacks from its namespace.
	inherits bool
	// defaults returns its containers with no resources. It is nil if its documents give no size.
	defaults func(*Cluster, request) []container
}

func injectorOf(container string) *injector {
	for _, i := range injectors {
		if slices.Contains(i.containers, container) {
			return i
		}
	}
	return nil
}

func knownDomain(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(injectors, func(i *injector) bool { return strings.HasSuffix(prefix, i.domain) })
}

func (i *injector) reads(key, value string) bool {
	if key != "" && slices.Contains(i.sizeKeys[:], key) {
		_, err := manifest.ParseQuantity(value)
		return err == nil || value == ""
	}
	return slices.Contains(i.switches, key) || slices.Contains(i.layout, key)
}

func (i *injector) setting(r request, key string) (value string, given bool) {
	value, given = r.annotations[key]
	if !given && i.inherits {
		value, given = r.ofNamespace.Annotations[key]
	}
	return value, given
}

// alike reports whether two pods have the same values of some annotations.
func (i *injector) alike(a, b request, keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		ofA, givenToA := i.setting(a, key)
		ofB, givenToB := i.setting(b, key)
		return ofA != ofB || givenToA != givenToB
	})
}

// acts reports whether an injector changes a pod.
func (c *Cluster) acts(i *injector, r request, sibling *sample) bool {
	if c.ListsWebhooks && len(r.webhooks) == 0 {
		return false
	}
	switch i.answer(r) {
	case declined:
		return false
	case silent:
		// It can be set up to inject by default.
		return sibling != nil && sibling.known[i] != nil && i.answer(sibling.request) == silent && !r.optsOut(sibling.request)
	}
	if sibling == nil || sibling.known[i] != nil || len(c.byInjector[injectorIn{i, r.namespace}]) > 0 {
		return true
	}
	// A sibling that asked by itself and got nothing shows that the injector is absent. Its namespace may have been labelled since.
	byItself := sibling.request
	byItself.ofNamespace = Namespace{Labels: map[string]string{}}
	return i.answer(byItself) != wanted || lacksAny(sibling.webhooks, r.webhooks)
}

func (c *Cluster) applyInjector(i *injector, pod *corev1.Pod, r request, sibling *sample, result *Result) {
	if !c.acts(i, r, sibling) {
		return
	}
	source := c.sourceOf(i, r, sibling)
	switch {
	case source != nil:
		origin := source.origin()
		if !i.alike(r, source.request, i.sizeKeys[:]...) {
			origin = "by " + i.name + ", sized by its annotations and defaults"
		}
		additions{containers: i.resized(source.known[i], r, &source.request)}.apply(pod, origin, result)
	case Has(&pod.Spec, i.containers[0]):
		// It was injected into the manifest.
	case i.defaults == nil:
		result.Notes = append(result.Notes, note.UnknownSidecar.New(
			"it asks %s for a sidecar, and no pod in its namespace shows how big that is, so its requests are not counted", i.name))
	default:
		additions{containers: i.resized(i.defaults(c, r), r, nil)}.apply(pod, "by "+i.name+"'s defaults and annotations", result)
		result.Notes = append(result.Notes, note.SidecarDefaults.New(
			"no pod in its namespace shows what %s injects, so berth assumes the documented defaults, with the pod's sizing annotations",
			i.name))
	}
}

// sourceOf returns the sample that best shows an injector's containers for a pod, or nil.
func (c *Cluster) sourceOf(i *injector, r request, sibling *sample) *sample {
	// The newest few are enough, and keep a big namespace from costing the square of its size.
	const most = 50
	candidates := c.byInjector[injectorIn{i, r.namespace}]
	candidates = slices.DeleteFunc(slices.Clone(candidates[:min(len(candidates), most)]), func(s *sample) bool { return s.overridden })
	if sibling != nil && sibling.known[i] != nil {
		// The injector's settings may have changed since the sibling was made.
		newer := slices.DeleteFunc(slices.Clone(candidates), func(s *sample) bool {
			return s.created <= sibling.created || s.selection != sibling.selection || !asksMore(s.known[i], sibling.known[i])
		})
		candidates = slices.Concat(newer, []*sample{sibling}, candidates)
	}
	var sizedOtherwise *sample
	for _, s := range candidates {
		switch {
		case !i.alike(r, s.request, i.layout...):
		case i.alike(r, s.request, i.sizeKeys[:]...):
			return s
		default:
			sizedOtherwise = cmp.Or(sizedOtherwise, s)
		}
	}
	return sizedOtherwise
}

// asksMore reports whether one of some containers requests more of something than its namesake among others.
func asksMore(containers, others []container) bool {
	for _, c := range containers {
		at := slices.IndexFunc(others, func(other container) bool { return other.Name == c.Name })
		for name, amount := range c.Resources.Requests {
			if at >= 0 && amount.Cmp(others[at].Resources.Requests[name]) > 0 {
				return true
			}
		}
	}
	return false
}

// resized gives containers the size that a pod's annotations ask for. They are those of an earlier request, or with nil have no size yet.
func (i *injector) resized(containers []container, r request, previous *request) []container {
	if previous != nil && i.alike(r, *previous, i.sizeKeys[:]...) {
		return containers
	}
	annotated := !i.alike(r, request{}, i.sizeKeys[:]...)
	containers = slices.Clone(containers)
	for at := range containers {
		resources := containers[at].Resources.DeepCopy()
		for field, key := range i.sizeKeys {
			value, given := i.setting(r, key)
			switch {
			case given || i.sizedWhole && annotated:
				setField(resources, field, value)
			case previous == nil || i.sizedWhole || !i.alike(r, *previous, key):
				setField(resources, field, i.defaultSize[field])
			}
		}
		containers[at].Resources = *resources
	}
	return containers
}

// setField sets one field of a size, or removes it if the text is no quantity.
func setField(resources *corev1.ResourceRequirements, field int, text string) {
	list := [...]*corev1.ResourceList{&resources.Requests, &resources.Limits}[field/2]
	name := [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}[field%2]
	value, err := manifest.ParseQuantity(text)
	if err != nil {
		delete(*list, name)
		return
	}
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	(*list)[name] = value
}
