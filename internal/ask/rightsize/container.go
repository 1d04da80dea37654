package rightsize

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
)

// chartPoints gives a week one point an hour.
const chartPoints = 168

// container is one container while its advice is worked out.
type container struct {
	*Advice
	Options
	workload *Workload
	settings *sizing.Settings
	history  *prometheus.History
	kills    kills
}

// amounts are the request and limit of one resource, in the model's units. 0 is none.
type amounts struct{ request, limit int64 }

var (
	resources = []model.Resource{model.CPU, model.Memory}
	titles    = map[model.Resource]string{model.CPU: "CPU", model.Memory: "memory"}
)

func (c *container) current(resource model.Resource) amounts {
	return amounts{AmountIn(c.Current.Requests, resource), AmountIn(c.Current.Limits, resource)}
}

// holdf notes why a value is not what the measured use alone would give.
func (c *container) holdf(format string, args ...any) {
	c.Held = true
	c.notef(format, args...)
}

func (o Options) adviseContainer(w *Workload, given model.Container, record *prometheus.Record) *Advice {
	history := cmp.Or(record.Containers[given.Name], &prometheus.History{})
	c := &container{
		Advice: o.measure(given, history), Options: o, workload: w, settings: w.SettingsOf(given.Name),
		history: history, kills: killsOf(w.Workload, given.Name, history),
	}
	c.Usage.OOMKills = c.kills.count
	for _, resource := range resources {
		if o.Scope.Has(resource) && w.Scope.Has(resource) {
			c.sized = append(c.sized, resource)
		}
	}
	if c.sized == nil {
		c.OptedOut = true
		c.notef("no recommendation: it has %s: %s", sizing.ScopeKey, w.Scope)
		return c.Advice
	}
	if reason := c.withhold(record); reason != "" {
		c.notef("no recommendation: %s", reason)
		if c.kills.count > 0 {
			c.notef("it was OOM-killed, so it needs more memory than it had then")
		}
		return c.Advice
	}

	values := c.Current
	c.unscaled = map[model.Resource]int64{}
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
	o.noteWeaknesses(w.Workload, c.Advice, history)
	return c.Advice
}

func (o Options) measure(given model.Container, history *prometheus.History) *Advice {
	steps, _, _ := history.CPU.Covered()
	a := &Advice{
		Container: given.Name, Init: given.Init, Current: valuesOf(given),
		Usage: o.Rule.Measure(slices.Concat(slices.Collect(maps.Values(history.Rates))...)),
		CPU:   history.CPU.Reduced(chartPoints), Memory: history.Memory.Reduced(chartPoints),
		Covered: min(time.Duration(steps)*o.Window.Step, o.Window.Length), Replicas: len(history.Rates),
	}
	a.Usage.MemoryPeak = int64(min(history.Memory.Peak(), model.MaxAmount))
	a.Usage.MemoryGrowth = o.memoryGrowth(history)
	if history.Periods > 0 {
		a.Usage.ThrottledRatio = min(history.Throttled/history.Periods, 1)
	}
	return a
}

func (o Options) stepsIn(length time.Duration) int { return int(length / o.Window.Step) }

// setAmount keeps the spelling of an amount that does not change.
func setAmount(q *sizing.Quantities, resource model.Resource, amount int64) {
	if AmountIn(*q, resource) == amount {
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

// floorOf is the highest floor that the namespace, an autoscaler or the workload's owner sets.
func (c *container) floorOf(resource model.Resource) sizing.Bound {
	allowed := *c.settings.RangeOf(resource)
	if resource == model.CPU {
		allowed.RaiseMin(c.workload.Bounds.MinCPU)
	} else {
		allowed.RaiseMin(c.workload.Bounds.MinMemory)
	}
	return allowed.Min
}

// capRequest lowers a request to a VerticalPodAutoscaler's maximum. That does not bound the limit, which still covers the need.
func (c *container) capRequest(resource model.Resource, wanted amounts) amounts {
	most := c.settings.RangeOf(resource).Max
	if most.Value > 0 && wanted.request > most.Value {
		c.holdf("it needs a %s request of %s, but %s allows at most %s",
			titles[resource], resource.Format(wanted.request), most.By, resource.Format(most.Value))
		wanted.request = most.Value
	}
	return wanted
}
