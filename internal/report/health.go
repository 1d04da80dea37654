package report

import (
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const mostAilments = 5

type ailmentJSON struct {
	Kind      model.FailureKind `json:"kind"`
	Summary   string            `json:"summary"`
	Container string            `json:"container,omitzero"`
	Limit     string            `json:"limit,omitzero"`
	Resource  model.Resource    `json:"resource,omitzero"`
	ExitCode  *int              `json:"exitCode,omitzero"`
	Replicas  []string          `json:"replicas"`
	Nodes     []string          `json:"nodes,omitzero"`
	Failures  int               `json:"failures"`
	Restarts  int               `json:"restarts"`
	Last      string            `json:"last,omitzero"`
	Recovered bool              `json:"recovered,omitzero"`
	Outdated  bool              `json:"outdated,omitzero"`
	Change    string            `json:"change,omitzero"`
	Since     string            `json:"since,omitzero"`
}

func (e *entry) healthJSON() (all []ailmentJSON) {
	for _, a := range explain.SummariseFailures(e.Workload) {
		all = append(all, ailmentJSON{
			Kind: a.Kind, Summary: a.Summary, Container: a.Container, Limit: a.Limit, Resource: a.Resource, ExitCode: a.ExitCode,
			Replicas: a.Replicas, Nodes: a.Nodes, Failures: a.Times, Restarts: a.Restarts, Last: timestamp(a.Last),
			Recovered: a.Recovered, Outdated: a.Outdated, Change: a.Change, Since: a.Since,
		})
	}
	return all
}

func timestamp(seconds int64) string {
	if seconds == 0 {
		return ""
	}
	return time.Unix(seconds, 0).UTC().Format(time.RFC3339)
}

func (e *entry) unhealthy() bool { return len(e.Workload.Failures) > 0 }

// extent says which replicas an ailment struck, how often and when.
func extent(a explain.FailureSummary) string {
	parts := []string{english.Abridge(a.Replicas, 3)}
	if a.Nodes != nil {
		parts[0] += " on " + english.Abridge(a.Nodes, 3)
	}
	if a.Restarts > 0 {
		parts = append(parts, count(a.Restarts, "restart"))
	} else if a.Times > len(a.Replicas) {
		parts = append(parts, count(a.Times, "time"))
	}
	if a.Last != 0 {
		parts = append(parts, "last at "+timestamp(a.Last))
	}
	if a.Recovered {
		parts = append(parts, "ready again")
	}
	if a.Outdated {
		parts = append(parts, "not of the newest revision")
	}
	return strings.Join(parts, "; ")
}

func (e *entry) describeHealth(p *page) {
	ailments := explain.SummariseFailures(e.Workload)
	for _, a := range ailments[:min(len(ailments), mostAilments)] {
		p.line(span{"  Unhealthy: ", yellow}, text("%s", a.Summary))
		p.line(text("    %s", extent(a)).in(faint))
		p.lines("    ", nonEmpty(a.Change, a.Since))
	}
	p.more("  ", len(ailments)-mostAilments, "cause")
}

// healthLabel names a workload's ailments in a few words.
func healthLabel(w *model.Workload) string {
	var labels []string
	for _, a := range explain.SummariseFailures(w) {
		if !slices.Contains(labels, a.Label) {
			labels = append(labels, a.Label)
		}
	}
	return english.Abridge(labels, 3)
}

// healthLines gives each unhealthy workload one line.
func (r *Report) healthLines(p *page) {
	unhealthy := r.entriesThat((*entry).unhealthy)
	if len(unhealthy) == 0 {
		return
	}
	p.heading("Unhealthy")
	for _, e := range unhealthy[:min(len(unhealthy), mostNotes)] {
		p.line(doubt.item(), span{e.name(), bold}, text("  %s", healthLabel(e.Workload)))
	}
	p.more("  ", len(unhealthy)-mostNotes, "workload")
}
