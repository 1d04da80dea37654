package rightsize

import (
	"math"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
)

// memoryGrowth returns how far above the peak another window would take it.
func (o Options) memoryGrowth(history *prometheus.History) int64 {
	day, peak := o.stepsIn(24*time.Hour), history.Memory.Peak()
	reach := func(series prometheus.Series) float64 {
		return series.Peak() + sizing.Growth(series, day)*float64(o.Window.Steps)
	}
	highest := reach(history.Memory)
	_, _, last := history.Memory.Covered()
	for _, run := range history.Runs {
		// A larger replica or a deploy can hide one that grows. One that is younger than this shows only its daily cycle.
		if !run.EndedBefore(last) && 2*len(run.Values) >= 3*day {
			highest = max(highest, reach(run.Values))
		}
	}
	// Less than this is noise, and the margin covers it.
	const leastGrowth = 0.05
	if highest-peak <= leastGrowth*peak {
		return 0
	}
	return int64(min(highest-peak, model.MaxAmount))
}

func (c *container) sizeMemory() amounts {
	format, now := model.Memory.Format, c.current(model.Memory)
	need := c.recommendMemory()
	if least := c.heapNeed(); least > need {
		need = least
		c.holdf("memory is at least %s: its %s setting allows %s, and it needs some besides",
			format(need), c.settings.HeapBy, model.Memory.Readable(c.settings.Heap))
	}
	if least := c.withTmpfs(need); least > need {
		need = least
		c.holdf("memory is at least %s: its volumes in memory may hold %s", format(need), model.Memory.Readable(c.settings.Tmpfs))
	}
	if floor := c.floorOf(model.Memory); floor.Value > need {
		need = floor.Value
		c.notef("memory is raised to %s, the least that %s allows", format(need), floor.By)
	}

	wanted := amounts{need, need}
	if reason := c.keepsMemory(); reason != "" {
		kept := amounts{request: max(need, now.request)}
		if now.limit > 0 {
			kept.limit = max(need, now.limit)
		}
		if kept != wanted {
			c.holdf("memory is not cut: %s", reason)
		}
		wanted = kept
	}
	wanted = c.capRequest(model.Memory, wanted)
	wanted = c.keepScaling(model.Memory, wanted)
	return c.keepProportion(wanted)
}

func (c *container) recommendMemory() int64 {
	used := sizing.Usage{MemoryPeak: c.Usage.MemoryPeak, MemoryGrowth: c.Usage.MemoryGrowth}
	if c.kills.limit > 0 {
		used.OOMKills = c.kills.count
	}
	r := c.Rule.Recommend(used, sizing.Limits{Memory: c.kills.limit})
	c.Notes = append(c.Notes, r.Notes...)
	if c.kills.presumed {
		c.notef("Swarm records no reason for a kill; exit 137 under a memory limit is taken for an OOM kill")
	}
	if c.kills.count == 0 || c.kills.limit > 0 {
		return r.Memory
	}
	// To take today's limit for the one that killed it would add the margin again with each run.
	c.holdf("OOM-killed at a limit that is not on record, so the real peak was never seen: it gets the margin twice, and may need more")
	return max(r.Memory, c.withMargin(c.withMargin(used.MemoryPeak+used.MemoryGrowth)))
}

func (c *container) withMargin(bytes int64) int64 {
	return sizing.RoundUp(model.Memory, int64(min(math.Ceil(float64(bytes)*(1+c.Rule.Margin)), model.MaxAmount)))
}

// heapNeed is the memory that a full heap takes. A limit that holds the heap today is not raised for it.
func (c *container) heapNeed() int64 {
	heap := c.settings.Heap
	if heap == 0 {
		return 0
	}
	need := max(c.withMargin(heap), sizing.RoundUp(model.Memory, heap+c.settings.OffHeap))
	if c.current(model.Memory).limit >= heap {
		return c.withinLimit(need)
	}
	return need
}

// withTmpfs adds room for volumes in memory to fill up, as far as there is today.
func (c *container) withTmpfs(need int64) int64 {
	if c.settings.Tmpfs == 0 {
		return need
	}
	return c.withinLimit(sizing.RoundUp(model.Memory, need+c.settings.Tmpfs))
}

// withinLimit lowers a need to today's limit, unless an autoscaler moves that limit.
func (c *container) withinLimit(need int64) int64 {
	if limit := c.current(model.Memory).limit; limit > 0 && c.settings.LimitScaledBy == "" {
		return min(need, limit)
	}
	return need
}

// keepsMemory says why memory may be raised, but neither be cut nor get a limit that it lacks.
func (c *container) keepsMemory() string {
	switch {
	case c.kills.count > 0:
		return "it was OOM-killed"
	case c.settings.KeepsMemory != "":
		return c.settings.KeepsMemory
	case c.current(model.Memory) == amounts{}:
		// There is nothing to cut, and no limit can have hidden its peak.
		return ""
	}
	return c.unseenKills()
}

// keepProportion leaves the room above a request that a VerticalPodAutoscaler sets, as that aims below the peak.
func (c *container) keepProportion(wanted amounts) amounts {
	by, now := c.settings.LimitScaledBy, c.current(model.Memory)
	switch {
	case by == "" || wanted.limit == 0 || now.limit > 0 && now.limit <= now.request:
		return wanted
	case now.limit == 0 || now.request == 0:
		wanted.limit = 0
	case wanted.request == now.request:
		wanted.limit = max(wanted.limit, now.limit)
	default:
		limit := float64(wanted.request) * float64(now.limit) / float64(now.request)
		wanted.limit = max(wanted.limit, sizing.RoundUp(model.Memory, int64(min(limit, model.MaxAmount))))
	}
	c.notef("%s sets the memory limit in proportion to the request, so the room between them is kept", by)
	return wanted
}
