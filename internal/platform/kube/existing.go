package kube

import (
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	kindAccount = "ServiceAccount"
	kindQuota   = "ResourceQuota"
)

// countedObject is what a quota needs to know of an object besides its kind.
type countedObject struct {
	group string
	// extra is what a Service takes besides its count.
	extra admit.Usage
}

func (r reading) counted() countedObject {
	counted := countedObject{group: object.GroupOf(r.doc.APIVersion)}
	var service corev1.ServiceSpec
	if kindOf(r.doc) == object.Service && json.Unmarshal(r.doc.Value("/spec"), &service, manifest.Lenient) == nil {
		counted.extra = admit.ServiceUsage(&service)
	}
	return counted
}

func (o countedObject) usage(kind string) admit.Usage {
	usage := admit.CountUsage(schema.GroupKind{Group: o.group, Kind: kind})
	usage.Add(o.extra, 1)
	return usage
}

// kindIn is the objects of one kind in one namespace.
type kindIn struct{ kind, namespace string }

// keptElsewhere reports whether the inputs keep more than the names of a namespaced kind's objects.
func keptElsewhere(kind string) bool {
	return object.IsWorkload(kind) || kind == kindPod || kind == kindClaim || kind == kindRevision
}

// recordExisting keeps the name of one of the cluster's objects.
func (r reading) recordExisting() {
	if !r.namespaced || keptElsewhere(kindOf(r.doc)) {
		return
	}
	own := r.ownRef()
	key := kindIn{own.kind, own.namespace}
	if r.existing[key] == nil {
		r.existing[key] = map[string]countedObject{}
	}
	r.existing[key][own.name] = r.counted()
	r.dumpedKinds[own.kind] = true
}

// showsAll reports whether the inputs hold all the objects of a kind that a namespace has. A dump may be of other namespaces only.
func (b *builder) showsAll(kind, namespace string) bool {
	return b.clusterKinds[kind] || b.existing[kindIn{kind, namespace}] != nil || b.dumpedKinds[kind] && b.isNewNamespace(namespace)
}

// isNewNamespace reports whether the cluster is known to lack a namespace.
func (b *builder) isNewNamespace(name string) bool {
	_, wasThere := b.namespacesBefore[name]
	return b.clusterKinds["Namespace"] && !wasThere && !b.inhabited()[name]
}

// lacks reports whether an object is known not to exist once the files have been applied.
func (b *builder) lacks(kind string, name ref) bool {
	_, exists := b.existing[kindIn{kind, name.namespace}][name.name]
	_, refused := b.overQuota[ownerRef{kind, name}]
	return !exists && (refused || !b.files(kind, name) && b.showsAll(kind, name.namespace))
}
