package kube

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

// keepNamespace keeps what injectors read of a namespace.
func (r reading) keepNamespace(namespace *corev1.Namespace) {
	annotations := maps.Clone(namespace.Annotations)
	maps.DeleteFunc(annotations, func(key, value string) bool { return !inject.Reads(key, value) })
	kept := inject.Namespace{Labels: r.namespaces[namespace.Name], Annotations: annotations}
	r.namespacesAfter[namespace.Name] = kept
	if r.origin == FromCluster {
		r.namespacesBefore[namespace.Name] = kept
	}
}

// inject adds to a new pod what webhooks would.
func (b *builder) inject(pod *corev1.Pod, workload ownerRef) inject.Result {
	if b.withoutAPIServer {
		return inject.Result{}
	}
	if b.injectors == nil {
		b.injectors = b.learnInjectors()
	}
	return b.injectors.Inject(pod, workload.subject())
}

func (b *builder) learnInjectors() *inject.Cluster {
	cluster := &inject.Cluster{
		Namespaces: b.namespacesAfter, NamespacesBefore: b.namespacesBefore, ListsWebhooks: b.clusterKinds[kindWebhook],
		Minor: b.cluster.number.Minor, KubeletMinor: cmp.Or(b.versions.oldestKubelet, b.cluster.number).Minor,
	}
	for _, config := range b.webhooks.values {
		cluster.Webhooks = append(cluster.Webhooks, config.hooks...)
	}
	if b.clusterKinds[kindDaemonSet] {
		cluster.DaemonSets = []string{}
		for _, c := range b.controllers.values {
			if c.kind == kindDaemonSet {
				cluster.DaemonSets = append(cluster.DaemonSets, c.name)
			}
		}
	}
	cluster.Learn(func(yield func(inject.Example) bool) {
		for workload, entry := range b.newestPods() {
			if !yield(b.exampleOf(workload, entry)) {
				return
			}
		}
	})
	return cluster
}

// newestPods returns an existing pod of each workload: the newest, since injectors change, of those whose template is known.
func (b *builder) newestPods() map[ownerRef]*podEntry {
	ofVariant := map[*variant]*podEntry{}
	newer := func(a, b *podEntry) bool {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(len(a.variant.encoded), len(b.variant.encoded)), cmp.Compare(a.name, b.name)) > 0
	}
	for i := range b.pods.values {
		pod := &b.pods.values[i]
		if v := pod.variant; v != nil && !v.isNew && (ofVariant[v] == nil || newer(pod, ofVariant[v])) {
			ofVariant[v] = pod
		}
	}
	newest := map[ownerRef]*podEntry{}
	for v, pod := range ofVariant {
		workload := b.topOwner(pod, nil)
		best := newest[workload]
		if best == nil {
			newest[workload] = pod
			continue
		}
		known, bestKnown := b.makerOf(v) != nil, b.makerOf(best.variant) != nil
		if known && !bestKnown || known == bestKnown && newer(pod, best) {
			newest[workload] = pod
		}
	}
	return newest
}

func (b *builder) exampleOf(workload ownerRef, entry *podEntry) inject.Example {
	pod := entry.variant.pod()
	pod.Name = entry.name
	example := inject.Example{Workload: workload.subject(), Pod: pod, Created: entry.created, Template: b.ownTemplate(entry.variant, pod)}
	class, _ := b.runtimeClasses.get(ref{name: valueOr(pod.Spec.RuntimeClassName, "")})
	if scheduling := cmp.Or(class.live, class.object, &nodev1.RuntimeClass{}).Scheduling; scheduling != nil {
		example.Admitted = corev1.PodSpec{Tolerations: scheduling.Tolerations, NodeSelector: scheduling.NodeSelector}
	}
	return example
}

// makerOf returns the object that holds the template of a pod's own revision, or nil if the inputs lack it.
func (b *builder) makerOf(v *variant) *controller {
	revision := v.labels[appsv1.ControllerRevisionHashLabelKey]
	if v.owner.kind == kindDaemonSet {
		revision = v.owner.name + "-" + revision
	}
	if made, found := b.revisions.get(ref{v.namespace, revision}); found && made.owner == v.owner {
		return made
	}
	owner, found := b.controllers.get(v.owner)
	if !found && v.owner.kind == kindReplicaSet {
		owner, found = b.controllers.get(b.topOwner(&podEntry{variant: v}, nil))
	}
	if !found {
		return nil
	}
	live := owner.inCluster()
	label := v.labels[live.revisionKey]
	if live.template == nil || live.intended && live.uid == "" || label != "" && live.revisionValue != "" && label != live.revisionValue {
		return nil
	}
	return live
}

// ownTemplate returns the template that an existing pod was made from, or nil if that is not known.
func (b *builder) ownTemplate(v *variant, pod *corev1.Pod) *corev1.Pod {
	maker := b.makerOf(v)
	if maker == nil {
		return nil
	}
	// Any other template can have been edited since. A webhook can change an image, so those are compared only then.
	fixed := maker.owner.kind != "" || maker.kind == kindJob || maker.revisionValue != "" && v.labels[maker.revisionKey] == maker.revisionValue
	present := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for written := range admit.Containers(&maker.template.Spec) {
		if !slices.ContainsFunc(present, func(c corev1.Container) bool { return c.Name == written.Name && (fixed || c.Image == written.Image) }) {
			return nil
		}
	}
	return maker.template
}

// injectedIn names the containers that were added to an existing pod.
func (b *builder) injectedIn(v *variant, pod *corev1.Pod) (names []string) {
	template := b.ownTemplate(v, pod)
	if template == nil && v.owner.kind == "" {
		return nil
	}
	for c := range admit.Containers(&pod.Spec) {
		if inject.Added(c.Name, template) {
			names = append(names, c.Name)
		}
	}
	return names
}

// workload names the top owner of the controller's pods.
func (c *controller) workload() ownerRef {
	if c.owner.kind != "" && (c.kind == kindReplicaSet || c.kind == kindJob) {
		return c.owner
	}
	return c.ownerRef
}

func markInjected(containers []model.Container, names []string) {
	for i := range containers {
		containers[i].Injected = slices.Contains(names, containers[i].Name)
	}
}
