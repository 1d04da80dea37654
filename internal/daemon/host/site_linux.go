package host

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/daemon/serve"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/report"
)

// view is the last plan, which the loop has finished with.
type view struct {
	result  *sim.Result
	desired *desiredState
	holds   map[*workload]updateHold

	// Explaining a plan moves replicas about in it, so only one request at a time may.
	explaining sync.Mutex
	report     *report.Report
}

func (h *host) site() serve.Site {
	registry := prometheus.NewRegistry()
	registry.MustRegister(h)
	write := func(as func(*report.Report, io.Writer, *report.Live) error) func(io.Writer) error {
		return func(w io.Writer) error {
			var v *view
			var live *report.Live
			var facts verdict.Facts
			h.locked(func() {
				v = h.latest
				if v != nil {
					live, facts = h.live(v), h.facts(v)
				}
			})
			if v == nil {
				return errStarting
			}
			if h.contact != nil {
				live.Contact = h.contact.Status()
			}
			if live.Contact.Lost != nil {
				facts = facts.OutOfDate(live.Contact.Describe())
			}
			v.explaining.Lock()
			defer v.explaining.Unlock()
			if v.report == nil {
				v.report = report.New(v.result, v.result.Outcomes, v.desired.Wording)
				v.report.Diagnose()
			}
			return as(v.report.Judged(verdict.Judge(facts, h.Accepted), v.desired.Scenario.Refused), w, live)
		}
	}
	return serve.Site{Page: write((*report.Report).WriteLiveHTML), Plan: write((*report.Report).WriteLiveJSON), Metrics: registry, Ready: h.ready}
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

func (h *host) live(v *view) *report.Live {
	live := &report.Live{}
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
			live.Pressure = append(live.Pressure, report.LiveNode{Name: node.Name, Conditions: conditions})
		}
	}
	for _, r := range h.replicas {
		live.Replicas = append(live.Replicas, h.liveReplica(r))
	}
	slices.SortStableFunc(live.Replicas, func(a, b report.LiveReplica) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload), model.CompareNames(a.Name, b.Name))
	})
	for _, f := range h.state.History {
		live.Events = append(live.Events, report.LiveEvent{
			At: f.At.UTC().Format(time.RFC3339), Kind: f.Kind, Namespace: f.Owner.Namespace, Workload: f.Owner.Name, Replica: f.Replica,
			Container: f.Container, Node: f.Node, Resource: f.Resource, ExitCode: f.ExitCode, Message: f.Message,
		})
	}
	return live
}

func (h *host) liveReplica(r *replica) report.LiveReplica {
	w := h.desired.byOwner[r.Owner]
	live := report.LiveReplica{
		Name: r.Name, Namespace: r.Owner.Namespace, Workload: r.Owner.Name, Node: r.Node, Phase: string(r.Phase), Ready: r.ready(),
		Outdated: w == nil || h.outdated(r, w), Evicted: r.Evicted, QoS: r.QoS, Ports: slices.Clone(r.Published),
	}
	amounts := func(a spec.Amounts) report.LiveAmounts {
		return report.LiveAmounts{CPU: float64(a.CPU) / 1000, Memory: a.Memory}
	}
	for _, c := range r.Containers {
		container := report.LiveContainer{
			Name: c.Name, Init: c.Role == spec.Init, State: cmp.Or(string(c.Outcome), r.waiting[c.Name], "Waiting"), Restarts: c.Restarts,
			LastReason: c.LastReason, Requests: amounts(c.Resources.Requests), Limits: amounts(c.Resources.Limits),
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
			container.Use = &report.LiveAmounts{CPU: run.cores, Memory: run.sample.WorkingSet}
			container.ThrottledRatio = float64(run.sample.ThrottledPeriods) / float64(max(run.sample.Periods, 1))
		}
		live.Containers = append(live.Containers, container)
	}
	return live
}
