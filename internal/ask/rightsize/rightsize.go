// Package rightsize recommends requests and limits from measured use, and says what applying them would do.
//
// The rule itself is in core/sizing. This package decides when the data is good enough to apply it, and when something
// else must come first: an OOM kill that hid the peak, a heap setting, an autoscaler, a LimitRange.
// It reads nothing itself: the caller fetches the history, and edits and plans the documents.
package rightsize

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Result is the advice for some workloads.
type Result struct {
	Options
	Server    string
	Workloads []*Workload
	// Impact is set by Compare.
	Impact Impact
	Notes  []note.Note
}

// Workload is the advice for one workload.
type Workload struct {
	sizing.Target
	Advice []*ContainerAdvice
	// MatchedByName is set if some pods were taken to be its own only because of their names.
	MatchedByName bool
	// NewQoS is its QoS class with the new values. It is empty on Swarm, which has no classes.
	NewQoS string
	// Notes concern all its containers.
	Notes []string
	// Command applies the new values to a workload that is in no file.
	Command string
	// crashLoop is the evidence that it keeps restarting, or is empty.
	crashLoop string
	// staysGuaranteed is set to give each container a CPU limit equal to its request.
	staysGuaranteed bool
}

// ContainerAdvice is the advice for one container.
type ContainerAdvice struct {
	Container string
	Init      bool
	Usage     api.Usage
	// CPU and Memory are for charts: the highest use of any replica in each part of the window.
	CPU, Memory api.Series
	// Covered is how much of the window has data, and Replicas how many replicas it is from.
	Covered  time.Duration
	Replicas int
	Current  api.Size
	// Recommended is nil if the data does not allow one. The first note then says why.
	Recommended *api.Size
	// Adjusted is set if a value is not what the measured use alone would give. A note then says why.
	Adjusted bool
	// OptedOut is set if its owner wants no advice.
	OptedOut bool
	Notes    []string
	// sized are the resources that the recommendation is about.
	sized []model.Resource
	// requestsWithoutAutoscaler holds the requests that it would get with no autoscaler.
	requestsWithoutAutoscaler map[model.Resource]int64
}

func (a *ContainerAdvice) notef(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

// Final returns the values that the container would end with.
func (a *ContainerAdvice) Final() api.Size {
	if a.Recommended == nil {
		return a.Current
	}
	return *a.Recommended
}

// Changes reports whether the recommendation differs from what it has.
func (a *ContainerAdvice) Changes() bool { return !sameSize(a.Current, a.Final()) }

// Changes lists the new values of the containers that get any.
func (w *Workload) Changes() (changes []sizing.Change) {
	for _, advice := range w.Advice {
		if advice.Changes() {
			changes = append(changes, sizing.Change{Container: advice.Container, Values: *advice.Recommended, Resources: advice.sized})
		}
	}
	return changes
}

// New starts a result for some workloads. Its Queries then say what history is needed, and Advise takes each answer.
func New(targets []sizing.Target, options Options) (*Result, error) {
	result := &Result{Options: options}
	for _, target := range targets {
		if target.Err != nil {
			return nil, target.Err
		}
		if len(target.Containers) > 0 {
			result.Workloads = append(result.Workloads, &Workload{Target: target})
		}
	}
	return result, nil
}

// advise fills in a workload's Advice, NewQoS and Notes.
func (o Options) advise(w *Workload, recorded *api.WorkloadHistory) {
	w.MatchedByName = recorded.MatchedByName
	if len(w.Autoscalers) == 0 {
		// The inputs may hold a workload without its autoscaler.
		for _, a := range recorded.Autoscalers {
			scaler := sizing.Autoscaler{Name: a.Name, Resource: model.Resource(a.Resource), Utilization: a.Utilization, Amount: a.Amount}
			w.Autoscalers = append(w.Autoscalers, scaler)
		}
	}
	notInManifest := maps.Clone(recorded.Containers)
	maps.DeleteFunc(notInManifest, func(_ string, h *api.ContainerHistory) bool { return h.CPU == nil && h.Memory == nil })
	w.crashLoop = o.findCrashLoop(w.Workload, recorded)
	w.staysGuaranteed = o.wantsGuaranteed(w)
	finals := o.adviseContainers(w, recorded)
	if w.staysGuaranteed && !w.HasPodResources && sizing.QoSOf(finals) != sizing.Guaranteed {
		w.Notes = append(w.Notes, "it cannot stay Guaranteed, since it needs a limit above the request that its autoscaler allows")
		w.staysGuaranteed = false
		finals = o.adviseContainers(w, recorded)
	}
	for _, container := range w.Containers {
		delete(notInManifest, container.Name)
	}
	if len(notInManifest) > 0 {
		w.Notes = append(w.Notes, "its pods also ran "+english.Abridge(slices.Sorted(maps.Keys(notInManifest)), 4)+
			", which its manifest does not have: an injected or former container gets no recommendation")
	}
	o.suggestAutoscalerTargets(w, slices.Collect(maps.Keys(notInManifest)))
	w.NewQoS = w.QoS
	if len(w.Changes()) == 0 {
		return
	}
	if w.HasPodResources {
		w.Notes = append(w.Notes, "the pod has requests or limits of its own in spec.resources, which are left as they are")
	} else if !o.Behaviour.SingleContainer {
		w.NewQoS = sizing.QoSOf(finals)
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
func (o Options) adviseContainers(w *Workload, recorded *api.WorkloadHistory) (finals []api.Size) {
	w.Advice = nil
	for _, container := range w.Containers {
		advice := o.adviseContainer(w, container, recorded)
		w.Advice = append(w.Advice, advice)
		finals = append(finals, advice.Final())
	}
	return finals
}

func sizeOf(c model.Container) api.Size {
	pick := func(all []model.Quantity) (q api.CPUAndMemory) {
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
	return api.Size{Requests: pick(c.Requests), Limits: pick(c.Limits)}
}

func sameSize(a, b api.Size) bool {
	return !slices.ContainsFunc(resources, func(r model.Resource) bool {
		return sizing.AmountIn(a.Requests, r) != sizing.AmountIn(b.Requests, r) ||
			sizing.AmountIn(a.Limits, r) != sizing.AmountIn(b.Limits, r)
	})
}
