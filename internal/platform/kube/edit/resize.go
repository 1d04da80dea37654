package edit

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Resize makes changes in the editor that open gives for a workload's document. For one that is
// only in the cluster, it returns the command that makes them there.
func Resize(
	objects *store.Store, w *model.Workload, changes []sizing.Change, open func(*document.Document) (*document.Editor, error),
) (patch sizing.Patch, err error) {
	c, found := objects.Controllers.Get(object.IDOfWorkload(w))
	switch {
	case found && c.Operated != nil:
		return resizeResource(c, changes, open)
	case found && isPutBack(c):
		return managedElsewhere(c), nil
	}
	doc, prefix := objects.TemplateDocument(w)
	if doc == nil {
		return patch, nil
	}
	e := &templateEditor{workload: w, prefix: prefix}
	e.Editor, err = open(doc)
	if err != nil {
		return patch, err
	}
	if !w.Intended {
		// With its fingerprint, a snapshot's template would pass for unchanged.
		e.Remove(prefix + fingerprintPointer)
		e.Operations = nil
	}
	finish := e.editMerged(c)
	e.resize(changes)
	if caution := finish(); caution != "" {
		patch.Notes = append(patch.Notes, caution)
	}
	switch {
	case found && c.Owner.Kind != "":
		patch.Notes = append(patch.Notes, managedElsewhere(c).Notes...)
	case !w.Intended && w.Kind != object.Job: // a Job's template cannot be changed
		patch.Command = patchCommand(e.Editor, object.IDOfWorkload(w))
	}
	if found && !w.Intended {
		e.forClientSideApply(c)
	}
	return patch, nil
}

func (e *templateEditor) resize(changes []sizing.Change) {
	e.eachContainer(func(pointer, name string, _ bool) {
		if i := slices.IndexFunc(changes, func(c sizing.Change) bool { return c.Container == name }); i >= 0 {
			values := changes[i].Values
			for _, resource := range changes[i].Resources {
				e.setQuantity(pointer+"/resources/requests/"+string(resource), values.Requests.Of(resource.Name()))
			}
			// Memory goes first, so that taking the CPU limit away leaves no empty map to be removed and made again.
			for _, resource := range slices.Backward(changes[i].Resources) {
				e.setQuantity(pointer+"/resources/limits/"+string(resource), values.Limits.Of(resource.Name()))
			}
		}
	})
}

// setQuantity leaves alone one that is only spelled differently.
func (e *templateEditor) setQuantity(pointer, text string) {
	now, unset := manifest.ParseQuantity(strings.Trim(string(e.Get(pointer)), `"`))
	switch wanted, _ := manifest.ParseQuantity(text); {
	case text == "":
		e.Remove(pointer)
	case unset != nil || now.Cmp(wanted) != 0:
		e.Set(pointer, text)
	}
}
