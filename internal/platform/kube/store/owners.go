package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
)

// OwnerTree is a top-level owner with everything beneath it.
type OwnerTree struct {
	object.ID
	// Root is nil for a bare pod, and for an owner that the inputs only mention.
	Root     *Controller
	Children []*Controller
	Pods     []*Pod
}

// OwnerTrees groups the controllers and pods by root owner, in the order of the inputs.
func (s *Store) OwnerTrees() []*OwnerTree {
	var all Ordered[object.ID, *OwnerTree]
	of := func(owner object.ID) *OwnerTree {
		tree, found := all.Get(owner)
		if !found {
			tree = &OwnerTree{ID: owner}
			all.Put(owner, tree)
		}
		return tree
	}
	adopters := map[string][]*Controller{}
	for _, c := range s.Controllers.Values {
		if c.RootOwner() != c.ID {
			tree := of(c.Owner)
			tree.Children = append(tree.Children, c)
			continue
		}
		of(c.ID).Root = c
		if c.FromFile && c.Selector() != nil && c.Kind != object.Deployment && c.Operated == nil {
			adopters[c.Namespace] = append(adopters[c.Namespace], c)
		}
	}
	// Siblings mostly come in a row, so their tree is looked up once.
	var last *SharedPod
	var tree *OwnerTree
	for _, pod := range s.Pods.Values {
		if pod.Shared == nil || s.goesWithItsJob(pod) {
			continue
		}
		if pod.Shared != last || pod.Shared.Owner.Kind == "" {
			last, tree = pod.Shared, of(s.RootOwner(pod, adopters))
		}
		tree.Pods = append(tree.Pods, pod)
	}
	slices.SortFunc(all.Values, func(a, b *OwnerTree) int { return cmp.Compare(a.Order(), b.Order()) })
	return all.Values
}

// goesWithItsJob reports whether a pod is of a Job that is deleted before its file is applied.
func (s *Store) goesWithItsJob(pod *Pod) bool {
	if pod.Shared.Owner.Kind != object.Job || pod.FromFile {
		return false
	}
	job, found := s.Controllers.Get(pod.Shared.Owner)
	return found && job.Recreated
}

// Order is the tree's position among the inputs.
func (tree *OwnerTree) Order() int32 {
	switch {
	case tree.Root != nil:
		return tree.Root.Order
	case len(tree.Children) > 0:
		return tree.Children[0].Order
	}
	return tree.Pods[0].Order
}

// RootOwner names the workload that a pod belongs to. adopters holds, by namespace, the controllers that would adopt a bare pod.
func (s *Store) RootOwner(pod *Pod, adopters map[string][]*Controller) object.ID {
	shared := pod.Shared
	if shared.Owner.Kind == "" {
		for _, c := range adopters[shared.Namespace] {
			if c.Adopts(pod) {
				return c.ID
			}
		}
		return object.NewID(object.Pod, shared.Namespace, pod.Name)
	}
	if shared.Owner.Kind != object.ReplicaSet && shared.Owner.Kind != object.Job {
		return shared.Owner
	}
	if c, found := s.Controllers.Get(shared.Owner); found {
		if c.Owner.Kind != "" {
			return c.Owner
		}
		return shared.Owner
	}
	// A Deployment names its ReplicaSets after itself and their template's hash.
	if hash := shared.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		if name, cut := strings.CutSuffix(shared.Owner.Name, "-"+hash); cut {
			return object.NewID(object.Deployment, shared.Namespace, name)
		}
	}
	return shared.Owner
}

// Adopts reports whether the controller would take a pod that has no owner as its own.
func (c *Controller) Adopts(pod *Pod) bool {
	term := convert.Selector(c.Selector())
	if pod.Shared.Terminating || len(term) == 0 || !term.MatchesLabels(pod.Shared.Labels) {
		return false
	}
	_, numbered := OrdinalIn(c.Name, pod.Name)
	return numbered || c.Kind != object.StatefulSet
}

// OrdinalIn returns the number that follows a StatefulSet's name in a pod's.
func OrdinalIn(set, pod string) (int, bool) {
	suffix, cut := strings.CutPrefix(pod, set+"-")
	if strings.ContainsFunc(suffix, func(r rune) bool { return r < '0' || r > '9' }) {
		return 0, false // as with most pods, for each of which Atoi would allocate an error
	}
	ordinal, err := strconv.Atoi(suffix)
	return ordinal, cut && err == nil
}

// ActiveController returns the controller that decides which pods the workload should have, or
// nil if they are simply those listed.
func (tree *OwnerTree) ActiveController() *Controller {
	switch {
	case tree.Root != nil && tree.Root.Deleting:
		return nil
	case tree.Root != nil && tree.Root.Job != nil && tree.Root.Job.ManagedElsewhere() && len(tree.Pods) > 0:
		return nil // the other controller has made them here after all
	case tree.Root != nil && (tree.Root.Kind != object.CronJob || tree.Root.FromFile || tree.Root.Job.Due):
		return tree.Root
	}
	// With the owner unknown or between runs, one active ReplicaSet or Job stands in for it.
	active := slices.DeleteFunc(slices.Clone(tree.Children), func(c *Controller) bool { return c.Deleting || c.Desired(1) == 0 })
	if len(active) != 1 || slices.ContainsFunc(tree.Pods, func(pod *Pod) bool {
		return pod.Shared.Owner != active[0].ID && !pod.Shared.Terminating
	}) {
		return nil
	}
	return active[0]
}

// FailedCreate returns the cluster's report that an owner's pods cannot be created, or nil. Only
// some controllers have a condition for that. The others leave an event, which outlasts its cause.
func (s *Store) FailedCreate(tree *OwnerTree, c *Controller) *podstatus.Warning {
	members := append([]*Controller{c.InCluster()}, tree.Children...)
	for _, member := range members {
		if member.CannotCreate != nil {
			return member.CannotCreate
		}
	}
	for _, member := range members {
		event, found := s.OwnerEvents[member.ID]
		hasCondition := member.Kind == object.ReplicaSet || member.Kind == object.ReplicationController
		ofAnother := event.UID != "" && member.UID != "" && event.UID != member.UID
		if !found || member.FromFile || ofAnother || hasCondition && member.HasStatus && !event.ByKubelet() {
			continue
		}
		active := 0
		createdSince := member.Kind == object.CronJob &&
			slices.ContainsFunc(tree.Children, func(job *Controller) bool { return job.Created > event.Last }) ||
			event.ByKubelet() && s.Now-event.Last > podstatus.StartingFor
		for _, pod := range tree.Pods {
			if !pod.Shared.Terminating && pod.Shared.Owner == member.ID {
				active++
				createdSince = createdSince || event.Last > 0 && pod.Created > event.Last
			}
		}
		lacksPods := active < member.Desired(active)
		if member.ActsAs() == object.DaemonSet {
			lacksPods = member.LacksDaemons
		}
		if lacksPods && !createdSince {
			return new(event)
		}
	}
	return nil
}
