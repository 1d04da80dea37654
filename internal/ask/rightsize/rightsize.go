// Package rightsize recommends requests and limits from measured use, and says what applying them would do.
package rightsize

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Options are the user's choices.
type Options struct {
	Rule   sizing.Rule
	Window prometheus.Window
	// MinData is how much of the window must have data.
	MinData time.Duration
	// KeepGuaranteed gives a pod of that class a CPU limit, so that it stays so.
	KeepGuaranteed bool
	// Scope limits the run to one resource.
	Scope sizing.Scope
}

// Result is the advice for some workloads.
type Result struct {
	Options
	Server    string
	Workloads []*Workload
	// Effect is set by Compare.
	Effect Effect
	Notes  []note.Note
}

// Workload is the advice for one workload.
type Workload struct {
	sizing.Target
	Advice []*Advice
	// ByName is set if some of its pods were known only by their names.
	ByName bool
	// NewQoS is empty where the orchestrator has no classes.
	NewQoS string
	// Notes concern all its containers.
	Notes   []string
	Command string
	// crashLoop says what shows that it keeps restarting, if it does.
	crashLoop string
	// staysGuaranteed gives each container a CPU limit equal to its request.
	staysGuaranteed bool
}

// Advice is that for one container.
type Advice struct {
	Container string
	Init      bool
	Usage     sizing.Usage
	// CPU and Memory are for charts: the highest use of any replica in each part of the window.
	CPU, Memory prometheus.Series
	// Covered is how much of the window has data, and Replicas how many replicas it is from.
	Covered  time.Duration
	Replicas int
	Current  sizing.Values
	// Recommended is nil if the data does not allow one. The first note then says why.
	Recommended *sizing.Values
	// Held is set if a value is not what its use alone would give, and OptedOut if its owner wants no advice.
	Held, OptedOut bool
	Notes          []string
	// sized are the resources that the recommendation is about.
	sized []model.Resource
	// unscaled holds the requests that it would get with no autoscaler.
	unscaled map[model.Resource]int64
}

func (a *Advice) notef(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

// Outcome returns the values that the container would end with.
func (a *Advice) Outcome() sizing.Values {
	if a.Recommended == nil {
		return a.Current
	}
	return *a.Recommended
}

// Changes reports whether the recommendation differs from what it has.
func (a *Advice) Changes() bool { return !sameValues(a.Current, a.Outcome()) }

// Changes returns those that the workload's containers need.
func (w *Workload) Changes() (changes []sizing.Change) {
	for _, advice := range w.Advice {
		if advice.Changes() {
			changes = append(changes, sizing.Change{Container: advice.Container, Values: *advice.Recommended, Resources: advice.sized})
		}
	}
	return changes
}

// Advise reads the use of some workloads, a namespace at a time. All is every workload in the inputs.
func Advise(ctx context.Context, client *prometheus.Client, targets []sizing.Target, all []*model.Workload, options Options) (*Result, error) {
	result := &Result{Options: options, Server: client.String()}
	neighbours, wanted := map[string][]*model.Workload{}, map[string][]*Workload{}
	for _, w := range all {
		neighbours[w.Namespace] = append(neighbours[w.Namespace], w)
	}
	for _, target := range targets {
		if target.Fault != nil {
			return nil, target.Fault
		}
		if w := (&Workload{Target: target}); len(target.Containers) > 0 {
			result.Workloads, wanted[target.Workload.Namespace] = append(result.Workloads, w), append(wanted[target.Workload.Namespace], w)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(wanted)) {
		request := prometheus.Request{Window: options.Window, All: neighbours[namespace]}
		for _, w := range wanted[namespace] {
			request.Wanted = append(request.Wanted, w.Workload)
			for _, container := range w.Containers {
				if w.SettingsOf(container.Name).Probe != sizing.NoProbe {
					request.Starts = append(request.Starts, container.Name)
				}
			}
		}
		records, err := client.Read(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, w := range wanted[namespace] {
			options.advise(w, records[w.Workload])
		}
	}
	return result, nil
}

func (o Options) advise(w *Workload, record *prometheus.Record) {
	w.ByName = record.ByName
	if len(w.Autoscalers) == 0 {
		w.Autoscalers = record.Autoscalers
	}
	unclaimed := maps.Clone(record.Containers)
	maps.DeleteFunc(unclaimed, func(_ string, history *prometheus.History) bool { return history.CPU == nil && history.Memory == nil })
	w.crashLoop = o.findCrashLoop(w.Workload, record)
	w.staysGuaranteed = o.wantsGuaranteed(w)
	outcomes := o.adviseContainers(w, record)
	if w.staysGuaranteed && !w.Shared && sizing.QoSOf(outcomes) != sizing.Guaranteed {
		w.Notes = append(w.Notes, "it cannot stay Guaranteed, since it needs a limit above the request that its autoscaler allows")
		w.staysGuaranteed = false
		outcomes = o.adviseContainers(w, record)
	}
	for _, container := range w.Containers {
		delete(unclaimed, container.Name)
	}
	if len(unclaimed) > 0 {
		w.Notes = append(w.Notes, "its pods also ran "+english.Abridge(slices.Sorted(maps.Keys(unclaimed)), 4)+
			", which its manifest does not have: an injected or former container gets no recommendation")
	}
	o.offerTargets(w, slices.Collect(maps.Keys(unclaimed)))
	w.NewQoS = w.QoS
	if len(w.Changes()) == 0 {
		return
	}
	if w.Shared {
		w.Notes = append(w.Notes, "the pod has requests or limits of its own in spec.resources, which are left as they are")
	} else if w.QoS != "" {
		w.NewQoS = sizing.QoSOf(outcomes)
	}
	if w.NewQoS != w.QoS {
		note := "its QoS class changes from " + w.QoS + " to " + w.NewQoS
		if w.QoS == sizing.Guaranteed && !o.wantsGuaranteed(w) {
			note += ", as its limits no longer equal its requests; --keep-guaranteed prevents that"
		}
		w.Notes = append(w.Notes, note)
	}
}

// adviseContainers sets a workload's Advice, and returns the values that its containers would end with.
func (o Options) adviseContainers(w *Workload, record *prometheus.Record) (outcomes []sizing.Values) {
	w.Advice = nil
	for _, container := range w.Containers {
		advice := o.adviseContainer(w, container, record)
		w.Advice = append(w.Advice, advice)
		outcomes = append(outcomes, advice.Outcome())
	}
	return outcomes
}

func valuesOf(c model.Container) sizing.Values {
	pick := func(all []model.Quantity) (q sizing.Quantities) {
		for _, quantity := range all {
			switch quantity.Resource {
			case model.CPU:
				q.CPU = quantity.Text
			case model.Memory:
				q.Memory = quantity.Text
			}
		}
		return q
	}
	return sizing.Values{Requests: pick(c.Requests), Limits: pick(c.Limits)}
}

// AmountIn returns one of two quantities in the model's units, or 0 if it is not set.
func AmountIn(q sizing.Quantities, resource model.Resource) int64 {
	return resource.Parse(q.Of(resource))
}

func sameValues(a, b sizing.Values) bool {
	return !slices.ContainsFunc(resources, func(r model.Resource) bool {
		return AmountIn(a.Requests, r) != AmountIn(b.Requests, r) || AmountIn(a.Limits, r) != AmountIn(b.Limits, r)
	})
}
