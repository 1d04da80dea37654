package explain

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// A boundary is a rule that keeps a workload to its tenant's nodes, or within its countries and regions. No fix may change one.

// isBoundaryKey reports whether a label or taint decides tenancy or residency.
// One that only looks as if it did counts too, for clusters with no Policy.
func isBoundaryKey(keys model.LabelKeys, key string) bool {
	return key != "" && slices.Contains([]string{keys.Tenant, keys.Country, keys.Region}, key) ||
		slices.Contains([]string{"tenant", "country", "region"}, spelling.LastWord(key))
}

func isBoundaryRule(keys model.LabelKeys, rule *model.NodeRule) bool {
	return rule.Origin.Boundary() ||
		slices.ContainsFunc(slices.Concat(rule.AnyOf...), func(r model.Requirement) bool { return isBoundaryKey(keys, r.Key) })
}

func (an *analysis) isBoundary(f *failedRule) bool {
	keys := an.result.Scenario().Keys
	return isBoundaryKey(keys, f.Taint.Key) || f.Rule != nil && isBoundaryRule(keys, f.Rule)
}

// restoreCouldCross reports whether going back to an earlier revision's rules could take a
// boundary away. The policy's own stay, whatever the revision says.
func (an *analysis) restoreCouldCross(kinds []model.RuleKind) bool {
	return slices.ContainsFunc(an.rules, func(f *failedRule) bool {
		fromPolicy := f.Rule != nil && f.Rule.Origin.Boundary() && f.Source.Field == ""
		return an.isBoundary(f) && !fromPolicy && slices.Contains(kinds, f.Kind)
	})
}

// crossesBoundary reports whether a fix loosens the workload's residency or tenancy.
func crossesBoundary(was *sim.Result, before *sim.Outcome, is *sim.Result, after *sim.Outcome) bool {
	for _, rule := range before.Template().Shape.NodeRules {
		if rule.Origin.Boundary() && !hasRule(after.Template(), &rule) {
			return true
		}
	}
	return !was.Scenario().Policy.HasTenants() && crossesTenancy(was, before, is, after)
}

// crossesTenancy reports, where no Policy says who owns what, whether a fix lands a replica on the node of a tenant that
// the workload neither asks for nor runs with already.
func crossesTenancy(was *sim.Result, before *sim.Outcome, is *sim.Result, after *sim.Outcome) bool {
	tenantOf := func(node *model.Node) (key, tenant string) {
		for _, key := range []string{was.Scenario().Keys.Tenant, model.TenantLabel, "tenant"} {
			if tenant := cmp.Or(node, &model.Node{}).Labels[key]; tenant != "" {
				return key, tenant
			}
		}
		return "", ""
	}
	known := map[string]bool{"": true}
	for _, n := range was.Nodes(before) {
		_, tenant := tenantOf(n.Node)
		known[tenant] = true
	}
	return slices.ContainsFunc(is.Nodes(after), func(n sim.NodeCount) bool {
		key, tenant := tenantOf(n.Node)
		return !known[tenant] && !slices.ContainsFunc(before.Template().Shape.NodeRules, func(rule model.NodeRule) bool {
			return slices.ContainsFunc(slices.Concat(rule.AnyOf...), func(r model.Requirement) bool { return r.Key == key && selectsValues(r) })
		})
	})
}

// hasRule reports whether a template has a node rule that asks for the same as this one.
func hasRule(template *model.Template, rule *model.NodeRule) bool {
	return slices.ContainsFunc(template.Shape.NodeRules, func(other model.NodeRule) bool { return other.String() == rule.String() })
}
