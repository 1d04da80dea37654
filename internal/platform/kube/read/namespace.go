package read

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func (r documentReader) addNamespace() error {
	namespace, err := decodeObject[corev1.Namespace](r)
	if err != nil {
		return err
	}
	r.refuseFile(podsecurity.LabelRefusal(namespace.Labels, r.store.NamespacesBefore[namespace.Name].Labels))
	if r.isRefused() {
		return nil
	}
	r.store.Namespaces[namespace.Name] = object.WithKey(namespace.Labels, corev1.LabelMetadataName, namespace.Name)
	r.keepNamespace(namespace)
	// Applying a file over it does not bring it back.
	if r.origin == store.FromCluster {
		r.store.TerminatingNamespaces[namespace.Name] = namespace.DeletionTimestamp != nil ||
			namespace.Status.Phase == corev1.NamespaceTerminating
	}
	return nil
}

// keepNamespace keeps what injectors read of a namespace.
func (r documentReader) keepNamespace(namespace *corev1.Namespace) {
	annotations := maps.Clone(namespace.Annotations)
	maps.DeleteFunc(annotations, func(key, value string) bool { return !inject.Reads(key, value) })
	kept := inject.Namespace{Labels: r.store.Namespaces[namespace.Name], Annotations: annotations}
	r.store.NamespacesAfter[namespace.Name] = kept
	if r.origin == store.FromCluster {
		r.store.NamespacesBefore[namespace.Name] = kept
	}
}

func (r documentReader) addService() error {
	obj, err := decodeObject[corev1.Service](r)
	if err != nil {
		return err
	}
	r.store.Services.Put(object.RefOf(obj), store.Service{Namespace: obj.Namespace, Selector: convert.Equalities(obj.Spec.Selector)})
	for key := range obj.Spec.Selector {
		r.store.SelectedKeys[key] = true
	}
	return nil
}
