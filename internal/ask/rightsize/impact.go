package rightsize

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// Impact is what planning again with the recommended values shows.
type Impact struct {
	// After is nil if nothing that a plan can show would change.
	After *sim.Result
	// HasNodes is false where only admission could be checked.
	HasNodes bool
	// Resized are the outcomes of the workloads that change. Worse are those of any that fares worse than it did.
	Resized, Worse []*sim.Outcome
	// CPU, in millicores, and Memory are requested by all replicas of the workloads that change.
	CPU, Memory Total
}

// Total is an amount before and after.
type Total struct{ Before, After int64 }

// Freed is negative if more is needed.
func (t Total) Freed() int64 { return t.Before - t.After }

// Planned returns the workloads whose changes a plan can show.
func (r *Result) Planned() []*Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads), func(w *Workload) bool { return w.WhyNotPlannable != "" || len(w.Changes()) == 0 })
}

// Compare sets the Impact, from plans of the inputs as they are and with the Planned changes.
func (r *Result) Compare(before, after *sim.Result) {
	e := Impact{After: after, HasNodes: len(after.Cluster.Nodes()) > 0}
	for _, harm := range compare.Harms(before, after) {
		e.Worse = append(e.Worse, harm.After)
	}
	resized := map[note.Subject]bool{}
	for _, w := range r.Planned() {
		resized[w.Workload.Subject()] = true
	}
	for pair := range compare.Pairs(before, after) {
		was, now := pair.Before, pair.After
		if resized[now.Workload.Subject()] {
			e.Resized = append(e.Resized, now)
			replicas := int64(was.Desired)
			e.CPU.add(replicas, cpuOf(was), cpuOf(now))
			e.Memory.add(replicas, requestsOf(was).Of(model.Memory), requestsOf(now).Of(model.Memory))
		}
	}
	r.Impact = e
}

func (t *Total) add(replicas, before, after int64) {
	sum := func(total, each int64) int64 {
		return min(total+min(each, model.MaxAmount/max(replicas, 1))*replicas, model.MaxAmount)
	}
	t.Before, t.After = sum(t.Before, before), sum(t.After, after)
}

func requestsOf(o *sim.Outcome) model.Resources {
	switch w := o.Workload; {
	case w.Template != nil:
		return w.Template.Shape.Requests
	case len(w.Replicas) > 0:
		return w.Replicas[0].Template.Shape.Requests
	}
	return nil
}

func cpuOf(o *sim.Outcome) int64 {
	return int64(model.Millicores(requestsOf(o).Of))
}

// TookEffect reports whether a workload, read back from its edited documents, has the recommended values.
func (w *Workload) TookEffect(edited sizing.Target) bool {
	return slices.EqualFunc(w.Advice, edited.Containers, func(a *ContainerAdvice, c model.Container) bool {
		return sameSize(a.Final(), sizeOf(c))
	})
}
