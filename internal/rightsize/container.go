package rightsize

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/sizing"
	"github.com/berth-scheduler/berth/internal/usage"
)

// chartPoints gives a week one point an hour.
const chartPoints = 168

func (o Options) adviseContainer(w *Workload, container model.Container, record *usage.Record) *Advice {
	history := cmp.Or(record.Containers[container.Name], &usage.History{})
	steps, _, _ := history.CPU.Covered()
	a := &Advice{
		Container: container.Name, Init: container.Init, Current: valuesOf(container),
		Usage: o.Rule.Measure(slices.Concat(slices.Collect(maps.Values(history.Rates))...)),
		CPU:   history.CPU.Reduced(chartPoints), Memory: history.Memory.Reduced(chartPoints),
		Covered: min(time.Duration(steps)*o.Window.Step, o.Window.Length), Replicas: len(history.Rates),
	}
	a.Usage.MemoryPeak = int64(min(history.Memory.Peak(), model.MaxAmount))
	if history.Periods > 0 {
		a.Usage.ThrottledRatio = min(history.Throttled/history.Periods, 1)
	}
	kills := killsOf(w.Workload, container.Name, history)
	a.Usage.OOMKills = kills.count
	if reason := o.withhold(w.Workload, a, history, record); reason != "" {
		if a.notef("no recommendation: %s", reason); kills.count > 0 {
			a.notef("it was OOM-killed, so it needs more memory than it had then")
		}
		return a
	}
	under := sizing.Limits{Memory: kills.limit}
	if kills.count > 0 && kills.limit == 0 {
		under.Memory = AmountIn(runningLimits(w.Workload, a), model.Memory)
	}
	recommendation := o.recommend(w.Workload, a, history, under)
	if a.Notes = recommendation.Notes; under.Memory != kills.limit {
		a.notef("Prometheus does not have the limit at the time of the kill, so today's is taken for it")
	}
	if kills.presumed {
		a.notef("Swarm records no reason for a kill; exit 137 under a memory limit is taken for an OOM kill")
	}
	a.Recommended = new(o.bound(w, a, recommendation, history.CPU.Peak()))
	o.noteWeaknesses(w.Workload, a, history)
	return a
}

// recommend tries each CPU limit that the replicas ran under, since any may have hidden the need.
func (o Options) recommend(w *model.Workload, a *Advice, history *usage.History, under sizing.Limits) (highest sizing.Recommendation) {
	limits := history.CPULimits
	if limits == nil {
		limits = []float64{float64(AmountIn(runningLimits(w, a), model.CPU)) / 1000}
	}
	for _, under.CPU = range slices.Backward(limits) {
		if r := o.Rule.Recommend(a.Usage, under); r.CPU > highest.CPU || highest.Memory == 0 {
			highest = r
		}
	}
	return highest
}

// runningLimits are those of a running replica, or failing that of the manifest.
func runningLimits(w *model.Workload, a *Advice) sizing.Quantities {
	for _, replica := range w.Replicas {
		for _, c := range replica.Template.Containers {
			if replica.Node != "" && c.Name == a.Container {
				return valuesOf(c).Limits
			}
		}
	}
	return a.Current.Limits
}

type kills struct {
	count int
	// limit is the highest at which one happened, or 0 if that is unknown.
	limit    int64
	presumed bool
}

// killsOf holds the statuses in the inputs against the server's account, which may be of the same kills.
func killsOf(w *model.Workload, container string, history *usage.History) kills {
	k := kills{limit: int64(min(history.KilledAt, model.MaxAmount))}
	for _, failure := range w.Failures {
		if failure.Container == container && slices.Contains([]model.FailureKind{model.OOMKilled, model.LikelyOOMKilled, model.NodeOutOfMemory}, failure.Kind) {
			limit, _ := model.LimitOf(failure.Containers, container, model.Memory)
			k.count, k.limit = k.count+1, max(k.limit, admit.AmountOf(model.Memory, limit))
			k.presumed = k.presumed || failure.Kind == model.LikelyOOMKilled && history.Kills == 0
		}
	}
	k.count = max(k.count, history.Kills)
	return k
}

// bound fits a recommendation to what the namespace and the user ask for. The peak is the highest rate, in cores.
func (o Options) bound(w *Workload, a *Advice, r sizing.Recommendation, peak float64) sizing.Values {
	bounds, cpu := w.Bounds, model.CPU.Format
	if least := bounds.MinCPU; r.CPU < least.Value {
		r.CPU = least.Value
		a.notef("the CPU request is raised to %s, the least that %s allows", cpu(r.CPU), least.By)
	}
	if least := bounds.MinMemory; r.Memory < least.Value {
		r.Memory = least.Value
		a.notef("memory is raised to %s, the least that %s allows", model.Memory.Format(r.Memory), least.By)
	}
	capped := func(limit int64) int64 {
		if most := bounds.MaxCPU.Value; most > 0 {
			limit = min(limit, most)
		}
		return max(limit, r.CPU)
	}
	busiest, limit := capped(sizing.RoundUp(model.CPU, sizing.Millicores(peak))), int64(0)
	switch {
	case o.KeepGuaranteed && w.QoS == guaranteed:
		r.CPU, limit = busiest, busiest
		a.notef("to stay Guaranteed its CPU request is also its limit, so it covers the highest rate seen; shorter bursts will be throttled")
	case bounds.CPULimitBy != "":
		roomy := sizing.RoundUp(model.CPU, sizing.Millicores(max(peak, float64(r.CPU)/1000)*(1+o.Rule.Margin)))
		limit = capped(max(roomy, AmountIn(a.Current.Limits, model.CPU)))
		if ratio := bounds.MaxRatio; ratio.Value > 0 {
			// A limit that is too low throttles. A request that is too high only costs.
			if needed := int64(math.Ceil(float64(busiest) * 1000 / float64(ratio.Value))); needed > r.CPU {
				r.CPU = min(sizing.RoundUp(model.CPU, needed), busiest)
				a.notef("the CPU request is raised to %s, so that a limit that covers its highest rate is within the ratio that %s allows", cpu(r.CPU), ratio.By)
			}
			most := int64(min(float64(r.CPU)*float64(ratio.Value)/1000, model.MaxAmount))
			// The server divides in floating point, so a ratio right at the bound can fail.
			if float64(most)/float64(r.CPU)*1000 > float64(ratio.Value) {
				most--
			}
			limit = max(min(limit, most), r.CPU)
		}
		a.notef("it has a CPU limit because of %s", bounds.CPULimitBy)
	}
	values := r.Values()
	if limit > 0 {
		values.Limits.CPU = cpu(limit)
	}
	return values
}
