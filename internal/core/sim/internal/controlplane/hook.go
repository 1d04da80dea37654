package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Deploy plays the deploy, with its hooks before and after it.
func (t *Trial) Deploy() {
	t.admitAll(model.HooksBefore)
	t.runHooks(func(hook model.Hook) bool { return hook.Before })
	t.SettleWithNewNodes(model.Deploying)
	if t.admitAll(model.HooksAfter) {
		t.Settle()
	}
	if t.runHooks(func(hook model.Hook) bool { return hook.After }) {
		t.Settle()
	}
}

// runHooks runs the hooks of one phase, and reports whether there were any. One that has failed does not run again.
func (t *Trial) runHooks(inPhase func(model.Hook) bool) (ran bool) {
	if !t.Base.hasHooks {
		return false
	}
	for position, ws := range t.Workloads {
		if earlier := t.hookRuns[position]; inPhase(ws.Original.Hook) && (earlier == nil || earlier.completed()) {
			t.hookRuns[position], ran = t.runHook(ws.Original, position), true
		}
	}
	return ran
}

// runHook gives a hook the cluster to itself, and then ends it. What it returns is no part of the trial any more.
func (t *Trial) runHook(w *model.Workload, position int) *WorkloadState {
	// The last run's replicas are deleted first. The trial's own state of the hook has done that.
	fresh := *w
	fresh.Replicas = slices.DeleteFunc(slices.Clone(w.Replicas), func(r model.Replica) bool { return !r.New })
	fresh.Revisions = nil
	ws := &WorkloadState{}
	ws.start(t, &fresh, position)
	ws.Original = w

	others, unscaled := t.active, t.unscaled
	t.active, t.unscaled = []*WorkloadState{ws}, nil
	t.Settle()
	t.active, t.unscaled = others, unscaled

	// Its outcome is read later, and must show the cluster and the quotas as the hook found them.
	then := *t
	then.Quotas = budget.NewLedger(t.Quotas)
	for _, rep := range ws.Replicas {
		if rep.pending() {
			rep.Before = t.Cluster.Mark()
		}
	}
	for _, rep := range ws.Replicas {
		rep.release()
	}
	ws.Trial = &then
	return ws
}

func (ws *WorkloadState) completed() bool {
	return ws.Refused == nil && !slices.ContainsFunc(ws.Replicas, func(rep *Replica) bool { return rep.alive() && !rep.Ready })
}

// Reported returns the state that stands for one of the scenario's workloads in a result. For a hook, that is its last run.
func (t *Trial) Reported(position int) *WorkloadState {
	if run := t.hookRuns[position]; run != nil {
		return run
	}
	return t.Workloads[position]
}

// startHook starts the trial's own state of a hook. It deletes the replicas that are left of an earlier run, and makes none.
func (ws *WorkloadState) startHook(t *Trial, hook *model.Workload, position int) {
	for i := range hook.Replicas {
		if listed := &hook.Replicas[i]; !listed.New {
			t.ReplicaFrom(&WorkloadState{Trial: t}, listed).release()
		}
	}
	ws.start(t, &model.Workload{Kind: hook.Kind, Namespace: hook.Namespace, Name: hook.Name, Recovery: model.Abandons}, position)
	ws.Original, ws.untouched = hook, false
}
