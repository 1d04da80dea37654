package workload

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (b *builder) expandDeployment(w *model.Workload, tree *store.OwnerTree) {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	c := tree.Root
	current := currentReplicaSet(tree)
	var hash string
	var setsLabels map[string]string
	if current != nil {
		setsLabels = current.Template.Labels()
		hash = setsLabels[hashLabel]
	} else {
		hash = c.TemplateHash()
	}
	build := func() {
		pod, selector := b.shapes.PodOf(c), c.Selector()
		if selector != nil && hash != "" {
			pod.Labels, selector = withHash(pod.Labels, hash, setsLabels), b.selectorWithHash(selector, hash)
		}
		w.Template = b.shapes.NewTemplate(c, pod, selector)
	}
	build()
	for i, pod := range tree.Pods {
		w.Replicas[i].Outdated = current == nil || pod.Shared.Owner != current.ID
	}
	if len(tree.Children) == 0 {
		b.markOutdated(w, tree)
		if i := slices.IndexFunc(w.Replicas, func(r model.Replica) bool { return !r.Outdated }); i >= 0 {
			hash = w.Replicas[i].Template.Shape.Labels[hashLabel]
			build()
		}
	}
	b.addRevisions(w, tree, current)
}

// withHash returns a Deployment's labels with the hash of its template added. Its ReplicaSet's, which mostly are just those, spare a copy.
func withHash(labels map[string]string, hash string, likely map[string]string) map[string]string {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	same := len(likely) == len(labels)+1 && likely[hashLabel] == hash
	for key, value := range labels {
		other, found := likely[key]
		same = same && found && other == value && key != hashLabel
	}
	if same {
		return likely
	}
	return object.WithKey(maps.Clone(labels), hashLabel, hash)
}

// selectorWithHash returns the selector of a Deployment's ReplicaSet, which is valid until the next call.
func (b *builder) selectorWithHash(selector *metav1.LabelSelector, hash string) *metav1.LabelSelector {
	spare := &b.spareSelector
	clear(spare.MatchLabels)
	spare.MatchLabels = object.WithKey(spare.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	for key, value := range selector.MatchLabels {
		if key != appsv1.DefaultDeploymentUniqueLabelKey {
			spare.MatchLabels[key] = value
		}
	}
	spare.MatchExpressions = selector.MatchExpressions
	return spare
}

// currentReplicaSet returns the newest of those that have a Deployment's template, or nil.
func currentReplicaSet(tree *store.OwnerTree) *store.Controller {
	// The newest is mostly the one, which spares taking the others' fingerprints.
	newestFirst := slices.Clone(tree.Children)
	slices.SortStableFunc(newestFirst, func(a, b *store.Controller) int { return cmp.Compare(b.Revision, a.Revision) })
	if at := slices.IndexFunc(newestFirst, tree.Root.SameTemplate); at >= 0 {
		return newestFirst[at]
	}
	return nil
}

func (b *builder) expandStatefulSet(w *model.Workload, c *store.Controller) {
	spec := c.StatefulSet
	w.Mode = model.Numbered
	w.InOrder = spec.PodManagementPolicy != appsv1.ParallelPodManagement
	if spec.Ordinals != nil {
		w.FirstOrdinal = int(spec.Ordinals.Start)
	}
	// Replicas differ only in their identity labels and their claims. Where neither
	// can matter they share one template, and so are placed at full speed.
	identified := b.store.SelectedKeys[appsv1.StatefulSetPodNameLabel] || b.store.SelectedKeys[appsv1.PodIndexLabel]
	provisioned := len(spec.VolumeClaimTemplates) > 0 && len(b.store.StorageClasses.Values)+len(b.store.Volumes.Values) > 0
	build := func(ordinal string) *model.Template {
		pod := b.shapes.PodOf(c)
		pod.Labels = object.WithKey(maps.Clone(pod.Labels), appsv1.ControllerRevisionHashLabelKey, c.RevisionHash())
		pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
		if ordinal != podshape.AnyOrdinal {
			pod.Name += "-" + ordinal
			pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, ordinal
		}
		for _, claim := range spec.VolumeClaimTemplates {
			pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.ClaimName(claim.Name, ordinal)},
			}})
		}
		return b.shapes.NewTemplate(c, pod, c.Selector())
	}
	w.Template, w.ByOrdinal = build(podshape.AnyOrdinal), map[int]*model.Template{}
	if identified || provisioned {
		if !b.allowsDistinct(w) {
			return
		}
	} else if len(spec.VolumeClaimTemplates) == 0 || len(b.store.Claims.Values) == 0 {
		return
	}
	hasClaim := func(ordinal int) bool {
		return slices.ContainsFunc(spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool {
			_, exists := b.store.Claims.Get(object.NewRef(c.Namespace, c.ClaimName(claim.Name, strconv.Itoa(ordinal))))
			return exists
		})
	}
	// A set that is scaled to zero keeps its claims, and its replicas go back to those when it starts again.
	for ordinal := w.FirstOrdinal; ordinal < w.FirstOrdinal+w.Desired || w.Desired == 0 && hasClaim(ordinal); ordinal++ {
		if identified || provisioned || hasClaim(ordinal) {
			w.ByOrdinal[ordinal] = build(strconv.Itoa(ordinal))
		}
	}
}

// maxDistinct bounds the replicas that are given a template each, at several KiB apiece.
const maxDistinct = 100_000

func (b *builder) allowsDistinct(w *model.Workload) bool {
	b.distinct += w.Desired
	if b.distinct > maxDistinct && b.excess == nil {
		b.excess = document.Errorf(w.Source,
			"with %s more than %d replicas have a volume claim or a selected index of their own, which is berth's limit", w, maxDistinct)
	}
	return b.excess == nil
}

func (b *builder) expandDaemonSet(w *model.Workload, c *store.Controller) {
	pod := c.NewPod()
	pod.Labels = object.WithKey(pod.Labels, appsv1.ControllerRevisionHashLabelKey, c.RevisionHash())
	podshape.AddDaemonTolerations(pod)
	// The controller picks nodes from the template, before admission adds to it.
	w.Mode, w.Desired = model.PerNode, 0
	w.Eligible = model.Eligibility{Rules: convert.NodeRules(&pod.Spec, c.Locator()), Tolerations: convert.Tolerations(pod.Spec.Tolerations)}
	if name := pod.Spec.NodeName; name != "" {
		w.Eligible.Rules = append(w.Eligible.Rules, convert.NamedNodes([]string{name}, c.At))
	}
	// The cluster's own DaemonSet knows nothing of blocks or policy, and so removes no pod for them.
	if asked, _ := placement.RulesOf(b.store, pod, c.Locator(), true); c.FromFile {
		w.Eligible.Rules = append(w.Eligible.Rules, placement.HardRules(&asked)...)
	} else {
		w.Eligible.ForNew = placement.HardRules(&asked)
	}
	w.Template = b.shapes.NewTemplate(c, pod, nil)
}

func (b *builder) expandJob(w *model.Workload, tree *store.OwnerTree, c *store.Controller) {
	active := w.Active()
	build := func(index int) *model.Template {
		pod := c.NewPod()
		if manual := c.Job.Spec.ManualSelector; manual == nil || !*manual {
			for _, key := range object.JobLabels {
				if pod.Labels[key] == "" {
					pod.Labels = object.WithKey(pod.Labels, key, c.Name[:min(len(c.Name), 63)])
				}
			}
		}
		if index >= 0 {
			pod.Labels = object.WithKey(pod.Labels, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(index))
		}
		return b.shapes.NewTemplate(c, pod, nil)
	}
	w.Template = build(-1)
	b.noteFailedIndexes(w, c.InCluster().Job)
	if c.Job.Indexed() && b.store.SelectedKeys[batchv1.JobCompletionIndexAnnotation] && active == 0 && b.allowsDistinct(w) {
		w.Mode, w.ByOrdinal = model.Numbered, map[int]*model.Template{}
		for index := range w.Desired {
			w.ByOrdinal[index] = build(index)
		}
	}
	if c.Job.Due && startRun(w, tree) || c.Kind != object.CronJob || active == 0 {
		return
	}
	// A run that is under way is the one run, unless the file changes what runs next.
	if c.InCluster().SameTemplate(c) || w.Desired == 0 {
		w.Desired = active
		return
	}
	for i := range w.Replicas {
		w.Replicas[i].Outdated = true
	}
	b.addRevisions(w, tree, nil)
}

// noteFailedIndexes says why a running Job has fewer pods than it has work left, or that it may.
func (b *builder) noteFailedIndexes(w *model.Workload, job *store.JobState) {
	switch limit := job.Spec.BackoffLimit; {
	case job.Outcome != nil:
	case job.FailedIndexes > 0:
		b.notes.Add(note.FailedIndexes.New("%s of its indexes failed for good, and no pod is planned for those",
			english.Number(job.FailedIndexes)).Of(w.Subject()))
	case job.Indexed() && job.Failed > 0 && job.Spec.BackoffLimitPerIndex == nil && limit != nil && *limit == math.MaxInt32:
		// That limit is the default beside a backoffLimitPerIndex, which early snapshots left out.
		b.notes.Add(note.FailedIndexesUnknown.New("the inputs do not say whether an index has used up a backoffLimitPerIndex, " +
			"so every failed one is planned again; a new snapshot would say").Of(w.Subject()))
	}
}
