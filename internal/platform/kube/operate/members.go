package operate

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// owners holds what each object owns, in the namespaces that have a resource to plan.
type owners struct {
	pods     map[object.ID][]*store.Pod
	children map[object.ID][]object.ID
	// inNamespace lists every owner.
	inNamespace map[string][]object.ID
	// taken and replaced hold the pods and the controllers that a group has.
	taken    map[*store.Pod]bool
	replaced map[object.ID]bool
}

func indexOwners(objects *store.Store, planned map[*custom.Resource]*custom.Kind) *owners {
	x := &owners{
		pods: map[object.ID][]*store.Pod{}, children: map[object.ID][]object.ID{}, inNamespace: map[string][]object.ID{},
		taken: map[*store.Pod]bool{}, replaced: map[object.ID]bool{},
	}
	wanted := map[string]bool{}
	for r := range planned {
		wanted[r.Namespace] = true
	}
	mention := func(owner object.ID) bool {
		if owner.Kind == "" || !wanted[owner.Namespace] {
			return false
		}
		if x.pods[owner] == nil && x.children[owner] == nil {
			x.inNamespace[owner.Namespace] = append(x.inNamespace[owner.Namespace], owner)
		}
		return true
	}
	for _, c := range objects.Controllers.Values {
		if mention(c.Owner) {
			x.children[c.Owner] = append(x.children[c.Owner], c.ID)
		}
	}
	for _, r := range objects.Resources.Values {
		if planned[r] == nil && mention(r.Owner()) {
			x.children[r.Owner()] = append(x.children[r.Owner()], r.ID)
		}
	}
	for _, pod := range objects.Pods.Values {
		if owner, labels := ownerAndLabels(pod); wanted[owner.Namespace] {
			if owner = knownOwner(objects, owner, labels); mention(owner) {
				x.pods[owner] = append(x.pods[owner], pod)
			}
		}
	}
	return x
}

// ownerAndLabels is zero for a pod that has finished and did not fail.
func ownerAndLabels(pod *store.Pod) (object.ID, map[string]string) {
	switch {
	case pod.Shared != nil:
		return pod.Shared.Owner, pod.Shared.Labels
	case pod.Failures != nil:
		return pod.Failures.Owner, pod.Failures.Labels
	}
	return object.ID{}, nil
}

// knownOwner passes over a ReplicaSet that the inputs lack, going by its name.
func knownOwner(objects *store.Store, owner object.ID, labels map[string]string) object.ID {
	if _, listed := objects.Controllers.Get(owner); listed || owner.Kind != object.ReplicaSet {
		return owner
	}
	if name, cut := strings.CutSuffix(owner.Name, "-"+labels[custom.RolloutHashLabel]); cut {
		return object.NewID("Rollout", owner.Namespace, name)
	}
	if name, cut := strings.CutSuffix(owner.Name, "-"+labels[appsv1.DefaultDeploymentUniqueLabelKey]); cut {
		return object.NewID(object.Deployment, owner.Namespace, name)
	}
	return owner
}

// members are what runs of a group.
type members struct {
	// pods include those that have failed. active leaves out those, and the ones that are terminating.
	pods, active []*store.Pod
	controllers  []*store.Controller
}

// membersOf finds the pods and the controllers that an operator has made for a group, and that no other group has.
func (o *operator) membersOf(namespace string, g *custom.Group) (m members) {
	visited := map[object.ID]bool{}
	var visit func(owner object.ID)
	visit = func(owner object.ID) {
		if visited[owner] || o.replaced[owner] {
			return
		}
		visited[owner] = true
		if c, found := o.asRead.Controllers.Get(owner); found {
			if isUsers := c.FromFile && c.Owner.Kind == ""; isUsers || !g.Labels.MatchesLabels(c.Template.Labels()) {
				return
			}
			m.controllers = append(m.controllers, c)
		}
		for _, pod := range o.pods[owner] {
			if _, labels := ownerAndLabels(pod); o.taken[pod] || !g.Labels.MatchesLabels(labels) {
				continue
			}
			m.pods = append(m.pods, pod)
			if pod.Shared != nil && !pod.Shared.Terminating {
				m.active = append(m.active, pod)
			}
		}
		for _, child := range o.children[owner] {
			visit(child)
		}
	}
	for _, owner := range g.Owners {
		visit(owner)
	}
	if g.MayOwn != nil {
		for _, owner := range o.inNamespace[namespace] {
			if g.MayOwn(owner) {
				visit(owner)
			}
		}
	}
	return m
}

// revision returns the label that the pods which are up to date have, as far as the inputs show it.
func (m members) revision(g *custom.Group) (key, value string) {
	key, value = g.RevisionKey, g.RevisionValue
	var newest *store.Controller
	for _, c := range m.controllers {
		switch {
		case g.RevisionKey != "":
		case c.RevisionKey != "":
			return c.RevisionKey, c.RevisionValue
		case c.Kind == object.ReplicaSet && (newest == nil || cmp.Or(c.Revision-newest.Revision, int(c.Created-newest.Created)) > 0):
			newest, key = c, appsv1.DefaultDeploymentUniqueLabelKey
			value = c.Template.Labels()[key]
		}
	}
	for _, pod := range m.active {
		// A status can have the name of a revision where its pods have only the hash.
		if label := pod.Shared.Labels[key]; label != "" && strings.HasSuffix(value, "-"+label) {
			return key, label
		}
	}
	return key, value
}

// sets returns the controllers that make different pods, and not only revisions or runs of the same ones.
func (m members) sets() []*store.Controller {
	return slices.DeleteFunc(slices.Clone(m.controllers), func(c *store.Controller) bool {
		return c.Kind == object.ReplicaSet || c.Kind == object.Job
	})
}

// takeOver gives a group's members to its controller, with what the cluster reports of them.
func (o *operator) takeOver(m members, c *store.Controller) {
	for _, made := range m.controllers {
		o.replaced[made.ID] = true
		c.InCluster().CannotCreate = cmp.Or(c.InCluster().CannotCreate, made.CannotCreate)
		c.InCluster().LacksDaemons = c.InCluster().LacksDaemons || made.LacksDaemons
		c.InCluster().PastDeadline = c.InCluster().PastDeadline || made.PastDeadline
		event, found := o.asRead.OwnerEvents[made.ID]
		// A ReplicaSet's event outlasts its cause, and its condition does not.
		isStale := made.Kind == object.ReplicaSet && made.HasStatus && !event.ByKubelet() ||
			event.UID != "" && made.UID != "" && event.UID != made.UID
		if found && !isStale && event.Last >= o.objects.OwnerEvents[c.ID].Last {
			o.objects.OwnerEvents[c.ID] = event
		}
	}
	type variant struct {
		shared *store.SharedPod
		node   string
	}
	moved := map[*store.SharedPod]variant{}
	for _, pod := range m.pods {
		o.taken[pod] = true
		entry := *pod
		if pod.Failures != nil {
			entry.PodDetails = new(*pod.PodDetails)
			entry.Failures = new(*pod.Failures)
			entry.Failures.Owner = c.ID
		}
		if pod.Shared != nil {
			if moved[pod.Shared].shared == nil {
				shared, node := ownedBy(*pod.Shared, c)
				moved[pod.Shared] = variant{shared, node}
			}
			entry.Shared, entry.DaemonNode = moved[pod.Shared].shared, cmp.Or(pod.DaemonNode, moved[pod.Shared].node)
		}
		o.objects.Pods.Put(object.NewRef(c.Namespace, pod.Name), &entry)
	}
}

// ownedBy returns pods under another owner and, if that acts as a DaemonSet, the node to which it has tied them.
func ownedBy(shared store.SharedPod, c *store.Controller) (owned *store.SharedPod, node string) {
	shared.Owner = c.ID
	if c.ActsAs() == object.DaemonSet {
		pod := shared.Pod()
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: object.DaemonSet, Controller: new(true)}}
		node = podspec.TakeDaemonNode(pod)
		pod.OwnerReferences = nil
		shared.Pruned, shared.Pinned = podspec.Compacted(pod), shared.Pinned || node != ""
	}
	return &shared, node
}
