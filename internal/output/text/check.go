package text

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Check writes the verdict and then the findings, the most severe first. Those with the same remedy share an entry.
func (t Terminal) Check(c *api.Check) error {
	p := t.newPage(api.Words{})
	p.verdict(phrase.CheckHeadline(c))
	p.peak(&c.Answer)
	if c.Skipped != nil {
		p.hint(2, phrase.SkippedForWantOfNodes)
	}
	findings := phrase.Pointers(c.Findings)
	isNote := func(f *api.Finding) bool { return f.Severity == api.SeverityNote && !p.Verbose }
	for _, alike := range phrase.FindingsByAdvice(phrase.Those(findings, func(f *api.Finding) bool { return !isNote(f) })) {
		p.findings(alike)
	}
	p.gaps(&c.Answer)
	p.briefFindings(phrase.Those(findings, isNote))
	p.assumptions(&c.Answer, len(c.Notes))
	return p.write()
}

// findings writes some of one kind. Every error is listed, since each has to be mended.
func (p *page) findings(alike []*api.Finding) {
	const mostOfAKind = 5
	first, shown := alike[0], alike
	if first.Severity != api.SeverityError {
		shown = phrase.First(alike, p.most(mostOfAKind))
	}
	mark := sign(phrase.ToneOfSeverity(first.Severity))
	p.gap()
	p.line(marker(mark), plainf("%s %s", first.Severity, first.ID).in(mark.style))
	for _, f := range shown {
		p.quote(indent(2), span{f.Headline, bold}, span{"  " + f.Source, faint})
	}
	p.more(2, len(alike)-len(shown), "workload")
	p.lines(2, []string{first.Consequence + " " + first.Remedy})
}

// briefFindings gives each kind of note its first few, with no advice.
func (p *page) briefFindings(notes []*api.Finding) {
	const mostOfAKind = 3
	if len(notes) == 0 {
		return
	}
	p.heading("Notes")
	var rows [][]cell
	for _, alike := range phrase.GroupBy(notes, func(f *api.Finding) string { return f.ID }) {
		for _, f := range phrase.First(alike, mostOfAKind) {
			rows = append(rows, []cell{left(span{f.ID, faint}), left(plain(f.Headline))})
		}
		if hidden := len(alike) - mostOfAKind; hidden > 0 {
			rows = append(rows, []cell{{}, left(span{"… and " + number(hidden) + " more; -v shows more", faint})})
		}
	}
	p.table(2, rows)
}
