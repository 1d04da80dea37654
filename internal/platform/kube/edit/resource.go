package edit

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// isPutBack reports whether an operator owns one of the cluster's objects, and so would undo any change to it.
func isPutBack(c *store.Controller) bool {
	return !c.FromFile && c.Owner.Kind != "" && !object.IsWorkload(c.Owner.Kind)
}

func managedElsewhere(c *store.Controller) sizing.Patch {
	return sizing.Patch{Notes: []string{"it is managed by " + c.Owner.Kind + " " + c.Owner.Name + ", so set the values there"}}
}

// fixResource makes edits in the controller that stands in for a custom resource's pods, and carries them into the resource.
func fixResource(standIn *templateEditor, c *store.Controller, edits []model.Edit) (patch model.Patch, err error) {
	source, w := c.Operated.Source, *standIn.workload
	if source.Kept == nil || isPutBack(source) {
		return patch, document.ErrNotEditable
	}
	w.Kind = c.ActsAs()
	standIn.Editor, standIn.prefix, standIn.workload = document.Edit(c.Doc()), c.TemplatePointer, &w
	standIn.previous, _ = store.PreviousRevision(c, nil)
	unedited := standIn.Get("")
	for _, edit := range slices.Backward(edits) {
		if !standIn.apply(edit) {
			return patch, document.ErrNotEditable
		}
	}

	w.Source = source.At
	e := &templateEditor{Editor: document.Edit(source.Doc()), workload: &w}
	dropServerFields(e.Editor)
	before := e.Get("")
	finish := e.editMerged(source)
	if !c.Operated.Places.Carry(unedited, standIn.Get(""), e.Editor) {
		return patch, document.ErrNotEditable
	}
	command := patchCommand(e.Editor, source.ID)
	patch.Caution = finish()
	patch.ClientSideOnly = patch.Caution != ""
	patch.Diff = document.Diff(source.Subject().String(), before, e.Get(""))
	if source.FromFile {
		patch.Apply = e.applyCommand(source, patch.ClientSideOnly)
	} else {
		patch.Command = command
		e.forClientSideApply(source)
	}
	if isFromSnapshot(source.Doc()) {
		patch.Caution = "this is from a snapshot, which keeps only what bears on placement, " +
			"so it is for berth plan -f and a cluster will refuse it; to change the cluster, " + useTheCommand
		e.Set(object.AnnotationPointer(object.PlanningOnlyKey), "made from a snapshot")
		e.Remove(source.TemplatePointer + fingerprintPointer)
	}
	e.markVarying(&patch)
	patch.Text, err = e.Text()
	if patch.Caution != "" {
		patch.Text = "# Caution: " + patch.Caution + ".\n" + patch.Text
	}
	return patch, err
}

func isFromSnapshot(doc *document.Document) bool {
	return doc.Has(object.AnnotationPointer(custom.FingerprintsKey)) || doc.Has(custom.TemplatePointer+fingerprintPointer)
}

// resizeResource is Resize for a group of a custom resource's pods.
func resizeResource(
	c *store.Controller, changes []sizing.Change, open func(*document.Document) (*document.Editor, error),
) (patch sizing.Patch, err error) {
	source := c.Operated.Source
	switch {
	case isPutBack(source):
		return managedElsewhere(source), nil
	case c.Operated.Group.SharesFields:
		return patch, nil
	}
	standIn := &templateEditor{Editor: document.Edit(c.Doc()), prefix: c.TemplatePointer}
	before := standIn.Get("")
	standIn.resize(changes)

	e := &templateEditor{}
	e.Editor, err = open(source.Doc())
	if err != nil {
		return patch, err
	}
	// The resource's other groups have commands of their own.
	e.Operations = nil
	finish := e.editMerged(source)
	if !c.Operated.Places.Carry(before, standIn.Get(""), e.Editor) {
		return patch, document.Errorf(source.At, "%s has no place for the new values of %s", source.Subject(), c.Subject())
	}
	if caution := finish(); caution != "" {
		patch.Notes = append(patch.Notes, caution)
	}
	if !source.FromFile {
		patch.Command = patchCommand(e.Editor, source.ID)
		e.forClientSideApply(source)
	}
	return patch, nil
}
