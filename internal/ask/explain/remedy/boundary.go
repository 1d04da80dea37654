package remedy

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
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

func (pr *proposer) isBoundary(f *explain.FailedRule) bool {
	keys := pr.Result.Scenario().Keys
	return isBoundaryKey(keys, f.Taint.Key) || f.Rule != nil && isBoundaryRule(keys, f.Rule) || isDeviceBoundary(keys, f.Devices)
}

// restoreCouldCross reports whether going back to an earlier revision's rules could take a
// boundary away. The policy's own stay, whatever the revision says.
func (pr *proposer) restoreCouldCross(kinds []model.RuleKind) bool {
	return slices.ContainsFunc(pr.Rules, func(f *explain.FailedRule) bool {
		fromPolicy := f.Rule != nil && f.Rule.Origin.Boundary() && f.Source.Field == ""
		return pr.isBoundary(f) && !fromPolicy && slices.Contains(kinds, f.Kind)
	})
}
