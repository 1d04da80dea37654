package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
)

// builder turns the inputs into a scenario, and leaves them as they were.
type builder struct {
	*Inputs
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

	// distinct counts the replicas that need a template each; excess is set once they are too many.
	distinct int
	excess   error

	notModelled, warnings model.Notes
}

// Scenario returns the cluster with the files applied over it.
func (in *Inputs) Scenario() *model.Scenario {
	in.recogniseCompiled()
	b := &builder{Inputs: in, config: in.scheduler, templates: map[*variant]*model.Template{}}
	if b.config == nil {
		b.config = defaultSchedulerConfig()
	}
	b.config = b.config.asOf(in.newestMinor)
	b.notModelled.Add(in.notModelled.List...)
	b.warnings.Add(in.warnings.List...)
	b.indexServices()
	b.indexNamespaces()
	b.indexRevisions()

	scenario := &model.Scenario{Nodes: in.Nodes(), Keys: in.labelKeys(), Policy: in.policy, Quotas: b.configureAdmission()}
	scenario.Budgets, scenario.Pools, scenario.DeathTaints = b.budgets(), in.Pools(), model.UnreachableTaints
	b.indexStorage(scenario.Nodes)
	scenario.Workloads = b.workloads()
	scenario.Excess = b.excess
	scenario.Sampled = b.config.samples(len(scenario.Nodes))
	countQuotaUse(scenario)
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if in.selectedKeys[key] {
			b.notModelled.Addf("a selector tests the pod label %s, which newer clusters copy from the node when a pod is bound", key)
		}
	}
	scenario.NotModelled, scenario.Warnings = b.notModelled.List, b.warnings.List
	return scenario
}
