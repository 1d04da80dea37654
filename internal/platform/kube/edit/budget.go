package edit

import (
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/distinct"
)

func editBudget(objects *store.Store, b *model.Budget) (patch model.Patch, err error) {
	name := b.Object()
	id := object.NewID(object.PodDisruptionBudget, name.Namespace, name.Name)
	e, inCluster := openObject(objects, id)
	if e == nil {
		return patch, document.ErrNotEditable
	}
	before, removed := e.Get(""), ""
	setShare := func(pointer string, share *model.Share) {
		switch present := string(e.Get(pointer)); {
		case share != nil && share.Percent:
			e.Set(pointer, share.String())
		case share != nil && present != share.String():
			e.Set(pointer, share.Value)
		case share == nil && present != "":
			e.Remove(pointer)
			removed = pointer
		}
	}
	setShare("/spec/minAvailable", b.MinAvailable)
	setShare("/spec/maxUnavailable", b.MaxUnavailable)
	if b.AlwaysEvictsUnready {
		e.Set("/spec/unhealthyPodEvictionPolicy", policyv1.AlwaysAllow)
	}
	patch.Diff = document.Diff(id.Subject().String(), before, e.Get(""))
	if inCluster {
		patch.Command = patchCommand(e, id)
	}
	if removed != "" && objects.IsLive(id) {
		// kubectl apply leaves an absent field alone unless an earlier apply set it, and a budget may not have both limits.
		e.Set(removed, nil)
	}
	patch.Text, err = e.Text()
	return patch, err
}

// fixEach joins the patches of edits to different objects. The commands are in the order of the edits.
func fixEach(objects *store.Store, edits []model.Edit) (model.Patch, error) {
	var joined model.Patch
	var texts, commands []string
	var cautions distinct.Messages
	for _, edit := range edits {
		patch, err := Fix(objects, []model.Edit{edit})
		if err != nil {
			return patch, err
		}
		texts = append(texts, patch.Text)
		if patch.Command != "" {
			commands = append(commands, patch.Command)
		}
		if patch.Caution != "" {
			cautions.Add(patch.Caution)
		}
		joined.Diff += patch.Diff
		joined.ClientSideOnly = joined.ClientSideOnly || patch.ClientSideOnly
	}
	joined.Text = strings.Join(texts, "---\n")
	// Commands for only some of the edits would not do what was proved. Nodes come from a provider, and have none.
	if len(commands) == len(slices.DeleteFunc(slices.Clone(edits), func(e model.Edit) bool { return e.Kind == model.EditAddNodes })) {
		joined.Command = strings.Join(commands, model.CommandSeparator)
	}
	joined.Caution = strings.Join(cautions.List, "; ")
	return joined, nil
}
