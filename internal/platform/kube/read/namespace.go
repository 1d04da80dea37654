package read

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func (r documentReader) addNamespace() error {
	namespace, err := decodeObject[corev1.Namespace](r)
	if err == nil {
		r.store.Namespaces[namespace.Name] = object.WithKey(namespace.Labels, corev1.LabelMetadataName, namespace.Name)
		r.keepNamespace(namespace)
		// Applying a file over it does not bring it back.
		if r.origin == store.FromCluster {
			r.store.TerminatingNamespaces[namespace.Name] = namespace.DeletionTimestamp != nil || namespace.Status.Phase == corev1.NamespaceTerminating
		}
	}
	return err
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

func (r documentReader) addSecurityConfig() error {
	var config podsecurity.Config
	if err := json.Unmarshal(r.doc.JSON, &config, manifest.Lenient); err != nil {
		return document.Errorf(r.doc.Start, "this is not a valid %s: %v", object.PodSecurityConfiguration, err)
	}
	if err := config.Validate(); err != nil {
		return r.errorAt("/defaults", "%v", err)
	}
	r.store.PodSecurity = config
	return nil
}

func (r documentReader) addSchedulerConfig() (err error) {
	r.store.Scheduler, err = schedconfig.Parse(r.doc, func(doc *document.Document, target any) error {
		part := r
		part.doc = doc
		return part.decode(target, func() bool { return false })
	})
	return err
}

func (r documentReader) addEvent() {
	event := podstatus.DecodeEvent(r.doc)
	if event == nil {
		return
	}
	kept, telling := podstatus.PodEventOf(event)
	r.store.ObserveTime(kept.Last)
	pod := object.NewRef(cmp.Or(event.InvolvedObject.Namespace, event.Namespace, metav1.NamespaceDefault), event.InvolvedObject.Name)
	owner := object.ID{Kind: podstatus.InvolvedKind(event), Ref: pod}
	switch {
	case podstatus.IsFailedCreate(event) && kept.Last >= r.store.OwnerEvents[owner].Last:
		r.store.OwnerEvents[owner] = podstatus.WarningOf(event)
	case podstatus.IsStartFailure(event):
		r.store.StartEvents[pod] = append(slices.Clip(r.store.StartEvents[pod]), podstatus.WarningOf(event))
	}
	if !telling || podstatus.InvolvedKind(event) != object.Pod {
		return
	}
	r.store.PodEvents[pod] = append(slices.Clip(r.store.PodEvents[pod]), kept)
}
