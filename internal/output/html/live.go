package html

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

const mostLiveEvents = 20

// liveView is the part of the page that only up has.
type liveView struct {
	Rows   []useRow
	Events []api.LiveEvent
}

// useRow is one container.
type useRow struct {
	Key                           string
	Replica, Container, Node, QoS string
	Tone                          phrase.Tone
	State, History                string
	CPU, Memory                   *useGauge
}

// useGauge draws use against request and limit. Its figures are percentages of its width.
type useGauge struct {
	Tone                 phrase.Tone
	Text, Bounds, Remark string
	Use, Request, Limit  float64
}

// Live writes the page of a command that keeps running.
func Live(w io.Writer, live *api.LivePlan) error {
	var view *planPage
	if live.Machine != nil {
		view = machinePage(live)
	} else {
		view = schedulerPage(live)
	}
	if live.Server != "" {
		view.Context += " Last contact with " + live.Server + ": " + english.Time(live.LastContact) + "."
	}
	if live.Stale {
		view.Headline.Text = "This page is stale: it shows what berth last knew"
	}
	view.Refreshes = true
	return view.write(w)
}

func schedulerPage(live *api.LivePlan) *planPage {
	view := Invocation{}.newPlanPage("schedule", live.Plan, phrase.HasProblem)
	view.Context = live.Role
	if len(live.Workloads) == 0 {
		view.Headline = phrase.Headline(&live.Answer, "There are no pods")
	}
	for i := range view.Cards {
		view.Cards[i].FixNote = "berth why, run against this cluster, looks for fixes and proves them."
	}
	return view
}

// failing tells a workload that is in trouble from one whose replicas are starting in turn.
func failing(w *api.Workload) bool { return w.Stopped() || len(w.Faults) > 0 }

// machinePage is the plan's page, with what each container uses.
func machinePage(live *api.LivePlan) *planPage {
	view := Invocation{}.newPlanPage("up", live.Plan, failing)
	for i := range view.Cards {
		c := &view.Cards[i]
		if c.first.Stopped() {
			c.FixNote = "It starts by itself once the files let it. For fixes, run berth why on them."
		}
		c.Story = slices.DeleteFunc(c.Story, func(line string) bool { return line == c.first.Stall })
		c.StallCommand = ""
		c.Stuck = ""
	}
	// An update that is stuck was planned with a strategy that loses nothing, and not as written. An alert tells of it.
	view.Rollouts = nil
	view.Alerts = slices.Concat(live.Alerts, view.Alerts)
	view.Warnings = slices.Concat(live.Notices, view.Warnings)
	for _, node := range live.Pressure {
		conditions := strings.Join(node.Conditions, " and ")
		view.Alerts = append(view.Alerts, fmt.Sprintf("Node %s has %s, and takes no new replicas.", node.Node, conditions))
	}
	view.Live = &liveView{
		Rows:   firstRows(view, useRows(live.Replicas), "more container"),
		Events: slices.Clone(live.Events[max(0, len(live.Events)-mostLiveEvents):]),
	}
	slices.Reverse(view.Live.Events)
	view.markUnready(live.Replicas)
	view.Context = "Live, on one machine."
	ready := len(phrase.Those(live.Replicas, func(r api.LiveReplica) bool { return r.Ready }))
	started := len(phrase.Those(live.Replicas, func(r api.LiveReplica) bool { return r.Phase == "Running" }))
	crashing := len(phrase.Those(live.Replicas, crashLooping))
	view.Figures = slices.Insert(view.Figures, 1, figure{number(ready), "ready", phrase.Neutral})
	switch {
	case slices.ContainsFunc(live.Workloads, failing), len(live.Refused) > 0, len(live.Workloads) == 0:
	case live.Verdict == api.Bad:
		view.Headline.Text = count(ready, "replica") + " running, and an update that cannot be placed"
	case crashing > 0:
		view.Headline.Text = fmt.Sprintf("%s of %s crash-looping", number(crashing), count(started, "replica"))
	case ready < started || phrase.AnyProblem(live.Plan):
		view.Headline.Text = fmt.Sprintf("%s of %s ready", number(ready), count(started+live.Summary.Held, "replica"))
	default:
		view.Headline = phrase.Headline(&live.Answer, count(ready, "replica")+" running")
	}
	return view
}

func crashLooping(r api.LiveReplica) bool {
	return slices.ContainsFunc(r.Containers, func(c api.LiveContainer) bool { return c.CrashLooping })
}

// markUnready adds to the map what the plan does not know: that a replica has a node does not mean that it runs.
func (view *planPage) markUnready(replicas []api.LiveReplica) {
	for at, w := range view.plan.Cluster.Workloads {
		own := phrase.Those(replicas, func(r api.LiveReplica) bool { return r.Namespace == w.Namespace && r.Workload == w.Name })
		crashing := len(phrase.Those(own, crashLooping))
		unready := len(phrase.Those(own, func(r api.LiveReplica) bool { return r.Phase == "Running" && !r.Ready }))
		drawn := &view.drawn.Workloads[at]
		switch {
		case crashing > 0:
			drawn.Tone = phrase.Bad
			drawn.Status += "; " + number(crashing) + " crash-looping"
		case unready > 0:
			drawn.Status += "; " + number(unready) + " not ready"
			if drawn.Tone == phrase.Good {
				drawn.Tone = phrase.Doubt
			}
		}
	}
}

func useRows(replicas []api.LiveReplica) (rows []useRow) {
	for _, replica := range replicas {
		for _, c := range replica.Containers {
			if replica.Node != "" && (!c.Init || c.State != "Succeeded") {
				rows = append(rows, useRowOf(&replica, &c))
			}
		}
	}
	return rows
}

func useRowOf(replica *api.LiveReplica, c *api.LiveContainer) useRow {
	name := api.Object{Namespace: replica.Namespace, Name: replica.Name}
	row := useRow{Replica: name.Path(), Node: replica.Node, QoS: replica.QoS, Tone: phrase.Bad, State: c.State}
	row.Key = anchor(row.Replica, c.Name)
	if len(replica.Containers) > 1 {
		row.Container = c.Name
	}
	switch {
	case replica.Phase == "Terminating":
		row.Tone = phrase.Doubt
		row.State = "Stopping"
	case c.CrashLooping && c.State == "Running":
		row.State = "Crash-looping"
	case c.State == "Succeeded" || c.State == "Running" && replica.Ready:
		row.Tone = phrase.Good
	case c.State == "Running":
		row.Tone = phrase.Doubt
		row.State = "Not ready"
	case c.State == "Waiting":
		row.Tone = phrase.Doubt
	}
	if c.Restarts > 0 {
		row.History = count(c.Restarts, "restart") + ", last " + c.LastReason
	}
	if c.Use == nil {
		return row
	}
	millis := func(cores float64) int64 { return int64(math.Round(cores * 1000)) }
	row.CPU = gaugeOf(quantity.Millicores, millis(c.Use.CPU), millis(c.Requests.CPU), millis(c.Limits.CPU))
	row.Memory = gaugeOf(quantity.ReadableBytes, c.Use.Memory, c.Requests.Memory, c.Limits.Memory)
	if c.ThrottledRatio >= 0.01 {
		row.CPU.Remark = "throttled in " + phrase.Percent(c.ThrottledRatio) + " of periods"
	}
	return row
}

func gaugeOf(format func(int64) string, use, request, limit int64) *useGauge {
	// With a margin, the mark of the greatest figure stays inside.
	width := float64(max(use, request, limit, 1)) * 1.03
	share := func(amount int64) float64 { return math.Round(1000*float64(amount)/width) / 10 }
	bound := func(name string, amount int64) string {
		if amount == 0 {
			return "no " + name
		}
		return name + " " + format(amount)
	}
	g := &useGauge{
		Tone: phrase.Good, Text: format(use), Bounds: bound("request", request) + ", " + bound("limit", limit),
		Use: share(use), Request: share(request), Limit: share(limit),
	}
	switch {
	case limit > 0 && use >= limit-limit/10:
		g.Tone = phrase.Bad
		g.Remark = "at its limit"
	case request > 0 && use > request:
		g.Tone = phrase.Doubt
		g.Remark = "above its request"
	case request == 0 && limit == 0:
		g.Use = 0 // there is nothing to draw it against
	}
	return g
}
