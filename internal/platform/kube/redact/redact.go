// Package redact decides what a snapshot keeps of each Kubernetes object. It copies fields that are known to be harmless.
package redact

import (
	"cmp"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// redactDocument returns what a snapshot keeps of a document, or nil if that is nothing.
// Each kind is built anew from the fields that are known to be harmless.
func redactDocument(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
	switch kind := object.KindOf(doc); {
	case kind == object.HorizontalPodAutoscaler && doc.APIVersion == "autoscaling/v1":
		return redacting(redactOlderAutoscaler)(doc, salt)
	case redactions[kind] != nil && object.Named(kind).HasOlderDeviceForm(doc.APIVersion):
		return redactToName(doc, salt)
	case redactions[kind] != nil:
		return redactions[kind](doc, salt)
	}
	return nil, nil
}

// redactions has a function for each kind of the table that a snapshot holds.
var redactions = map[string]redaction{
	object.Node:                         redacting(redactNode),
	object.Pod:                          redacting(redactPod),
	object.CronJob:                      redacting(redactCronJob),
	object.Job:                          redacting(redactJob),
	object.Deployment:                   redacting(redactDeployment),
	object.ReplicaSet:                   redacting(redactReplicaSet),
	object.ReplicationController:        redacting(redactReplicationController),
	object.StatefulSet:                  redacting(redactStatefulSet),
	object.DaemonSet:                    redacting(redactDaemonSet),
	object.ControllerRevision:           redacting(redactRevision),
	object.Namespace:                    redacting(redactNamespace),
	object.Service:                      redacting(redactService),
	object.LimitRange:                   redacting(redactLimitRange),
	object.ResourceQuota:                redacting(redactQuota),
	object.PersistentVolumeClaim:        redacting(redactClaim),
	object.PersistentVolume:             redacting(redactVolume),
	object.StorageClass:                 redacting(redactStorageClass),
	object.CSINode:                      redacting(redactCSINode),
	object.CSIStorageCapacity:           redacting(redactStorageCapacity),
	object.CSIDriver:                    redacting(redactCSIDriver),
	object.DeviceClass:                  redacting(redactDeviceClass),
	object.ResourceSlice:                redacting(redactResourceSlice),
	object.ResourceClaim:                redacting(redactResourceClaim),
	object.ResourceClaimTemplate:        redacting(redactResourceClaimTemplate),
	object.DeviceTaintRule:              redacting(redactDeviceTaintRule),
	object.PriorityClass:                redacting(redactPriorityClass),
	object.RuntimeClass:                 redacting(redactRuntimeClass),
	object.PodDisruptionBudget:          redacting(redactBudget),
	object.HorizontalPodAutoscaler:      redacting(redactAutoscaler),
	object.MutatingWebhookConfiguration: redacting(redactWebhooks),
	object.Event:                        redacting(redactEvent),
	object.MutatingAdmissionPolicy:      redacting(redactToMetadata),
	object.KarpenterNodePool:            redactToFields[nodescaler.NodePool],
	object.NodeClaim:                    redactToFields[nodescaler.NodeClaim],
	object.EC2NodeClass:                 redactNodeClass,
	object.AKSNodeClass:                 redactNodeClass,
	object.EKSNodeClass:                 redactNodeClass,
	object.ServiceAccount:               redactToName,
	object.ConfigMap:                    redactConfigMap,
	object.ScaledObject:                 redactCustomAutoscaler,
	object.VerticalPodAutoscaler:        redactCustomAutoscaler,
	object.NewerEvent:                   redactNewerEvent,
	object.NodePool:                     redactOwnKind,
	object.WorkloadKind:                 redactOwnKind,
}

func redactToMetadata(*metav1.PartialObjectMetadata, snapshot.Salt) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{}
}

type redaction func(*document.Document, snapshot.Salt) ([]byte, error)

// redacting wraps a function that copies what is kept of an object besides its
// metadata, or returns nil to drop the object.
func redacting[T any, P interface {
	object.Pointer[T]
	runtime.Object
}](body func(P, snapshot.Salt) P) redaction {
	return func(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
		whole := P(new(T))
		if json.Unmarshal(doc.JSON, whole, manifest.Lenient) != nil {
			return nil, notValid(doc)
		}
		salt = salt.Within(cmp.Or(whole.GetNamespace(), metav1.NamespaceDefault))
		kept := body(whole, salt)
		if kept == nil {
			return nil, nil
		}
		kept.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(doc.APIVersion, doc.Kind))
		copyHarmlessMetadata(kept, whole)
		return encodeWithRecord(doc, kept, reflect.TypeFor[T](), salt)
	}
}

// notValid stands in for the decoder's own message, which could quote a secret.
func notValid(doc *document.Document) error {
	return document.Errorf(doc.Start, "this is not a valid %s", doc.Kind)
}

func copyHarmlessMetadata(to, from metav1.Object) {
	to.SetName(from.GetName())
	to.SetGenerateName(from.GetGenerateName())
	to.SetNamespace(from.GetNamespace())
	to.SetUID(from.GetUID())
	to.SetGeneration(from.GetGeneration())
	to.SetCreationTimestamp(from.GetCreationTimestamp())
	to.SetDeletionTimestamp(from.GetDeletionTimestamp())
	to.SetOwnerReferences(from.GetOwnerReferences())
	to.SetLabels(from.GetLabels())
	to.SetAnnotations(podspec.SavedAnnotations(from.GetAnnotations()))
}

// redactOwnKind keeps the spec whole: it is berth's own, and has no free text.
func redactOwnKind(doc *document.Document, _ snapshot.Salt) ([]byte, error) {
	var pool struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Spec jsontext.Value `json:"spec"`
	}
	if json.Unmarshal(doc.JSON, &pool) != nil {
		return nil, notValid(doc)
	}
	pool.APIVersion, pool.Kind = doc.APIVersion, doc.Kind
	return json.Marshal(pool, object.Sparse)
}

// redactEach copies what is kept of each item of a list.
func redactEach[T any](items []T, redact func(T) T) (kept []T) {
	for _, item := range items {
		kept = append(kept, redact(item))
	}
	return kept
}

// redactToName keeps only the name of an object whose existence is all that matters.
func redactToName(doc *document.Document, _ snapshot.Salt) ([]byte, error) {
	var whole savedName
	if json.Unmarshal(doc.JSON, &whole, manifest.Lenient) != nil {
		return nil, notValid(doc)
	}
	whole.APIVersion, whole.Kind = doc.APIVersion, doc.Kind
	whole.ObjectMeta = metav1.ObjectMeta{Namespace: whole.Namespace, Name: whole.Name}
	return object.Encode(&whole)
}

type savedName struct {
	metav1.PartialObjectMetadata `json:",inline"`
	// Immutable is a ConfigMap's.
	Immutable bool `json:"immutable"`
}
