// Package health gives workloads what the cluster reports of them: pods that fail or do not start, and controllers that
// cannot create pods. It weighs each report against the files, which may cure it.
package health

import (
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Checker adds the cluster's reports to workloads.
type Checker struct {
	store  *store.Store
	shapes *podshape.Builder
	notes  *note.List

	// unattachedPods have a node, and wait for a disk that is attached to another.
	unattachedPods map[*store.Pod]bool
	// manifestKinds holds the kinds of the files' objects, by namespace. It is worked out when first needed.
	manifestKinds map[object.ID]bool
}

// NewChecker returns one for the pods of these trees. What it has to assume is added to notes.
func NewChecker(objects *store.Store, trees []*store.OwnerTree, shapes *podshape.Builder, notes *note.List) *Checker {
	h := &Checker{store: objects, shapes: shapes, notes: notes}
	h.findUnattachedPods(trees)
	return h
}

// Revised returns a checker for objects that have the same pods and claims as this one's.
func (h *Checker) Revised(objects *store.Store, shapes *podshape.Builder, notes *note.List) *Checker {
	return &Checker{store: objects, shapes: shapes, notes: notes, unattachedPods: h.unattachedPods}
}

// WithNotes returns a copy that adds to other notes.
func (h *Checker) WithNotes(notes *note.List) *Checker {
	copied := *h
	copied.notes = notes
	return &copied
}
