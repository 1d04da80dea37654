package workload

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Rebuild is Build for inputs that differ from the set's only in their nodes, in some of the files' controllers,
// and in the pods that those have started.
// It builds those controllers' workloads and the ones that depend on them, and gives the scenario the others as they are.
// It returns nil if the changes may reach further than it can tell. The scenario and the Input must then be thrown away.
func (s *Set) Rebuild(scenario *model.Scenario, in Input, changes []store.Change) *Set {
	earlier := s.builder
	if !selectAlike(earlier.store, in.Objects) {
		return nil
	}
	members, replaced, ok := s.membersAfter(in.Objects, changes)
	if !ok {
		return nil
	}
	// What a claim that is yet to be made means is up to the first workload that mounts it.
	for _, m := range replaced {
		for name := range unlistedClaims(in.Objects, m.workload) {
			in.Shapes.Volumes().ForgetClaim(name)
		}
	}
	b := &builder{
		store:            in.Objects,
		version:          in.Version,
		shapes:           in.Shapes,
		dryRun:           in.DryRun,
		health:           earlier.health.Revised(in.Objects, in.Shapes, in.Notes),
		notes:            in.Notes,
		revisionsOf:      earlier.revisionsOf,
		countAutoscalers: earlier.countAutoscalers,
	}
	set := &Set{builder: b, members: members, failed: s.failed, onlyFailed: s.onlyFailed}
	fresh := set.buildMembers(scenario, in.IfSecretsChanged, s)
	scenario.Workloads = append(scenario.Workloads, set.onlyFailed...)
	if b.distinct > maxDistinct || set.claimsReachOthers(fresh, replaced) {
		return nil
	}
	return set
}

// decisiveLabels change how a workload is built once any selector tests them, even another workload's.
var decisiveLabels = append([]string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation},
	topologyLabels...)

func selectAlike(a, b *store.Store) bool {
	return !slices.ContainsFunc(decisiveLabels, func(key string) bool { return a.SelectedKeys[key] != b.SelectedKeys[key] })
}

// membersAfter returns the members in their new order, with no workload in those that must be built. replaced holds the
// earlier members that are gone from the list.
func (s *Set) membersAfter(objects *store.Store, changes []store.Change) (members, replaced []*member, ok bool) {
	unmatched := map[object.ID]bool{}
	byNamespace := map[string][]store.Change{}
	for _, change := range changes {
		unmatched[change.ID] = true
		byNamespace[change.Namespace] = append(byNamespace[change.Namespace], change)
	}
	members = make([]*member, 0, len(s.members)+len(changes))
	var moved []*member
	for _, m := range s.members {
		nearby := byNamespace[m.tree.Namespace]
		if nearby == nil {
			members = append(members, m)
			continue
		}
		if adoptionChanges(m.tree, nearby) {
			return nil, nil, false
		}
		switch id := m.tree.ID; {
		case unmatched[id]:
			delete(unmatched, id)
			tree := treeIn(objects, m.tree)
			if started := nearby[slices.IndexFunc(nearby, func(c store.Change) bool { return c.ID == id })].Started; started != nil {
				if len(m.tree.Pods)+len(m.tree.Children) > 0 || !s.mayStartAlone(m) {
					return nil, nil, false
				}
				tree.Pods = started
			} else if !keepsPods(m.tree, tree) {
				return nil, nil, false
			}
			if tree.Root != nil {
				moved = append(moved, &member{tree: tree})
			}
			replaced = append(replaced, m)
		case s.builder.dependsOnNeighbours(m.tree) || slices.ContainsFunc(nearby, startsPods):
			members, replaced = append(members, &member{tree: treeIn(objects, m.tree)}), append(replaced, m)
		default:
			members = append(members, m)
		}
	}
	for _, change := range changes {
		if (change.From == nil || change.To == nil) && s.mayOwnFailedPods(change.ID) {
			return nil, nil, false
		}
		if unmatched[change.ID] {
			moved = append(moved, &member{tree: treeIn(objects, &store.OwnerTree{ID: change.ID})})
		}
	}
	return mergeByOrder(members, moved), replaced, true
}

// startsPods is true of a change whose pods are evidence about their namespace, as of its injectors.
func startsPods(change store.Change) bool { return change.Started != nil }

// mayStartAlone reports whether a workload's first pods leave alone what is known of other pods' failures, disks and devices.
func (s *Set) mayStartAlone(m *member) bool {
	for shape := range shapesOf(m.workload) {
		if len(shape.Claims)+len(shape.SharedDisks) > 0 || shape.Devices != nil {
			return false
		}
	}
	return !s.mayOwnFailedPods(m.tree.ID)
}

// mergeByOrder puts some members among others that are in order already.
func mergeByOrder(ordered, others []*member) []*member {
	byOrder := func(a, b *member) int { return cmp.Compare(a.tree.Order(), b.tree.Order()) }
	slices.SortFunc(others, byOrder)
	merged := make([]*member, 0, len(ordered)+len(others))
	for _, m := range others {
		at, _ := slices.BinarySearchFunc(ordered, m, byOrder)
		merged, ordered = append(append(merged, ordered[:at]...), m), ordered[at:]
	}
	return append(merged, ordered...)
}

// treeIn returns a copy of a tree, with the root that a store has for it.
func treeIn(objects *store.Store, tree *store.OwnerTree) *store.OwnerTree {
	root, _ := objects.Controllers.Get(tree.ID)
	return &store.OwnerTree{ID: tree.ID, Root: root, Children: tree.Children, Pods: slices.Clone(tree.Pods)}
}

// keepsPods reports whether a new root leaves an owner the same pods, with the same template to compare them with.
// What injectors add to every workload's pods is learnt from that comparison.
func keepsPods(before, after *store.OwnerTree) bool {
	isOnlyInFiles := func(c *store.Controller) bool { return c == nil || c.InCluster().FromFile && !c.Recreated }
	if isOnlyInFiles(before.Root) && isOnlyInFiles(after.Root) {
		return len(before.Pods) == 0 && len(before.Children) == 0
	}
	return before.Root != nil && after.Root != nil && before.Root.InCluster() == after.Root.InCluster()
}

// adoptionChanges reports whether a tree has a pod with no owner that a changed controller takes, or took.
func adoptionChanges(tree *store.OwnerTree, changes []store.Change) bool {
	return slices.ContainsFunc(tree.Pods, func(pod *store.Pod) bool {
		return pod.Shared.Owner.Kind == "" && slices.ContainsFunc(changes, func(change store.Change) bool {
			return change.Kind != object.Deployment &&
				(change.From != nil && change.From.Adopts(pod) || change.To != nil && change.To.Adopts(pod))
		})
	})
}

// dependsOnNeighbours reports whether a workload is built from the other controllers of its namespace too: it competes with
// them for a quota on objects, its placement block may name them, or a change to them may make room for its refused pods.
func (b *builder) dependsOnNeighbours(tree *store.OwnerTree) bool {
	controllers := slices.Concat(tree.Children, b.revisionsOf[tree.ID])
	if tree.Root != nil {
		controllers = append(controllers, tree.Root, tree.Root.InCluster())
	}
	depends := func(c *store.Controller) bool {
		_, reported := b.store.OwnerEvents[c.ID]
		return c.HasBlock() || c.CannotCreate != nil || reported
	}
	hasBlock := func(pod *store.Pod) bool { return pod.Shared.Pruned.Annotations[object.BlockAnnotation] != "" }
	return b.dryRun.CapsObjects(tree.Namespace) || slices.ContainsFunc(controllers, depends) || slices.ContainsFunc(tree.Pods, hasBlock)
}

// mayOwnFailedPods reports whether adding or removing a controller could move some failures to another workload.
func (s *Set) mayOwnFailedPods(id object.ID) bool {
	for pod := range s.builder.store.PodEvents {
		if pod.Namespace == id.Namespace && strings.HasPrefix(pod.Name, id.Name+"-") {
			return true
		}
	}
	return s.failed[id] != nil
}

// claimsReachOthers reports whether building some members again may have changed what claims mean to the others.
func (s *Set) claimsReachOthers(fresh, replaced []*member) bool {
	b := s.builder
	mountedBy, namespaces := map[object.Ref]object.ID{}, map[string]bool{}
	for _, m := range slices.Concat(fresh, replaced) {
		for shape := range shapesOf(m.workload) {
			// A disk that pods are seen to use on two nodes is marked as such only once their templates are built.
			usedOnSeveral := slices.ContainsFunc(shape.SharedDisks, func(c *model.Claim) bool { return !c.SingleNode })
			if usedOnSeveral || len(shape.Claims) > 0 && b.shapes.Volumes().DependsOnOrder() {
				return true
			}
		}
		for name := range unlistedClaims(b.store, m.workload) {
			mountedBy[name], namespaces[name.Namespace] = m.tree.ID, true
		}
	}
	for _, m := range slices.Concat(s.members, replaced) {
		if !namespaces[m.tree.Namespace] {
			continue
		}
		for name := range unlistedClaims(b.store, m.workload) {
			if owner, found := mountedBy[name]; found && owner != m.tree.ID {
				return true
			}
		}
	}
	return false
}

// unlistedClaims yields the claims that a workload mounts and the inputs do not hold.
func unlistedClaims(objects *store.Store, w *model.Workload) iter.Seq[object.Ref] {
	return func(yield func(object.Ref) bool) {
		for shape := range shapesOf(w) {
			for _, claim := range shape.Claims {
				name := object.NewRef(w.Namespace, claim.Name)
				if _, listed := objects.Claims.Get(name); !listed && !yield(name) {
					return
				}
			}
		}
	}
}

// shapesOf yields the shapes of a workload's replicas, present and to come. It may repeat one.
func shapesOf(w *model.Workload) iter.Seq[*model.Shape] {
	templates := slices.AppendSeq([]*model.Template{w.Template}, maps.Values(w.ByOrdinal))
	for _, revision := range w.Revisions {
		templates = append(templates, revision.Template)
	}
	for i := range w.Replicas {
		templates = append(templates, w.Replicas[i].Template)
	}
	return func(yield func(*model.Shape) bool) {
		for _, template := range slices.Compact(templates) {
			if template != nil && !yield(template.Shape) {
				return
			}
		}
	}
}
