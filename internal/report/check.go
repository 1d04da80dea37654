package report

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/internal/check"
)

type checkDocument struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Summary    struct {
		Workloads int `json:"workloads"`
		Errors    int `json:"errors"`
		Warnings  int `json:"warnings"`
		Notes     int `json:"notes"`
		Silenced  int `json:"silenced"`
	} `json:"summary"`
	Findings    []findingJSON `json:"findings"`
	Skipped     []string      `json:"skipped,omitzero"`
	NotModelled []string      `json:"notModelled"`
	Warnings    []string      `json:"warnings"`
}

type findingJSON struct {
	ID          string         `json:"id"`
	Severity    check.Severity `json:"severity"`
	Message     string         `json:"message"`
	Source      string         `json:"source"`
	Kind        string         `json:"kind,omitzero"`
	Namespace   string         `json:"namespace,omitzero"`
	Name        string         `json:"name,omitzero"`
	Problem     string         `json:"problem"`
	Consequence string         `json:"consequence"`
	Remedy      string         `json:"remedy"`
}

// WriteCheckJSON writes the Check document.
func WriteCheckJSON(w io.Writer, result *check.Result) error {
	document := checkDocument{APIVersion: "berth/v1", Kind: "Check", NotModelled: result.NotModelled, Warnings: result.Warnings}
	s := &document.Summary
	s.Workloads, s.Silenced = result.Checked, result.Silenced
	s.Errors, s.Warnings, s.Notes = result.Count(check.Error), result.Count(check.Warning), result.Count(check.Note)
	for _, f := range result.Findings {
		entry := findingJSON{
			ID: f.ID, Severity: f.Severity, Message: f.Message(), Source: f.Source.String(), Problem: f.Problem, Consequence: f.Consequence, Remedy: f.Remedy,
		}
		if f.Workload != nil {
			entry.Kind, entry.Namespace, entry.Name = f.Workload.Kind, f.Workload.Namespace, f.Workload.Name
		}
		document.Findings = append(document.Findings, entry)
	}
	for _, kind := range result.Skipped {
		document.Skipped = append(document.Skipped, kind.ID)
	}
	return writeJSON(w, &document)
}

var severityMarks = map[check.Severity]span{check.Error: {"✗ ", red}, check.Warning: {"! ", yellow}, check.Note: {"· ", faint}}

// WriteCheck writes the findings as text. A note takes one line.
func WriteCheck(w io.Writer, result *check.Result, colour bool) error {
	p := &page{colour: colour}
	var notes []*check.Finding
	for _, f := range result.Findings {
		if f.Severity == check.Note {
			notes = append(notes, f)
			continue
		}
		p.gap()
		mark := severityMarks[f.Severity]
		p.line(mark, text("%s %s", f.Severity, f.ID).in(mark.style), text("  %s", f.Source).in(faint))
		p.line(text("  %s", f.Headline()).in(bold))
		p.line(text("  %s", f.Consequence))
		p.line(text("  %s", f.Remedy))
	}
	if notes != nil {
		p.heading("Notes")
		var rows [][]cell
		for _, f := range notes[:min(len(notes), mostWorkloadRows)] {
			rows = append(rows, []cell{left(text("%s", f.ID).in(faint)), left(text("%s", f.Headline()))})
		}
		p.table("  ", rows)
		p.more("  ", len(notes)-mostWorkloadRows, "note")
	}
	p.notModelled(result.NotModelled)
	p.gap()
	mark, verdict := checkVerdict(result)
	p.line(mark, span{verdict, bold})
	if result.Skipped != nil {
		p.line(span{"  " + SkippedForWantOfNodes, faint})
	}
	return p.writeTo(w)
}

// SkippedForWantOfNodes is said when check has files alone.
const SkippedForWantOfNodes = "The inputs hold no nodes, so the checks that need them were skipped; give a cluster with -c or --context."

func checkVerdict(result *check.Result) (mark span, verdict string) {
	mark = span{"✓ ", green}
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning} {
		if n := result.Count(severity); n > 0 {
			if parts = append(parts, count(n, string(severity))); len(parts) == 1 {
				mark = severityMarks[severity]
			}
		}
	}
	verdict = strings.Join(parts, " and ")
	if parts == nil {
		verdict = "No errors or warnings"
	}
	if verdict += " in " + count(result.Checked, "workload"); result.Silenced > 0 {
		verdict += "; " + count(result.Silenced, "finding") + " silenced"
	}
	return mark, verdict + "."
}
