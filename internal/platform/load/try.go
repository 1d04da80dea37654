package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Try makes the edits of a fix, and returns their text and the scenario that it gives.
// They may be for several workloads, and for nodes as well.
func (c *Cluster) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	patch, file, err := c.editEach(byDocument(edits))
	if err == nil {
		err = c.documents.adviseOnSources(&patch)
	}
	if err != nil {
		return patch, nil, err
	}
	revised, err := c.Revise(Revision{File: cmp.Or(file, "the fix"), Text: patch.Text})
	if err != nil {
		return patch, nil, err
	}
	return patch, revised.Scenario, nil
}

// byDocument divides edits into the parts that a platform makes at once: those for one workload, or for nodes.
func byDocument(edits []model.Edit) (parts [][]model.Edit) {
	if edits[0].Kind == model.EditConstrain {
		return [][]model.Edit{edits}
	}
	position := map[*model.Workload]int{}
	for _, edit := range edits {
		if _, known := position[edit.Workload]; !known {
			position[edit.Workload], parts = len(parts), append(parts, nil)
		}
		parts[position[edit.Workload]] = append(parts[position[edit.Workload]], edit)
	}
	return parts
}

// editEach returns one patch for all the parts, and the stack file that it replaces, if any.
func (c *Cluster) editEach(parts [][]model.Edit) (joined model.Patch, replaces string, err error) {
	joined, replaces, err = c.Platform.Edit(parts[0])
	switch {
	case err != nil || len(parts) == 1:
		return joined, replaces, err
	case replaces != "":
		return c.editRestOfStack(joined, replaces, parts[1:])
	}
	texts, diffs, cautions := []string{joined.Text}, []string{joined.Diff}, []string{joined.Caution}
	for _, part := range parts[1:] {
		patch, file, err := c.Platform.Edit(part)
		if err != nil || file != "" {
			return joined, "", cmp.Or(err, document.ErrNotEditable)
		}
		texts, diffs = append(texts, patch.Text), append(diffs, patch.Diff)
		if !slices.Contains(cautions, patch.Caution) {
			cautions = append(cautions, patch.Caution)
		}
		if patch.Apply != joined.Apply {
			joined.Apply = ""
		}
		joined.ClientSideOnly = joined.ClientSideOnly || patch.ClientSideOnly
	}
	joined.Text, joined.Diff, joined.Command = strings.Join(texts, "---\n"), strings.Join(diffs, ""), ""
	joined.Caution = strings.Join(slices.DeleteFunc(cautions, func(caution string) bool { return caution == "" }), "; ")
	return joined, "", nil
}

// editRestOfStack makes further edits in a stack file that has been edited already. A stack is printed whole, so all must be in that file.
func (c *Cluster) editRestOfStack(first model.Patch, file string, parts [][]model.Edit) (model.Patch, string, error) {
	revised, err := c.Revise(Revision{File: file, Text: first.Text})
	if err != nil || parts[0][0].Workload == nil {
		return first, "", cmp.Or(err, document.ErrNotEditable)
	}
	// The revised cluster has its own copy of the workload.
	next := slices.Clone(parts[0])
	at := slices.IndexFunc(revised.Scenario.Workloads, func(w *model.Workload) bool { return w.Subject() == next[0].Workload.Subject() })
	if at < 0 {
		return first, "", document.ErrNotEditable
	}
	for i := range next {
		next[i].Workload = revised.Scenario.Workloads[at]
	}
	rest, replaces, err := revised.editEach(append([][]model.Edit{next}, parts[1:]...))
	if err != nil || replaces != file {
		return first, "", cmp.Or(err, document.ErrNotEditable)
	}
	rest.Diff, rest.Command = first.Diff+rest.Diff, ""
	return rest, file, nil
}
