package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// TemplateHash takes the place of the hash with which a controller labels its pods.
// Labels feed tie-breaks, so for a template that the cluster holds it must not come
// from the fingerprint, which each snapshot salts in its own way.
func (c *Controller) TemplateHash() string {
	live, text := c.InCluster(), c.Kind+" "+c.Name
	switch {
	case !live.FromFile && live.restart != c.restart:
		text += " restarted " + c.restart
	case live.FromFile || !live.SameTemplate(c):
		return c.Fingerprint()[:10]
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// RevisionHash is the label value that the pods of the controller's template have.
func (c *Controller) RevisionHash() string {
	if live := c.InCluster(); (c.Kind == object.StatefulSet || c.Operated != nil) && live.SameTemplate(c) && live.RevisionValue != "" {
		return live.RevisionValue
	}
	return c.TemplateHash()
}

// MayEqual reports whether a file's template is the same as the cluster's but for the secrets that a snapshot masks,
// or for texts that differ on every render.
func (c *Controller) MayEqual(saved *Controller) bool {
	if c.OnlyVaries && saved == c.Live && c.restart == saved.restart {
		return true
	}
	if c.Masked == "" || c.restart != saved.restart {
		return false
	}
	return snapshot.MatchesButForSecrets(saved.Fingerprint(), c.Masked) ||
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
	if live := c.Live; live != nil && (!live.SameTemplate(c) || live.Desired(0) != c.Desired(0)) {
		return live, "the cluster's version"
	}
	others := slices.DeleteFunc(slices.Clone(history), func(other *Controller) bool {
		return other.Job != nil || other.SameTemplate(c)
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
