package phrase

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/api"
)

// SkippedForWantOfNodes is said when check has files alone.
const SkippedForWantOfNodes = "The inputs hold no nodes, so the checks that need them were skipped; give a cluster with -c or --context."

// CheckHeadline sums check's findings up.
func CheckHeadline(c *api.Check) Toned {
	s := c.Summary
	var parts []string
	if s.Errors > 0 {
		parts = append(parts, count(s.Errors, "error"))
	}
	if s.Warnings > 0 {
		parts = append(parts, count(s.Warnings, "warning"))
	}
	if parts == nil && s.Workloads == 0 {
		return Headline(&c.Answer, noWorkloads+", so none was checked")
	}
	if parts == nil && c.Verdict == api.Bad {
		parts = append(parts, count(s.Notes, "note"))
	}
	found := cmp.Or(strings.Join(parts, " and "), "No errors or warnings") + " in " + count(s.Workloads, "workload")
	if s.Silenced > 0 {
		found += "; " + count(s.Silenced, "finding") + " silenced"
	}
	if c.Verdict == api.OK && s.Errors > 0 {
		found += "; --fail-on lets errors pass"
	}
	return Headline(&c.Answer, found)
}

// FindingsByAdvice groups the findings that have the same consequence and the same remedy.
func FindingsByAdvice(findings []*api.Finding) [][]*api.Finding {
	type advice struct{ id, consequence, remedy string }
	return GroupBy(findings, func(f *api.Finding) advice { return advice{f.ID, f.Consequence, f.Remedy} })
}
