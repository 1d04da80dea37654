package text

import (
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Cost writes the verdict, today's pools, the nodes that can go and those that stay, and last the cheapest mix.
func (t Terminal) Cost(c *api.Cost) error {
	p := t.newPage(c.Plan.Cluster.Words)
	p.verdict(phrase.CostHeadline(c))
	p.peak(&c.Answer)
	p.situation(c.Plan)
	p.refusedObjects(c.Refused)
	p.unhelped(c)
	p.gaps(&c.Answer)
	if c.Current.Nodes > 0 {
		p.heading(phrase.Today(c))
		p.figures(phrase.TodayTable(c))
		p.removal(c)
	}
	if c.Cheapest != nil {
		p.mix(c)
	}
	p.assumptions(&c.Answer, len(c.Notes))
	return p.write()
}

func (p *page) unhelped(c *api.Cost) {
	if len(c.BeyondHelp) > 0 {
		p.heading(phrase.UnhelpedTitle(c))
	}
	most := p.most(5)
	for _, u := range phrase.First(c.BeyondHelp, most) {
		who, why := phrase.Unhelped(u, p.words)
		p.line(bullet(phrase.Bad), span{who, bold})
		p.quotes(4, phrase.NonEmpty(why))
	}
	p.more(2, len(c.BeyondHelp)-most, p.words.Workload)
}

// figures writes a table in which all the columns but the first and the last are figures.
func (p *page) figures(header []string, rows [][]string) {
	cellsOf := func(texts []string, style style) (cells []cell) {
		for i, text := range texts {
			cells = append(cells, cell{spans: []span{{text, style}}, right: i > 0 && i < len(texts)-1})
		}
		return cells
	}
	if len(rows) == 0 {
		return
	}
	table, most := [][]cell{cellsOf(header, faint)}, p.most(mostNodeRows)
	for _, row := range phrase.First(rows, most) {
		table = append(table, cellsOf(row, ""))
	}
	p.table(2, table)
	p.more(2, len(rows)-most, "pool")
}

func drainsMove(c *api.Cost, replica string) string {
	switch {
	case len(c.Moves) == 0:
		return "No " + replica + " has to move."
	case len(c.Removable) == 1:
		return "Its drain moves " + count(len(c.Moves), replica) + "."
	}
	return "Their drains move " + count(len(c.Moves), replica) + "."
}

func (p *page) removal(c *api.Cost) {
	p.heading(phrase.Removal(c))
	if len(c.Removable) > 0 {
		p.line(indent(2), plain(english.Abridge(c.Removable, p.most(mostListed))))
		p.line(indent(2), plain(drainsMove(c, p.words.Replica)))
	}
	if p.Verbose {
		most := p.most(mostListed)
		for _, move := range phrase.First(c.Moves, most) {
			p.line(indent(4), plain(phrase.Mover(move)+"  "+move.From+" → "+phrase.Destination(move).Text))
		}
		p.more(4, len(c.Moves)-most, "move")
	}
	for _, caution := range phrase.RemovalCautions(c, p.most(5)) {
		p.line(bullet(phrase.Doubt), plain(caution))
	}
	if len(c.Removable) <= p.most(mostListed) {
		for _, command := range c.Commands {
			p.command(2, command)
		}
	}
	groups, most := phrase.KeptGroups(c), p.most(mostListed)
	if len(groups) > 0 {
		p.heading("Why the others stay")
	}
	for _, group := range phrase.First(groups, most) {
		p.line(indent(2), span{english.Abridge(group.Nodes, p.most(3)), bold})
		p.line(indent(4), plain(group.Reason))
	}
	p.more(2, len(groups)-most, "reason")
}

func (p *page) mix(c *api.Cost) {
	p.heading(phrase.MixTitle(c))
	p.figures(phrase.MixTable(c))
	p.lines(2, phrase.MixLines(c))
	if !p.Verbose {
		p.hint(2, "--pools prints it as NodePool documents, which plan takes with -f.")
		return
	}
	p.gap()
	for line := range strings.Lines(c.Cheapest.Documents) {
		p.command(0, strings.TrimSuffix(line, "\n"))
	}
}
