package report

import (
	"io"

	"github.com/berth-scheduler/berth/internal/ask/check"
)

type checkDocument struct {
	header
	judgementJSON
	Summary struct {
		Workloads int `json:"workloads"`
		Errors    int `json:"errors"`
		Warnings  int `json:"warnings"`
		Notes     int `json:"notes"`
		Silenced  int `json:"silenced"`
	} `json:"summary"`
	Findings []findingJSON `json:"findings"`
	Skipped  []string      `json:"skipped,omitzero"`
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

// WriteJSON writes the Check document.
func (r *Findings) WriteJSON(w io.Writer) error {
	result := r.result
	document := checkDocument{header: headerOf("Check"), judgementJSON: judgementJSONOf(r.judgement)}
	s := &document.Summary
	s.Workloads, s.Silenced = result.Checked, result.Silenced
	s.Errors = result.Count(check.Error)
	s.Warnings = result.Count(check.Warning)
	s.Notes = result.Count(check.Note)
	for _, f := range result.Findings {
		entry := findingJSON{
			ID: f.ID, Severity: f.Severity, Message: f.Message(), Source: f.Source.String(), Problem: f.Problem, Consequence: f.Consequence, Remedy: f.Remedy,
		}
		if f.Workload != nil {
			entry.Kind = f.Workload.Kind
			entry.Namespace = f.Workload.Namespace
			entry.Name = f.Workload.Name
		}
		document.Findings = append(document.Findings, entry)
	}
	for _, kind := range result.Skipped {
		document.Skipped = append(document.Skipped, kind.ID)
	}
	return writeJSON(w, &document)
}
