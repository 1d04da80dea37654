package text

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Check gives a note one line, and any other finding four.
func (t Terminal) Check(c *api.Check) error {
	p := t.newPage(api.Words{})
	var notes [][]cell
	for _, f := range c.Findings {
		if f.Severity == api.SeverityNote {
			notes = append(notes, []cell{left(span{f.ID, faint}), left(plain(f.Headline))})
			continue
		}
		p.gap()
		mark := sign(phrase.ToneOfSeverity(f.Severity))
		p.line(mark, plainf("%s %s", f.Severity, f.ID).in(mark.style), span{"  " + f.Source, faint})
		p.line(span{"  " + f.Headline, bold})
		p.lines("  ", []string{f.Consequence, f.Remedy})
	}
	if notes != nil {
		p.heading("Notes")
		p.table("  ", phrase.First(notes, mostWorkloadRows))
		p.more("  ", len(notes)-mostWorkloadRows, "note")
	}
	p.notModelled(&c.Answer)
	p.verdict(phrase.CheckHeadline(c))
	if c.Skipped != nil {
		p.line(span{"  " + phrase.SkippedForWantOfNodes, faint})
	}
	return t.write(p)
}
