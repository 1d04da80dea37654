package cli

import (
	"errors"
	"time"

	prom "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// ruleFlags are the figures of rightsize's rule. Shares are in per cent.
type ruleFlags struct {
	window, interval, minData             prom.Duration
	until, minCPU, minMemory, only        string
	percentile, margin, throttled, pinned float64
	keepGuaranteed                        bool
}

// duration is a flag that takes days and weeks, as Prometheus does.
type duration struct{ *prom.Duration }

func (duration) Type() string { return "duration" }

func (f *ruleFlags) register(command *cobra.Command) {
	const day = prom.Duration(24 * time.Hour)
	set, rule := command.Flags(), sizing.Default()
	f.window, f.interval, f.minData = 7*day, prom.Duration(5*time.Minute), day
	set.Var(duration{&f.window}, "window", "look back over this `DURATION`")
	set.Lookup("window").DefValue = "7d"
	set.StringVar(&f.until, "until", "", "end the window at this `TIME`, such as 2026-03-01T00:00:00Z (default now)")
	set.Var(duration{&f.interval}, "rate-interval", "measure CPU use over each `DURATION`, which must hold two scrapes; unless given, at most a sixth of the window")
	set.Var(duration{&f.minData}, "min-data", "recommend nothing on less data than this `DURATION`; unless given, at most half the window")
	set.Float64Var(&f.percentile, "percentile", rule.Percentile, "the `PERCENTILE` of CPU use that becomes the request")
	set.Float64Var(&f.margin, "margin", rule.Margin*100, "add this `PERCENT` to the memory peak, and to a limit that hid the real need")
	set.StringVar(&f.minCPU, "min-cpu", model.CPU.Format(rule.MinCPU), "recommend no less CPU than this `QUANTITY`")
	set.StringVar(&f.minMemory, "min-memory", model.Memory.Format(rule.MinMemory), "recommend no less memory than this `QUANTITY`")
	set.Float64Var(&f.throttled, "throttled", rule.Throttled*100, "throttling is high from this `PERCENT` of periods")
	set.Float64Var(&f.pinned, "pinned", rule.Pinned*100, "throttled use is pinned from this `PERCENT` of the CPU limit")
	set.StringVar(&f.only, "only", "", "change only this `RESOURCE`: cpu or memory")
	set.BoolVar(&f.keepGuaranteed, "keep-guaranteed", false, "give Guaranteed pods a CPU limit equal to their request, so that they stay so")
}

func (f *ruleFlags) options(command *cobra.Command) (o rightsize.Options, err error) {
	o.KeepGuaranteed, o.MinData = f.keepGuaranteed, time.Duration(f.minData)
	o.Scope = sizing.Scope(f.only)
	o.Rule = sizing.Rule{
		Percentile: f.percentile, Margin: f.margin / 100, Throttled: f.throttled / 100, Pinned: f.pinned / 100,
		MinCPU: model.CPU.Parse(f.minCPU), MinMemory: model.Memory.Parse(f.minMemory),
	}
	within := func(value, most float64) bool { return value >= 0 && value <= most }
	switch {
	case o.Scope != sizing.Both && o.Scope != sizing.CPUOnly && o.Scope != sizing.MemoryOnly:
		return o, errors.New("--only takes cpu or memory")
	case !within(f.percentile, 100) || f.percentile < 1:
		return o, errors.New("--percentile must be from 1 to 100")
	case !within(f.margin, 1000) || f.margin > 0 && f.margin < 1:
		return o, errors.New("--margin is in per cent: 0, or from 1 to 1000")
	case !within(f.throttled, 100) || !within(f.pinned, 100):
		return o, errors.New("--throttled and --pinned are in per cent, from 0 to 100")
	case o.Rule.MinCPU < 1 || o.Rule.MinCPU > 1e6:
		return o, errors.New("--min-cpu must be a quantity from 1m to 1000")
	case o.Rule.MinMemory < 1<<20:
		return o, errors.New("--min-memory must be a quantity of at least 1Mi")
	case !command.Flags().Changed("min-data"):
		o.MinData = min(o.MinData, time.Duration(f.window)/2)
	case f.minData > f.window:
		return o, errors.New("--min-data is longer than --window")
	}
	until := time.Now()
	if f.until != "" {
		until, err = time.Parse(time.RFC3339, f.until)
		if err != nil {
			return o, errors.New("--until takes a time such as 2026-03-01T00:00:00Z")
		}
	}
	window, interval := time.Duration(f.window), time.Duration(f.interval)
	if !command.Flags().Changed("rate-interval") {
		interval = max(min(interval, (window/6).Truncate(time.Second)), time.Second)
	}
	o.Window, err = rightsize.NewWindow(until, window, interval)
	return o, err
}
