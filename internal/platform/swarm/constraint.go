package swarm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

var (
	validKey   = regexp.MustCompile(`^[A-Za-z_][-\w.]+$`)
	validValue = regexp.MustCompile(`^[-\w\s:.*()?+\[\]\\^$|/]+$`)
	fixedKeys  = []string{model.IDFact, model.HostnameFact, model.IPFact, model.RoleFact, osFact, archFact}
)

// constraint is one parsed placement constraint.
type constraint struct {
	model.Requirement
	key string // as written
	// known is false for a key that Swarm accepts but can never match.
	known bool
}

// parseConstraint returns Swarm's own errors.
func parseConstraint(text string) (constraint, error) {
	operator := model.Is
	if !strings.Contains(text, string(operator)) {
		operator = model.IsNot
	}
	key, value, found := strings.Cut(text, string(operator))
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case !found:
		return constraint{}, errors.New("constraint expected one operator from ==, !=")
	case !validKey.MatchString(key):
		return constraint{}, fmt.Errorf("key '%s' is invalid", key)
	case !validValue.MatchString(value):
		return constraint{}, fmt.Errorf("value '%s' is invalid", value)
	}
	c := constraint{key: key, Requirement: model.Requirement{Operator: operator, Values: []string{value}}}
	c.Attribute, c.known = labelAttribute(key)
	if !c.known {
		c.Attribute = model.Fact(strings.ToLower(key))
		c.known = slices.Contains(fixedKeys, strings.ToLower(key))
	}
	if c.Attribute == model.Fact(model.IPFact) {
		c.Operator = model.Within
		if operator == model.IsNot {
			c.Operator = model.Outside
		}
	}
	return c, nil
}

// labelAttribute reads node.labels.NAME and engine.labels.NAME, where only NAME's case matters.
func labelAttribute(key string) (model.Attribute, bool) {
	after := func(prefix string) (string, bool) {
		if len(key) > len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
			return key[len(prefix):], true
		}
		return "", false
	}
	if name, found := after(nodeLabelPrefix); found {
		return model.Label(name), true
	}
	name, found := after(engineFactPrefix)
	return model.Fact(engineFactPrefix + name), found
}

func (c constraint) rule(at model.Source) model.NodeRule {
	if !c.known {
		return model.NodeRule{Kind: model.RuleConstraint, Source: at, LikelyMeant: &c.Requirement,
			Hint: c.key + " is not a key that Swarm knows, so it matches no node"}
	}
	return model.NodeRule{Kind: model.RuleConstraint, Source: at, AnyOf: []model.Term{{c.Requirement}}}
}
