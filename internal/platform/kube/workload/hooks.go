package workload

import (
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// applyHook gives a Helm hook its phases, or stops it if this deploy does not run it.
func (b *builder) applyHook(w *model.Workload) {
	// One machine starts everything at once.
	if !w.Intended || b.store.WithoutAPIServer {
		return
	}
	obj, _ := b.store.Manifests.Get(object.IDOfWorkload(w))
	if obj.Helm.Events == nil {
		return
	}
	phases := b.store.PhasesOf(obj)
	switch {
	case !phases.Runs():
		b.stopHook(w, obj.Helm.Events)
	case w.Kind == object.Job || w.Kind == object.Pod:
		// Helm waits only for these. A hook of another kind goes on running.
		w.Hook = phases
	}
}

// stopHook leaves only the replicas that the cluster has.
func (b *builder) stopHook(w *model.Workload, events []string) {
	var existing []model.Replica
	for _, replica := range w.Replicas {
		if !replica.New {
			replica.Outdated, replica.Revision = false, 0
			existing = append(existing, replica)
		}
	}
	*w = model.Workload{
		Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Source: w.Source, Intended: true,
		Replicas: existing, Recovery: w.Recovery, Owner: w.Owner,
	}
	w.Desired = w.Active()
	if w.Desired == 0 {
		cause := "It is a Helm hook for " + strings.Join(events, " and ") + ", so this deploy does not run it."
		w.Halt = &model.Halt{State: "hook, not run", Cause: cause, Routine: true}
	}
}
