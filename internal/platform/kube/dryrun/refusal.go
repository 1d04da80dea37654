package dryrun

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// refusalOf says why the API server would not take an object of the files, or returns "".
func (d *Result) refusalOf(obj store.Manifest) string {
	if obj.Helm.OutsideDeploys() {
		return ""
	}
	return cmp.Or(d.versionRefusal(obj), d.servedRefusal(obj), obj.Refusal, d.namespaceRefusal(obj.ID), d.immutableRefusal(obj.ID),
		d.refusalOverBase(obj.ID), d.operatorRefusal(obj.ID), d.adminAccessRefusal(obj.ID), d.overQuota[obj.ID].Message)
}

// NeverCreates says why the API server would not create an object that only the files hold, or returns "".
func (d *Result) NeverCreates(id object.ID) string {
	if obj, inFiles := d.store.Manifests.Get(id); inFiles {
		return d.refusalOf(obj)
	}
	return ""
}

func (d *Result) namespaceRefusal(obj object.ID) string {
	name := obj.Namespace
	switch {
	case name == "":
		return ""
	case d.store.TerminatingNamespaces[name]:
		return fmt.Sprintf("namespace %s is being deleted, and takes nothing new; wait until it has gone, and create it again", name)
	case d.isNewNamespace(name) && d.store.Namespaces[name] == nil && d.store.HasManifest(object.Namespace, object.Ref{Name: name}):
		return fmt.Sprintf("namespace %s is not found, since its Namespace is refused", name)
	case d.store.ListedKinds[object.Namespace] && d.store.Namespaces[name] == nil && !d.namespacesInUse()[name]:
		return fmt.Sprintf("namespace %s is not found in the cluster or in the files; create it first", name)
	case d.isNewNamespace(name) && d.store.Manifests.IndexOf(object.NewID(object.Namespace, "", name)) > d.store.Manifests.IndexOf(obj):
		return fmt.Sprintf("namespace %s is not found, "+
			"since kubectl apply goes through the files in order and its Namespace comes later; put the Namespace first", name)
	}
	return ""
}

// namespacesInUse holds the namespaces that exist whether or not the inputs list them.
func (d *Result) namespacesInUse() map[string]bool {
	if d.usedNamespaces != nil {
		return d.usedNamespaces
	}
	d.usedNamespaces = map[string]bool{metav1.NamespaceDefault: true, metav1.NamespaceSystem: true, metav1.NamespacePublic: true}
	for _, shared := range d.store.SharedPods.Values {
		if !shared.IsNew {
			d.usedNamespaces[shared.Namespace] = true
		}
	}
	for _, c := range d.store.Controllers.Values {
		if !c.InCluster().FromFile {
			d.usedNamespaces[c.Namespace] = true
		}
	}
	return d.usedNamespaces
}

// RefuseWorkload marks a file's workload as refused if the state of the cluster keeps it from being deployed.
func (d *Result) RefuseWorkload(w *model.Workload, c *store.Controller) {
	obj, inFiles := d.store.Manifests.Get(object.IDOfWorkload(w))
	if !inFiles || !w.Intended {
		return
	}
	reason := d.refusalOf(obj)
	switch {
	case reason != "" || c == nil || c.Live == nil:
	case c.Recreated:
	case c.Live.Deleting:
		reason = "it is being deleted, so applying this starts no pods; apply it once the old one has gone"
	case d.immutableChange(c) != "":
		reason = object.CannotChange(d.immutableChange(c))
	case c.Kind == object.Job && !c.SameTemplate(c.Live) && c.Live.IsSealed():
		d.notes.Add(note.SuspendedJobChange.New(
			"a snapshot does not show all of its template, so berth assumes that the file changes only what a suspended Job " +
				"allows, such as its node selector or tolerations").Of(w.Subject()))
	}
	if reason == "" {
		return
	}
	refused := func(template *model.Template) *model.Template {
		copied := *template
		copied.Rejection = fmt.Sprintf("%s %q is refused: %s (%s)", w.Kind, w.Name, reason, obj.At)
		copied.RejectedWhole = true
		copied.RefusedBy = model.ByValidation
		copied.RefusedAt = obj.At
		copied.Shortage = d.overQuota[obj.ID].Shortage
		return &copied
	}
	switch {
	case w.Template != nil:
		w.Template = refused(w.Template)
	case len(w.Replicas) == 1 && w.Replicas[0].New:
		w.Replicas[0].Template = refused(w.Replicas[0].Template)
	default:
		return
	}
	d.refusedWorkloads[obj.ID] = true
}

// RefusedObjects returns the refusals that no workload shows.
func (d *Result) RefusedObjects() (refused []model.RefusedObject) {
	for _, obj := range d.store.Manifests.Values {
		if reason := d.refusalOf(obj); reason != "" && !d.refusedWorkloads[obj.ID] {
			refused = append(refused, model.RefusedObject{Subject: obj.Subject(), Source: obj.At, Reason: reason})
		}
	}
	return refused
}

// versionRefusal says why the cluster's release would not take an object of the files, or returns "".
func (d *Result) versionRefusal(obj store.Manifest) string {
	if refusal := obj.Removal.Refusal(obj.Subject().Kind, d.version.Number); refusal != "" {
		return refusal
	}
	for _, field := range obj.Gated {
		if d.version.Accepts(field.Feature) {
			continue
		}
		what := field.Path
		if field.Feature == release.HPAScaleToZero {
			what += ": 0"
		}
		return fmt.Sprintf("%s does not accept %s (%s), which needs %s", d.version.Model(), what, field.At, neededRelease(field.Feature))
	}
	return ""
}

// neededRelease words what a cluster must have for a feature.
func neededRelease(feature release.Feature) string {
	if since := release.Since(feature); since.Known() {
		return since.MinorOnly().String() + " or later"
	}
	return "the feature gate " + string(feature)
}

// NoteGatedFields names the fields that the cluster would drop, or that it might if its version is not known.
func (d *Result) NoteGatedFields() {
	for _, obj := range d.store.Manifests.Values {
		for _, field := range obj.Gated {
			switch {
			case d.versionRefusal(obj) != "":
			case !d.version.Has(field.Feature):
				d.notes.Add(noteOf(obj, note.FieldDropped.New("%s drops %s, which needs %s; it is planned without that",
					d.version.Model(), field.Path, neededRelease(field.Feature))).At(field.At))
			case d.version.Number.Known() || d.store.Versions.FeaturesInUse[field.Feature]:
			case d.store.NodeCount() > 0 && !d.store.WithoutAPIServer:
				d.notes.Add(noteOf(obj, note.VersionAssumed.New("%s, so berth assumes that it keeps %s, which needs %s",
					store.VersionNotTold, field.Path, neededRelease(field.Feature))).At(field.At))
			}
		}
	}
}

// noteOf puts an object's name in front of a note. An autoscaler or a claim is no workload, so its note is not kept to one.
func noteOf(obj store.Manifest, n note.Note) note.Note {
	n = n.Of(obj.Subject())
	if obj.Kind == object.HorizontalPodAutoscaler || object.IsOfDevices(obj.Kind) {
		n.Workload = note.Subject{}
	}
	return n
}

func (d *Result) operatorRefusal(own object.ID) string {
	if bad, refused := errors.AsType[*document.Error](placement.CheckOperatorNamespace(d.store, own)); refused {
		return bad.Rejection()
	}
	return ""
}
