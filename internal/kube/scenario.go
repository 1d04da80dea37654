package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"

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

func (b *builder) configureAdmission() (quotas []model.Quota) {
	b.server = admit.Server{
		PriorityClasses: map[string]*schedulingv1.PriorityClass{},
		RuntimeClasses:  map[string]*nodev1.RuntimeClass{},
		LimitRanges:     map[string][]admit.LimitRange{},
	}
	for _, class := range b.priorityClasses.values {
		b.server.PriorityClasses[class.object.Name] = class.object
	}
	for _, class := range b.runtimeClasses.values {
		b.server.RuntimeClasses[class.object.Name] = class.object
	}
	for _, lr := range byName(b.limitRanges) {
		namespace := lr.object.Namespace
		b.server.LimitRanges[namespace] = append(b.server.LimitRanges[namespace], admit.NewLimitRange(lr.object, lr.at))
	}
	for _, entry := range byName(b.quotas) {
		quota := *entry.object
		if live := entry.live; live != nil && slices.Equal(live.Spec.Scopes, quota.Spec.Scopes) &&
			equality.Semantic.DeepEqual(live.Spec.ScopeSelector, quota.Spec.ScopeSelector) {
			quota.Status = live.Status
		}
		quotas = append(quotas, b.server.AddQuota(&quota, entry.at))
		b.noteObjectQuota(&quota)
	}
	return quotas
}

// noteObjectQuota says so when a quota caps something other than pods that a
// workload needs before it can have any.
func (b *builder) noteObjectQuota(quota *corev1.ResourceQuota) {
	var unchecked []string
	for name := range quota.Spec.Hard {
		if entry := string(name); strings.HasSuffix(entry, "requests.storage") || strings.HasSuffix(entry, "persistentvolumeclaims") ||
			strings.HasSuffix(entry, ".apps") || strings.HasSuffix(entry, ".batch") || strings.HasSuffix(entry, "replicationcontrollers") {
			unchecked = append(unchecked, entry)
		}
	}
	if unchecked != nil {
		slices.Sort(unchecked)
		b.notModelled.Addf("ResourceQuota %s also caps %s; only what it charges to pods is checked", refOf(quota), strings.Join(unchecked, ", "))
	}
}

// countQuotaUse raises each quota's use to that of the pods in the inputs. Its
// status may be absent, and the inputs may not hold every pod, so the greater counts.
func countQuotaUse(scenario *model.Scenario) {
	seen := admit.NewLedger(scenario.Quotas)
	for _, quota := range seen {
		for i := range quota.Limits {
			quota.Limits[i].Used = 0
		}
	}
	for _, workload := range scenario.Workloads {
		for _, replica := range workload.Replicas {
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
