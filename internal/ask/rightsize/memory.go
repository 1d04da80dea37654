package rightsize

import (
	"math"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// memoryGrowth returns how far above its peak a container's memory would be after another window of the same growth.
func (o Options) memoryGrowth(history *api.ContainerHistory) int64 {
	day, peak := o.stepsIn(24*time.Hour), history.Memory.Peak()
	reach := func(series api.Series) float64 {
		return series.Peak() + sizing.Growth(series, day)*float64(o.Window.Steps)
	}
	highest := reach(history.Memory)
	_, _, last := history.Memory.Covered()
	for _, run := range history.ReplicaMemory {
		// A larger replica or a deploy can hide a replica that grows, so each is looked at by itself.
		// One with under a day and a half of data shows only its daily cycle.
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

func (c *containerSizer) sizeMemory() amounts {
	format, now := model.Memory.Format, c.current(model.Memory)
	need := c.recommendMemory()
	if least := c.heapNeed(); least > need {
		need = least
		c.adjustedf("memory is at least %s: its %s setting allows %s, and it needs some besides",
			format(need), c.settings.HeapBy, model.Memory.Readable(c.settings.Heap))
	}
	if least := c.withTmpfs(need); least > need {
		need = least
		c.adjustedf("memory is at least %s: its volumes in memory may hold %s", format(need), model.Memory.Readable(c.settings.Tmpfs))
	}
	if floor := c.floorOf(model.Memory); floor.Value > need {
		need = floor.Value
		c.notef("memory is raised to %s, the least that %s allows", format(need), floor.By)
	}

	wanted := amounts{need, need}
	if reason := c.whyMemoryIsNotCut(); reason != "" {
		kept := amounts{request: max(need, now.request)}
		if now.limit > 0 {
			kept.limit = max(need, now.limit)
		}
		if kept != wanted {
			c.adjustedf("memory is not cut: %s", reason)
		}
		wanted = kept
	}
	wanted = c.capRequest(model.Memory, wanted)
	wanted = c.keepScaling(model.Memory, wanted)
	return c.keepProportion(wanted)
}

func (c *containerSizer) recommendMemory() int64 {
	used := api.Usage{MemoryPeak: c.Usage.MemoryPeak, MemoryGrowth: c.Usage.MemoryGrowth}
	if c.oomKills.limit > 0 {
		used.OOMKills = c.oomKills.count
	}
	r := c.Rule.Recommend(used, sizing.Limits{Memory: c.oomKills.limit})
	c.Notes = append(c.Notes, r.Notes...)
	if c.oomKills.presumed {
		c.notef("Swarm records no reason for a kill; berth counts exit 137 under a memory limit as an OOM kill")
	}
	if c.oomKills.count == 0 || c.oomKills.limit > 0 {
		return r.Memory
	}
	// The current limit must not stand in for the one that killed it: each run of rightsize would then add the margin again.
	c.adjustedf("OOM-killed at a limit that is not on record, so the real peak was never seen: berth adds the margin twice, and may need more")
	return max(r.Memory, c.withMargin(c.withMargin(used.MemoryPeak+used.MemoryGrowth)))
}

func (c *containerSizer) withMargin(bytes int64) int64 {
	return sizing.RoundUp(model.Memory, int64(min(math.Ceil(float64(bytes)*(1+c.Rule.Margin)), model.MaxAmount)))
}

// heapNeed returns the memory that the runtime takes with a full heap. A limit that already holds the heap is not raised for it.
func (c *containerSizer) heapNeed() int64 {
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

// withTmpfs adds room for memory-backed volumes to fill up, but no more than the current limit gives.
func (c *containerSizer) withTmpfs(need int64) int64 {
	if c.settings.Tmpfs == 0 {
		return need
	}
	return c.withinLimit(sizing.RoundUp(model.Memory, need+c.settings.Tmpfs))
}

// withinLimit lowers a need to the current limit, unless an autoscaler moves that limit.
func (c *containerSizer) withinLimit(need int64) int64 {
	if limit := c.current(model.Memory).limit; limit > 0 && c.settings.LimitScaledBy == "" {
		return min(need, limit)
	}
	return need
}

// whyMemoryIsNotCut says why memory may only be raised, and may get no limit where it has none. It returns "" if it may be cut.
func (c *containerSizer) whyMemoryIsNotCut() string {
	switch {
	case c.oomKills.count > 0:
		return "it was OOM-killed"
	case c.settings.KeepsMemory != "":
		return c.settings.KeepsMemory
	case c.current(model.Memory) == amounts{}:
		// There is nothing to cut, and no limit can have hidden its peak.
		return ""
	}
	return c.whyOOMKillsMayBeHidden()
}

// keepProportion keeps the ratio of limit to request under a VerticalPodAutoscaler. That sets the request below the peak
// and scales the limit with it, so the room between the two is what covers the peak.
func (c *containerSizer) keepProportion(wanted amounts) amounts {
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
