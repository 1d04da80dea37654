package swarm

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/platform/swarm/edit"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/run"
)

// Edit returns the document that some edits change, and the file that it replaces,
// if any. The edits are all for one service, or all for nodes.
func (in *Inputs) Edit(edits []model.Edit) (patch model.Patch, replaces string, err error) {
	w := edits[0].Workload
	if w == nil {
		patch, err = edit.Nodes(edits[0])
		return patch, "", err
	}
	target := in.editTarget(w)
	switch {
	case edits[0].Kind != model.EditConstrain:
		return edit.Service(target, edits)
	case target.Stack == nil:
		return patch, "", document.ErrNotEditable
	}
	return edit.Constrain(target.Stack, edits)
}

// Resize makes a change in the editors that open gives for a service's documents.
func (in *Inputs) Resize(w *model.Workload, changes []sizing.Change, open platform.OpenEditor) (sizing.Patch, error) {
	return edit.Resize(in.editTarget(w), changes[0], open)
}

// editTarget finds the documents of one of the last Scenario's workloads.
func (in *Inputs) editTarget(w *model.Workload) edit.Target {
	target := edit.Target{Name: w.Name}
	earlier := in.liveService(w.Name)
	if w.Intended {
		target.Stack = in.stackFiles.AsOne(in.stack)
		target.Deployed = w.Active() > 0 && w.Outdated() == 0 && w.Rescale == nil
		if s := in.planned[w]; s != nil {
			target.Stack = in.stackFiles.Named(s.stack)
		}
	} else if earlier != nil {
		target.Live = earlier.doc
		earlier = earlier.previous
	}
	if earlier != nil {
		target.Earlier = &edit.Revision{Placement: earlier.task.placement, Reservations: earlier.task.reservations}
	}
	return target
}

// Compile merges the stack's files into the editor of the first, and writes their placement blocks and
// the policy as native rules. Pooled nodes are those that NodePools describe.
func (in *Inputs) Compile(e *document.Editor, pooled []*model.Node, p *model.Policy) (policy.Compiled, error) {
	var nodes []*model.Node
	for _, n := range (&builder{Inputs: in}).distinctNodes(pooled) {
		nodes = append(nodes, n.Node)
	}
	return placement.Compile(in.stackFiles.AsOne(in.stack), e, in.withSpareNodes(nodes), p)
}

// Runnables returns how to run the stack's services, which are workloads of the inputs' scenario.
func (in *Inputs) Runnables(scenario *model.Scenario) (*spec.Set, error) {
	return run.Pods(in.stackFiles.AsOne(in.stack), scenario.Workloads)
}
