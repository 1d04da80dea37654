package operate

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// addController makes the controller of one group. live is the group as the cluster has it, or nil.
func (o *operator) addController(c *change, g, live *custom.Group, m members) {
	id := g.WorkloadID(c.wanted.ID)
	made := newController(c.wanted, g, c.isIntended)
	if g.As == object.StatefulSet && !o.number(made, m) || !c.kind.IsShipped() && len(m.sets()) > 1 {
		o.gapIfIntended(c, "", "berth cannot tell which of the running pods are those of %s, so its pods are not planned", id.Subject())
		return
	}
	if _, clashes := o.made.Get(id); clashes {
		o.gapIfIntended(c, "", "another resource has a group of pods that is named %s too, so this one's are not planned", id.Name)
		return
	}
	key, value := m.revision(cmp.Or(live, g))
	seen := observe(m, key, value)
	wanted, running := c.identities(g)
	made.Identity = wanted
	seen.teach(made, live)
	if live != nil && c.isIntended {
		made.Live = newController(c.live, live, false)
		made.Live.Identity = running
		made.Live.Replicas = new(int32(countOf(live, m, false)))
		made.Live.Operated.Stem, made.Live.Operated.Numbers = made.Operated.Stem, made.Operated.Numbers
		seen.teach(made.Live, live)
	}
	if live != nil {
		made.InCluster().RevisionKey, made.InCluster().RevisionValue = key, value
	}

	changed := live != nil && c.changesPods(g)
	made.Replicas = new(int32(countOf(g, m, c.isIntended && (live == nil || changed))))
	inPlace := changed && c.changesInPlace(g)
	if inPlace {
		made.Operated.KeepsOld = model.Share{Value: 100, Percent: true}
	}
	c.alters = c.alters || live == nil || changed || made.Desired(0) != made.InCluster().Desired(0)
	c.replaces = c.replaces || changed && !inPlace && len(m.active) > 0
	c.unseen = c.unseen || seen.pod == nil && made.Desired(0) > 0
	o.noteGroup(c, made, m, changed && !inPlace)
	o.boundScaling(made, g)
	o.objects.RecordSelectedKeys(store.SelectedKeysOf(&made.Template.View().Spec))
	o.takeOver(m, made)
	o.made.Put(id, made)
}

func newController(v *version, g *custom.Group, fromFile bool) *store.Controller {
	c := &store.Controller{
		ID: g.WorkloadID(v.ID), At: v.Doc.Start, Order: int32(v.Order), FromFile: fromFile,
		GivenSelector: g.Selector, Template: podspec.Compacted(g.Pod), ServiceAccount: cmp.Or(g.Pod.Spec.ServiceAccountName, "default"),
		Kept: document.Keep(g.Doc), TemplatePointer: custom.TemplatePointer, Update: &g.Rollout,
		Operated: &store.Operated{Group: g, Resource: v.Resource, KeepsOld: g.KeepsOld, Stem: g.Stem},
	}
	c.WritesHostPath = fromFile && podspec.WritesHostPath(&g.Written.Spec)
	c.Operated.Source, c.Operated.Places = sourceOf(v, g)
	if v.used != nil {
		c.Operated.Used = v.used.group
		c.Operated.UsedID = v.Uses.ID
	}
	if g.As != object.StatefulSet {
		return c
	}
	c.StatefulSet = &appsv1.StatefulSetSpec{PodManagementPolicy: appsv1.ParallelPodManagement}
	if g.InOrder {
		c.StatefulSet.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	}
	if !g.Sparse {
		c.StatefulSet.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(g.First)}
	}
	for _, claim := range g.Claims {
		c.StatefulSet.VolumeClaimTemplates = append(c.StatefulSet.VolumeClaimTemplates, claim.PersistentVolumeClaim)
	}
	return c
}

// countOf returns how many pods a group wants. One that follows load keeps those that it has.
func countOf(g *custom.Group, m members, isNewRevision bool) int {
	if g.Scaling == nil {
		return g.Count
	}
	count := max(g.Count, len(m.active))
	if isNewRevision {
		count = max(count, g.Scaling.Initial)
	}
	return min(count, ptr.Deref(g.Scaling.Most, count))
}

// number works out how the pods of a numbered group are named, and reports whether the running ones fit that.
func (o *operator) number(c *store.Controller, m members) bool {
	operated, g := c.Operated, c.Operated.Group
	if sets := m.sets(); len(sets) == 1 && sets[0].Kind == object.StatefulSet {
		operated.Stem = sets[0].Name
	}
	var numbers []int
	for _, pod := range m.pods {
		number, fits := store.OrdinalIn(operated.Stem, pod.Name)
		if pod.Shared != nil && !fits {
			return false
		}
		if pod.Shared != nil {
			numbers = append(numbers, number)
		}
	}
	if !g.Sparse {
		return true
	}
	// A pod that has gone comes back to the claim that it left.
	if len(g.Claims) > 0 && len(numbers) < g.Count {
		var vacant []int
		for _, entry := range o.asRead.Claims.Values {
			number, fits := store.OrdinalIn(g.Claims[0].Prefix+operated.Stem, strings.TrimSuffix(entry.Object.Name, g.Claims[0].Suffix))
			if fits && entry.Object.Namespace == c.Namespace && !slices.Contains(numbers, number) {
				vacant = append(vacant, number)
			}
		}
		slices.Sort(vacant)
		numbers = append(numbers, vacant[:min(len(vacant), g.Count-len(numbers))]...)
	}
	if numbers == nil {
		numbers = []int{g.First}
	}
	slices.Sort(numbers)
	operated.Numbers = numbers
	return true
}

// boundScaling records a group that follows load as its own autoscaler.
func (o *operator) boundScaling(c *store.Controller, g *custom.Group) {
	if g.Scaling == nil || g.Scaling.Stopped {
		return
	}
	scaler := store.PodAutoscaler{ID: c.ID, Target: c.ID, At: c.At, FromFile: c.FromFile, InCluster: !c.InCluster().FromFile}
	if most := g.Scaling.Most; most != nil {
		scaler.Bounds = &object.ReplicaBounds{Min: min(g.Count, *most), Max: *most}
	}
	o.objects.PodAutoscalers.Put(c.ID, scaler)
}

// noteGroup says what the plan of one group leaves open. replaces is set if the change calls for new pods.
func (o *operator) noteGroup(c *change, made *store.Controller, m members, replaces bool) {
	g, subject := made.Operated.Group, made.Subject()
	switch {
	case len(m.active) == 0 && !g.Exact:
		made.Operated.Notes = append(made.Operated.Notes, note.OperatorDefaults.New(
			"none of its pods runs yet, so berth assumes that %s is installed with its default settings", c.kind.Operator))
	case len(m.active) == 0:
	case c.live == nil && !object.WrittenByServer(&c.wanted.Meta):
		o.gapIfIntended(c, "", "the inputs hold pods of %s but not the cluster's version of it, so berth cannot tell all that this changes; "+
			"dump its kind too, let berth list it, or take a new snapshot", c.wanted.Subject())
	case replaces && g.KeepsOld.Value > 0:
		kept := min(len(m.active), g.KeepsOld.Up(max(len(m.active), made.Desired(0))))
		o.notes = append(o.notes, note.OperatorKeepsPods.New("%s leaves %s of %s unchanged, so the plan does not try the new template for those",
			c.kind.Operator, english.Count(kept, "running pod"), subject).At(made.At).On(subject))
	}
	if live := made.Live; live != nil && len(m.active) > 0 && !equality.Semantic.DeepEqual(claimSpecs(live), claimSpecs(made)) {
		o.gapIfIntended(c, "", "this changes the storage of %s, and berth does not know what %s does with the claims that exist",
			subject, c.kind.Operator)
	}
}

// claimSpecs returns what a snapshot too has of a controller's claim templates.
func claimSpecs(c *store.Controller) map[string]corev1.PersistentVolumeClaimSpec {
	specs := map[string]corev1.PersistentVolumeClaimSpec{}
	for _, claim := range c.Operated.Group.Claims {
		specs[claim.Name] = corev1.PersistentVolumeClaimSpec{
			AccessModes: claim.Spec.AccessModes, Resources: claim.Spec.Resources, StorageClassName: claim.Spec.StorageClassName,
		}
	}
	return specs
}
