package prove

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// modelEditor makes edits in the model, since the scenarios of these tests have no documents.
// It refuses nothing for being a boundary, so that the prover is what keeps those.
type modelEditor struct {
	scenario *model.Scenario
	// onTry, if set, sees every list of edits.
	onTry func([]model.Edit)
}

func (m *modelEditor) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	if m.onTry != nil {
		m.onTry(edits)
	}
	edited := *m.scenario
	edited.Nodes, edited.Workloads = slices.Clone(edited.Nodes), slices.Clone(edited.Workloads)
	var patch model.Patch
	for _, e := range edits {
		patch.Text += fmt.Sprintln(e.Kind, e.Field, e.Requirement, e.Taint, e.Amount, len(e.Nodes))
		if e.Workload == nil {
			editNodes(&edited, e)
			continue
		}
		at := slices.Index(m.scenario.Workloads, e.Workload)
		w, template, shape := *edited.Workloads[at], *edited.Workloads[at].Template, *edited.Workloads[at].Template.Shape
		if !editShape(&shape, e) {
			return patch, nil, errors.ErrUnsupported
		}
		template.Shape, w.Template = &shape, &template
		// The workload starts afresh, as if it were deleted and applied again.
		w.Replicas, w.Revisions = nil, nil
		edited.Workloads[at] = &w
	}
	return patch, &edited, nil
}

func editNodes(scenario *model.Scenario, e model.Edit) {
	for _, node := range e.Nodes {
		at := slices.IndexFunc(scenario.Nodes, func(n *model.Node) bool { return n.Name == node.Name })
		if at < 0 {
			scenario.Nodes = append(scenario.Nodes, node)
			continue
		}
		changed := *node
		if e.Kind == model.EditLabel {
			changed.Labels = maps.Clone(node.Labels)
			changed.Labels[e.Requirement.Key] = e.Requirement.Values[0]
		} else {
			changed.Cordoned, changed.State = false, model.NodeActive
		}
		scenario.Nodes[at] = &changed
	}
}

func editShape(shape *model.Shape, e model.Edit) (supported bool) {
	switch {
	case e.Kind == model.EditTolerate:
		shape.Tolerations = append(slices.Clip(shape.Tolerations), model.Toleration{Key: e.Taint.Key, Value: e.Taint.Value})
	case e.Kind == model.EditLower:
		shape.Requests = model.Resources{e.Amount}.Union(shape.Requests)
	case e.Rule == model.RuleNodeAffinity && e.Kind != model.EditRestore:
		shape.NodeRules = slices.DeleteFunc(slices.Clone(shape.NodeRules), func(r model.NodeRule) bool { return r.Source.Field == e.Field })
		if e.Kind == model.EditCorrect {
			shape.NodeRules = append(shape.NodeRules, model.NodeRule{Kind: e.Rule, AnyOf: []model.Term{{e.Requirement}}})
		}
	case e.Kind == model.EditSoften && e.Rule == model.RuleSpread:
		shape.Spread = nil
	case e.Kind == model.EditSoften && e.Rule == model.RulePodAntiAffinity:
		shape.AntiAffinity = nil
	default:
		return false
	}
	return true
}
