package kube

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/kube/workload"
)

// built is a scenario, with the builder that made its templates.
type built struct {
	scenario *model.Scenario
	shapes   *podshape.Builder
	// err is set if the inputs pass one of berth's limits. The scenario is then incomplete, and must not be planned.
	err error
}

// build returns the cluster with the files applied over it. It does not change the store.
func build(objects *store.Store) built {
	version := objects.Version()
	objects = droppingFields(objects, version.Release).AssumingUnlistedClasses()
	objects, ifSecretsChanged := workload.AssumeSameSecrets(objects)
	notes := &note.List{}
	notes.Add(objects.Notes.All...)

	scenario := &model.Scenario{
		Version:    version.Model(),
		Behaviour:  version.Behaviour(),
		Keys:       objects.LabelKeys(),
		Policy:     objects.Config.Policy(),
		Pools:      objects.Pools(),
		Budgets:    disruptionBudgets(objects),
		ListsNodes: objects.ListedKinds[object.Node],
		ReadAt:     objects.ReadAt,
	}
	volumes := storage.Input{Objects: &objects.Storage, ListedKinds: objects.ListedKinds, Volumes: objects.Volumes.Values}
	for _, node := range objects.Nodes() {
		scenario.Nodes = append(scenario.Nodes, storage.WithAttachLimits(&objects.Storage, node))
		volumes.Nodes = append(volumes.Nodes, node.Name)
	}
	scenario.NodeAutoscalers = nodeAutoscalers(objects, scenario.Nodes)

	scheduler := cmp.Or(objects.Scheduler, schedconfig.Default()).ScoringAs(version.Release)
	if scheduler.Samples(len(scenario.Nodes)) {
		scenario.NotesIfPlacing = []note.Note{
			note.Sampled.New("above 100 nodes kube-scheduler scores only a sample of them, so it may choose other nodes than these"),
		}
	}

	applied := dryrun.Apply(objects, version, notes)
	scenario.Quotas = applied.Quotas
	shapes := podshape.New(podshape.Input{
		Objects: objects, Version: version, Scheduler: scheduler, NamespaceLabels: objects.NamespaceLabels(),
		Volumes: storage.NewBinder(volumes), DryRun: applied,
	})
	err := workload.Build(scenario, workload.Input{
		Objects: objects, Version: version, Shapes: shapes, DryRun: applied, Notes: notes, IfSecretsChanged: ifSecretsChanged,
	})
	countQuotaUse(scenario)
	scenario.Refused = applied.RefusedObjects()

	noteVersion(notes, version)
	applied.NoteGatedFields()
	noteMerges(notes, objects)
	notePodAutoscalers(notes, objects)
	notePartialDump(notes, objects)
	notes.Add(placement.OperatorNotes(objects)...)
	if version.Has(release.PodTopologyLabelsAdmission) {
		noteTopologyLabels(scenario.Workloads, objects.SelectedKeys)
	}
	scenario.Notes = notes.All
	return built{scenario, shapes, err}
}

// countQuotaUse raises each quota's use to that of the pods in the inputs. Its
// status may be absent, and the inputs may not hold every pod, so the greater counts.
func countQuotaUse(scenario *model.Scenario) {
	seen := budget.NewLedger(scenario.Quotas)
	for _, quota := range seen {
		for i := range quota.Limits {
			quota.Limits[i].Used = 0
		}
	}
	for _, w := range scenario.Workloads {
		for _, replica := range w.Replicas {
			if !replica.New {
				seen.Add(replica.Template.Charges, 1)
			}
		}
	}
	for i, quota := range scenario.Quotas {
		for j := range quota.Limits {
			quota.Limits[j].Used = max(quota.Limits[j].Used, seen[i].Limits[j].Used)
		}
	}
}

// droppingFields returns the inputs with the files' controllers as the release's API server would store them.
func droppingFields(objects *store.Store, r release.Release) *store.Store {
	var stored []*store.Controller
	for _, c := range objects.Controllers.Values {
		if c.GatedTemplate != nil {
			stored = append(stored, storedBy(objects, r, *c))
		}
	}
	return objects.WithControllers(stored)
}

func storedBy(objects *store.Store, r release.Release, c store.Controller) *store.Controller {
	// The server keeps what its own copy has, and a snapshot shows some of that only through the fingerprint.
	if c.Live == nil || c.Fingerprint != c.Live.Fingerprint {
		template := c.GatedTemplate.DeepCopy()
		release.WalkPod(&template.Spec, r.Drops)
		c.Template = podspec.Prune(&template.ObjectMeta, &template.Spec).DeepCopy()
		objects.IdentifyApplied(&c, template, store.FromFile)
	}
	if c.StatefulSet != nil && !r.Has(release.MaxUnavailableStatefulSet) {
		c.StatefulSet = c.StatefulSet.DeepCopy()
		release.WalkStatefulSet(c.StatefulSet, r.Drops)
		c.Rollout.Unavailable = model.Share{Value: 1}
	}
	if c.Job != nil {
		c.Job = new(*c.Job)
		release.WalkJob(&c.Job.Spec, r.Drops)
	}
	return &c
}
