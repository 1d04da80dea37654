package dryrun

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// AdmitOwnedObjects charges for what controllers must create before their pods: revisions, Jobs and claims.
// Where CapsObjects holds for a namespace, the workloads must be all or none of those in it.
func (d *Result) AdmitOwnedObjects(scenario *model.Scenario, workloads []*model.Workload) {
	if d.store.WithoutAPIServer {
		return
	}
	history := d.store.RevisionsByOwner()
	for _, c := range d.store.Controllers.Values {
		if d.ledgers[c.Namespace] != nil && c.RootOwner() != c.ID {
			history[c.Owner] = append(slices.Clip(history[c.Owner]), c)
		}
	}
	var waiting []ownedObject
	for _, w := range workloads {
		c, found := d.store.Controllers.Get(object.IDOfWorkload(w))
		if !found || w.Template == nil || w.Template.RejectedWhole {
			continue
		}
		if c.StatefulSet != nil {
			d.admitClaimsOf(w, c)
		}
		if d.ledgers[w.Namespace] == nil {
			continue
		}
		if obj, needed := ownedObjectOf(w, c, history[c.ID]); needed {
			waiting = append(waiting, obj)
		}
	}
	// A controller that is refused tries again, by when the rollouts that trim their history have made room.
	slices.SortStableFunc(waiting, func(a, b ownedObject) int { return cmp.Compare(b.trimmed, a.trimmed) })
	for _, obj := range waiting {
		obj.admit(d.ledgers[obj.workload.Namespace])
	}
	d.chargeEphemeralClaims(scenario)
}

// ownedObject is the ReplicaSet, ControllerRevision or Job that a workload needs before it has new pods.
type ownedObject struct {
	workload *model.Workload
	kind     string
	// trimmed counts the old ones that are deleted once the rollout is over.
	trimmed int
}

func ownedObjectOf(w *model.Workload, c *store.Controller, history []*store.Controller) (obj ownedObject, needed bool) {
	changed := c.InCluster().FromFile || !c.InCluster().SameTemplate(c)
	hasRevision := slices.ContainsFunc(history, func(made *store.Controller) bool { return made.SameTemplate(c) })
	obj = ownedObject{workload: w}
	switch c.Kind {
	case object.CronJob:
		obj.kind = object.Job
		return obj, c.FromFile && w.Desired > 0 && w.Active() == 0 || c.Job.Due && w.Desired > w.Peak.From
	case object.Deployment:
		obj.kind = object.ReplicaSet
	case object.StatefulSet, object.DaemonSet:
		obj.kind = object.ControllerRevision
	default:
		return obj, false
	}
	kept := 10
	_ = json.Unmarshal(c.Applied().Value("/spec/revisionHistoryLimit"), &kept) // the default stands if there is none
	obj.trimmed = max(0, len(history)-max(kept, 0))
	return obj, !hasRevision && !w.Rollout.Paused && (changed || len(history) > 0 || w.Active() == 0)
}

func (o ownedObject) admit(ledger *admit.ObjectLedger) {
	w, kind := o.workload, builtInKind(o.kind)
	cause := ledger.Take(admit.CountUsage(kind))
	if cause == "" {
		ledger.Used.Add(admit.CountUsage(kind), -int64(o.trimmed))
		return
	}
	rejection := forbidden(kind, w.Name, cause)
	w.Template = refusedByQuota(w.Template, rejection, ledger.Shortage(admit.CountUsage(kind)))
	for ordinal := range w.ByOrdinal {
		w.ByOrdinal[ordinal] = w.Template
	}
	// The controller gets no further, so it takes no old pod down. Only Recreate has done that already.
	switch {
	case o.kind == object.ControllerRevision:
		w.Template.RejectedWhole = true
	case o.kind == object.ReplicaSet && w.Rollout.Strategy == model.Rolling:
		w.Rollout.Surge = model.Share{Value: max(1, w.Rollout.Surge.Up(w.Desired))}
		w.Rollout.Unavailable = model.Share{}
	}
}

func refusedByQuota(template *model.Template, rejection string, shortage *model.QuotaShortage) *model.Template {
	refused := *template
	refused.Rejection, refused.RefusedBy = rejection, model.ByQuota
	refused.Shortage = shortage
	return &refused
}

// admitClaimsOf charges for a StatefulSet's new claims. Its controller creates no pod whose claims are refused.
func (d *Result) admitClaimsOf(w *model.Workload, c *store.Controller) {
	ledger, templates := d.ledgers[w.Namespace], c.StatefulSet.VolumeClaimTemplates
	if len(templates) == 0 || ledger == nil && len(d.Server.LimitRanges[w.Namespace]) == 0 {
		return
	}
	hasPod := map[int]bool{}
	for _, replica := range w.Replicas {
		hasPod[replica.Ordinal] = true
	}
	var refused *model.Template
	for ordinal := w.FirstOrdinal; ordinal < w.FirstOrdinal+w.Desired; ordinal++ {
		for i := range templates {
			name := c.ClaimName(templates[i].Name, strconv.Itoa(ordinal))
			if _, exists := d.store.Claims.Get(object.NewRef(w.Namespace, name)); exists || hasPod[ordinal] {
				continue
			}
			cause := d.Server.CheckClaim(w.Namespace, &templates[i].Spec)
			var shortage *model.QuotaShortage
			if cause == "" && ledger != nil {
				shortage = ledger.Shortage(d.claimUsage(&templates[i]))
				cause = ledger.Take(d.claimUsage(&templates[i]))
			}
			if cause == "" {
				continue
			}
			if refused == nil {
				refused = refusedByQuota(w.Template, forbidden(builtInKind(object.PersistentVolumeClaim), name, cause), shortage)
			}
			w.ByOrdinal[ordinal] = refused
		}
		if refused != nil && w.InOrder {
			return
		}
	}
}

// RecordEphemeralClaims records what the claims of a pod's ephemeral volumes take.
func (d *Result) RecordEphemeralClaims(template *model.Template, pod *corev1.Pod) {
	if d.ledgers[pod.Namespace] == nil || !podspec.OwnsClaims(&pod.Spec) {
		return
	}
	usage := admit.Usage{}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			usage.Add(d.claimUsage(&corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}), 1)
		}
	}
	d.ephemeralClaims = append(d.ephemeralClaims, ephemeralClaims{template, usage})
}

// ephemeralClaims are those of one template's replicas.
type ephemeralClaims struct {
	template *model.Template
	usage    admit.Usage
}

// chargeEphemeralClaims has the claims that come and go with a replica charged as its requests are.
func (d *Result) chargeEphemeralClaims(scenario *model.Scenario) {
	position := map[*corev1.ResourceQuota]int{}
	for _, claims := range d.ephemeralClaims {
		ledger := d.ledgers[claims.template.Shape.Namespace]
		for _, quota := range ledger.Quotas {
			if _, added := position[quota]; !added {
				entry, _ := d.store.Quotas.Get(object.RefOf(quota))
				position[quota] = len(scenario.Quotas)
				scenario.Quotas = append(scenario.Quotas, ledger.OnClaims(quota, entry.At))
			}
			charge := model.Charge{Quota: position[quota]}
			for _, limit := range scenario.Quotas[charge.Quota].Limits {
				charge.Amounts = append(charge.Amounts, claims.usage[corev1.ResourceName(limit.Name)])
			}
			claims.template.Charges = append(claims.template.Charges, charge)
		}
	}
}
