package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// admitOwnedObjects charges for what controllers must create before their pods: revisions, Jobs and claims.
func (b *builder) admitOwnedObjects(scenario *model.Scenario) {
	if b.withoutAPIServer {
		return
	}
	history := maps.Clone(b.revisionsOf)
	for _, c := range b.controllers.values {
		if b.ledgers[c.namespace] != nil && c.workload() != c.ownerRef {
			history[c.owner] = append(slices.Clip(history[c.owner]), c)
		}
	}
	var waiting []ownedObject
	for _, w := range scenario.Workloads {
		c, found := b.controllers.get(refOfWorkload(w))
		if !found || w.Template == nil || w.Template.RejectedWhole {
			continue
		}
		if c.stateful != nil {
			b.admitClaimsOf(w, c)
		}
		if b.ledgers[w.Namespace] == nil {
			continue
		}
		if object, needed := ownedObjectOf(w, c, history[c.ownerRef]); needed {
			waiting = append(waiting, object)
		}
	}
	// A controller that is refused tries again, by when the rollouts that trim their history have made room.
	slices.SortStableFunc(waiting, func(a, b ownedObject) int { return cmp.Compare(b.trimmed, a.trimmed) })
	for _, object := range waiting {
		object.admit(b.ledgers[object.workload.Namespace])
	}
	b.chargeEphemeralClaims(scenario)
}

// ownedObject is the ReplicaSet, ControllerRevision or Job that a workload needs before it has new pods.
type ownedObject struct {
	workload *model.Workload
	kind     string
	// trimmed counts the old ones that are deleted once the rollout is over.
	trimmed int
}

func ownedObjectOf(w *model.Workload, c *controller, history []*controller) (object ownedObject, needed bool) {
	changed := c.inCluster().intended || c.inCluster().fingerprint != c.fingerprint
	hasRevision := slices.ContainsFunc(history, func(made *controller) bool { return made.fingerprint == c.fingerprint })
	object = ownedObject{workload: w}
	switch c.kind {
	case kindCronJob:
		object.kind = kindJob
		return object, c.intended && w.Desired > 0 && w.Active() == 0
	case kindDeployment:
		object.kind = kindReplicaSet
	case kindStatefulSet, kindDaemonSet:
		object.kind = kindRevision
	default:
		return object, false
	}
	kept := 10
	_ = json.Unmarshal(c.applied().Value("/spec/revisionHistoryLimit"), &kept) // the default stands if there is none
	object.trimmed = max(0, len(history)-max(kept, 0))
	return object, !hasRevision && !w.Rollout.Paused && (changed || len(history) > 0 || w.Active() == 0)
}

func (o ownedObject) admit(ledger *admit.ObjectLedger) {
	w, kind := o.workload, builtInKind(o.kind)
	cause := ledger.Take(admit.CountUsage(kind))
	if cause == "" {
		ledger.Used.Add(admit.CountUsage(kind), -int64(o.trimmed))
		return
	}
	rejection := forbidden(kind, w.Name, cause)
	w.Template = refusedByQuota(w.Template, rejection)
	for ordinal := range w.ByOrdinal {
		w.ByOrdinal[ordinal] = w.Template
	}
	// The controller gets no further, so it takes no old pod down. Only Recreate has done that already.
	switch {
	case o.kind == kindRevision:
		w.Template.RejectedWhole = true
	case o.kind == kindReplicaSet && w.Rollout.Strategy == model.Rolling:
		w.Rollout.Surge = model.Share{Value: max(1, w.Rollout.Surge.Up(w.Desired))}
		w.Rollout.Unavailable = model.Share{}
	}
}

func refusedByQuota(template *model.Template, rejection string) *model.Template {
	refused := *template
	refused.Rejection, refused.RefusedBy = rejection, model.ByQuota
	return &refused
}

// admitClaimsOf charges for a StatefulSet's new claims. Its controller creates no pod whose claims are refused.
func (b *builder) admitClaimsOf(w *model.Workload, c *controller) {
	ledger, templates := b.ledgers[w.Namespace], c.stateful.VolumeClaimTemplates
	if len(templates) == 0 || ledger == nil && len(b.server.LimitRanges[w.Namespace]) == 0 {
		return
	}
	hasPod := map[int]bool{}
	for _, replica := range w.Replicas {
		hasPod[replica.Ordinal] = true
	}
	var refused *model.Template
	for ordinal := w.FirstOrdinal; ordinal < w.FirstOrdinal+w.Desired; ordinal++ {
		for i := range templates {
			name := c.claimName(templates[i].Name, strconv.Itoa(ordinal))
			if _, exists := b.claims.get(ref{w.Namespace, name}); exists || hasPod[ordinal] {
				continue
			}
			cause := b.server.CheckClaim(w.Namespace, &templates[i].Spec)
			if cause == "" && ledger != nil {
				cause = ledger.Take(b.claimUsage(&templates[i]))
			}
			if cause == "" {
				continue
			}
			if refused == nil {
				refused = refusedByQuota(w.Template, forbidden(builtInKind(kindClaim), name, cause))
			}
			w.ByOrdinal[ordinal] = refused
		}
		if refused != nil && w.InOrder {
			return
		}
	}
}

// noteEphemeralClaims records what the claims of a pod's ephemeral volumes take.
func (b *builder) noteEphemeralClaims(template *model.Template, pod *corev1.Pod) {
	if b.ledgers[pod.Namespace] == nil || !ownsClaims(&pod.Spec) {
		return
	}
	usage := admit.Usage{}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			usage.Add(b.claimUsage(&corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}), 1)
		}
	}
	b.ephemeralClaims = append(b.ephemeralClaims, ephemeralClaims{template, usage})
}

// ephemeralClaims are those of one template's replicas.
type ephemeralClaims struct {
	template *model.Template
	usage    admit.Usage
}

// chargeEphemeralClaims has the claims that come and go with a replica charged as its requests are.
func (b *builder) chargeEphemeralClaims(scenario *model.Scenario) {
	position := map[*corev1.ResourceQuota]int{}
	for _, claims := range b.ephemeralClaims {
		ledger := b.ledgers[claims.template.Shape.Namespace]
		for _, quota := range ledger.Quotas {
			if _, added := position[quota]; !added {
				entry, _ := b.quotas.get(refOf(quota))
				position[quota] = len(scenario.Quotas)
				scenario.Quotas = append(scenario.Quotas, ledger.OnClaims(quota, entry.at))
			}
			charge := model.Charge{Quota: position[quota]}
			for _, limit := range scenario.Quotas[charge.Quota].Limits {
				charge.Amounts = append(charge.Amounts, claims.usage[corev1.ResourceName(limit.Name)])
			}
			claims.template.Charges = append(claims.template.Charges, charge)
		}
	}
}
