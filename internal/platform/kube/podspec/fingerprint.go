package podspec

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Fingerprint hashes a whole template. The cluster's copy has the server's
// defaults and a file's does not, so they are filled in first. The template is changed.
//
// Snapshots store it, so it must not depend on which fields the API has, or on their order.
func Fingerprint(template *corev1.PodTemplateSpec) string {
	sum := sha256.Sum256(normalForm(template))
	return hex.EncodeToString(sum[:16])
}

// normalForm returns the JSON that is hashed. The template is changed.
func normalForm(template *corev1.PodTemplateSpec) []byte {
	template.ObjectMeta = metav1.ObjectMeta{Labels: maps.Clone(template.Labels), Annotations: template.Annotations}
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(template.Annotations, apply.RestartAnnotation)
	SetDefaults(&template.Spec)
	// What has been decoded from JSON can be encoded.
	encoded, _ := json.Marshal(template, object.Sparse)
	_ = (*jsontext.Value)(&encoded).Format(jsontext.ReorderRawObjects(true))
	return encoded
}

// Fingerprints hashes a template as it is, and then with its secrets masked. The template is changed.
func Fingerprints(template *corev1.PodTemplateSpec) (whole, masked string) {
	whole = Fingerprint(template)
	if !MaskSecrets(template) {
		return whole, whole
	}
	return whole, Fingerprint(template)
}
