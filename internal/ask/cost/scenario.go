package cost

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Standing returns a scenario with no node autoscaler. The question is which nodes are needed, so none may be counted on to come.
func Standing(scenario *model.Scenario) *model.Scenario {
	standing := *scenario
	standing.Pools, standing.ScaledPools = nil, nil
	return &standing
}

// Enforcing returns a scenario in which every request needs its room. Under advisory capacity one small node would hold everything.
func Enforcing(scenario *model.Scenario) *model.Scenario {
	if scenario.Policy == nil || !scenario.Policy.Advisory {
		return scenario
	}
	copies := map[*model.Template]*model.Template{}
	enforce := func(template *model.Template) *model.Template {
		if template == nil || template.Shape.Enforced == nil {
			return template
		}
		if copies[template] == nil {
			copies[template] = new(*template)
			copies[template].Shape = template.Shape.Enforced
		}
		return copies[template]
	}
	enforcing := *scenario
	enforcing.Workloads = nil
	for _, original := range scenario.Workloads {
		w := *original
		w.Template, w.ByOrdinal, w.Possible = enforce(w.Template), maps.Clone(w.ByOrdinal), nil
		w.Replicas, w.Revisions = slices.Clone(w.Replicas), slices.Clone(w.Revisions)
		for ordinal, template := range w.ByOrdinal {
			w.ByOrdinal[ordinal] = enforce(template)
		}
		for i := range w.Replicas {
			w.Replicas[i].Template = enforce(w.Replicas[i].Template)
		}
		for i := range w.Revisions {
			w.Revisions[i].Template = enforce(w.Revisions[i].Template)
		}
		enforcing.Workloads = append(enforcing.Workloads, &w)
	}
	enforcing.Notes = append(slices.Clip(scenario.Notes),
		note.RequestsEnforced.New("the Policy's capacity is advisory; berth assumes that every request needs its room all the same"))
	return &enforcing
}
