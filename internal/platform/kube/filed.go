package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// filedObject is an object of the files, of any kind.
type filedObject struct {
	ownerRef
	at model.Source
	// refusal is why the API server would not take it, if reading it has shown that.
	refusal string
	// removal and gated hold what only some versions of Kubernetes take: its API version, and some of its fields.
	removal *removal
	gated   []gatedField
	// pullSecret is set for a Secret that holds a registry's credentials.
	pullSecret bool
	countedObject
}

// namespacedKinds are the built-in kinds that live in a namespace, besides those in the table.
var namespacedKinds = strings.Fields(`Role RoleBinding Ingress NetworkPolicy
	Endpoints EndpointSlice Lease PodTemplate ResourceClaim ResourceClaimTemplate`)

// namespacedElsewhere guesses, for a custom resource, from whether it names a namespace.
func namespacedElsewhere(doc *document.Document) bool {
	// Tools write a namespace into kinds such as ClusterIssuer too, and the server drops it.
	clusterScoped := strings.HasPrefix(doc.Kind, "Cluster") && doc.Kind != "Cluster"
	return slices.Contains(namespacedKinds, doc.Kind) || !builtIn(doc.APIVersion) && doc.Has("/metadata/namespace") && !clusterScoped
}

// builtIn reports whether an API version is Kubernetes' own, and not an extension's.
func builtIn(apiVersion string) bool {
	return !object.MayBeCustom(apiVersion) || slices.ContainsFunc(removals, func(r removal) bool { return object.GroupOf(r.apiVersion) == object.GroupOf(apiVersion) }) ||
		object.GroupOf(apiVersion) == "resource.k8s.io"
}

func (r reading) text(pointer string) (value string) {
	_ = json.Unmarshal(r.doc.Value(pointer), &value) // what is absent or no string is ""
	return value
}

// ownRef names the document's object as read does.
func (r reading) ownRef() ownerRef {
	own := ownerRef{kind: kindOf(r.doc), ref: ref{name: r.text("/metadata/name")}}
	if own.name == "" {
		own.name = r.text("/metadata/generateName") + strconv.Itoa(r.added)
	}
	if r.namespaced {
		own.namespace = r.namespaceOf(&metav1.ObjectMeta{Namespace: r.text("/metadata/namespace")})
	}
	return own
}

// file records a document of the files that kubectl would apply, or the name of one of the cluster's.
func (r reading) file() {
	if r.origin == FromCluster {
		r.recordExisting()
		r.keepFixedFields()
	}
	if r.origin != FromFile || !Appliable(r.doc) {
		return
	}
	object := filedObject{ownerRef: r.ownRef(), at: r.doc.Start, removal: removalOf(r.doc), countedObject: r.counted()}
	object.pullSecret = r.doc.Kind == "Secret" && strings.HasPrefix(r.text("/type"), "kubernetes.io/docker")
	object.refusal = r.changedFixedField(object.ownerRef)
	r.filed.put(object.ownerRef, object)
}

// refuse records why the API server would not take the document being read. The first reason counts.
func (r reading) refuse(reason string) {
	if object, found := r.filed.get(r.ownRef()); found {
		object.refusal = cmp.Or(object.refusal, reason)
		r.filed.put(object.ownerRef, object)
	}
}

// files reports whether the files hold an object.
func (in *Inputs) files(kind string, name ref) bool {
	_, found := in.filed.get(ownerRef{kind, name})
	return found
}

// filesAny reports whether the files hold an object of one of some kinds, in a namespace or in none.
func (b *builder) filesAny(namespace string, kinds ...string) bool {
	if b.filedKinds == nil {
		b.filedKinds = map[ownerRef]bool{}
		for _, object := range b.filed.values {
			b.filedKinds[ownerRef{object.kind, ref{namespace: object.namespace}}] = true
		}
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		return b.filedKinds[ownerRef{kind, ref{namespace: namespace}}] || b.filedKinds[ownerRef{kind: kind}]
	})
}
