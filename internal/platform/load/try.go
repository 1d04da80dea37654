package load

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Try makes the edits of a fix, and returns their text and the scenario that it gives.
// They may be for several workloads, and for nodes as well.
func (c *Cluster) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	return c.NewEditor().Try(edits)
}

// Editor tries one fix after another. Where they differ only in the nodes that they add, it edits the workloads just once.
// It is for one goroutine.
type Editor struct {
	cluster *Cluster
	// edits are the last that were made to workloads beside some to nodes. They gave patch, and with it revised.
	edits   [][]model.Edit
	patch   model.Patch
	revised *Cluster
}

// NewEditor does no work yet.
func (c *Cluster) NewEditor() *Editor { return &Editor{cluster: c} }

// Try is Cluster.Try.
func (e *Editor) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	parts := byDocument(edits)
	if last := len(parts) - 1; last > 0 && parts[last][0].Kind == model.EditAddNodes && !e.cluster.documents.forSwarm() {
		return e.tryWithNodes(parts[:last], parts[last])
	}
	patch, revised, err := e.cluster.revisedBy(parts)
	if err == nil {
		err = e.cluster.documents.adviseOnSources(&patch)
	}
	if err != nil {
		return patch, nil, err
	}
	return patch, revised.Scenario, nil
}

func (e *Editor) tryWithNodes(forWorkloads [][]model.Edit, forNodes []model.Edit) (model.Patch, *model.Scenario, error) {
	c := e.cluster
	if !reflect.DeepEqual(forWorkloads, e.edits) {
		patch, revised, err := c.revisedBy(forWorkloads)
		if err != nil {
			return patch, nil, err
		}
		e.edits, e.patch, e.revised = forWorkloads, patch, revised
	}
	added, _, err := c.Platform.Edit(forNodes)
	if err != nil {
		return added, nil, err
	}
	patch := joinPatches([]model.Patch{e.patch, added})
	if err := c.documents.adviseOnSources(&patch); err != nil {
		return patch, nil, err
	}
	revised, err := e.revised.Revise(Revision{File: fixFile, Text: added.Text})
	if err != nil {
		return patch, nil, err
	}
	return patch, revised.Scenario, nil
}

// fixFile stands for the file of a fix that replaces none.
const fixFile = "the fix"

func (c *Cluster) revisedBy(parts [][]model.Edit) (model.Patch, *Cluster, error) {
	patch, file, err := c.editEach(parts)
	if err != nil {
		return patch, nil, err
	}
	revised, err := c.Revise(Revision{File: cmp.Or(file, fixFile), Text: patch.Text})
	return patch, revised, err
}

// byDocument divides edits into the parts that a platform makes at once: those for one workload, for one pool's limits, or for nodes.
func byDocument(edits []model.Edit) (parts [][]model.Edit) {
	if edits[0].Kind == model.EditConstrain {
		return [][]model.Edit{edits}
	}
	type subject struct {
		workload *model.Workload
		pool     model.PoolID
	}
	position := map[subject]int{}
	for _, edit := range edits {
		of := subject{edit.Workload, edit.Scaled}
		if of.pool.Autoscaler == model.ClusterAutoscaler {
			// One status holds all its groups.
			of.pool.Name = ""
		}
		if _, known := position[of]; !known {
			position[of], parts = len(parts), append(parts, nil)
		}
		parts[position[of]] = append(parts[position[of]], edit)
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
	patches := []model.Patch{joined}
	for _, part := range parts[1:] {
		patch, file, err := c.Platform.Edit(part)
		if err != nil || file != "" {
			return joined, "", cmp.Or(err, document.ErrNotEditable)
		}
		patches = append(patches, patch)
	}
	return joinPatches(patches), "", nil
}

// joinPatches is for two or more that replace no file.
func joinPatches(patches []model.Patch) model.Patch {
	joined := patches[0]
	var texts, diffs, cautions []string
	for _, patch := range patches {
		texts, diffs = append(texts, patch.Text), append(diffs, patch.Diff)
		if patch.Caution != "" && !slices.Contains(cautions, patch.Caution) {
			cautions = append(cautions, patch.Caution)
		}
		if patch.Apply != joined.Apply {
			joined.Apply = ""
		}
		joined.ClientSideOnly = joined.ClientSideOnly || patch.ClientSideOnly
	}
	joined.Text, joined.Diff, joined.Caution = strings.Join(texts, "---\n"), strings.Join(diffs, ""), strings.Join(cautions, "; ")
	joined.Command = ""
	return joined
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
