package kube

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

// builder turns the inputs into a scenario, and leaves them as they were.
type builder struct {
	*Inputs
	cluster   clusterVersion
	server    admit.Server
	config    *schedulerConfig
	templates map[*variant]*model.Template
	// servicesByLabel files each Service under one label of its selector.
	servicesByLabel map[serviceLabel][]model.Term
	// namespaceLabels covers the namespaces that are only mentioned, too.
	namespaceLabels map[string]map[string]string

	revisionsOf map[ownerRef][]*controller

	resolvedClaims  map[ref]*resolvedClaim
	freeVolumes     []freeVolume       // smallest first
	reservedVolumes map[ref]freeVolume // by claim
	// volumesTaken holds those that claims have bound at once, before any placement.
	volumesTaken   map[*model.Volume]bool
	choices        map[string]*model.VolumeChoices
	driverTopology map[string][]string
	// volumeDrivers lists, by class, the CSI drivers of its unbound volumes, with "" for none.
	volumeDrivers  map[string][]string
	limitedDrivers map[string]bool
	// freeStorage holds, by class, what has been worked out so far.
	freeStorage map[string]*model.FreeStorage
	// unattachedPods have a node, and wait for a disk that is attached to another.
	unattachedPods map[*podEntry]bool

	// distinct counts the replicas that need a template each; excess is set once they are too many.
	distinct int
	excess   error

	// These are worked out when first needed.
	injectors           *inject.Cluster
	filedKinds          map[ownerRef]bool
	inhabitedNamespaces map[string]bool
	countAutoscalers    map[ownerRef]podAutoscaler
	// refusedWorkloads holds the objects whose refusal a workload shows.
	refusedWorkloads map[ownerRef]bool

	objectQuotas
	ephemeralClaims []ephemeralClaims

	notes note.List
}

// Scenario returns the cluster with the files applied over it.
func (in *Inputs) Scenario() *model.Scenario { return in.Build().Scenario }

// Build returns the scenario, with what is needed to add pods to it.
func (in *Inputs) Build() *Built {
	in.recogniseCompiled()
	version := in.version()
	in, asRead := in.droppingFields(version.Release).assumingUnlistedClasses().assumingSameSecrets()
	b := &builder{Inputs: in, cluster: version, config: in.scheduler, templates: map[*variant]*model.Template{}, refusedWorkloads: map[ownerRef]bool{}}
	if b.config == nil {
		b.config = defaultSchedulerConfig()
	}
	b.config = b.config.scoringAs(version.Release)
	b.notes.Add(in.notes.All...)
	b.indexServices()
	b.indexNamespaces()
	b.indexRevisions()

	scenario := &model.Scenario{Nodes: in.Nodes(), Keys: in.labelKeys(), Policy: in.own.Policy(), Quotas: b.configureAdmission()}
	scenario.Version, scenario.Behaviour = version.model(), version.behaviour()
	scenario.Budgets = b.budgets()
	scenario.Pools = in.Pools()
	b.indexStorage(scenario.Nodes)
	b.admitFiledObjects()
	scenario.Workloads = b.workloads()
	b.admitOwnedObjects(scenario)
	b.addPossibleRollouts(scenario.Workloads, asRead)
	if b.config.samples(len(scenario.Nodes)) {
		scenario.NotesIfPlacing = []note.Note{
			note.Sampled.New("above 100 nodes kube-scheduler scores only a sample of them, so it may choose other nodes than these"),
		}
	}
	countQuotaUse(scenario)
	scenario.Refused, scenario.NodeAutoscalers = b.refusedObjects(), b.nodeAutoscalers(scenario.Nodes)
	scenario.ListsNodes, scenario.ReadAt = in.clusterKinds[kindNode], in.readAt
	b.addNotes(scenario)
	scenario.Notes = b.notes.All
	return &Built{Scenario: scenario, Err: b.excess, builder: b}
}
