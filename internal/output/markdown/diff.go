package markdown

import (
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Diff writes the verdict, a table of what changes, and the causes of any harm, folded away with their fixes.
func Diff(w io.Writer, d *api.Diff) error {
	words := d.Plan.Cluster.Words
	var rows [][]string
	for _, change := range d.Changes {
		rows = append(rows, []string{
			phrase.ToneOf(change.Level).Sign(), change.Path(), change.Kind, string(change.Change),
			phrase.PlacedBefore(change), phrase.PlacedAfter(change), phrase.ChangeOutcome(change, words),
		})
	}
	return Write(w, "diff", phrase.DiffHeadline(d), func(c *Comment) {
		c.Peak(&d.Answer)
		c.Table([]string{"", phrase.Capital(words.Workload), "Kind", "Change", "Before", "After", ""}, rows, words.Workload)
		c.refused(d.Refused)
		c.problems(phrase.CausesOfHarm(d), words)
		c.List(phrase.DiffFacts(d, 4))
		c.findings(d.Findings)
		c.Notes(&d.Answer)
		c.Paragraph(phrase.Toned{Text: phrase.OldProblems(d)})
	})
}

// findings shows the errors, and folds the rest away.
func (c *Comment) findings(findings []api.Finding) {
	var errors, others []phrase.Toned
	for _, f := range findings {
		item := phrase.NewFinding(f)
		if f.Severity == api.SeverityError {
			errors = append(errors, item)
		} else {
			others = append(others, item)
		}
	}
	c.List(errors)
	if others != nil {
		c.Folded(phrase.Toned{Tone: phrase.Doubt, Text: english.Count(len(others), "new warning")}, func() { c.List(others) })
	}
}
