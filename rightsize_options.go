package berth

import (
	"cmp"
	"errors"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// The defaults of [RightsizeOptions]. A shorter window has less data and a shorter interval.
const (
	DefaultWindow       = 7 * 24 * time.Hour
	DefaultRateInterval = 5 * time.Minute
	DefaultMinData      = 24 * time.Hour
)

// RightsizeOptions say what [Cluster.Rightsize] sizes, and from what. Only History is required.
type RightsizeOptions struct {
	Options
	History History
	// Names are the workloads to size. With none, those are the desired ones, or else the cluster's.
	Names []string
	// Window is how far to look back from Until, which is now by default.
	Window *time.Duration
	Until  time.Time
	// RateInterval is the time over which each CPU rate is measured. It must hold two scrapes.
	RateInterval *time.Duration
	// MinData is the least data on which anything is recommended.
	MinData *time.Duration
	// Rule is [DefaultSizingRule] if it is nil.
	Rule *SizingRule
	// Only limits the changes to "cpu" or to "memory".
	Only string
	// KeepGuaranteed gives Guaranteed pods a CPU limit equal to their request, so that they stay so.
	KeepGuaranteed bool
}

// SizingRule turns measured use into requests and limits. Shares are in per cent.
type SizingRule struct {
	// Percentile of CPU use becomes the request. Margin is added to the memory peak, and to a limit that hid the real need.
	Percentile, Margin float64
	// Throttling is high from Throttled per cent of periods. Throttled use is pinned from Pinned per cent of the CPU limit.
	Throttled, Pinned float64
	// Nothing below MinCPU and MinMemory is recommended.
	MinCPU, MinMemory api.Quantity
}

// DefaultSizingRule returns the command's rule.
func DefaultSizingRule() SizingRule {
	rule := sizing.Default()
	return SizingRule{
		Percentile: rule.Percentile, Margin: rule.Margin * 100, Throttled: rule.Throttled * 100, Pinned: rule.Pinned * 100,
		MinCPU: model.CPU.Quantity(rule.MinCPU), MinMemory: model.Memory.Quantity(rule.MinMemory),
	}
}

func (r SizingRule) resolve() (sizing.Rule, error) {
	rule := sizing.Rule{
		Percentile: r.Percentile, Margin: r.Margin / 100, Throttled: r.Throttled / 100, Pinned: r.Pinned / 100,
		MinCPU: model.CPU.Parse(string(r.MinCPU)), MinMemory: model.Memory.Parse(string(r.MinMemory)),
	}
	within := func(value, most float64) bool { return value >= 0 && value <= most }
	switch {
	case !within(r.Percentile, 100) || r.Percentile < 1:
		return rule, errors.New("--percentile must be from 1 to 100")
	case !within(r.Margin, 1000) || r.Margin > 0 && r.Margin < 1:
		return rule, errors.New("--margin is in per cent: 0, or from 1 to 1000")
	case !within(r.Throttled, 100) || !within(r.Pinned, 100):
		return rule, errors.New("--throttled and --pinned are in per cent, from 0 to 100")
	case rule.MinCPU < 1 || rule.MinCPU > 1e6:
		return rule, errors.New("--min-cpu must be a quantity from 1m to 1000")
	case rule.MinMemory < 1<<20:
		return rule, errors.New("--min-memory must be a quantity of at least 1Mi")
	}
	return rule, nil
}

// Validate reports a mistake that needs no cluster to be found.
func (o RightsizeOptions) Validate() error {
	_, err := o.resolve()
	return cmp.Or(o.Options.Validate(), err)
}

func (o RightsizeOptions) resolve() (options rightsize.Options, err error) {
	window := *cmp.Or(o.Window, new(DefaultWindow))
	interval := *cmp.Or(o.RateInterval, new(max(min(DefaultRateInterval, (window/6).Truncate(time.Second)), time.Second)))
	options = rightsize.Options{
		KeepGuaranteed: o.KeepGuaranteed, Scope: sizing.Scope(o.Only), MinData: *cmp.Or(o.MinData, new(min(DefaultMinData, window/2))),
	}
	if options.Scope != sizing.Both && options.Scope != sizing.CPUOnly && options.Scope != sizing.MemoryOnly {
		return options, errors.New("--only takes cpu or memory")
	}
	options.Rule, err = cmp.Or(o.Rule, new(DefaultSizingRule())).resolve()
	if err != nil {
		return options, err
	}
	if options.MinData > window {
		return options, errors.New("--min-data is longer than --window")
	}
	options.Window, err = rightsize.NewWindow(cmp.Or(o.Until, time.Now()), window, interval)
	return options, err
}
