package prove

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// crossesBoundary reports whether a fix loosens the workload's residency or tenancy.
func crossesBoundary(was *sim.Result, before *sim.Outcome, is *sim.Result, after *sim.Outcome) bool {
	for _, rule := range before.Template().Shape.NodeRules {
		if rule.Origin.Boundary() && !after.Template().Shape.HasNodeRule(&rule) {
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
			return slices.ContainsFunc(slices.Concat(rule.AnyOf...),
				func(r model.Requirement) bool { return r.Key == key && explain.SelectsValues(r) })
		})
	})
}
