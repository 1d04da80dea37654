package measure

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// Text is the report for people.
func Text(r *api.Run) string {
	var out strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&out, "  %-12s %s\n", name, fmt.Sprintf(format, args...))
	}
	cores := func(rate float64) string { return model.CPU.Format(sizing.Millicores(rate)) }
	fmt.Fprintf(&out, "berth: %s after %.1f s, as %s\n", ending(r), r.Seconds, r.QoS)
	row("CPU", "p90 %s, p95 %s%s", cores(r.Usage.CPUP90), cores(r.Usage.CPUP95), given(r.Current.Requests.CPU, r.Current.Limits.CPU))
	if r.Current.Limits.CPU != "" {
		row("Throttled", "in %s of periods (%d of %d)", sizing.Percent(r.Usage.ThrottledRatio), r.ThrottledPeriods, r.Periods)
	}
	row("Memory", "peak working set %s%s", model.Memory.Readable(r.Usage.MemoryPeak),
		given(r.Current.Requests.Memory, r.Current.Limits.Memory))
	if r.Usage.OOMKills > 0 && r.Reason != api.ExitOOMKilled {
		row("OOM kills", "%d among its child processes", r.Usage.OOMKills)
	}
	row("Recommended", "requests: {cpu: %s, memory: %s}, limits: {memory: %s}",
		r.Recommended.Requests.CPU, r.Recommended.Requests.Memory, r.Recommended.Limits.Memory)
	for _, note := range r.Notes {
		row("Note", "%s", note)
	}
	return out.String()
}

func ending(r *api.Run) string {
	switch {
	case r.Reason == api.ExitOOMKilled && r.ReachedMemoryLimit:
		return fmt.Sprintf("OOMKilled at its memory limit of %s (exit 137)", r.Current.Limits.Memory)
	case r.Reason == api.ExitOOMKilled:
		return "OOMKilled by a shortage of memory around it, and not by a limit of its own (exit 137)"
	case r.Signal == "SIGKILL":
		return "killed by SIGKILL, and not for lack of memory (exit 137)"
	case r.Signal != "":
		return fmt.Sprintf("ended by %s (exit %d)", r.Signal, r.ExitCode)
	case r.Reason == api.ExitCompleted:
		return "completed"
	}
	return fmt.Sprintf("failed with exit %d", r.ExitCode)
}

func given(request, limit string) string {
	switch {
	case limit != "":
		return fmt.Sprintf(" (request %s, limit %s)", request, limit)
	case request != "":
		return fmt.Sprintf(" (request %s, no limit)", request)
	}
	return ""
}
