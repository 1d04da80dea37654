package explain

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// protectedKey reports whether a label or taint decides tenancy or residency, which no
// fix may change. One that only looks as if it did counts too, for clusters with no Policy.
func (s *analysis) protectedKey(key string) bool {
	keys := s.result.Scenario().Keys
	return key != "" && slices.Contains([]string{keys.Tenant, keys.Country, keys.Region}, key) ||
		slices.Contains([]string{"tenant", "country", "region"}, spelling.LastWord(key))
}

func (s *analysis) protected(o *failedRule) bool {
	return s.protectedKey(o.Taint.Key) || o.Rule != nil && (o.Rule.Origin.Boundary() ||
		slices.ContainsFunc(slices.Concat(o.Rule.AnyOf...), func(r model.Requirement) bool { return s.protectedKey(r.Key) }))
}

// restoreCouldCross reports whether going back to an earlier revision's rules could take a
// boundary away. The policy's own stay, whatever the revision says.
func (s *analysis) restoreCouldCross(kinds []model.RuleKind) bool {
	return slices.ContainsFunc(s.rules, func(o *failedRule) bool {
		fromPolicy := o.Rule != nil && o.Rule.Origin.Boundary() && o.Source.Field == ""
		return s.protected(o) && !fromPolicy && slices.Contains(kinds, o.Kind)
	})
}

// crossesBoundary reports whether a fix loosens the workload's residency or tenancy.
func crossesBoundary(was *sim.Result, before *sim.Outcome, is *sim.Result, after *sim.Outcome) bool {
	kept := func(rule model.NodeRule) bool {
		return slices.ContainsFunc(after.Template().Shape.NodeRules, func(other model.NodeRule) bool { return other.String() == rule.String() })
	}
	if slices.ContainsFunc(before.Template().Shape.NodeRules, func(rule model.NodeRule) bool { return rule.Origin.Boundary() && !kept(rule) }) {
		return true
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
