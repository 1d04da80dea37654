package podshape

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// inject adds to a new pod what webhooks would.
func (b *Builder) inject(pod *corev1.Pod, workload object.ID) inject.Result {
	if b.store.WithoutAPIServer {
		return inject.Result{}
	}
	if b.injectors == nil {
		b.injectors = b.learnInjectors()
	}
	return b.injectors.Inject(pod, workload.Subject())
}

// LearnFromStartedPods is for a revised builder whose store has gained pods. It reports false if what they show of
// injectors may bear on other namespaces than their own.
func (b *Builder) LearnFromStartedPods(changes []store.Change) bool {
	b.injectors = b.learnInjectors()
	return !slices.ContainsFunc(changes, func(change store.Change) bool {
		return change.Started != nil && b.injectors.GuidesOtherNamespaces(change.Subject())
	})
}

func (b *Builder) learnInjectors() *inject.Cluster {
	cluster := &inject.Cluster{
		Namespaces: b.store.NamespacesAfter, NamespacesBefore: b.store.NamespacesBefore,
		ListsWebhooks: b.store.ListedKinds[object.MutatingWebhookConfiguration],
		Minor:         b.version.Number.Minor, KubeletMinor: cmp.Or(b.store.Versions.OldestKubelet, b.version.Number).Minor,
	}
	for _, config := range b.store.Webhooks.Values {
		cluster.Webhooks = append(cluster.Webhooks, config.Hooks...)
	}
	if b.store.ListedKinds[object.DaemonSet] {
		cluster.DaemonSets = []string{}
		for _, c := range b.store.Controllers.Values {
			if c.Kind == object.DaemonSet {
				cluster.DaemonSets = append(cluster.DaemonSets, c.Name)
			}
		}
	}
	newest := b.newestPods()
	cluster.Learn(len(newest), func(i int) inject.Example { return b.exampleOf(newest[i].workload, newest[i].pod) })
	return cluster
}

type podOfWorkload struct {
	pod      *store.Pod
	workload object.ID
}

// newestPods returns an existing pod of each workload: the newest, since injectors change, of those whose template is known.
func (b *Builder) newestPods() []podOfWorkload {
	newest := make([]podOfWorkload, 0, len(b.store.SharedPods.Values))
	var position digest.Index
	for pods := b.store.Pods.Values; len(pods) > 0; {
		// Siblings mostly come in a row, so their workload is looked up once.
		pod, shared := pods[0], pods[0].Shared
		for pods = pods[1:]; len(pods) > 0 && pods[0].Shared == shared; pods = pods[1:] {
			if isNewer(pods[0], pod) {
				pod = pods[0]
			}
		}
		if shared == nil || shared.IsNew {
			continue
		}
		workload := b.store.RootOwner(pod, nil)
		at, added := position.Add(digest.Of(workload))
		if added {
			newest = append(newest, podOfWorkload{pod, workload})
			continue
		}
		best := newest[at].pod
		known, bestKnown := b.templateSourceOf(shared) != nil, b.templateSourceOf(best.Shared) != nil
		if known && !bestKnown || known == bestKnown && isNewer(pod, best) {
			newest[at].pod = pod
		}
	}
	return newest
}

// isNewer takes the larger of two pods of one age for the newer, since an injector may have added to it.
func isNewer(a, b *store.Pod) bool {
	order := cmp.Compare(a.Created, b.Created)
	if order == 0 && a.Shared != b.Shared {
		order = cmp.Compare(a.Shared.Pruned.Parts(), b.Shared.Pruned.Parts())
	}
	return cmp.Or(order, cmp.Compare(a.Name, b.Name)) > 0
}

// exampleOf returns an example whose pods are valid until the next call.
func (b *Builder) exampleOf(workload object.ID, entry *store.Pod) inject.Example {
	pod := entry.Shared.Pruned.ViewIn(&b.views.pod)
	pod.Name = entry.Name
	if b.store.ListedKinds[object.LimitRange] || len(b.dryRun.Server.LimitRanges[pod.Namespace]) > 0 {
		inject.DropDefaults(pod)
	}
	example := inject.Example{Workload: workload.Subject(), Pod: pod, Created: entry.Created, Template: b.ownTemplate(entry.Shared, pod)}
	class, _ := b.store.RuntimeClasses.Get(object.Ref{Name: ptr.Deref(pod.Spec.RuntimeClassName, "")})
	if class.Object != nil {
		example.Admitted = ptr.Deref(class.InCluster().Scheduling, example.Admitted)
	}
	return example
}

// templateSourceOf returns the object that holds the template of a pod's own revision, or nil if the inputs lack it.
func (b *Builder) templateSourceOf(shared *store.SharedPod) *store.Controller {
	if made, found := b.store.RevisionOf(shared, shared.Owner); found && made.Owner == shared.Owner {
		return made
	}
	owner, found := b.store.Controllers.Get(shared.Owner)
	if !found && shared.Owner.Kind == object.ReplicaSet {
		owner, found = b.store.Controllers.Get(b.store.RootOwner(&store.Pod{Shared: shared}, nil))
	}
	// Of most operators' pods, berth cannot tell what the operator added from what a webhook did.
	if !found || owner.Operated != nil && !owner.Operated.Group.Exact {
		return nil
	}
	live := owner.InCluster()
	label := shared.Labels[live.RevisionKey]
	if live.Template == nil || live.FromFile && live.UID == "" || label != "" && live.RevisionValue != "" && label != live.RevisionValue {
		return nil
	}
	return live
}

// ownTemplate returns the template that an existing pod was made from, or nil if that is not known.
// It is valid until the next call.
func (b *Builder) ownTemplate(shared *store.SharedPod, pod *corev1.Pod) *corev1.Pod {
	source := b.templateSourceOf(shared)
	if source == nil {
		return nil
	}
	// Any other template can have been edited since. A webhook can change an image, so those are compared only then.
	fixed := source.Owner.Kind != "" || source.Kind == object.Job ||
		source.RevisionValue != "" && shared.Labels[source.RevisionKey] == source.RevisionValue
	template := source.Template.ViewIn(&b.views.template)
	for written := range admit.Containers(&template.Spec) {
		anyImage := fixed || inject.IsOverride(written)
		same := func(c corev1.Container) bool { return c.Name == written.Name && (anyImage || c.Image == written.Image) }
		if !slices.ContainsFunc(pod.Spec.InitContainers, same) && !slices.ContainsFunc(pod.Spec.Containers, same) {
			return nil
		}
	}
	return template
}

// injectedIn names the containers that were added to an existing pod.
func (b *Builder) injectedIn(shared *store.SharedPod, pod *corev1.Pod) (names []string) {
	template := b.ownTemplate(shared, pod)
	if template == nil && shared.Owner.Kind == "" {
		return nil
	}
	for c := range admit.Containers(&pod.Spec) {
		if inject.Added(c.Name, template) {
			names = append(names, c.Name)
		}
	}
	return names
}
