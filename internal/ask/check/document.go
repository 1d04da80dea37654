package check

import "github.com/berth-scheduler/berth/api"

// Document returns the findings as plain data. It has no verdict yet.
func (r *Result) Document() *api.Check {
	c := &api.Check{Findings: make([]api.Finding, len(r.Findings)), Catalogue: Kinds()}
	c.Summary = api.CheckSummary{
		Workloads: r.Checked, Errors: r.Count(Error), Warnings: r.Count(Warning), Notes: r.Count(Note), Silenced: r.Silenced,
	}
	for i, f := range r.Findings {
		c.Findings[i] = f.describe()
	}
	for _, kind := range r.Skipped {
		c.Skipped = append(c.Skipped, kind.ID)
	}
	return c
}

func (f *Finding) describe() api.Finding {
	described := api.Finding{
		ID: f.ID, Severity: api.Severity(f.Severity), Message: f.Message(), Headline: f.Headline(),
		Source: f.Source.String(), File: f.Source.File, Line: f.Source.Line,
		Problem: f.Problem, Consequence: f.Consequence, Remedy: f.Remedy,
	}
	if w := f.Workload; w != nil {
		described.Kind = w.Kind
		described.Namespace = w.Namespace
		described.Name = w.Name
	}
	return described
}

// Kinds returns the Catalogue as plain data.
func Kinds() (kinds []api.FindingKind) {
	for _, kind := range Catalogue {
		kinds = append(kinds, api.FindingKind{
			ID: kind.ID, Severity: api.Severity(kind.Severity), Summary: kind.Summary, Consequence: kind.Consequence, Remedy: kind.Remedy,
		})
	}
	return kinds
}
