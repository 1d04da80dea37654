package store

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Identity stands for the whole of a template.
type Identity struct {
	// Either the fingerprint is known, or there is a deferred one.
	fingerprint string
	deferred    *deferredFingerprint
	// HoldsSecrets is set if some of its values look like secrets. For a file's template, Masked is then its fingerprint without them.
	HoldsSecrets bool
	Masked       string
	// restart is a hash of the time of the template's last restart, or "". The fingerprint ends with it.
	restart string
	// unchanged is, for a file's template, the Unchanged of the record in a snapshot's version.
	unchanged string
}

// IdentityOf returns an identity with a fingerprint that was taken elsewhere.
func IdentityOf(fingerprint string, holdsSecrets bool) Identity {
	return Identity{fingerprint: fingerprint, HoldsSecrets: holdsSecrets}
}

// deferredFingerprint is taken only when it is needed. That is slow, and few of a cluster's templates are ever compared with
// any but one of the same text.
type deferredFingerprint struct {
	// The template is at this pointer in the document.
	kept    *document.Kept
	pointer string
	// Two templates are the same if they have this digest: of their labels, and of the text of their spec and their annotations.
	digest     digest.Digest
	digestOnce sync.Once
	annotated  bool

	once  sync.Once
	value string
}

func (d *deferredFingerprint) get() string {
	d.once.Do(func() {
		var template corev1.PodTemplateSpec
		_ = json.Unmarshal(d.kept.Open().Value(d.pointer), &template, manifest.Lenient) // it has been decoded before, or is absent
		d.value = podspec.Fingerprint(&template)
	})
	return d.value
}

func (d *deferredFingerprint) textDigest() digest.Digest {
	d.digestOnce.Do(func() {
		doc := d.kept.Open()
		var labels map[string]string
		_ = json.Unmarshal(doc.Value(d.pointer+"/metadata/labels"), &labels) // they have been decoded before, or are absent
		d.setDigest(doc, labels, digest.OfText(doc.Value(d.pointer+"/spec")))
	})
	return d.digest
}

// setDigest leaves out the label that tells a ReplicaSet's template from its Deployment's.
func (d *deferredFingerprint) setDigest(doc *document.Document, labels map[string]string, ofSpec digest.Digest) {
	parts := [3]digest.Digest{ofSpec, digest.OfLabels(labels, appsv1.DefaultDeploymentUniqueLabelKey)}
	if d.annotated {
		parts[2] = digest.OfText(doc.Value(d.pointer + "/metadata/annotations"))
	}
	d.digest = digest.Of(parts)
}

// PrepareToCompare spares SameTemplate from unpacking the template's document, which the caller has at hand with
// the template's labels and the digest of its spec's text.
func (id *Identity) PrepareToCompare(doc *document.Document, labels map[string]string, ofSpec digest.Digest) {
	if d := id.deferred; d != nil {
		d.digestOnce.Do(func() { d.setDigest(doc, labels, ofSpec) })
	}
}

// Fingerprint is equal for two templates when applying one over the other would replace no pod, even if one of them was
// pruned for a snapshot. SameTemplate compares two more quickly.
func (id *Identity) Fingerprint() string {
	if id.deferred != nil {
		return id.deferred.get() + id.restart
	}
	return id.fingerprint
}

// SameTemplate reports whether two controllers have the same fingerprint.
func (c *Controller) SameTemplate(other *Controller) bool {
	if a, b := c.deferred, other.deferred; a != nil && b != nil && (a == b || a.textDigest() == b.textDigest()) {
		return true
	}
	return c.Fingerprint() == other.Fingerprint()
}

// TakeFingerprintOf has a controller count as having the template of another.
func (c *Controller) TakeFingerprintOf(other *Controller) {
	c.fingerprint, c.deferred = other.Fingerprint(), nil
}

// IsSealed reports whether the fingerprint is one that a snapshot has saved.
func (id *Identity) IsSealed() bool { return snapshot.IsSealed(id.fingerprint) }

// savedFingerprints lets the templates in files be compared with those in snapshots.
type savedFingerprints struct {
	snapshot.Fingerprints
	// pruned holds the templates as the snapshots have them, at the positions of their saved fingerprints.
	pruned [][]*deferredFingerprint
}

// clone returns a copy to which more can be added.
func (f *savedFingerprints) clone() savedFingerprints {
	pruned := slices.Clone(f.pruned)
	for i := range pruned {
		pruned[i] = slices.Clip(pruned[i])
	}
	return savedFingerprints{f.Clone(), pruned}
}

func (f *savedFingerprints) add(saved string, pruned *deferredFingerprint) {
	position := f.Add(saved)
	if position == len(f.pruned) {
		f.pruned = append(f.pruned, nil)
	}
	f.pruned[position] = append(f.pruned[position], pruned)
}

// match returns the saved form of a template's plain fingerprint, or the plain one. saved is the template's own annotation.
func (f *savedFingerprints) match(plain, saved string) string {
	matched := f.Match(plain)
	// The pruned template, copied from the snapshot into a file, changes nothing either.
	position, found := f.Find(saved)
	if found && matched == plain && slices.ContainsFunc(f.pruned[position], func(d *deferredFingerprint) bool { return d.get() == plain }) {
		return saved
	}
	return matched
}

// IdentifyExisting returns the identity of a template of the cluster's, which is at a pointer in a document.
func (s *Store) IdentifyExisting(template *metav1.ObjectMeta, holdsSecrets bool, kept *document.Kept, pointer string) Identity {
	deferred := &deferredFingerprint{kept: kept, pointer: pointer, annotated: template.Annotations != nil}
	saved, restart := template.Annotations[snapshot.FingerprintKey], restartOf(template)
	switch all := &s.SavedFingerprints; {
	case snapshot.IsSealed(saved):
		all.add(saved, deferred)
		return Identity{fingerprint: saved + restart, HoldsSecrets: snapshot.HidesSecrets(saved), restart: restart}
	case len(all.pruned) > 0:
		matched := all.match(deferred.get(), saved)
		return Identity{fingerprint: matched + restart, HoldsSecrets: holdsSecrets, restart: restart}
	}
	return Identity{deferred: deferred, HoldsSecrets: holdsSecrets, restart: restart}
}

// restartOf is for a template whose fingerprint has yet to be taken. Snapshots keep the time of a restart beside their fingerprints.
func restartOf(template *metav1.ObjectMeta) string {
	restartedAt := template.Annotations[apply.RestartAnnotation]
	if restartedAt == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(restartedAt))
	return hex.EncodeToString(sum[:8])
}

// Identify returns the identity of a file's template, which it changes.
func (s *Store) Identify(template *corev1.PodTemplateSpec) Identity {
	id := Identity{restart: restartOf(&template.ObjectMeta)}
	saved := template.Annotations[snapshot.FingerprintKey]
	id.fingerprint = s.SavedFingerprints.match(podspec.Fingerprint(template), saved) + id.restart
	id.HoldsSecrets = podspec.MaskSecrets(template)
	if id.HoldsSecrets {
		id.Masked = podspec.Fingerprint(template)
	}
	return id
}

// IdentifyApplied gives a file's controller its identity, allowing for what was set by hand and a snapshot has left out.
// It changes the template.
func (s *Store) IdentifyApplied(c *Controller, template *corev1.PodTemplateSpec) {
	if c.Merge == nil || !snapshot.IsSealed(c.Merge.Record.Unchanged) {
		c.Identity = s.Identify(template)
		return
	}
	unchanged, plain := c.Merge.Record.Unchanged, podspec.Fingerprint(template.DeepCopy())
	c.Identity = s.Identify(template)
	c.unchanged = unchanged
	var saved snapshot.Fingerprints
	saved.Add(unchanged)
	if saved.Match(plain) == unchanged && c.restart == c.Live.restart {
		c.TakeFingerprintOf(c.Live)
	}
}
