package explain

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func labelIs(key, value string) model.Requirement {
	return model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: []string{value}}
}

func selector(key, value string) model.NodeRule {
	return model.NodeRule{
		Kind: model.RuleNodeAffinity, AnyOf: []model.Term{{labelIs(key, value)}},
		Source: model.Source{File: "web.yaml", Line: 9, Field: "/nodeSelector/" + key},
	}
}

func room(pods, millicores int64) model.Resources {
	return model.Resources{{Resource: model.Pods, Value: pods}, {Resource: model.CPU, Value: millicores}}
}

// cluster returns the nodes n1 and n2, with two cores and an SSD each, and some workloads.
func cluster(workloads ...*model.Workload) *model.Scenario {
	s := &model.Scenario{Workloads: workloads, Keys: model.KubernetesLabels}
	for _, name := range []string{"n1", "n2"} {
		labels := map[string]string{model.HostnameLabel: name, "disk": "ssd"}
		s.Nodes = append(s.Nodes, &model.Node{Name: name, Labels: labels, Allocatable: room(110, 2000)})
	}
	return s
}

func deployment(name string, replicas int, millicores int64, rules ...model.NodeRule) *model.Workload {
	shape := &model.Shape{
		Namespace: "shop", Labels: map[string]string{"app": name}, Requests: room(1, millicores), NodeRules: rules,
		Profile: model.DefaultProfile(), RequestsSource: model.Source{File: name + ".yaml", Line: 5},
	}
	return &model.Workload{
		Kind: "Deployment", Namespace: "shop", Name: name, Intended: true, Mode: model.Replicated, Desired: replicas,
		Template: &model.Template{Shape: shape},
	}
}

func plan(t *testing.T, scenario *model.Scenario) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, sim.Options{Trials: 1})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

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
