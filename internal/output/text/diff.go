package text

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Diff writes the verdict, then what gets worse and why, and then all that changes.
func (t Terminal) Diff(d *api.Diff) error {
	p := t.newPage(d.Plan.Cluster.Words)
	p.verdict(phrase.DiffHeadline(d))
	p.peak(&d.Answer)
	p.harms(d)
	p.refusedObjects(d.Refused)
	p.gaps(&d.Answer)
	p.changeTable(d.Changes)
	if facts := phrase.DiffFacts(d, p.most(4)); facts != nil {
		p.gap()
		for _, fact := range facts {
			p.line(marker(sign(fact.Tone)), plain(fact.Text))
		}
	}
	for _, alike := range phrase.FindingsByAdvice(phrase.Pointers(d.Findings)) {
		p.findings(alike)
	}
	p.alterations(d.Workloads)
	p.assumptions(&d.Answer, len(d.Notes))
	if old := phrase.OldProblems(d); old != "" {
		p.gap()
		p.hint(0, old)
	}
	return p.write()
}

// harms gives each cause of harm with its best fix. A shared cause comes once.
func (p *page) harms(d *api.Diff) {
	harms := phrase.CausesOfHarm(d)
	for _, harm := range phrase.First(harms, p.most(5)) {
		p.gap()
		p.line(marker(sign(phrase.Bad)), span{harm.Title, bold}, span{"  " + harm.Source, faint})
		p.lines(2, slices.Concat(phrase.NonEmpty(harm.Cause), phrase.First(harm.Evidence, p.most(2))))
		p.quotes(2, harm.Quotes)
		for _, fix := range phrase.First(harm.Fixes, p.most(1)) {
			effect := phrase.Effect(fix, harm.Whose, p.words)
			p.line(marker{"  Fix: ", bold}, plain(fix.Summary+" "), span{effect.Text, toneStyles[effect.Tone]})
			p.cost(7, fix)
		}
		p.lines(2, phrase.NonEmpty(harm.FixNote))
	}
	p.more(0, len(harms)-p.most(5), "cause")
}

func (p *page) changeTable(changes []api.WorkloadChange) {
	if len(changes) == 0 {
		return
	}
	rows := [][]cell{{
		left(title("  " + strings.ToUpper(p.words.Workload))), left(title("KIND")), left(title("CHANGE")),
		right(title("BEFORE")), right(title("AFTER")), {},
	}}
	for _, c := range phrase.First(changes, p.most(mostWorkloadRows)) {
		rows = append(rows, []cell{
			left(sign(phrase.ToneOf(c.Level)), plain(c.Path())), left(plain(c.Kind)), left(plain(string(c.Change))),
			right(plain(phrase.PlacedBefore(c))), right(plain(phrase.PlacedAfter(c))), left(plain(phrase.ChangeOutcome(c, p.words))),
		})
	}
	p.gap()
	p.table(0, rows)
	p.more(2, len(changes)-p.most(mostWorkloadRows), p.words.Workload)
}
