package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// objectQuotas follows the quotas on storage and on counts of objects through a deploy.
type objectQuotas struct {
	// ledgers has an entry for each namespace with such a quota.
	ledgers map[string]*admit.ObjectLedger
	// overQuota holds why each of the files' objects that a quota or a LimitRange refuses is refused.
	overQuota map[ownerRef]string
}

func builtInKind(kind string) schema.GroupKind {
	return object.Named(kind).GroupKind()
}

func (b *builder) claimUsage(claim *corev1.PersistentVolumeClaim) admit.Usage {
	class, _ := b.classOf(claim)
	return admit.ClaimUsage(&claim.Spec, class)
}

// openLedgers starts from what the cluster has. A quota's status may be absent, and the inputs may
// not hold every object, so the greater counts.
func (b *builder) openLedgers() {
	b.ledgers = map[string]*admit.ObjectLedger{}
	for _, entry := range b.quotas.values {
		if admit.CapsObjects(entry.object) || entry.live != nil && admit.CapsObjects(entry.live) {
			b.ledgers[entry.object.Namespace] = &admit.ObjectLedger{Used: admit.Usage{}}
		}
	}
	if len(b.ledgers) == 0 {
		return
	}
	b.countExistingObjects()
	for _, entry := range b.quotas.values {
		ledger, quota := b.ledgers[entry.object.Namespace], cmp.Or(entry.live, entry.object)
		if ledger == nil || !admit.CapsObjects(quota) {
			continue
		}
		for name, used := range quota.Status.Used {
			ledger.Used[name] = max(ledger.Used[name], manifest.Amount(name, used))
		}
		if entry.live != nil || entry.origin == FromCluster {
			ledger.Enforce(quota)
		}
	}
}

func (b *builder) countExistingObjects() {
	for key, objects := range b.existing {
		if ledger := b.ledgers[key.namespace]; ledger != nil {
			for _, object := range objects {
				ledger.Used.Add(object.usage(key.kind), 1)
			}
		}
	}
	for _, c := range b.controllers.values {
		if ledger := b.ledgers[c.namespace]; ledger != nil && !c.inCluster().intended {
			ledger.Used.Add(admit.CountUsage(builtInKind(c.kind)), 1)
		}
	}
	for _, revision := range b.revisions.values {
		if ledger := b.ledgers[revision.namespace]; ledger != nil {
			ledger.Used.Add(admit.CountUsage(builtInKind(kindRevision)), 1)
		}
	}
	for _, entry := range b.claims.values {
		if ledger := b.ledgers[entry.object.Namespace]; ledger != nil && (entry.live != nil || entry.origin == FromCluster) {
			ledger.Used.Add(b.claimUsage(cmp.Or(entry.live, entry.object)), 1)
		}
	}
}

// admitFiledObjects charges the files' objects in their order, as kubectl creates them. A quota among them holds from its own place on.
func (b *builder) admitFiledObjects() {
	if b.withoutAPIServer {
		return
	}
	b.openLedgers()
	b.overQuota = map[ownerRef]string{}
	for _, object := range b.filed.values {
		ledger := b.ledgers[object.namespace]
		if object.kind == kindPod || ledger == nil && object.kind != kindClaim || b.refusalOf(object) != "" {
			continue
		}
		kind, _, _ := strings.Cut(object.kind, ".")
		if cause := b.admitObject(object, kind, ledger); cause != "" {
			b.overQuota[object.ownerRef] = forbidden(schema.GroupKind{Group: object.group, Kind: kind}, object.name, cause)
		} else if entry, found := b.quotas.get(object.ref); found && object.kind == kindQuota {
			ledger.Enforce(entry.object)
		}
	}
}

func forbidden(kind schema.GroupKind, name, cause string) string {
	return fmt.Sprintf("%s %q is forbidden: %s", admit.ResourceOf(kind), name, cause)
}

// admitObject returns why an object is refused, or "". Of one that exists, only what it grows by is charged.
func (b *builder) admitObject(object filedObject, kind string, ledger *admit.ObjectLedger) string {
	usage, exists := object.usage(kind), false
	if c, found := b.controllers.get(object.ownerRef); found {
		if c.live != nil {
			return ""
		}
	} else if entry, found := b.claims.get(object.ref); found && object.kind == kindClaim {
		usage, exists = b.claimUsage(entry.object), entry.live != nil
		if exists {
			class, _ := b.classOf(entry.live)
			usage = admit.ClaimUsage(&entry.object.Spec, class)
			usage.Add(b.claimUsage(entry.live), -1)
		}
		if cause := b.server.CheckClaim(object.namespace, &entry.object.Spec); cause != "" && usage[corev1.ResourceRequestsStorage] != 0 {
			return cause
		}
	} else if live, found := b.existing[kindIn{object.kind, object.namespace}][object.name]; found {
		exists = true
		usage.Add(live.usage(kind), -1)
	}
	if ledger == nil {
		return ""
	}
	cause := ledger.Take(usage)
	if cause == "" || exists || b.showsAll(object.kind, object.namespace) || !b.countsUnseen(object, kind) {
		return cause
	}
	b.notes.Add(note.ObjectExists.New("the inputs do not list the cluster's %s objects, so berth assumes that %s exists; if not, it is refused: %s",
		kind, object.subject(), cause).About(object.subject()))
	return ""
}

// countsUnseen reports whether the status of a quota counts objects of the same kind as one, which may be among them.
func (b *builder) countsUnseen(object filedObject, kind string) bool {
	if _, isController := b.controllers.get(object.ownerRef); isController {
		// A workload that exists has pods.
		return slices.ContainsFunc(b.pods.values, func(pod podEntry) bool { return pod.variant != nil && b.topOwner(&pod, nil) == object.ownerRef })
	}
	usage := object.usage(kind)
	if entry, found := b.claims.get(object.ref); found && object.kind == kindClaim {
		usage = b.claimUsage(entry.object)
	}
	for _, entry := range b.quotas.values {
		for name, used := range cmp.Or(entry.live, entry.object).Status.Used {
			if entry.object.Namespace == object.namespace && usage[name] > 0 && manifest.Amount(name, used) >= usage[name] {
				return true
			}
		}
	}
	return false
}

// blockRefusedClaims keeps a pod waiting for a claim of the files that is never created.
func (s *shaper) blockRefusedClaims() {
	for _, claim := range s.shape.Claims {
		name := ref{s.pod.Namespace, claim.Name}
		if _, refused := s.overQuota[ownerRef{kindClaim, name}]; !refused {
			continue
		}
		if entry, _ := s.claims.get(name); entry.live == nil {
			s.block(checkClaimsExist, claim.Source, "persistentvolumeclaim %q not found", claim.Name)
		}
	}
}
