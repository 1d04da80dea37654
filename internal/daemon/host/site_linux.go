package host

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/daemon/serve"
	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// view is the last plan, which the loop has finished with.
type view struct {
	result  *sim.Result
	desired *desiredState
	holds   map[*workload]updateHold
	// plan describes the result when it is first asked for. It has no verdict, since that changes between plans.
	plan func() *api.Plan
}

func newView(result *sim.Result, desired *desiredState, holds map[*workload]updateHold) *view {
	describe := func() *api.Plan {
		b := plan.Describe(result, result.Outcomes, desired.Scenario.Refused, desired.Wording)
		for at, w := range b.Plan.Workloads {
			if w.Stopped() {
				b.Diagnose(at)
			}
		}
		return b.Plan
	}
	return &view{result, desired, holds, sync.OnceValue(describe)}
}

func (h *host) site() serve.Site {
	registry := prometheus.NewRegistry()
	registry.MustRegister(h)
	return serve.Site{Plan: h.livePlan, Metrics: registry, Ready: h.ready}
}

func (h *host) livePlan() (*api.LivePlan, error) {
	var v *view
	var machine *api.Machine
	var facts verdict.Facts
	h.locked(func() {
		v = h.latest
		if v != nil {
			machine = h.live(v)
			facts = h.facts(v)
		}
	})
	if v == nil {
		return nil, errStarting
	}
	var status contact.Status
	if h.contact != nil {
		status = h.contact.Status()
	}
	if status.Lost != nil {
		facts = facts.OutOfDate(status.Describe())
	}
	judged := *v.plan()
	judged.Answer = verdict.Judge(facts, h.accepted).Answer("Plan")
	live := status.Live(&judged)
	live.Machine = machine
	return live, nil
}

var errStarting = errors.New("still starting")

func (h *host) ready() (err error) {
	h.locked(func() {
		if h.stopping {
			err = errors.New("stopping")
		} else if h.latest == nil {
			err = errStarting
		}
	})
	if err != nil || h.contact == nil {
		return err
	}
	if status := h.contact.Status(); status.Lost != nil {
		return errors.New(status.Describe())
	}
	return nil
}

func (h *host) live(v *view) *api.Machine {
	live := &api.Machine{}
	if h.brokenEdit != nil {
		live.Alerts = append(live.Alerts, "The files have changed and cannot be used, so all stays as it was: "+oneLine(h.brokenEdit))
	}
	for _, w := range v.desired.workloads {
		if held := v.holds[w]; held.reason != "" {
			live.Alerts = append(live.Alerts, w.String()+" "+held.message())
		}
	}
	live.Notices = v.desired.notices
	for _, node := range v.desired.Scenario.Nodes {
		if conditions := h.conditionsOf(node.Name); conditions != nil {
			live.Pressure = append(live.Pressure, api.NodeCondition{Node: node.Name, Conditions: conditions})
		}
	}
	for _, r := range h.replicas {
		live.Replicas = append(live.Replicas, h.liveReplica(r))
	}
	slices.SortStableFunc(live.Replicas, func(a, b api.LiveReplica) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload), english.CompareNames(a.Name, b.Name))
	})
	for _, f := range h.state.History {
		live.Events = append(live.Events, api.LiveEvent{
			At: f.At.UTC().Format(time.RFC3339), Kind: string(f.Kind), Namespace: f.Owner.Namespace, Workload: f.Owner.Name, Replica: f.Replica,
			Container: f.Container, Node: f.Node, Resource: string(f.Resource), ExitCode: f.ExitCode, Message: f.Message,
		})
	}
	return live
}

func (h *host) liveReplica(r *replica) api.LiveReplica {
	w := h.desired.byOwner[r.Owner]
	live := api.LiveReplica{
		Name: r.Name, Namespace: r.Owner.Namespace, Workload: r.Owner.Name, Node: r.Node, Phase: string(r.Phase), Ready: r.ready(),
		Outdated: w == nil || h.outdated(r, w), Evicted: r.Evicted, QoS: r.QoS, Ports: slices.Clone(r.Published),
	}
	amounts := func(a spec.Amounts) api.LiveAmounts {
		return api.LiveAmounts{CPU: float64(a.CPU) / 1000, Memory: a.Memory}
	}
	for _, c := range r.Containers {
		container := api.LiveContainer{
			Name: c.Name, Init: c.Role == spec.Init, State: cmp.Or(string(c.Outcome), r.waiting[c.Name], "Waiting"), Restarts: c.Restarts,
			LastReason: c.LastReason, Requests: amounts(c.Resources.Requests), Limits: amounts(c.Resources.Limits),
			CrashLooping: r.crashLooping(c),
		}
		switch {
		case c.Outcome != "":
		case r.Evicted:
			container.State, container.LastReason = state.Evicted, state.Evicted
		case r.finished():
			// One that berth stopped, or never started, has no outcome of its own.
			container.State = string(r.Phase)
		}
		if run := r.running[c.Name]; run != nil {
			container.State = string(state.Running)
			container.Use = &api.LiveAmounts{CPU: run.cores, Memory: run.sample.WorkingSet}
			container.ThrottledRatio = float64(run.sample.ThrottledPeriods) / float64(max(run.sample.Periods, 1))
		}
		live.Containers = append(live.Containers, container)
	}
	return live
}
