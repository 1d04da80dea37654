package explain

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// DescribeHarm says how a workload is worse off, in words that follow its name.
func DescribeHarm(h compare.Harm) string {
	var parts []string
	replica := h.After.Workload.Words().Replica()
	was, now := h.Before.Worst, h.After.Worst
	switch {
	case h.Short > 0:
		parts = append(parts, "is then "+english.Count(now.Short, replica)+" short"+inSomeTrials(h)+upFrom(was.Short))
	case h.Down > 0:
		parts = append(parts, "then has "+english.Count(now.Down, replica)+" down"+upFrom(was.Down))
	case h.FitsLessOften:
		parts = append(parts, fmt.Sprintf("then fits in only %d of %d trials", h.After.FittedTrials, h.Trials))
	}
	switch {
	case h.Rejected > 0:
		parts = append(parts, "has "+english.Count(now.Rejected, replica)+" refused")
	case h.NewlyRefused:
		parts = append(parts, "is refused")
	}
	if h.NewlyStuck {
		parts = append(parts, "gets stuck in its rollout")
	}
	for _, fault := range h.Faults {
		parts = append(parts, "has "+english.Count(fault.Count, replica)+" "+FaultHeading(fault.Kind))
	}
	if h.WhyNoRestart != "" {
		parts = append(parts, "runs on, but could then start no new "+replica+": "+strings.TrimSuffix(h.WhyNoRestart, "."))
	}
	return strings.Join(parts, " and ")
}

func inSomeTrials(h compare.Harm) string {
	if h.After.Fit != sim.Sometimes {
		return ""
	}
	return fmt.Sprintf(" in %d of %d trials", h.Trials-h.After.FittedTrials, h.Trials)
}

func upFrom(before int) string {
	if before == 0 {
		return ""
	}
	return " (" + english.Number(before) + " before)"
}
