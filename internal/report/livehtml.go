package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const mostLiveEvents = 20

// liveView is the part of the page that only `up` has.
type liveView struct {
	Rows   []useRow
	Events []LiveEvent
}

// useRow is one container.
type useRow struct {
	Replica, Container, Node, QoS string
	Tone                          tone
	State, History                string
	CPU, Memory                   *useGauge
}

// useGauge draws use against request and limit. Its figures are percentages of its width.
type useGauge struct {
	Tone                 tone
	Text, Bounds, Remark string
	Use, Request, Limit  float64
}

// failing tells a workload that is in trouble from one whose replicas are starting in turn.
func (e *entry) failing() bool { return e.stopped() || len(e.Faults) > 0 }

// WriteLiveHTML writes the plan's page, with what each container uses.
func (r *Report) WriteLiveHTML(w io.Writer, live *Live) error {
	view := r.htmlPage("up", (*entry).failing)
	for i := range view.Cards {
		c := &view.Cards[i]
		if r.entries[c.At].stopped() {
			c.FixNote = "It starts by itself once the files let it. For fixes, run berth why on them."
		}
		deadlock := r.entries[c.At].deadlock()
		c.Story = slices.DeleteFunc(c.Story, func(line string) bool { return line == deadlock })
	}
	// An update that is stuck was planned with a strategy that loses nothing, and not as written. An alert tells of it.
	view.Rollouts = nil
	view.Live, view.Alerts = &liveView{}, slices.Concat(live.Alerts, view.Alerts)
	view.Warnings = slices.Concat(live.Notices, view.Warnings)
	for _, node := range live.Pressure {
		view.Alerts = append(view.Alerts, fmt.Sprintf("Node %s has %s, and takes no new replicas.", node.Name, strings.Join(node.Conditions, " and ")))
	}
	ready, meant := 0, 0
	for _, replica := range live.Replicas {
		if replica.Ready {
			ready++
		}
		if replica.Phase == "Running" {
			meant++
		}
		for _, c := range replica.Containers {
			if replica.Node != "" && (!c.Init || c.State != "Succeeded") {
				view.Live.Rows = append(view.Live.Rows, useRowOf(&replica, &c))
			}
		}
	}
	view.Live.Rows = firstRows(view, view.Live.Rows, "more container")
	view.Live.Events = slices.Clone(live.Events[max(0, len(live.Events)-mostLiveEvents):])
	slices.Reverse(view.Live.Events)
	view.Context = "Live, on one machine. This page refreshes itself."
	view.Figures = slices.Insert(view.Figures, 1, figure{number(ready), "ready", neutral})
	switch {
	case r.entriesThat((*entry).failing) != nil, len(r.refused) > 0, len(r.entries) == 0:
	case r.judgement.Verdict == verdict.Bad:
		view.Verdict = count(ready, "replica") + " running, and an update that cannot be placed"
	case ready < meant || r.anyTrouble():
		view.Tone, view.Verdict = headline(r.judgement, fmt.Sprintf("%s of %s ready", number(ready), count(meant+r.summary.Held, "replica")))
	default:
		view.Tone, view.Verdict = headline(r.judgement, count(ready, "replica")+" running")
	}
	view.showContact(live.Contact)
	return view.write(w, r.clusterMap())
}

func useRowOf(replica *LiveReplica, c *LiveContainer) useRow {
	row := useRow{Replica: replica.Name, Node: replica.Node, QoS: replica.QoS, Tone: bad, State: c.State}
	if replica.Namespace != "" {
		row.Replica = replica.Namespace + "/" + replica.Name
	}
	if len(replica.Containers) > 1 {
		row.Container = c.Name
	}
	switch {
	case replica.Phase == "Terminating":
		row.Tone, row.State = doubt, "Stopping"
	case c.State == "Succeeded" || c.State == "Running" && replica.Ready:
		row.Tone = good
	case c.State == "Running":
		row.Tone, row.State = doubt, "Not ready"
	case c.State == "Waiting":
		row.Tone = doubt
	}
	if c.Restarts > 0 {
		row.History = count(c.Restarts, "restart") + ", last " + c.LastReason
	}
	if c.Use == nil {
		return row
	}
	millis := func(cores float64) int64 { return int64(math.Round(cores * 1000)) }
	row.CPU = gaugeOf(model.CPU, millis(c.Use.CPU), millis(c.Requests.CPU), millis(c.Limits.CPU))
	row.Memory = gaugeOf(model.Memory, c.Use.Memory, c.Requests.Memory, c.Limits.Memory)
	if c.ThrottledRatio >= 0.01 {
		row.CPU.Remark = fmt.Sprintf("throttled in %.0f%% of periods", 100*c.ThrottledRatio)
	}
	return row
}

func gaugeOf(resource model.Resource, use, request, limit int64) *useGauge {
	// With a margin, the mark of the greatest figure stays inside.
	width := float64(max(use, request, limit, 1)) * 1.03
	share := func(amount int64) float64 { return math.Round(1000*float64(amount)/width) / 10 }
	bound := func(name string, amount int64) string {
		if amount == 0 {
			return "no " + name
		}
		return name + " " + resource.Readable(amount)
	}
	g := &useGauge{
		Tone: good, Text: resource.Readable(use), Bounds: bound("request", request) + ", " + bound("limit", limit),
		Use: share(use), Request: share(request), Limit: share(limit),
	}
	switch {
	case limit > 0 && use >= limit-limit/10:
		g.Tone, g.Remark = bad, "at its limit"
	case request > 0 && use > request:
		g.Tone, g.Remark = doubt, "above its request"
	case request == 0 && limit == 0:
		g.Use = 0 // there is nothing to draw it against
	}
	return g
}
