package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// RuleName calls a rule about nodes what its author would.
func RuleName(rule *model.NodeRule) string {
	switch {
	case rule.LikelyMeant != nil:
		return "the constraint " + rule.LikelyMeant.String()
	case rule.BroughtBy != "":
		return fmt.Sprintf("%s (%s)", rule.BroughtBy, rule)
	case rule.Kind == model.RuleConstraint:
		return "the constraint " + rule.String()
	case strings.Contains(rule.Source.Field, "/nodeSelector/"):
		return "the nodeSelector " + rule.String()
	case strings.Contains(rule.Source.Field, "/nodeAffinity/"):
		return "the node affinity " + rule.String()
	}
	return "the rule " + rule.String()
}

func nodeRuleName(f *failedRule) string { return RuleName(f.Rule) }

func pluginName(f *failedRule) string { return "its need for the " + f.Rule.Plugin }

func nodeRuleDetail(r *model.Refusal, node *model.Node) string { return unmetDetail(r.Rule, node) }

// unmetDetail says what a rule needs, and what a node has instead.
func unmetDetail(rule *model.NodeRule, node *model.Node) string {
	if rule.Hint != "" {
		return rule.Hint
	}
	var has []string
	for _, term := range rule.Shown() {
		for _, requirement := range term {
			value, present := node.Get(requirement.Attribute)
			fact := requirement.AttributeName() + "=" + value
			if !present {
				fact = "no " + requirement.AttributeName()
			}
			if !requirement.Accepts(value, present) && !slices.Contains(has, fact) {
				has = append(has, fact)
			}
		}
	}
	text := "needs " + rule.String() + "; the node has " + strings.Join(has, ", ")
	if len(rule.AnyOf) == 0 {
		text = "has no term that any node could match"
	}
	return strings.TrimSpace(rule.BroughtBy + " " + text)
}

// soleRequirement returns the one requirement of a rule that has no more.
func (f *failedRule) soleRequirement() (model.Requirement, bool) {
	switch rule := f.Rule; {
	case rule == nil:
	case rule.LikelyMeant != nil:
		return *rule.LikelyMeant, true
	case len(rule.AnyOf) == 1 && len(rule.AnyOf[0]) == 1:
		return rule.AnyOf[0][0], true
	}
	return model.Requirement{}, false
}

func nodeRuleText(rule *model.NodeRule) string {
	if rule.LikelyMeant != nil {
		return rule.LikelyMeant.String()
	}
	return cmp.Or(rule.Hint, rule.String())
}

func nodeRuleSettings(f *failedRule, shape *model.Shape) (all []string) {
	for i := range shape.NodeRules {
		if rule := &shape.NodeRules[i]; rule.Kind == f.Kind && (rule.BroughtBy == "" || rule.Origin != model.Native) {
			all = append(all, nodeRuleText(rule))
		}
	}
	return all
}

func addsNodeRule(f *failedRule, edit settingsEdit) bool {
	return slices.Contains(edit.added, nodeRuleText(f.Rule))
}

func (an *analysis) nodeRuleRemedies(f *failedRule, nodes []engine.NodeID) (ways []proposal) {
	meant, sure := an.correction(f)
	for _, requirement := range meant {
		if isBoundaryKey(an.result.Scenario().Keys, requirement.Key) {
			continue
		}
		edit := an.editOf(f, model.EditCorrect)
		edit.Requirement = requirement
		r := oneEdit(edit, sentence("correct %s to %s", f.name(), requirement),
			"the choice of nodes as it is written; berth cannot tell which value was meant")
		if sure {
			r.givesUp, r.free = costOfTypo, true
		}
		ways = append(ways, fixed(r))
	}
	ways = append(ways, an.relabel(f, nodes)...)

	edit := an.editOf(f, model.EditSoften)
	edit.Requirement, _ = f.soleRequirement()
	soften := oneEdit(edit, sentence("make %s a preference", f.name()), "the hard rule: replicas may then run on nodes that do not meet it")
	switch {
	case f.Kind == model.RuleConstraint:
		soften = oneEdit(edit, sentence("drop %s", f.name()), "that constraint: tasks may then run on nodes that do not meet it")
	case f.Rule.Origin == model.FromBlock && edit.Requirement.Scope == model.InName:
		soften = oneEdit(edit, sentence("drop %s", f.name()), "the pin: replicas may run on other nodes")
	}
	return append(ways, fixed(soften))
}

// relabel offers to add a label where it is absent. One that states a fact about a machine is not for berth to invent.
func (an *analysis) relabel(f *failedRule, nodes []engine.NodeID) []proposal {
	r, simple := f.soleRequirement()
	describesMachine := strings.Contains(r.Key, "kubernetes.io/") || r.Key == an.result.Scenario().Keys.Zone
	if !simple || !selectsValues(r) || r.Scope != model.InLabels || describesMachine {
		return nil
	}
	bare := slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool {
		_, present := an.nodes[id].Get(r.Attribute)
		return present
	})
	if len(bare) == 0 {
		return nil
	}
	return []proposal{an.onSomeNodes(bare, model.Edit{Kind: model.EditLabel, Requirement: r}, func(names string) remedy {
		return remedy{
			summary: sentence("label %s with %s=%s", names, r.Key, r.Values[0]),
			givesUp: "nothing, if the label is true; other workloads that select it may move in", free: true,
		}
	})}
}
