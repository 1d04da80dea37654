package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
)

// identity stands for the whole of a template.
type identity struct {
	// fingerprint is equal for two templates when applying one over the other would
	// replace no pod, even if one of them was pruned for a snapshot.
	fingerprint string
	// holdsSecrets is set if some of its values look like secrets. For a file's template, masked is then its fingerprint without them.
	holdsSecrets bool
	masked       string
	// restart is a hash of the time of the template's last restart, or "". The fingerprint ends with it.
	restart string
	// unchanged is, for a file's template, the Unchanged of the record in a snapshot's version.
	unchanged string
}

// identify changes the template. Snapshots keep the time of a restart beside their fingerprints, not in them.
func (r reading) identify(template *corev1.PodTemplateSpec) identity {
	restartedAt := template.Annotations[apply.RestartAnnotation]
	id := r.identifyButForRestart(template)
	if restartedAt != "" {
		sum := sha256.Sum256([]byte(restartedAt))
		id.restart = hex.EncodeToString(sum[:8])
		id.fingerprint += id.restart
	}
	return id
}

func (r reading) identifyButForRestart(template *corev1.PodTemplateSpec) identity {
	saved := template.Annotations[snapshot.FingerprintKey]
	plain := plainFingerprint(template)
	if r.origin != FromFile && snapshot.IsSealed(saved) {
		// The pruned template, copied from the snapshot into a file, changes nothing either.
		r.savedFingerprints.Add(saved, plain)
		return identity{fingerprint: saved, holdsSecrets: snapshot.HidesSecrets(saved)}
	}
	id := identity{fingerprint: r.savedFingerprints.Match(plain), holdsSecrets: maskSecrets(template)}
	if id.holdsSecrets && r.origin == FromFile {
		id.masked = plainFingerprint(template)
	}
	return id
}

// plainFingerprints hashes a template as it is, and then with its secrets masked. The template is changed.
func plainFingerprints(template *corev1.PodTemplateSpec) (whole, masked string) {
	whole = plainFingerprint(template)
	if !maskSecrets(template) {
		return whole, whole
	}
	return whole, plainFingerprint(template)
}

// standInHash takes the place of the hash with which a controller labels its pods.
// Labels feed tie-breaks, so for a template that the cluster holds it must not come
// from the fingerprint, which each snapshot salts in its own way.
func (c *controller) standInHash() string {
	live, text := c.inCluster(), c.kind+" "+c.name
	switch {
	case !live.intended && live.restart != c.restart:
		text += " restarted " + c.restart
	case live.intended || live.fingerprint != c.fingerprint:
		return c.fingerprint[:10]
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// plainFingerprint hashes a whole template. The cluster's copy has the server's
// defaults and a file's does not, so they are filled in first. The template is changed.
//
// Snapshots store it, so it must not depend on which fields the API has, or on their order.
func plainFingerprint(template *corev1.PodTemplateSpec) string {
	template.ObjectMeta = metav1.ObjectMeta{Labels: maps.Clone(template.Labels), Annotations: template.Annotations}
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(template.Annotations, apply.RestartAnnotation)
	defaultPodSpec(&template.Spec)
	// What has been decoded from JSON can be encoded.
	encoded, _ := json.Marshal(template, sparseJSON)
	_ = (*jsontext.Value)(&encoded).Format(jsontext.ReorderRawObjects(true))
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
