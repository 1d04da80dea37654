package dryrun

import (
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// ShowsAll reports whether the inputs hold all the objects of a kind that a namespace has. A dump may be of other namespaces only.
func (d *Result) ShowsAll(kind, namespace string) bool {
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
	return !exists && (refused || !d.store.HasManifest(kind, name) && d.ShowsAll(kind, name.Namespace))
}
