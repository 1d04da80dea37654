package rightsize

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// chartPoints gives a week one point an hour.
const chartPoints = 168

// containerSizer works out the advice for one container.
type containerSizer struct {
	*ContainerAdvice
	Options
	workload *Workload
	settings *sizing.Settings
	history  *api.ContainerHistory
	oomKills oomKills
}

// amounts are the request and limit of one resource, in the model's units. 0 is none.
type amounts struct{ request, limit int64 }

var (
	resources = []model.Resource{model.CPU, model.Memory}
	titles    = map[model.Resource]string{model.CPU: "CPU", model.Memory: "memory"}
)

func (c *containerSizer) current(resource model.Resource) amounts {
	return amounts{sizing.AmountIn(c.Current.Requests, resource), sizing.AmountIn(c.Current.Limits, resource)}
}

// adjustedf notes why a value is not what the measured use alone would give.
func (c *containerSizer) adjustedf(format string, args ...any) {
	c.Adjusted = true
	c.notef(format, args...)
}

func (o Options) adviseContainer(w *Workload, given model.Container, recorded *api.WorkloadHistory) *ContainerAdvice {
	history := cmp.Or(recorded.Containers[given.Name], &api.ContainerHistory{})
	c := &containerSizer{
		ContainerAdvice: o.measure(given, history), Options: o, workload: w, settings: w.SettingsOf(given.Name),
		history: history, oomKills: oomKillsOf(w.Workload, given.Name, history),
	}
	c.Usage.OOMKills = c.oomKills.count
	for _, resource := range resources {
		if o.Scope.Has(resource) && w.Scope.Has(resource) {
			c.sized = append(c.sized, resource)
		}
	}
	if c.sized == nil {
		c.OptedOut = true
		c.notef("no recommendation: it has %s: %s", sizing.ScopeKey, w.Scope)
		return c.ContainerAdvice
	}
	if reason := c.whyNoRecommendation(recorded); reason != "" {
		c.notef("no recommendation: %s", reason)
		if c.oomKills.count > 0 {
			c.notef("it was OOM-killed, so it needs more memory than it had then")
		}
		return c.ContainerAdvice
	}

	values := c.Current
	c.requestsWithoutAutoscaler = map[model.Resource]int64{}
	for _, resource := range c.sized {
		size := c.sizeCPU
		if resource == model.Memory {
			size = c.sizeMemory
		}
		wanted := size()
		setAmount(&values.Requests, resource, wanted.request)
		setAmount(&values.Limits, resource, wanted.limit)
	}
	c.Recommended = &values
	o.noteWeakData(w.Workload, c.ContainerAdvice, history)
	return c.ContainerAdvice
}

// measure returns a ContainerAdvice with the container's use filled in, and no recommendation yet.
func (o Options) measure(given model.Container, history *api.ContainerHistory) *ContainerAdvice {
	steps, _, _ := history.CPU.Covered()
	a := &ContainerAdvice{
		Container: given.Name, Init: given.Init, Current: sizeOf(given),
		Usage: o.Rule.Measure(slices.Concat(slices.Collect(maps.Values(history.ReplicaCPU))...)),
		CPU:   history.CPU.Reduced(chartPoints), Memory: history.Memory.Reduced(chartPoints),
		Covered: min(time.Duration(steps)*o.Window.Step, o.Window.Length), Replicas: len(history.ReplicaCPU),
	}
	a.Usage.MemoryPeak = int64(min(history.Memory.Peak(), model.MaxAmount))
	a.Usage.MemoryGrowth = o.memoryGrowth(history)
	if history.Periods > 0 {
		a.Usage.ThrottledRatio = min(history.ThrottledPeriods/history.Periods, 1)
	}
	return a
}

// setAmount sets a quantity, or removes it for 0. One that does not change keeps its spelling.
func setAmount(q *api.CPUAndMemory, resource model.Resource, amount int64) {
	if sizing.AmountIn(*q, resource) == amount {
		return
	}
	text := ""
	if amount > 0 {
		text = resource.Format(amount)
	}
	if resource == model.CPU {
		q.CPU = text
	} else {
		q.Memory = text
	}
}

// floorOf returns the highest minimum request that the namespace, an autoscaler or the workload's owner sets.
func (c *containerSizer) floorOf(resource model.Resource) sizing.Bound {
	allowed := *c.settings.RangeOf(resource)
	if resource == model.CPU {
		allowed.RaiseMin(c.workload.Bounds.MinCPU)
	} else {
		allowed.RaiseMin(c.workload.Bounds.MinMemory)
	}
	return allowed.Min
}

// capRequest lowers a request to a VerticalPodAutoscaler's maximum. That does not bound the limit, which still covers the need.
func (c *containerSizer) capRequest(resource model.Resource, wanted amounts) amounts {
	most := c.settings.RangeOf(resource).Max
	if most.Value > 0 && wanted.request > most.Value {
		c.adjustedf("it needs a %s request of %s, but %s allows at most %s",
			titles[resource], resource.Format(wanted.request), most.By, resource.Format(most.Value))
		wanted.request = most.Value
	}
	return wanted
}
