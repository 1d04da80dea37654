package dryrun

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// ShowsAll reports whether the inputs hold all the objects of a kind that a namespace has. A dump may be of other namespaces only.
func (d *Result) ShowsAll(kind, namespace string) bool {
	if d.store.ListedThere[kind] {
		return namespace == d.store.OnlyNamespace
	}
	return d.store.ListedKinds[kind] || d.store.Existing[store.KindIn{Kind: kind, Namespace: namespace}] != nil ||
		d.store.DumpedKinds[kind] && d.isNewNamespace(namespace)
}

// isNewNamespace reports whether the cluster is known to lack a namespace.
func (d *Result) isNewNamespace(name string) bool {
	_, wasThere := d.store.NamespacesBefore[name]
	return d.store.ListedKinds[object.Namespace] && !wasThere && !d.namespacesInUse()[name]
}

// Lacks reports whether an object is known not to exist once the files have been applied.
func (d *Result) Lacks(kind string, name object.Ref) bool {
	_, exists := d.store.Existing[store.KindIn{Kind: kind, Namespace: name.Namespace}][name.Name]
	_, refused := d.overQuota[object.ID{Kind: kind, Ref: name}]
	deleted := slices.Contains(d.store.Deleted, object.ID{Kind: kind, Ref: name})
	return deleted || !exists && (refused || !d.store.HasManifest(kind, name) && d.ShowsAll(kind, name.Namespace))
}

// ComesTooLate says why a workload of the files cannot use an object that only the files hold, or returns "".
func (d *Result) ComesTooLate(needed, workload object.ID) string {
	user, userInFiles := d.store.Manifests.Get(workload)
	obj, inFiles := d.store.Manifests.Get(needed)
	_, exists := d.store.Existing[store.KindIn{Kind: needed.Kind, Namespace: needed.Namespace}][needed.Name]
	switch {
	case exists || !inFiles || !userInFiles || !d.ShowsAll(needed.Kind, needed.Namespace):
		return ""
	case d.store.RunsFirst(obj, user):
		return ""
	case d.store.RunsFirst(user, user):
		return "the files hold it, but this hook must end before it is created; make it a hook too"
	case workload.Kind == object.Pod && needed.Kind == object.ServiceAccount && !user.Hook &&
		d.store.Manifests.IndexOf(needed) > d.store.Manifests.IndexOf(workload):
		// A controller would try again.
		return "kubectl apply goes through the files in order, and it comes after the Pod; put it first"
	}
	return ""
}
