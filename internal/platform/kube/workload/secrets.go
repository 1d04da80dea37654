package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// AssumeSameSecrets deals with a file's template that differs from the cluster's only in values which a snapshot masks,
// or that differ on every render.
// It returns the objects with each such template counted as unchanged, and also those controllers as they were read.
func AssumeSameSecrets(objects *store.Store) (assumed *store.Store, asRead map[object.ID]*store.Controller) {
	asRead = map[object.ID]*store.Controller{}
	for _, c := range objects.Controllers.Values {
		if (c.Masked != "" || c.OnlyVaries) && c.Live != nil && !c.SameTemplate(c.Live) {
			asRead[c.ID] = c
		}
	}
	if len(asRead) == 0 {
		return objects, nil
	}
	history := map[object.ID][]*store.Controller{}
	for _, revision := range slices.Concat(objects.Controllers.Values, objects.Revisions.Values) {
		if asRead[revision.Owner] != nil && revision.Job == nil {
			history[revision.Owner] = append(history[revision.Owner], revision)
		}
	}
	var unchanged []*store.Controller
	for name, c := range asRead {
		// A file that is not the cluster's version may be a rollback.
		slices.SortStableFunc(history[name], func(a, b *store.Controller) int { return cmp.Compare(b.Revision, a.Revision) })
		candidates := slices.Insert(history[name], 0, c.Live)
		at := slices.IndexFunc(candidates, c.MayEqual)
		if at < 0 {
			delete(asRead, name)
			continue
		}
		same := *c
		same.TakeFingerprintOf(candidates[at])
		unchanged = append(unchanged, &same)
	}
	return objects.WithControllers(unchanged), asRead
}

// addPossibleRollouts gives each workload that AssumeSameSecrets counted as unchanged the form that it has if a secret has changed.
func (b *builder) addPossibleRollouts(members []*member, asRead map[object.ID]*store.Controller) {
	// What would be said of a rollout is not to be said of this plan.
	quiet := *b
	quiet.notes = &note.List{}
	quiet.health = b.health.WithNotes(quiet.notes)
	quiet.dryRun = b.dryRun.Scratch()
	for _, m := range members {
		if root := asRead[m.tree.ID]; root != nil && root.Kind != object.Job {
			changed := *m.tree
			changed.Root = root
			m.workload.Possible = possibleRollout(root, quiet.completeWorkload(&changed))
		}
	}
}

func possibleRollout(asRead *store.Controller, rolling *model.Workload) *model.PossibleRollout {
	if asRead.OnlyVaries {
		return model.RolloutOfVarying(rolling)
	}
	return model.RolloutOfSecrets(rolling)
}

// noteJobSecrets covers the Jobs among those workloads. A Job's template cannot be changed, so there is no rollout to plan.
func (b *builder) noteJobSecrets(workloads []*model.Workload, asRead map[object.ID]*store.Controller) {
	if len(asRead) == 0 {
		return
	}
	for _, w := range workloads {
		if root := asRead[object.IDOfWorkload(w)]; w.Kind == object.Job && root != nil {
			b.notes.Add(possibleRollout(root, w).HarmlessNote())
		}
	}
}

// hasMaskedHashes reports whether a snapshot hides some of the hashes in a workload's names and labels.
func (b *builder) hasMaskedHashes(tree *store.OwnerTree) bool {
	holdsSecrets := func(c *store.Controller) bool {
		return c != nil && !c.Retired() && c.InCluster().HoldsSecrets && !c.InCluster().FromFile
	}
	return holdsSecrets(tree.Root) || slices.ContainsFunc(tree.Children, holdsSecrets) ||
		slices.ContainsFunc(b.revisionsOf[tree.ID], holdsSecrets)
}

// sortWithoutHashes puts a Deployment's pods in an order that is the same in a dump and in its snapshot.
func sortWithoutHashes(tree *store.OwnerTree) {
	if tree.Root == nil && tree.Kind != object.Deployment || tree.Root != nil && tree.Root.ActsAs() != object.Deployment {
		return
	}
	suffix := func(pod *store.Pod) string { return pod.Name[max(0, len(pod.Name)-object.PodSuffixLength):] }
	slices.SortStableFunc(tree.Pods, func(a, b *store.Pod) int {
		return cmp.Or(strings.Compare(suffix(a), suffix(b)), cmp.Compare(a.Created, b.Created))
	})
}

// keepHashesFromTies has a workload placed alike whether its hashes are hidden or not.
func keepHashesFromTies(w *model.Workload) {
	for shape := range shapesOf(w) {
		shape.HiddenRevision = true
		cmp.Or(shape.Enforced, shape).HiddenRevision = true
	}
}
