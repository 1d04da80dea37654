package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// unknownNodeName is that of the stand-in on which new replicas go. No real node can have it.
const unknownNodeName = "(unknown node)"

// standIns builds a scenario whose nodes refuse nothing, for a cluster whose real ones cannot be seen.
// Its controllers then get as far as admission and quota let them.
type standIns struct {
	names     map[string]bool
	resources map[model.Resource]bool
	templates map[*model.Template]*model.Template
}

// onStandIns returns a scenario that has no nodes with a stand-in for each that its replicas name, and one more for new replicas.
func onStandIns(scenario *model.Scenario) *model.Scenario {
	s := standIns{
		names: map[string]bool{unknownNodeName: true}, resources: map[model.Resource]bool{}, templates: map[*model.Template]*model.Template{},
	}
	copied := *scenario
	copied.Workloads = make([]*model.Workload, len(scenario.Workloads))
	for i, w := range scenario.Workloads {
		copied.Workloads[i] = s.workload(w)
	}
	var plenty model.Resources
	for _, resource := range slices.Sorted(maps.Keys(s.resources)) {
		plenty = append(plenty, model.Amount{Resource: resource, Value: model.MaxAmount})
	}
	for _, name := range slices.SortedFunc(maps.Keys(s.names), english.CompareNames) {
		copied.Nodes = append(copied.Nodes, &model.Node{Name: name, Allocatable: plenty})
	}
	return &copied
}

func onlyOn(names ...string) []model.NodeRule {
	named := model.Requirement{Attribute: model.NodeName, Operator: model.In, Values: names}
	return []model.NodeRule{{Kind: model.RuleNodeAffinity, AnyOf: []model.Term{{named}}}}
}

func (s standIns) workload(original *model.Workload) *model.Workload {
	w := *original
	w.Template, w.Refused = s.template(w.Template), s.template(w.Refused)
	w.ByOrdinal, w.Revisions, w.Replicas = maps.Clone(w.ByOrdinal), slices.Clone(w.Revisions), slices.Clone(w.Replicas)
	for ordinal, template := range w.ByOrdinal {
		w.ByOrdinal[ordinal] = s.template(template)
	}
	for i := range w.Revisions {
		w.Revisions[i].Template = s.template(w.Revisions[i].Template)
	}
	var used []string
	for i := range w.Replicas {
		replica := &w.Replicas[i]
		replica.Template = s.template(replica.Template)
		if node := cmp.Or(replica.Node, replica.Pin); node != "" {
			s.names[node], used = true, append(used, node)
		}
	}
	// A daemon stays on the nodes that it has, and a new one is tried on one.
	if used == nil {
		used = []string{unknownNodeName}
	}
	if w.Mode == model.PerNode {
		w.Eligible = model.Eligibility{Rules: onlyOn(used...)}
	}
	w.Apart = nil
	if w.Possible != nil {
		w.Possible = new(*w.Possible)
		w.Possible.Workload = s.workload(w.Possible.Workload)
	}
	return &w
}

// template returns a copy without the rules that are about nodes, or about the other replicas on them.
func (s standIns) template(original *model.Template) *model.Template {
	if original == nil || s.templates[original] != nil {
		return s.templates[original]
	}
	template, shape := *original, *original.Shape
	shape.NodeRules, shape.Preferences, shape.Ports, shape.Spread = nil, nil, nil, nil
	shape.Affinity, shape.AntiAffinity, shape.SoftAffinity, shape.Claims, shape.SharedDisks = nil, nil, nil, nil, nil
	shape.Devices, shape.Enforced = nil, nil
	switch shape.Binding {
	case model.Scheduled:
		shape.NodeRules = onlyOn(unknownNodeName)
	case model.Direct:
		s.names[shape.NodeName] = true
	case model.Pinned:
	}
	for _, request := range shape.Requests {
		s.resources[request.Resource] = true
	}
	template.Shape, template.Nominated = &shape, ""
	s.templates[original] = &template
	return &template
}
