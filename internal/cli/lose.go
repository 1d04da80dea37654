package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/spelling"
)

// nodeSelectors reads node names and label=value pairs. One that picks no node is
// refused, since losing nothing would pass for surviving.
func nodeSelectors(given []string, scenario *model.Scenario) (terms []model.Term, err error) {
	for _, selector := range given {
		attribute, value := model.NodeName, selector
		if key, labelValue, isLabel := strings.Cut(selector, "="); isLabel {
			attribute, value = model.Label(strings.TrimPrefix(key, "node.labels.")), strings.TrimPrefix(labelValue, "=")
		}
		// A label that nodes really have comes before the one that its word stands for.
		if attribute.Scope == model.InLabels && len(model.ValuesOf(attribute, scenario.Nodes)) == 0 {
			attribute.Key = scenario.Keys.Resolve(attribute.Key)
		}
		switch values := model.ValuesOf(attribute, scenario.Nodes); {
		case len(values) == 0:
			return nil, fmt.Errorf("--lose %s: no node has the label %s", selector, attribute.Key)
		case !slices.Contains(values, value) && attribute == model.NodeName:
			return nil, fmt.Errorf("--lose %s: there is no such node%s", selector, spelling.Hint(value, values))
		case !slices.Contains(values, value):
			return nil, fmt.Errorf("--lose %s: no node has that value; there are %s", selector, model.Abridge(values, 8))
		}
		terms = append(terms, model.Term{{Attribute: attribute, Operator: model.In, Values: []string{value}}})
	}
	return terms, nil
}
