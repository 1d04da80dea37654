package cli

import (
	"errors"
	"time"

	prom "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
)

// ruleFlags say what history rightsize looks at, and how it turns that into sizes.
type ruleFlags struct {
	window, interval, minData prom.Duration
	until, only               string
	rule                      berth.SizingRule
	keepGuaranteed            bool
}

// duration is a flag that takes days and weeks, as Prometheus does.
type duration struct{ *prom.Duration }

func (duration) Type() string { return "duration" }

func (f *ruleFlags) register(command *cobra.Command) {
	f.window = prom.Duration(berth.DefaultWindow)
	f.interval = prom.Duration(berth.DefaultRateInterval)
	f.minData = prom.Duration(berth.DefaultMinData)
	set, rule := command.Flags(), berth.DefaultSizingRule()
	set.Var(duration{&f.window}, "window", "look back over this `DURATION`")
	set.Lookup("window").DefValue = "7d"
	set.StringVar(&f.until, "until", "", "end the window at this `TIME`, such as 2026-03-01T00:00:00Z (default now)")
	set.Var(duration{&f.interval}, "rate-interval",
		"measure CPU use over each `DURATION`, which must hold two scrapes; unless given, at most a sixth of the window")
	set.Var(duration{&f.minData}, "min-data", "recommend nothing on less data than this `DURATION`; unless given, at most half the window")
	set.Float64Var(&f.rule.Percentile, "percentile", rule.Percentile, "the `PERCENTILE` of CPU use that becomes the request")
	set.Float64Var(&f.rule.Margin, "margin", rule.Margin, "add this `PERCENT` to the memory peak, and to a limit that hid the real need")
	set.StringVar((*string)(&f.rule.MinCPU), "min-cpu", string(rule.MinCPU), "recommend no less CPU than this `QUANTITY`")
	set.StringVar((*string)(&f.rule.MinMemory), "min-memory", string(rule.MinMemory), "recommend no less memory than this `QUANTITY`")
	set.Float64Var(&f.rule.Throttled, "throttled", rule.Throttled, "count throttling as high from this `PERCENT` of CPU periods")
	set.Float64Var(&f.rule.Pinned, "pinned", rule.Pinned, "a throttled container that uses this `PERCENT` of its CPU limit may need more than it shows")
	set.StringVar(&f.only, "only", "", "change only this `RESOURCE`: cpu or memory")
	set.BoolVar(&f.keepGuaranteed, "keep-guaranteed", false, "give Guaranteed pods a CPU limit equal to their request, so that they stay so")
}

func (f *ruleFlags) options(command *cobra.Command) (o berth.RightsizeOptions, err error) {
	given := func(flag string, value prom.Duration) *time.Duration {
		if !command.Flags().Changed(flag) {
			return nil
		}
		return new(time.Duration(value))
	}
	o = berth.RightsizeOptions{
		Window: given("window", f.window), RateInterval: given("rate-interval", f.interval), MinData: given("min-data", f.minData),
		Rule: &f.rule, Only: f.only, KeepGuaranteed: f.keepGuaranteed,
	}
	if f.until == "" {
		return o, nil
	}
	o.Until, err = time.Parse(time.RFC3339, f.until)
	if err != nil {
		return o, errors.New("--until takes a time such as 2026-03-01T00:00:00Z")
	}
	return o, nil
}
