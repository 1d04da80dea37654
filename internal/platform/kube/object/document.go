package object

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// KindOf names a document's kind as the table does.
func KindOf(doc *document.Document) string { return KindName(doc.APIVersion, doc.Kind) }

// GroupKindOf returns a document's group and kind.
func GroupKindOf(doc *document.Document) schema.GroupKind {
	return schema.GroupKind{Group: GroupOf(doc.APIVersion), Kind: doc.Kind}
}

// IsReadWhole reports whether berth decodes a document whole.
func IsReadWhole(doc *document.Document) bool {
	k := Find(doc.APIVersion, doc.Kind)
	return k != nil && !k.Partial
}

// IsNode reports whether a document describes one or more nodes.
func IsNode(doc *document.Document) bool {
	return (doc.Kind == Node || doc.Kind == NodePool) && doc.APIVersion == Named(doc.Kind).APIVersion
}

// IsSettings reports whether a document bears on placement but is no part of a cluster's state.
func IsSettings(doc *document.Document) bool {
	return doc.Kind == SchedulerConfiguration || doc.Kind == PodSecurityConfiguration ||
		strings.HasPrefix(doc.APIVersion, "berth/") && !IsNode(doc)
}

// Appliable reports whether a document is one for `kubectl apply`, and not only for berth or another tool.
func Appliable(doc *document.Document) bool {
	return doc.Kind != "" && doc.APIVersion != "" && doc.APIVersion != api.Version &&
		doc.Kind != SchedulerConfiguration && doc.Kind != PodSecurityConfiguration && !IsToolSettings(doc)
}

// IsToolSettings reports whether a document in a folder only has the form of an object, as a
// kubeconfig and the settings of kind, kubeadm, Skaffold and Backstage do.
func IsToolSettings(doc *document.Document) bool {
	group := GroupOf(doc.APIVersion)
	return doc.Found && (group == "skaffold" || group == "backstage.io" || !IsReadWhole(doc) && !doc.Has("/metadata"))
}

// IsEvent reports whether a document is an event of either API.
func IsEvent(doc *document.Document) bool {
	return doc.Kind == Event && (doc.APIVersion == "v1" || KindOf(doc) == NewerEvent)
}

// IsBuiltIn reports whether an API version is Kubernetes' own, and not an extension's.
func IsBuiltIn(apiVersion string) bool {
	return !MayBeCustom(apiVersion) ||
		slices.ContainsFunc(removals, func(r Removal) bool { return GroupOf(r.apiVersion) == GroupOf(apiVersion) }) ||
		GroupOf(apiVersion) == "resource.k8s.io"
}

// namespacedKinds are the built-in kinds that live in a namespace, besides those in the table.
var namespacedKinds = strings.Fields(`Role RoleBinding Ingress NetworkPolicy
	Endpoints EndpointSlice Lease PodTemplate`)

// NamespacedElsewhere guesses, for a custom resource, from whether it names a namespace.
func NamespacedElsewhere(doc *document.Document) bool {
	// Tools write a namespace into kinds such as ClusterIssuer too, and the server drops it.
	clusterScoped := strings.HasPrefix(doc.Kind, "Cluster") && doc.Kind != "Cluster"
	return slices.Contains(namespacedKinds, doc.Kind) || !IsBuiltIn(doc.APIVersion) && doc.Has("/metadata/namespace") && !clusterScoped
}

// CannotChange words the refusal of a change to an immutable field. It returns "" if no field is named.
func CannotChange(field string) string {
	if field == "" {
		return ""
	}
	return fmt.Sprintf("it exists and its %s cannot be changed (the field is immutable); delete it first, or use another name", field)
}
