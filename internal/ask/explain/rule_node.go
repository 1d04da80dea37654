package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

func nodeRuleName(f *FailedRule) string { return RuleName(f.Rule) }

func pluginName(f *FailedRule) string { return "its need for the " + f.Rule.Plugin }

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

// SoleRequirement returns the one requirement of a rule that has no more.
func (f *FailedRule) SoleRequirement() (model.Requirement, bool) {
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

func nodeRuleSettings(f *FailedRule, shape *model.Shape) (all []string) {
	for i := range shape.NodeRules {
		if rule := &shape.NodeRules[i]; rule.Kind == f.Kind && (rule.BroughtBy == "" || rule.Origin != model.Native) {
			all = append(all, nodeRuleText(rule))
		}
	}
	return all
}

func addsNodeRule(f *FailedRule, edit settingsEdit) bool {
	return slices.Contains(edit.added, nodeRuleText(f.Rule))
}
