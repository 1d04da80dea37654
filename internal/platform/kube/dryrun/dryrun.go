// Package dryrun says which objects of the files the API server would refuse, as kubectl apply --dry-run=server does:
// for an API that is not served, a missing namespace, an immutable field, or a quota on objects or storage.
// It also says which objects exist once the files are applied. The admission of pods is in package admit.
package dryrun

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Result is what comes of applying the files in their order.
type Result struct {
	// Server admits new pods. Its charges refer to Quotas by position.
	Server admit.Server
	Quotas []model.Quota

	store   *store.Store
	version store.Version
	notes   *note.List
	// served is nil if the inputs do not list the APIs.
	served *servedAPIs

	// ledgers has an entry for each namespace with a quota on storage or on counts of objects.
	ledgers map[string]*admit.ObjectLedger
	// overQuota holds why a quota or a LimitRange refuses each of the files' objects that it does.
	overQuota       map[object.ID]QuotaRefusal
	ephemeralClaims []ephemeralClaims
	// refusedWorkloads holds the objects whose refusal a workload shows.
	refusedWorkloads map[object.ID]bool
	// usedNamespaces is worked out when first needed.
	usedNamespaces map[string]bool
}

// Apply goes through the files' objects. What berth has to assume is added to notes, now and later.
func Apply(objects *store.Store, version store.Version, notes *note.List) *Result {
	d := &Result{store: objects, version: version, notes: notes, served: findServedAPIs(objects), refusedWorkloads: map[object.ID]bool{}}
	d.Server, d.Quotas = objects.AdmissionServer(version.Release)
	d.admitManifests()
	return d
}

// Scratch returns a copy for pods and workloads that are not the scenario's own. It charges for no objects, and its notes are lost.
func (d *Result) Scratch() *Result {
	scratch := *d
	scratch.notes = &note.List{}
	scratch.refusedWorkloads = map[object.ID]bool{}
	scratch.ledgers, scratch.ephemeralClaims = nil, nil
	return &scratch
}

// CapsObjects reports whether a namespace has a quota on storage or on counts of objects, for which its workloads compete.
func (d *Result) CapsObjects(namespace string) bool { return d.ledgers[namespace] != nil }

// KeepRefusalOf stands in for RefuseWorkload, for a workload that is taken over from an earlier result.
func (d *Result) KeepRefusalOf(w *model.Workload, earlier *Result) {
	if id := object.IDOfWorkload(w); earlier.refusedWorkloads[id] {
		d.refusedWorkloads[id] = true
	}
}
