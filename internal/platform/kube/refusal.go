package kube

import (
	"cmp"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// refusalOf says why the API server would not take an object of the files, or returns "".
func (b *builder) refusalOf(object filedObject) string {
	return cmp.Or(b.versionRefusal(object), object.refusal, b.namespaceRefusal(object.ownerRef), b.immutableRefusal(object.ownerRef),
		b.operatorRefusal(object.ownerRef), b.overQuota[object.ownerRef])
}

func (b *builder) namespaceRefusal(object ownerRef) string {
	name := object.namespace
	switch {
	case name == "":
		return ""
	case b.endingNamespaces[name]:
		return fmt.Sprintf("namespace %s is being deleted, and takes nothing new; wait until it has gone, and create it again", name)
	case b.clusterKinds["Namespace"] && b.namespaces[name] == nil && !b.inhabited()[name]:
		return fmt.Sprintf("namespace %s is not found in the cluster or in the files; create it first", name)
	case b.filed.position[ownerRef{"Namespace", ref{name: name}}] > b.filed.position[object] && b.isNewNamespace(name):
		return fmt.Sprintf("namespace %s is not found, since kubectl apply goes through the files in order and its Namespace comes later; put the Namespace first", name)
	}
	return ""
}

// inhabited holds the namespaces that exist whether or not the inputs list them.
func (b *builder) inhabited() map[string]bool {
	if b.inhabitedNamespaces != nil {
		return b.inhabitedNamespaces
	}
	b.inhabitedNamespaces = map[string]bool{metav1.NamespaceDefault: true, metav1.NamespaceSystem: true, metav1.NamespacePublic: true}
	for v := range maps.Values(b.variants) {
		if !v.isNew {
			b.inhabitedNamespaces[v.namespace] = true
		}
	}
	for _, c := range b.controllers.values {
		if !c.inCluster().intended {
			b.inhabitedNamespaces[c.namespace] = true
		}
	}
	return b.inhabitedNamespaces
}

// applyRefusal marks a file's workload as refused if the state of the cluster keeps it from being deployed.
func (b *builder) applyRefusal(w *model.Workload, c *controller) {
	object, filed := b.filed.get(refOfWorkload(w))
	if !filed || !w.Intended {
		return
	}
	reason := b.refusalOf(object)
	switch {
	case reason != "" || c == nil || c.live == nil:
	case c.recreated:
	case c.live.deleting:
		reason = "it is being deleted, so applying this starts no pods; apply it once the old one has gone"
	case c.immutableChange() != "":
		reason = cannotChange(c.immutableChange())
	case c.kind == kindJob && c.fingerprint != c.live.fingerprint:
		b.notes.Add(note.SuspendedJobChange.New("berth assumes that the change to its template is accepted, though a suspended Job allows changes only to " +
			"its scheduling directives and resources, and only while it has no pods").Of(w.Subject()))
	}
	if reason == "" {
		return
	}
	refused := func(template *model.Template) *model.Template {
		copied := *template
		copied.Rejection = fmt.Sprintf("%s %q is refused: %s (%s)", w.Kind, w.Name, reason, object.at)
		copied.RejectedWhole = true
		copied.RefusedBy = model.ByValidation
		copied.RefusedAt = object.at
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
	b.refusedWorkloads[object.ownerRef] = true
}

// refusedObjects returns the refusals that no workload shows.
func (b *builder) refusedObjects() (refused []model.RefusedObject) {
	for _, object := range b.filed.values {
		if reason := b.refusalOf(object); reason != "" && !b.refusedWorkloads[object.ownerRef] {
			refused = append(refused, model.RefusedObject{Subject: object.subject(), Source: object.at, Reason: reason})
		}
	}
	return refused
}
