// Package placement parses Swarm's constraints, turns a service's placement block and the Policy into
// constraints and spread preferences, and writes those into a stack file for berth compile.
package placement

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// These facts, like those that the model knows, are named as constraints name them.
const (
	OSFact           = "node.platform.os"
	ArchFact         = "node.platform.arch"
	NodeLabelPrefix  = "node.labels."
	EngineFactPrefix = "engine.labels."
)

var (
	validKey   = regexp.MustCompile(`^[A-Za-z_][-\w.]+$`)
	validValue = regexp.MustCompile(`^[-\w\s:.*()?+\[\]\\^$|/]+$`)
	FixedKeys  = []string{model.IDFact, model.HostnameFact, model.IPFact, model.RoleFact, OSFact, ArchFact}
)

// Constraint is one parsed placement constraint.
type Constraint struct {
	model.Requirement
	WrittenKey string
	// Known is false for a key that Swarm accepts but can never match.
	Known bool
}

// ParseConstraint returns Swarm's own errors.
func ParseConstraint(text string) (Constraint, error) {
	operator := model.Is
	if !strings.Contains(text, string(operator)) {
		operator = model.IsNot
	}
	key, value, found := strings.Cut(text, string(operator))
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case !found:
		return Constraint{}, errors.New("constraint expected one operator from ==, !=")
	case !validKey.MatchString(key):
		return Constraint{}, fmt.Errorf("key '%s' is invalid", key)
	case !validValue.MatchString(value):
		return Constraint{}, fmt.Errorf("value '%s' is invalid", value)
	}
	c := Constraint{WrittenKey: key, Requirement: model.Requirement{Operator: operator, Values: []string{value}}}
	c.Attribute, c.Known = LabelAttribute(key)
	if !c.Known {
		c.Attribute = model.Fact(strings.ToLower(key))
		c.Known = slices.Contains(FixedKeys, strings.ToLower(key))
	}
	if c.Attribute == model.Fact(model.IPFact) {
		c.Operator = model.Within
		if operator == model.IsNot {
			c.Operator = model.Outside
		}
	}
	return c, nil
}

// LabelAttribute reads node.labels.NAME and engine.labels.NAME, where only NAME's case matters.
func LabelAttribute(key string) (model.Attribute, bool) {
	after := func(prefix string) (string, bool) {
		if len(key) > len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
			return key[len(prefix):], true
		}
		return "", false
	}
	if name, found := after(NodeLabelPrefix); found {
		return model.Label(name), true
	}
	name, found := after(EngineFactPrefix)
	return model.Fact(EngineFactPrefix + name), found
}

// Rule returns the constraint as the engine takes it.
func (c Constraint) Rule(at model.Source) model.NodeRule {
	if !c.Known {
		return model.NodeRule{Kind: model.RuleConstraint, Source: at, LikelyMeant: &c.Requirement,
			Hint: c.WrittenKey + " is not a key that Swarm knows, so it matches no node"}
	}
	return model.NodeRule{Kind: model.RuleConstraint, Source: at, AnyOf: []model.Term{{c.Requirement}}}
}

// NativeRules leaves out the constraints that Swarm would refuse.
func NativeRules(constraints []string) (rules []model.NodeRule) {
	for _, text := range constraints {
		if c, err := ParseConstraint(text); err == nil {
			rules = append(rules, c.Rule(model.Source{}))
		}
	}
	return rules
}

// literalRules leaves out a constraint with a variable in it, which may come to mean anything.
func literalRules(constraints []string) []model.NodeRule {
	return NativeRules(slices.DeleteFunc(slices.Clone(constraints), hasVariable))
}

func hasVariable(text string) bool { return strings.Contains(text, "$") }

// ConstraintText writes a requirement as a constraint.
func ConstraintText(r model.Requirement) string {
	return fmt.Sprintf("%s %s %s", r.AttributeName(), r.Operator, r.Values[0])
}
