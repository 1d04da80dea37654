// Package workload turns each controller, with its revisions and its pods, into a model.Workload.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/health"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Input is what workloads are built from.
type Input struct {
	Objects *store.Store
	Version store.Version
	Shapes  *podshape.Builder
	DryRun  *dryrun.Result
	// Notes is added to.
	Notes *note.List
	// IfSecretsChanged comes from AssumeSameSecrets.
	IfSecretsChanged map[object.ID]*store.Controller
}

type builder struct {
	store   *store.Store
	version store.Version
	shapes  *podshape.Builder
	dryRun  *dryrun.Result
	health  *health.Checker
	notes   *note.List

	// revisionsOf holds the ControllerRevisions by owner.
	revisionsOf map[object.ID][]*store.Controller
	// countAutoscalers holds the autoscaler that sets each workload's count. It is worked out when first needed.
	countAutoscalers *digest.Map[countAutoscaler]
	spareSelector    metav1.LabelSelector
	// distinct counts the replicas that need a template each; excess is set once they are too many.
	distinct int
	excess   error
}

// Set is the workloads of a scenario, with what is needed to build some of them again. It never changes.
type Set struct {
	builder *builder
	// members are in the order of the inputs.
	members []*member
	failed  map[object.ID][]health.FailedPod
	// onlyFailed stand for the owners of which the inputs hold nothing but failed pods.
	onlyFailed []*model.Workload
}

// member is an owner, and what has been built of it.
type member struct {
	tree *store.OwnerTree
	// workload is nil until it is built. It is left out of the scenario unless shown is set.
	workload *model.Workload
	shown    bool
	// notes and distinct are what building it added to the builder's.
	notes    []note.Note
	distinct int
}

// Build gives a scenario its workloads, in the order of the inputs. It fails if they pass one of berth's limits.
func Build(scenario *model.Scenario, in Input) (*Set, error) {
	trees := in.Objects.OwnerTrees()
	b := &builder{
		store:       in.Objects,
		version:     in.Version,
		shapes:      in.Shapes,
		dryRun:      in.DryRun,
		health:      health.NewChecker(in.Objects, trees, in.Shapes, in.Notes),
		notes:       in.Notes,
		revisionsOf: in.Objects.RevisionsByOwner(),
	}
	set := &Set{builder: b, members: make([]*member, len(trees)), failed: b.health.FailedPods(trees)}
	for i, tree := range trees {
		set.members[i] = &member{tree: tree}
	}
	set.buildMembers(scenario, in.IfSecretsChanged, nil)

	unclaimed := maps.Clone(set.failed)
	for _, w := range scenario.Workloads {
		delete(unclaimed, object.IDOfWorkload(w))
	}
	set.onlyFailed = health.OwnersOfFailedPods(unclaimed)
	scenario.Workloads = append(scenario.Workloads, set.onlyFailed...)
	return set, b.excess
}

// buildMembers builds the members that have no workload yet, and returns them. The others are from the earlier set.
func (s *Set) buildMembers(scenario *model.Scenario, ifSecretsChanged map[object.ID]*store.Controller, earlier *Set) (fresh []*member) {
	b := s.builder
	var freshWorkloads []*model.Workload
	scenario.Workloads = make([]*model.Workload, 0, len(s.members)+len(s.onlyFailed))
	for _, m := range s.members {
		if m.workload == nil {
			s.buildMember(m)
			fresh = append(fresh, m)
			if m.shown {
				freshWorkloads = append(freshWorkloads, m.workload)
			}
		} else {
			b.notes.Add(m.notes...)
			b.distinct += m.distinct
			b.dryRun.KeepRefusalOf(m.workload, earlier.builder.dryRun)
		}
		if m.shown {
			scenario.Workloads = append(scenario.Workloads, m.workload)
		}
	}
	b.dryRun.AdmitOwnedObjects(scenario, freshWorkloads)
	b.addPossibleRollouts(fresh, ifSecretsChanged)
	b.noteJobSecrets(scenario.Workloads, ifSecretsChanged)
	b.noteTopologyLabels(freshWorkloads)
	return fresh
}

func (s *Set) buildMember(m *member) {
	b, tree := s.builder, m.tree
	notesBefore, distinctBefore := len(b.notes.All), b.distinct
	w := b.completeWorkload(tree)
	m.workload, m.shown = w, tree.Root != nil || w.Intended || len(w.Replicas) > 0 || w.Desired > 0
	if m.shown {
		b.health.AddFailures(w, tree, s.failed[tree.ID])
	}
	m.notes, m.distinct = slices.Clone(b.notes.All[notesBefore:]), b.distinct-distinctBefore
}

// completeWorkload adds what the state of the cluster does to a workload.
func (b *builder) completeWorkload(tree *store.OwnerTree) *model.Workload {
	masked := b.hasMaskedHashes(tree)
	if masked {
		sortWithoutHashes(tree)
	}
	w := b.workload(tree)
	w.Halt = whyStopped(tree, w)
	b.markSuspendedAtPeak(w, tree)
	health.RejectFailedPod(w, tree)
	b.dryRun.RefuseWorkload(w, tree.Root)
	b.applyPolicy(w, tree)
	b.health.AddPodFaults(w, tree)
	if masked {
		keepHashesFromTies(w)
	}
	b.applyHook(w)
	return w
}

// workload converts an owner, its pods and the pods that it wants.
func (b *builder) workload(tree *store.OwnerTree) *model.Workload {
	w := &model.Workload{Kind: tree.Kind, Namespace: tree.Namespace, Name: tree.Name, Replicas: make([]model.Replica, len(tree.Pods))}
	for i, pod := range tree.Pods {
		w.Replicas[i] = model.Replica{
			Name: pod.Name, Template: b.shapes.PodTemplate(pod), Node: pod.Node, Pin: pod.DaemonNode,
			New: pod.Shared.IsNew, Unready: pod.Unready, Started: pod.Started, DeletionCost: pod.DeletionCost, Created: pod.Created,
		}
		w.Replicas[i].Ordinal, _ = store.OrdinalIn(tree.Name, pod.Name)
		w.Replicas[i].NotStarted = pod.Phase == corev1.PodPending
		w.Intended = w.Intended || pod.FromFile
		w.EmptyDir = w.EmptyDir || pod.EmptyDir
		if pod.Finalizer != "" {
			w.Finalizers = object.WithKey(w.Finalizers, pod.Name, pod.Finalizer)
		}
		w.Replicas[i].Tie = pod.Tie
		w.HostPath = w.HostPath || pod.HostPath
		if b.claimsHostFolder(w, &w.Replicas[i]) {
			w.HostPath, w.Replicas[i].Tie = true, cmp.Or(pod.Tie, model.TiedByHostPath)
		}
		held := b.shapes.Devices().HeldBy(object.NewRef(tree.Namespace, pod.Name))
		w.Replicas[i].Devices, w.Replicas[i].DeviceTainted = held.Allocations, held.Tainted
	}
	active := w.Active()
	if len(tree.Pods) > 0 {
		w.Source = tree.Pods[0].At()
	}
	w.Recovery = recovery(tree)
	w.Owner = ownerOfKind(tree.Kind)
	w.OnDrain = b.drainRule(tree)
	c := tree.ActiveController()
	if c == nil && tree.Root != nil && tree.Kind == object.CronJob && b.store.FailedCreate(tree, tree.Root) != nil {
		// It is not between runs: its run is refused.
		c = tree.Root
	}
	if c == nil {
		w.Desired = active
		if tree.Root != nil {
			w.Source = tree.Root.At
			b.addNextRun(w, tree.Root)
		}
		return w
	}
	w.Source, w.Intended = c.At, c.FromFile
	w.Stays, w.HostPathsNotSaved = whyStays(w), c.SecurityNotSaved()
	w.Tie = c.Tie
	b.describeStorage(w, c)
	w.Mode, w.Desired, w.Rollout = model.Replicated, c.Desired(active), c.Rollout()
	w.Rollout.ManualPause = pausedInCluster(c)
	if !b.raiseToMaximum(w, c) {
		b.holdWithinBounds(w, c)
	}
	switch kind := c.Kind; {
	case c.Operated != nil:
		b.expandOperated(w, tree)
	case kind == object.Deployment:
		b.expandDeployment(w, tree)
	case kind == object.StatefulSet:
		b.expandStatefulSet(w, c)
		b.markOutdated(w, tree)
		b.noteUpdateOrder(w)
	case kind == object.DaemonSet:
		b.expandDaemonSet(w, c)
		b.markOutdated(w, tree)
	case c.Job != nil:
		b.expandJob(w, tree, c)
	default:
		w.Template = b.shapes.NewTemplate(c, b.shapes.PodOf(c), c.Selector())
	}
	b.noteUnknownStrategy(w, c)
	b.noteSuddenScaleDown(w, c)
	b.health.PresumeReady(w, tree, c)
	b.health.AddFailedCreate(w, tree, c)
	shapes := b.shapes
	w.FindEarlier = sync.OnceValue(func() *model.Earlier { return shapes.Scratch().PreviousTemplate(c, tree) })
	return w
}

func (b *builder) addNextRun(w *model.Workload, c *store.Controller) {
	if c.Kind == object.CronJob && !c.Deleting && !c.Job.Suspended() {
		shapes := b.shapes
		w.NextRun = sync.OnceValue(func() *model.Shape { return shapes.Scratch().NewTemplate(c, c.NewPod(), nil).Shape })
	}
}

func recovery(tree *store.OwnerTree) model.Recovery {
	switch root := tree.Root; {
	case tree.Kind == object.Pod || root != nil && root.Deleting:
		return model.Abandons
	case tree.Kind == object.StatefulSet:
		return model.WaitsForNode
	case root != nil && root.Job != nil:
		// A pod that is preempted or loses its node counts as a failure, and this Job has none to spare.
		limit := root.Job.Spec.BackoffLimit
		if limit != nil && *limit <= root.InCluster().Job.Failed && root.Job.Spec.PodFailurePolicy == nil {
			return model.Abandons
		}
		policy := root.Job.Spec.PodReplacementPolicy
		if policy != nil && *policy == batchv1.Failed || root.Job.Spec.PodFailurePolicy != nil {
			return model.WaitsForNode
		}
	}
	return model.Replaces
}

// ownerOfKind assumes that a custom kind has a scale subresource.
func ownerOfKind(kind string) model.Owner {
	switch kind {
	case object.Pod:
		return model.NoOwner
	case object.Job, object.CronJob, object.DaemonSet:
		return model.Unscalable
	}
	return model.Scalable
}

// drainRule follows the filters of kubectl drain --ignore-daemonsets.
func (b *builder) drainRule(tree *store.OwnerTree) model.DrainRule {
	switch {
	case tree.Root != nil && tree.Root.Operated != nil && tree.Root.ActsAs() == object.DaemonSet:
		// kubectl goes by the owner's kind alone, and does not find one of another group among the DaemonSets.
		if tree.Root.Operated.Resource.Doc.Kind == object.DaemonSet {
			return model.DrainNeedsForce
		}
		return model.DrainLeavesDaemon
	case tree.Kind == object.DaemonSet && tree.Root == nil && b.store.ListedKinds[object.DaemonSet]:
		return model.DrainNeedsForce
	case tree.Kind == object.DaemonSet:
		return model.DrainLeavesDaemon
	case tree.Kind != object.Pod || len(tree.Pods) == 0:
		return model.DrainEvicts
	}
	if _, static := tree.Pods[0].Shared.Pod().Annotations[corev1.MirrorPodAnnotationKey]; static {
		return model.DrainLeavesStatic
	}
	return model.DrainNeedsForce
}

// applyPolicy gives a workload what its block and the policy ask of the replicas that have a node already.
func (b *builder) applyPolicy(w *model.Workload, tree *store.OwnerTree) {
	if bad, refused := errors.AsType[*document.Error](policy.CheckNamespace(b.store.Config.Policy(), w.Namespace)); refused && !w.Intended {
		w.PolicyFaults = append(w.PolicyFaults, model.Fault{
			Kind: model.MayCrossBoundary, Cause: fmt.Sprintf("It gets no tenant's rules: %s.", bad.Rejection()),
		})
	}
	var pod *corev1.Pod
	var l object.Locator
	switch c := tree.ActiveController(); {
	case c != nil && c.Template.Annotations[object.BlockAnnotation] != "":
		pod, l = c.NewPod(), c.Locator()
	case c == nil && len(tree.Pods) > 0:
		shared := tree.Pods[0].Shared
		pod, l = shared.Pod(), object.Locator{Doc: shared.Doc, Fallback: shared.At}
	default:
		return
	}
	// A refusal is the template's to report.
	asked, _ := placement.RulesOf(b.store, pod, l, false)
	for _, other := range asked.AntiAffinities {
		w.Apart = append(w.Apart, model.Separation{Name: other.Name, Peers: other.Peers(w.Namespace), Source: other.Source})
	}
}
