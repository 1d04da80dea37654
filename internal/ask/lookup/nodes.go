package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// The flags that pick nodes refuse what picks none, since losing nothing would pass for surviving.

// NodesToLose reads the values of --lose.
func NodesToLose(given []string, scenario *model.Scenario) (terms []model.Term, err error) {
	for _, selector := range given {
		picked, err := nodeSelector(selector, scenario)
		if err != nil {
			return nil, fmt.Errorf("--lose %s: %w", selector, err)
		}
		terms = append(terms, model.Term{picked})
	}
	return terms, nil
}

// NodesToDrain reads the arguments of drain. As in kubectl, a name may start with node/, and a comma joins labels that must all hold.
func NodesToDrain(given []string, scenario *model.Scenario) (terms []model.Term, err error) {
	for _, selector := range given {
		var term model.Term
		for part := range strings.SplitSeq(selector, ",") {
			switch {
			case strings.TrimSpace(part) == "" || strings.HasPrefix(part, "="):
				return nil, fmt.Errorf("the selector %q is empty, or has an empty part; give a node's name or label=value", selector)
			case part != selector && !strings.Contains(part, "="):
				return nil, fmt.Errorf("%s: put spaces between the names of nodes; a comma joins labels that must all hold", selector)
			case strings.Contains(part, "!="):
				return nil, fmt.Errorf("%s: a selector is a node's name or label=value, and cannot have !=", selector)
			case !strings.Contains(part, "="):
				part = strings.TrimPrefix(part, "node/")
			}
			picked, err := nodeSelector(part, scenario)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", part, err)
			}
			term = append(term, picked)
		}
		if !slices.ContainsFunc(scenario.Nodes, term.MatchesNode) {
			return nil, fmt.Errorf("%s: no node has all of those labels", selector)
		}
		terms = append(terms, term)
	}
	return terms, nil
}

// nodeSelector reads a node's name or a label=value pair.
func nodeSelector(selector string, scenario *model.Scenario) (picked model.Requirement, err error) {
	if len(scenario.Nodes) == 0 {
		return picked, errors.New("the inputs hold no nodes")
	}
	attribute, value := model.NodeName, selector
	if key, labelValue, isLabel := strings.Cut(selector, "="); isLabel {
		attribute = model.Label(strings.TrimPrefix(key, "node.labels."))
		value = strings.TrimPrefix(labelValue, "=")
	}
	// A label that nodes really have comes before the one that its word stands for.
	if len(model.ValuesOf(attribute, scenario.Nodes)) == 0 {
		attribute.Key, err = NodeLabel(attribute.Key, scenario)
		if err != nil {
			return picked, err
		}
	}
	switch values := model.ValuesOf(attribute, scenario.Nodes); {
	case slices.Contains(values, value):
		return model.Requirement{Attribute: attribute, Operator: model.In, Values: []string{value}}, nil
	case attribute != model.NodeName:
		return picked, fmt.Errorf("no node has that value%s", cmp.Or(OneAtATime(value), "; there are "+english.Abridge(values, 8)))
	case slices.Contains(model.ValuesOf(model.Label(scenario.Keys.Zone), scenario.Nodes), value):
		return picked, fmt.Errorf("there is no such node; did you mean %q?", "zone="+value)
	default:
		return picked, fmt.Errorf("there is no such node%s", cmp.Or(OneAtATime(value), spelling.Hint(value, values)))
	}
}

// FailureDomains reads the values of --survive.
func FailureDomains(given []string, scenario *model.Scenario) (attributes []model.Attribute, err error) {
	for _, word := range given {
		attribute := model.NodeName
		if word != "node" {
			label, err := NodeLabel(word, scenario)
			if err != nil {
				return nil, fmt.Errorf("--survive %s: %w", word, err)
			}
			attribute = model.Label(label)
		}
		if !slices.Contains(attributes, attribute) {
			attributes = append(attributes, attribute)
		}
	}
	return attributes, nil
}

// NodeLabel returns the label that a word stands for.
func NodeLabel(given string, scenario *model.Scenario) (string, error) {
	if strings.Contains(given, "=") {
		return "", errors.New("give a label without a value; --lose takes one with a value")
	}
	given = strings.TrimPrefix(given, "node.labels.")
	keys, meant := model.LabelsOf(scenario.Nodes), scenario.Keys.Resolve(given)
	if given == "node" {
		meant = model.HostnameLabel
	}
	switch {
	case slices.Contains(keys, meant):
		return meant, nil
	case slices.Contains(keys, given):
		return given, nil
	case meant != given && given != "node":
		return "", fmt.Errorf("no node has the label %s", meant)
	}
	hint := OneAtATime(given)
	if near := spelling.NearestKey(given, append(keys, "node", "zone")); near != "" {
		hint = fmt.Sprintf("; did you mean %q?", near)
	}
	return "", fmt.Errorf("no node has that label%s", hint)
}

// OneAtATime is a hint for a list, where a flag takes one value.
func OneAtATime(value string) string {
	if strings.Contains(value, ",") {
		return "; give the flag once for each"
	}
	return ""
}
