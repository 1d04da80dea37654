package dryrun

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func builtInKind(kind string) schema.GroupKind {
	return object.Named(kind).GroupKind()
}

func (d *Result) claimUsage(claim *corev1.PersistentVolumeClaim) admit.Usage {
	class, _ := d.store.ClassOf(claim)
	return admit.ClaimUsage(&claim.Spec, class)
}

// openLedgers starts from what the cluster has. A quota's status may be absent, and the inputs may
// not hold every object, so the greater counts.
func (d *Result) openLedgers() {
	d.ledgers = map[string]*admit.ObjectLedger{}
	for _, entry := range d.store.Quotas.Values {
		if admit.CapsObjects(entry.Object) || entry.Live != nil && admit.CapsObjects(entry.Live) {
			d.ledgers[entry.Object.Namespace] = &admit.ObjectLedger{Used: admit.Usage{}}
		}
	}
	if len(d.ledgers) == 0 {
		return
	}
	d.countExistingObjects()
	for _, entry := range d.store.Quotas.Values {
		ledger, quota := d.ledgers[entry.Object.Namespace], entry.InCluster()
		if ledger == nil || !admit.CapsObjects(quota) {
			continue
		}
		for name, used := range quota.Status.Used {
			ledger.Used[name] = max(ledger.Used[name], manifest.Amount(name, used))
		}
		if !entry.IsNew() {
			ledger.Enforce(quota)
		}
	}
}

func (d *Result) countExistingObjects() {
	for key, objects := range d.store.Existing {
		if ledger := d.ledgers[key.Namespace]; ledger != nil {
			for _, obj := range objects {
				ledger.Used.Add(obj.Usage(key.Kind), 1)
			}
		}
	}
	for _, c := range d.store.Controllers.Values {
		if ledger := d.ledgers[c.Namespace]; ledger != nil && !c.InCluster().FromFile && c.Operated == nil {
			ledger.Used.Add(admit.CountUsage(builtInKind(c.Kind)), 1)
		}
	}
	for _, revision := range d.store.Revisions.Values {
		if ledger := d.ledgers[revision.Namespace]; ledger != nil {
			ledger.Used.Add(admit.CountUsage(builtInKind(object.ControllerRevision)), 1)
		}
	}
	for _, entry := range d.store.Claims.Values {
		if ledger := d.ledgers[entry.Object.Namespace]; ledger != nil && !entry.IsNew() {
			ledger.Used.Add(d.claimUsage(entry.InCluster()), 1)
		}
	}
}

// admitManifests charges the files' objects in their order, as kubectl creates them. A quota among them holds from its own place on.
func (d *Result) admitManifests() {
	if d.store.WithoutAPIServer {
		return
	}
	d.openLedgers()
	d.overQuota = map[object.ID]QuotaRefusal{}
	var manifests []*store.Manifest
	for i := range d.store.Manifests.Values {
		if obj := &d.store.Manifests.Values[i]; obj.Kind != object.Pod {
			manifests = append(manifests, obj)
		}
	}
	slices.SortStableFunc(manifests, func(a, b *store.Manifest) int { return model.TrueFirst(a.AppliedFirst, b.AppliedFirst) })
	for _, manifest := range manifests {
		obj := *manifest
		ledger := d.ledgers[obj.Namespace]
		if ledger == nil && obj.Kind != object.PersistentVolumeClaim || d.refusalOf(obj) != "" {
			continue
		}
		kind, _, _ := strings.Cut(obj.Kind, ".")
		if cause, shortage := d.admitObject(obj, kind, ledger); cause != "" {
			d.overQuota[obj.ID] = QuotaRefusal{forbidden(schema.GroupKind{Group: obj.Group, Kind: kind}, obj.Name, cause), shortage}
		} else if entry, found := d.store.Quotas.Get(obj.Ref); found && obj.Kind == object.ResourceQuota {
			ledger.Enforce(entry.Object)
		}
	}
}

func forbidden(kind schema.GroupKind, name, cause string) string {
	return fmt.Sprintf("%s %q is forbidden: %s", admit.ResourceOf(kind), name, cause)
}

// admitObject returns why an object is refused, or "". Of one that exists, only what it grows by is charged.
func (d *Result) admitObject(obj store.Manifest, kind string, ledger *admit.ObjectLedger) (cause string, shortage *model.QuotaShortage) {
	usage, exists := obj.Usage(kind), false
	if c, found := d.store.Controllers.Get(obj.ID); found {
		if c.Live != nil {
			return "", nil
		}
	} else if entry, found := d.store.Claims.Get(obj.Ref); found && obj.Kind == object.PersistentVolumeClaim {
		usage, exists = d.claimUsage(entry.Object), entry.Live != nil
		if exists {
			class, _ := d.store.ClassOf(entry.Live)
			usage = admit.ClaimUsage(&entry.Object.Spec, class)
			usage.Add(d.claimUsage(entry.Live), -1)
		}
		// A LimitRange judges every write of a claim, even one that leaves its size alone.
		merge, merged := d.store.Merges.Get(obj.ID)
		cause := d.Server.CheckClaim(obj.Namespace, &entry.Object.Spec)
		if cause != "" && (usage[corev1.ResourceRequestsStorage] != 0 || merged && merge.Writes()) {
			return cause, nil
		}
	} else if live, found := d.store.Existing[store.KindIn{Kind: obj.Kind, Namespace: obj.Namespace}][obj.Name]; found {
		exists = true
		usage.Add(live.Usage(kind), -1)
	}
	if ledger == nil {
		return "", nil
	}
	shortage = ledger.Shortage(usage)
	cause = ledger.Take(usage)
	if cause == "" || exists || d.ShowsAll(obj.Kind, obj.Namespace) || !d.countsUnseen(obj, kind) {
		return cause, shortage
	}
	d.notes.Add(note.ObjectExists.New(
		"the inputs do not list the cluster's %s objects, so berth assumes that %s exists; if not, it is refused: %s",
		kind, obj.Subject(), cause).About(obj.Subject()))
	return "", nil
}

// countsUnseen reports whether the status of a quota counts objects of the same kind as one, which may be among them.
func (d *Result) countsUnseen(obj store.Manifest, kind string) bool {
	if _, isController := d.store.Controllers.Get(obj.ID); isController {
		// A workload that exists has pods.
		return slices.ContainsFunc(d.store.Pods.Values, func(pod *store.Pod) bool {
			return pod.Shared != nil && d.store.RootOwner(pod, nil) == obj.ID
		})
	}
	usage := obj.Usage(kind)
	if entry, found := d.store.Claims.Get(obj.Ref); found && obj.Kind == object.PersistentVolumeClaim {
		usage = d.claimUsage(entry.Object)
	}
	for _, entry := range d.store.Quotas.Values {
		for name, used := range entry.InCluster().Status.Used {
			if entry.Object.Namespace == obj.Namespace && usage[name] > 0 && manifest.Amount(name, used) >= usage[name] {
				return true
			}
		}
	}
	return false
}

// QuotaRefusal is why a quota or a LimitRange refuses an object. Shortage is nil for a LimitRange.
type QuotaRefusal struct {
	Message  string
	Shortage *model.QuotaShortage
}

// QuotaRefusalOf returns the zero value unless a quota or a LimitRange refuses an object of the files.
func (d *Result) QuotaRefusalOf(id object.ID) QuotaRefusal { return d.overQuota[id] }
