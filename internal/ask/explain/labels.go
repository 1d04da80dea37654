package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// contradiction finds two rules that no value, and no absence of one, could meet together.
func (an *Analysis) contradiction() (a, b *FailedRule) {
	rules := slices.DeleteFunc(slices.Clone(an.Rules), func(f *FailedRule) bool {
		r, simple := f.SoleRequirement()
		return !simple || !discrete(r)
	})
	for i, a := range rules {
		for _, b := range rules[i+1:] {
			x, _ := a.SoleRequirement()
			y, _ := b.SoleRequirement()
			if x.Attribute != y.Attribute || x.Accepts("", false) && y.Accepts("", false) {
				continue
			}
			// Any other value behaves like one that neither names.
			if !slices.ContainsFunc(slices.Concat(x.Values, y.Values, []string{"\x00"}), func(value string) bool {
				return x.Accepts(value, true) && y.Accepts(value, true)
			}) {
				return a, b
			}
		}
	}
	return nil, nil
}

func discrete(r model.Requirement) bool {
	return !slices.Contains([]model.Operator{model.Gt, model.Lt, model.Within, model.Outside}, r.Operator)
}

// SelectsValues reports whether a requirement lists the values that it accepts.
func SelectsValues(r model.Requirement) bool { return r.Operator == model.In || r.Operator == model.Is }

// architectureAliases pairs the names that different tools give one architecture.
var architectureAliases = map[string]string{"amd64": "x86_64", "x86_64": "amd64", "arm64": "aarch64", "aarch64": "arm64"}

// Correction returns what a rule that matches no node was probably meant to be. With
// sure unset it is only one of the few values that exist.
func (an *Analysis) Correction(f *FailedRule) (meant []model.Requirement, sure bool) {
	r, simple := f.SoleRequirement()
	if !simple || !SelectsValues(r) || len(f.Nodes) < len(an.Nodes) {
		return nil, false
	}
	values := model.ValuesOf(r.Attribute, an.Nodes)
	if len(values) == 0 {
		if attribute, found := an.similarAttribute(r); found {
			r.Attribute = attribute
			return []model.Requirement{r}, true
		}
		return nil, false
	}
	with := func(value string) model.Requirement {
		return model.Requirement{Attribute: r.Attribute, Operator: r.Operator, Values: []string{value}}
	}
	const shortest = 3 // below this, any two words are near each other
	for _, wanted := range r.Values {
		nearest := spelling.Nearest(wanted, values)
		near := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
			long := min(len(value), len(wanted)) >= shortest
			return value != architectureAliases[wanted] && (!long || !strings.Contains(wanted, value) && !strings.Contains(value, wanted) &&
				spelling.Nearest(wanted, []string{value}) == "")
		})
		if len(near) == 1 {
			return []model.Requirement{with(near[0])}, true
		}
		if strings.EqualFold(nearest, wanted) {
			return []model.Requirement{with(nearest)}, true
		}
	}
	if i := slices.IndexFunc(values, func(value string) bool { return slices.Contains(r.Values, withoutPunctuation(value)) }); i >= 0 {
		return []model.Requirement{with(values[i])}, true
	}
	for _, value := range values[:min(len(values), 3)] {
		meant = append(meant, with(value))
	}
	return meant, false
}

// withoutPunctuation leaves out what people forget in a name, such as the hyphen of w-1.
var withoutPunctuation = strings.NewReplacer("-", "", "_", "", ".", "").Replace

// similarAttribute finds a key with much the same name, under which some node has the wanted value.
func (an *Analysis) similarAttribute(r model.Requirement) (model.Attribute, bool) {
	for _, node := range an.Nodes {
		for _, attributes := range []struct {
			scope  model.Scope
			values map[string]string
		}{{model.InLabels, node.Labels}, {model.InFacts, node.Facts}} {
			for _, key := range slices.Sorted(maps.Keys(attributes.values)) {
				similar := strings.EqualFold(spelling.LastWord(key), spelling.LastWord(r.Key)) || spelling.Nearest(r.Key, []string{key}) != ""
				// Only Swarm's rules can test facts.
				if similar && r.Accepts(attributes.values[key], true) && (attributes.scope == model.InLabels || r.Operator == model.Is) {
					return model.Attribute{Scope: attributes.scope, Key: key}, true
				}
			}
		}
	}
	return model.Attribute{}, false
}

// labelEvidence shows what the nodes have where a rule matches none of them.
func (an *Analysis) labelEvidence(f *FailedRule) string {
	r, simple := f.SoleRequirement()
	if !simple || len(f.Nodes) < len(an.Nodes) || f.Kind == model.RulePlugin {
		return ""
	}
	text := "No node has " + r.AttributeName() + "."
	if values := model.ValuesOf(r.Attribute, an.Nodes); len(values) == 1 {
		text = english.Sentence("the nodes' only value of %s is %s", r.AttributeName(), values[0])
	} else if len(values) > 1 {
		text = english.Sentence("the nodes' values of %s are %s", r.AttributeName(), english.Abridge(values, 6))
	}
	if meant, sure := an.Correction(f); sure {
		text += didYouMean(meant[0].String())
	}
	return text
}
