package kube

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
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

// built is a scenario, with the parts that rebuild can use again.
type built struct {
	scenario *model.Scenario
	// err is set if the inputs pass one of berth's limits. The scenario is then incomplete, and must not be planned.
	err error

	shapes    *podshape.Builder
	workloads *workload.Set
	lasting
}

// lasting is what no change to a controller or a node alters.
type lasting struct {
	version   store.Version
	classes   store.Classes
	scheduler *schedconfig.Config
	budgets   []model.Budget
	devices   *devices.Catalog
	// clusterNotes are on the pod autoscalers, and on pods that a dump lacks.
	clusterNotes []note.Note
}

// build returns the cluster with the files applied over it. It does not change the store.
func build(objects *store.Store) built {
	version := objects.Version()
	b := built{lasting: lasting{
		version:      version,
		classes:      objects.AssumeUnlistedClasses(),
		scheduler:    cmp.Or(objects.Scheduler, schedconfig.Default()).ScoringAs(version.Release),
		budgets:      disruptionBudgets(objects),
		clusterNotes: append(podAutoscalerNotes(objects), partialDumpNotes(objects)...),
	}}
	nodes := objects.Nodes()
	for i, node := range nodes {
		nodes[i] = storage.WithAttachLimits(&objects.Storage, node)
	}
	in := b.begin(objects, nodes)
	b.devices = devices.NewCatalog(objects, version.Release, in.DryRun)
	volumes := storage.Input{Objects: &in.Objects.Storage, ListedKinds: objects.ListedKinds, Volumes: objects.Volumes.Values}
	for _, node := range nodes {
		volumes.Nodes = append(volumes.Nodes, node.Name)
	}
	b.shapes = podshape.New(podshape.Input{
		Objects: in.Objects, Version: version, Scheduler: b.scheduler, NamespaceLabels: objects.NamespaceLabels(),
		Volumes: storage.NewBinder(volumes), DryRun: in.DryRun, Devices: b.devices,
	})
	in.Shapes = b.shapes
	b.workloads, b.err = workload.Build(b.scenario, in)
	b.finish(in)
	return b
}

// begin makes the scenario but for its workloads, and returns what those are built from but for the Shapes.
func (b *built) begin(objects *store.Store, nodes []*model.Node) workload.Input {
	objects = droppingFields(objects, b.version.Release).WithClasses(b.classes)
	objects, ifSecretsChanged := workload.AssumeSameSecrets(objects)
	notes := &note.List{}
	notes.Add(objects.Notes.All...)
	notes.Add(b.classes.Notes...)
	applied := dryrun.Apply(objects, b.version, notes)

	b.scenario = &model.Scenario{
		Version:         b.version.Model(),
		Behaviour:       b.version.Behaviour(),
		Keys:            objects.LabelKeys(),
		Policy:          objects.Config.Policy(),
		Nodes:           nodes,
		ScaledPools:     scaledPools(objects, applied, nodes),
		NotesIfDraining: notesIfDraining(objects),
		Pools:           objects.Pools(),
		Budgets:         b.budgets,
		Quotas:          applied.Quotas,
		ListsNodes:      objects.ListedKinds[object.Node],
		NodesUnread:     objects.NodesUnread,
		ReadAt:          objects.ReadAt,
	}
	if b.scheduler.Samples(len(nodes)) {
		b.scenario.NotesIfPlacing = []note.Note{
			note.Sampled.New("above 100 nodes kube-scheduler scores only a sample of them, so it may choose other nodes than these"),
		}
	}
	return workload.Input{Objects: objects, Version: b.version, DryRun: applied, Notes: notes, IfSecretsChanged: ifSecretsChanged}
}

// finish adds to the scenario what depends on its workloads.
func (b *built) finish(in workload.Input) {
	countQuotaUse(b.scenario)
	b.scenario.Devices = b.devices.Model()
	b.scenario.Refused = in.DryRun.RefusedObjects()
	noteVersion(in.Notes, b.version)
	in.DryRun.NoteGatedFields()
	noteMerges(in.Notes, in.Objects)
	noteUnreadNamespaces(in.Notes, in.Objects, b.scenario.Workloads)
	b.scenario.Notes = slices.Concat(in.Notes.All, b.clusterNotes, placement.OperatorNotes(in.Objects),
		workload.PeakGaps(in.Objects, b.scenario.Workloads))
}

// countQuotaUse raises each quota's use to that of the pods in the inputs. Its
// status may be absent, and the inputs may not hold every pod, so the greater counts.
func countQuotaUse(scenario *model.Scenario) {
	if len(scenario.Quotas) == 0 {
		return
	}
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
	if c.Live == nil || !c.SameTemplate(c.Live) {
		template := c.GatedTemplate.DeepCopy()
		release.WalkPod(&template.Spec, r.Drops)
		c.Template = podspec.Compacted(podspec.Prune(&template.ObjectMeta, &template.Spec).DeepCopy())
		objects.IdentifyApplied(&c, template)
	}
	if c.StatefulSet != nil && !r.Has(release.MaxUnavailableStatefulSet) {
		c.StatefulSet = c.StatefulSet.DeepCopy()
		release.WalkStatefulSet(c.StatefulSet, r.Drops)
		c.Update = new(c.Rollout())
		c.Update.Unavailable = model.Share{Value: 1}
	}
	if c.Job != nil {
		c.Job = new(*c.Job)
		release.WalkJob(&c.Job.Spec, r.Drops)
	}
	return &c
}
