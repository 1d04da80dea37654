package redact

import (
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// redactToFields keeps harmless metadata, and the fields that T has.
func redactToFields[T any, P interface {
	*T
	GetObjectMeta() metav1.Object
	GetObjectKind() schema.ObjectKind
}](doc *document.Document, _ snapshot.Salt) ([]byte, error) {
	kept := P(new(T))
	if json.Unmarshal(doc.JSON, kept, manifest.Lenient) != nil {
		return nil, notValid(doc)
	}
	kept.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(doc.APIVersion, doc.Kind))
	var harmless metav1.ObjectMeta
	copyHarmlessMetadata(&harmless, kept.GetObjectMeta())
	*kept.GetObjectMeta().(*metav1.ObjectMeta) = harmless
	return json.Marshal(kept, object.Sparse)
}

// redactNodeClass keeps the name, the readiness and the numbers of pods.
func redactNodeClass(doc *document.Document, _ snapshot.Salt) ([]byte, error) {
	kept, valid := nodescaler.DecodeClass(doc)
	if !valid {
		return nil, notValid(doc)
	}
	return json.Marshal(&kept)
}

// redactConfigMap keeps only the name, except for the names, numbers and states in cluster-autoscaler's status.
func redactConfigMap(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
	var whole corev1.ConfigMap
	if string(doc.Value("/metadata/name")) != `"`+nodescaler.StatusName+`"` || json.Unmarshal(doc.JSON, &whole, manifest.Lenient) != nil {
		return redactToName(doc, salt)
	}
	status := nodescaler.ParseStatus(whole.Data["status"])
	if status == nil {
		return redactToName(doc, salt)
	}
	kept, err := status.ConfigMap(whole.Namespace)
	if err != nil {
		return nil, err
	}
	return object.Encode(kept)
}
