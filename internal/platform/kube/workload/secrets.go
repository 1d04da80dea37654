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

// AssumeSameSecrets deals with a file's template that differs from a snapshot's only in values which the snapshot masks.
// It returns the objects with each such template counted as unchanged, and also those controllers as they were read.
func AssumeSameSecrets(objects *store.Store) (assumed *store.Store, asRead map[object.ID]*store.Controller) {
	asRead = map[object.ID]*store.Controller{}
	for _, c := range objects.Controllers.Values {
		if c.Masked != "" && c.Live != nil && c.Fingerprint != c.Live.Fingerprint {
			asRead[c.ID] = c
		}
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
		same.Fingerprint = candidates[at].Fingerprint
		unchanged = append(unchanged, &same)
	}
	return objects.WithControllers(unchanged), asRead
}

// addPossibleRollouts gives each workload that AssumeSameSecrets counted as unchanged the form that it has if a secret has changed.
func (b *builder) addPossibleRollouts(workloads []*model.Workload, asRead map[object.ID]*store.Controller) {
	if len(asRead) == 0 {
		return
	}
	changed := map[object.ID]*store.OwnerTree{}
	for _, tree := range b.store.OwnerTrees() {
		tree.Root = asRead[tree.ID]
		if tree.Root != nil {
			changed[tree.ID] = tree
		}
	}
	// What would be said of a rollout is not to be said of this plan.
	quiet := *b
	quiet.notes = &note.List{}
	quiet.health = b.health.WithNotes(quiet.notes)
	quiet.dryRun = b.dryRun.Scratch()
	for _, w := range workloads {
		switch tree := changed[object.IDOfWorkload(w)]; {
		case tree == nil:
		case tree.Kind == object.Job:
			// A Job's template cannot be changed, so there is no rollout to plan.
			b.notes.Add(model.RolloutOfSecrets(w).HarmlessNote())
		default:
			w.Possible = model.RolloutOfSecrets(quiet.completeWorkload(tree))
		}
	}
}

// hasMaskedHashes reports whether a snapshot hides some of the hashes in a workload's names and labels.
func (b *builder) hasMaskedHashes(tree *store.OwnerTree) bool {
	holdsSecrets := func(c *store.Controller) bool {
		return c != nil && c.InCluster().HoldsSecrets && !c.InCluster().FromFile
	}
	return holdsSecrets(tree.Root) || slices.ContainsFunc(tree.Children, holdsSecrets) ||
		slices.ContainsFunc(b.revisionsOf[tree.ID], holdsSecrets)
}

// sortWithoutHashes puts a Deployment's pods in an order that is the same in a dump and in its snapshot.
func sortWithoutHashes(tree *store.OwnerTree) {
	if tree.Kind != object.Deployment {
		return
	}
	suffix := func(pod *store.Pod) string { return pod.Name[max(0, len(pod.Name)-object.PodSuffixLength):] }
	slices.SortStableFunc(tree.Pods, func(a, b *store.Pod) int {
		return cmp.Or(strings.Compare(suffix(a), suffix(b)), cmp.Compare(a.Created, b.Created))
	})
}

// keepHashesFromTies has a workload placed alike whether its hashes are hidden or not.
func keepHashesFromTies(w *model.Workload) {
	mark := func(template *model.Template) {
		if template != nil {
			template.Shape.HiddenRevision = true
			cmp.Or(template.Shape.Enforced, template.Shape).HiddenRevision = true
		}
	}
	mark(w.Template)
	for _, template := range w.ByOrdinal {
		mark(template)
	}
	for _, revision := range w.Revisions {
		mark(revision.Template)
	}
	for i := range w.Replicas {
		mark(w.Replicas[i].Template)
	}
}
