package kube

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// rebuild is build, at the cost of only what differs from an earlier platform. The scenario has the very workloads and
// nodes of the earlier one, wherever they cannot have changed. ok is false if a difference may touch any workload.
func (p *Platform) rebuild(earlier *Platform, deployed bool) (b built, ok bool) {
	was := earlier.built()
	from, to := earlier.asRead, p.asRead
	changes := store.ChangedControllers(from, to)
	reachesFar := func(change store.Change) bool {
		return !staysInNamespace(to, change) || p.objects.UsedByResources[change.ID]
	}
	if was.err != nil || !slices.EqualFunc(from.OtherDocuments, to.OtherDocuments, rawjson.Equal) ||
		!slices.Equal(from.Deleted, to.Deleted) ||
		!maps.Equal(from.RefusedOverBase, to.RefusedOverBase) || from.Now != to.Now || from.NodesHaveRun != to.NodesHaveRun ||
		!reflect.DeepEqual(from.Config.Devices(), to.Config.Devices()) ||
		!reflect.DeepEqual(was.version, to.Version()) || slices.ContainsFunc(changes, reachesFar) {
		return built{}, false
	}
	if deployed && (!store.AddStartedPods(changes, from, to) || !p.showsSameCluster(earlier)) {
		return built{}, false
	}
	nodes, ok := revisedNodes(from, to, was.scenario.Nodes)
	if !ok {
		return built{}, false
	}
	b.lasting = was.lasting
	in := b.begin(p.objects, nodes)
	b.shapes = was.shapes.Revised(in.Objects, in.DryRun)
	in.Shapes = b.shapes
	if deployed && !b.shapes.LearnFromStartedPods(changes) {
		return built{}, false
	}
	b.workloads = was.workloads.Rebuild(b.scenario, in, changes)
	// The claims of ephemeral volumes add quotas, whose positions the templates hold.
	quotas := len(in.DryRun.Quotas)
	if b.workloads == nil || len(b.scenario.Quotas) != quotas || len(was.scenario.Quotas) != quotas {
		return built{}, false
	}
	b.finish(in)
	return b, true
}

// showsSameCluster reports whether the pods that have started leave alone all that berth infers of the cluster as a whole.
func (p *Platform) showsSameCluster(earlier *Platform) bool {
	from, to := earlier.objects, p.objects
	inFiles := func(resource *custom.Resource) bool { return resource.FromFile }
	return maps.Equal(from.ListedKinds, to.ListedKinds) && !slices.ContainsFunc(to.Resources.Values, inFiles) &&
		len(from.ResourceClaims.Values) == len(to.ResourceClaims.Values) && slices.Equal(partialDumpNotes(from), partialDumpNotes(to)) &&
		reflect.DeepEqual(earlier.built().classes, to.AssumeUnlistedClasses()) &&
		reflect.DeepEqual(from.NamespaceLabels(), to.NamespaceLabels())
}

// staysInNamespace reports whether a change to a controller leaves alone what the workloads of other namespaces are built from.
func staysInNamespace(objects *store.Store, change store.Change) bool {
	isOwned := func(c *store.Controller) bool { return c != nil && c.Owner.Kind != "" }
	if change.Kind == object.ReplicaSet || isOwned(change.From) || isOwned(change.To) ||
		!reflect.DeepEqual(classesOf(change.From), classesOf(change.To)) {
		return false
	}
	if change.From != nil && change.To != nil {
		// The two sides of a diff may each have added a controller of their own at one position.
		return change.From.ID == change.To.ID
	}
	// An injector is told by the name of its DaemonSet, and an affinity can select a namespace that only a controller mentions.
	return change.Kind != object.DaemonSet && objects.Namespaces[change.Namespace] != nil
}

// classesOf returns the part of a controller's template from which a class that the inputs lack is assumed.
func classesOf(c *store.Controller) corev1.PodSpec {
	if c == nil {
		return corev1.PodSpec{}
	}
	spec := &c.Template.View().Spec
	return corev1.PodSpec{
		PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
		RuntimeClassName: spec.RuntimeClassName, Overhead: spec.Overhead,
	}
}

// revisedNodes returns a store's nodes, among them those of an earlier store's scenario that have not changed.
// ok is false if the change to a node bears on a workload.
func revisedNodes(from, to *store.Store, earlier []*model.Node) (nodes []*model.Node, ok bool) {
	if from.Config.NodeCount()+to.Config.NodeCount() == 0 && maps.Equal(from.NodeObjects, to.NodeObjects) {
		return earlier, true
	}
	byName := make(map[string]*model.Node, len(earlier))
	for _, node := range earlier {
		byName[node.Name] = node
	}
	// A pod on a node that is down does not count as starting, and the drivers on the nodes decide what a claim means.
	isDown := func(node *model.Node) bool {
		return node.Tainted(corev1.TaintNodeNotReady) || node.Tainted(corev1.TaintNodeUnreachable)
	}
	nodes = to.Nodes()
	for i, node := range nodes {
		was := byName[node.Name]
		delete(byName, node.Name)
		if node == from.NodeObjects[node.Name] {
			nodes[i] = was
			continue
		}
		nodes[i] = storage.WithAttachLimits(&to.Storage, node)
		switch {
		case reflect.DeepEqual(nodes[i], was):
			nodes[i] = was
		case isDown(node) != (was != nil && isDown(was)), was == nil && nodes[i].AttachLimits != nil:
			return nil, false
		}
	}
	for _, removed := range byName {
		if isDown(removed) || removed.AttachLimits != nil {
			return nil, false
		}
	}
	return nodes, true
}
