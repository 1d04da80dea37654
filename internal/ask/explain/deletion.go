package explain

import (
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// DescribeNodeDeletion says what deleting the dead Nodes would do for a workload. It is "" unless the workload waits for that.
func DescribeNodeDeletion(o *sim.Outcome) string {
	d := o.Whole().NodeDeletion
	switch {
	case d == nil || !o.HasProblem():
		return ""
	case d.Cures:
		return "It waits only for the dead Node to be deleted: every replacement then gets a node."
	case d.Evicts:
		return "Deleting the dead Node is not enough: a replacement then evicts a workload that has nowhere to go."
	case o.StrandedVolume() != nil:
		return english.Sentence("deleting the dead Node is not enough: only nodes that are down can reach %s", RuleName(o.StrandedVolume()))
	case d.Outcome.Pending > 0:
		return english.Sentence("deleting the dead Node is not enough: it then has %s with nowhere to go",
			english.Count(d.Outcome.Pending, "replica")) +
			" " + Diagnose(d.Plan, d.Outcome).Cause
	}
	return "Deleting the dead Node is not enough: the workload still does not run as it should."
}
