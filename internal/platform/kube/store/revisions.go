package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Identity stands for the whole of a template.
type Identity struct {
	// Fingerprint is equal for two templates when applying one over the other would
	// replace no pod, even if one of them was pruned for a snapshot.
	Fingerprint string
	// HoldsSecrets is set if some of its values look like secrets. For a file's template, Masked is then its fingerprint without them.
	HoldsSecrets bool
	Masked       string
	// restart is a hash of the time of the template's last restart, or "". The fingerprint ends with it.
	restart string
	// unchanged is, for a file's template, the Unchanged of the record in a snapshot's version.
	unchanged string
}

// Identify returns the identity of a template, which it changes.
// Snapshots keep the time of a restart beside their fingerprints, not in them.
func (s *Store) Identify(template *corev1.PodTemplateSpec, origin Origin) Identity {
	restartedAt := template.Annotations[apply.RestartAnnotation]
	id := s.identifyButForRestart(template, origin)
	if restartedAt != "" {
		sum := sha256.Sum256([]byte(restartedAt))
		id.restart = hex.EncodeToString(sum[:8])
		id.Fingerprint += id.restart
	}
	return id
}

func (s *Store) identifyButForRestart(template *corev1.PodTemplateSpec, origin Origin) Identity {
	saved := template.Annotations[snapshot.FingerprintKey]
	plain := podspec.Fingerprint(template)
	if origin != FromFile && snapshot.IsSealed(saved) {
		// The pruned template, copied from the snapshot into a file, changes nothing either.
		s.SavedFingerprints.Add(saved, plain)
		return Identity{Fingerprint: saved, HoldsSecrets: snapshot.HidesSecrets(saved)}
	}
	id := Identity{Fingerprint: s.SavedFingerprints.Match(plain), HoldsSecrets: podspec.MaskSecrets(template)}
	if id.HoldsSecrets && origin == FromFile {
		id.Masked = podspec.Fingerprint(template)
	}
	return id
}

// IdentifyApplied gives a controller its identity, allowing for what was set by hand and a snapshot has left out. It changes the template.
func (s *Store) IdentifyApplied(c *Controller, template *corev1.PodTemplateSpec, origin Origin) {
	if c.Merge == nil || !snapshot.IsSealed(c.Merge.Record.Unchanged) {
		c.Identity = s.Identify(template, origin)
		return
	}
	unchanged, plain := c.Merge.Record.Unchanged, podspec.Fingerprint(template.DeepCopy())
	c.Identity = s.Identify(template, origin)
	c.unchanged = unchanged
	var saved snapshot.Fingerprints
	saved.Add(unchanged)
	if saved.Match(plain) == unchanged && c.restart == c.Live.restart {
		c.Fingerprint = c.Live.Fingerprint
	}
}

// TemplateHash takes the place of the hash with which a controller labels its pods.
// Labels feed tie-breaks, so for a template that the cluster holds it must not come
// from the fingerprint, which each snapshot salts in its own way.
func (c *Controller) TemplateHash() string {
	live, text := c.InCluster(), c.Kind+" "+c.Name
	switch {
	case !live.FromFile && live.restart != c.restart:
		text += " restarted " + c.restart
	case live.FromFile || live.Fingerprint != c.Fingerprint:
		return c.Fingerprint[:10]
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// RevisionHash is the label value that the pods of the controller's template have.
func (c *Controller) RevisionHash() string {
	if live := c.InCluster(); c.Kind == object.StatefulSet && live.Fingerprint == c.Fingerprint && live.RevisionValue != "" {
		return live.RevisionValue
	}
	return c.TemplateHash()
}

// MayEqual reports whether a file's template is the same as a snapshot's but for the secrets, which the snapshot masks.
func (c *Controller) MayEqual(saved *Controller) bool {
	if c.Masked == "" || c.restart != saved.restart {
		return false
	}
	return snapshot.MatchesButForSecrets(saved.Fingerprint, c.Masked) ||
		saved == c.Live && snapshot.MatchesButForSecrets(c.unchanged, c.Masked)
}

// RevisionsByOwner returns the ControllerRevisions of each StatefulSet and DaemonSet.
func (s *Store) RevisionsByOwner() map[object.ID][]*Controller {
	byOwner := map[object.ID][]*Controller{}
	for _, revision := range s.Revisions.Values {
		byOwner[revision.Owner] = append(byOwner[revision.Owner], revision)
	}
	return byOwner
}

// PreviousRevision returns what a controller was before its last change: the cluster's
// version if a file changes it, and else its latest different revision.
func PreviousRevision(c *Controller, history []*Controller) (previous *Controller, name string) {
	if live := c.Live; live != nil && (live.Fingerprint != c.Fingerprint || live.Desired(0) != c.Desired(0)) {
		return live, "the cluster's version"
	}
	others := slices.DeleteFunc(slices.Clone(history), func(other *Controller) bool {
		return other.Fingerprint == c.Fingerprint || other.Job != nil
	})
	if len(others) == 0 {
		return nil, ""
	}
	previous = slices.MaxFunc(others, func(a, b *Controller) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Created, b.Created))
	})
	if previous.Revision == 0 {
		return previous, "ReplicaSet " + previous.Name
	}
	return previous, fmt.Sprint("revision ", previous.Revision)
}

// RevisionOf returns the ControllerRevision that a pod of a StatefulSet or a DaemonSet names in its labels.
func (s *Store) RevisionOf(pod *SharedPod, owner object.ID) (revision *Controller, found bool) {
	name := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if owner.Kind == object.DaemonSet {
		// Its pods are labelled with the hash alone.
		name = owner.Name + "-" + name
	}
	return s.Revisions.Get(object.NewRef(pod.Namespace, name))
}
