// Package sizing holds the one rule that turns measured use into requests and limits.
package sizing

import (
	"fmt"
	"math"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Limits are those that the use was measured under, in cores and bytes. 0 is none, or unknown.
type Limits struct {
	CPU    float64
	Memory int64
	// PinnedDaily is set if the CPU limit held its use down for a part of the day that no percentile shows.
	PinnedDaily bool
}

// Rule has the figures of the rule. Shares are fractions of 1.
type Rule struct {
	// Percentile, from 0 to 100, of CPU use becomes the request.
	Percentile float64
	// Margin is added to the memory peak, and to a limit that hid the real need.
	Margin float64
	// MinCPU, in millicores, and MinMemory, in bytes, are the floors.
	MinCPU, MinMemory int64
	// Throttled is the share of periods from which throttling counts as high.
	Throttled float64
	// Pinned is the share of the CPU limit from which throttled use counts as held down by it.
	Pinned float64
}

// Default returns the rule that applies unless the user says otherwise.
func Default() Rule {
	return Rule{Percentile: 90, Margin: 0.25, MinCPU: 10, MinMemory: 32 << 20, Throttled: 0.25, Pinned: 0.9}
}

// Measure returns a Usage with the CPU figures of these rates, which are in cores. It sorts them.
func (r Rule) Measure(rates []float64) api.Usage {
	return api.Usage{CPUP90: Percentile(rates, 90), CPUP95: Percentile(rates, 95), CPUAtPercentile: Percentile(rates, r.Percentile)}
}

// FindsThrottled reports whether throttling counts as high. None at all never does, whatever the threshold.
func (r Rule) FindsThrottled(used api.Usage) bool {
	return used.ThrottledRatio > 0 && used.ThrottledRatio >= r.Throttled
}

// Recommendation is a CPU request in millicores, and one amount of bytes that is both
// the memory request and the memory limit. There is no CPU limit.
type Recommendation struct {
	CPU, Memory int64
	// Notes say where the rule departed from what was measured, and why.
	Notes []string
}

// Values returns the recommendation as a manifest would write it.
func (r Recommendation) Values() api.Size {
	memory := model.Memory.Format(r.Memory)
	return api.Size{Requests: api.CPUAndMemory{CPU: model.CPU.Format(r.CPU), Memory: memory}, Limits: api.CPUAndMemory{Memory: memory}}
}

// saturated is the share of a CPU limit at which use is the limit, however little of the time it is throttled.
const saturated = 0.99

// FindsPinned reports whether use, with a share of its periods throttled, was held down by a CPU limit.
func (r Rule) FindsPinned(cores, throttled, limit float64) bool {
	return limit > 0 && throttled > 0 && (throttled >= r.Throttled && cores >= r.Pinned*limit || cores >= saturated*limit)
}

// Recommend applies the rule.
func (r Rule) Recommend(used api.Usage, under Limits) Recommendation {
	var out Recommendation
	note := func(format string, args ...any) { out.Notes = append(out.Notes, fmt.Sprintf(format, args...)) }
	margin := Percent(r.Margin)

	cores, limit := used.CPUAtPercentile, model.CPU.Format(Millicores(under.CPU))
	throttled := r.FindsThrottled(used)
	if throttled {
		note("throttled in %s of CPU periods: the CPU limit is the likely cause of any latency", Percent(used.ThrottledRatio))
	}
	busy := used.CPUAtPercentile
	if throttled {
		busy = max(busy, used.CPUP95)
	}
	if under.PinnedDaily || r.FindsPinned(busy, used.ThrottledRatio, under.CPU) {
		cores = max(cores, under.CPU*(1+r.Margin))
		note("CPU use is pinned at the limit of %s, so the real need was never seen: the request is at least that limit plus %s", limit, margin)
	}
	out.CPU = max(RoundUp(model.CPU, Millicores(cores)), r.MinCPU)

	peak := used.MemoryPeak + used.MemoryGrowth
	if used.MemoryGrowth > 0 {
		note("its memory keeps growing, as in a leak: there is room for another window of that growth, which is %s",
			model.Memory.Readable(RoundUp(model.Memory, used.MemoryGrowth)))
	}
	switch kills := times(used.OOMKills); {
	case used.OOMKills == 0:
	case under.Memory > 0:
		peak = max(peak, under.Memory)
		note("OOM-killed %s at a limit of %s, so the real peak was never seen: memory is at least that limit plus %s, and may need more",
			kills, model.Memory.Readable(under.Memory), margin)
	default:
		note("OOM-killed %s with no known limit, so the real peak was never seen: it may need more memory than this", kills)
	}
	out.Memory = max(RoundUp(model.Memory, bounded(math.Ceil(float64(peak)*(1+r.Margin)))), r.MinMemory)
	return out
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}
