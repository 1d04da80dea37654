// Package inject predicts what mutating webhooks add to a new pod: containers, tolerations and
// node selectors. It goes by the pods that a cluster has, and else by the injectors' documented defaults.
package inject

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/digest"
)

// Cluster is what the inputs show of injection. Its fields are set before the first call of a method.
type Cluster struct {
	// Namespaces holds each one as the files leave it, and NamespacesBefore as the cluster has it.
	Namespaces, NamespacesBefore map[string]Namespace
	Webhooks                     []Webhook
	// ListsWebhooks is set if the cluster has no other mutating webhooks.
	ListsWebhooks bool
	// Minor is the N of the control plane's version 1.N, and KubeletMinor that of the oldest kubelet. They are 0 if not known.
	Minor, KubeletMinor uint
	// DaemonSets names all of the cluster's, and is nil if the inputs do not list them.
	DaemonSets []string

	byWorkload digest.Map[*sample]
	// These lists have the newest first.
	byInjector  map[injectorIn][]*sample
	byTreatment map[treatmentIn][]*sample
	shared      map[treatmentIn]*sample
}

// Namespace is a namespace's metadata. Its labels are nil if the inputs lack it.
type Namespace struct{ Labels, Annotations map[string]string }

// Example is the newest pod of one workload.
type Example struct {
	Workload note.Subject
	Pod      *corev1.Pod
	// Created is in Unix seconds.
	Created int64
	// Template is that of the pod's own revision, or nil if the inputs do not show it.
	Template *corev1.Pod
	// Admitted holds the tolerations and the selector that the pod's RuntimeClass gave it.
	Admitted nodev1.Scheduling
}

// Result is what was done to one pod.
type Result struct {
	// Containers names those that were added. The first InitBefore init containers are among them.
	Containers []string
	InitBefore int
	// Unjudged names the added containers whose security context is not known.
	Unjudged    []string
	Alterations []string
	// Unaltered is a copy of the pod as it came. It is set if there are alterations.
	Unaltered *corev1.Pod
	// Notes call the workload "it".
	Notes []note.Note
}

// Inject adds to a new pod of a workload what the cluster's webhooks would add.
func (c *Cluster) Inject(pod *corev1.Pod, workload note.Subject) Result {
	var result Result
	request := c.requestOf(pod, false)
	sibling := c.byWorkload.Get(digest.Of(workload))
	for _, injector := range injectors {
		c.applyInjector(injector, pod, request, sibling, &result)
	}
	if source := c.sourceOfOthers(request, sibling); source != nil && source.others.size() > 0 {
		source.others.suitedTo(pod, source).apply(pod, source.origin(), &result)
	}
	return result
}

// Learn takes one example of each workload.
func (c *Cluster) Learn(count int, exampleAt func(int) Example) {
	c.byWorkload = digest.Map[*sample]{}
	c.byInjector = map[injectorIn][]*sample{}
	c.byTreatment = map[treatmentIn][]*sample{}
	c.shared = map[treatmentIn]*sample{}
	samples := make([]*sample, count)
	for i := range samples {
		example := exampleAt(i)
		samples[i] = c.sampleOf(example)
		c.byWorkload.Put(digest.Of(example.Workload), samples[i])
	}
	slices.SortFunc(samples, func(a, b *sample) int {
		if order := cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(b.others.size(), a.others.size())); order != 0 {
			return order
		}
		if order := strings.Compare(a.namespace, b.namespace); order != 0 {
			return order
		}
		return strings.Compare(a.name, b.name)
	})
	for _, s := range samples {
		for injector := range s.known {
			key := injectorIn{injector, s.namespace}
			c.byInjector[key] = append(c.byInjector[key], s)
		}
		if !s.hasTemplate {
			continue
		}
		for _, namespace := range []string{s.namespace, anyNamespace} {
			key := treatmentIn{s.treatment, namespace}
			c.byTreatment[key] = append(c.byTreatment[key], s)
		}
	}
}

// GuidesOtherNamespaces reports whether the example of a workload may decide what pods get outside its own namespace.
func (c *Cluster) GuidesOtherNamespaces(workload note.Subject) bool {
	example := c.byWorkload.Get(digest.Of(workload))
	return example != nil && example.optsIn()
}

// Clone returns a copy that knows what this one has learnt, for another goroutine.
func (c *Cluster) Clone() *Cluster {
	clone := *c
	clone.shared = maps.Clone(c.shared)
	return &clone
}
