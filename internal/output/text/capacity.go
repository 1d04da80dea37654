package text

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Capacity writes the verdict, then what is wrong and the answers that were asked for, and then how full the cluster is.
func (t Terminal) Capacity(c *api.Capacity) error {
	p := t.newPage(c.Plan.Cluster.Words)
	p.verdict(phrase.CapacityHeadline(c))
	p.peak(&c.Answer)
	p.situation(c.Plan)
	p.waiting(c)
	p.otherProblems(c)
	p.scaleUp(c.Plan)
	p.refusedObjects(c.Refused)
	for _, sweep := range c.Sweeps {
		p.sweep(sweep)
	}
	p.surge(c)
	p.headroom(c)
	p.gaps(&c.Answer)
	p.fillTable(c)
	p.devices(c.Devices)
	p.limits(c)
	p.quotas(c)
	p.skews(c)
	p.assumptions(&c.Answer, len(c.Notes))
	p.total(c)
	return p.write()
}

// fillTable is one table for pools, groups and the total, so that their bars line up.
func (p *page) fillTable(c *api.Capacity) {
	resources, most := phrase.GroupResources(c), p.most(mostNodeRows)
	p.gap()
	p.tableWithBars(2, func(barWidth int) [][]cell {
		rows := groupRows("pool", phrase.First(c.Pools, most), resources, barWidth)
		if len(c.Pools) > 1 {
			rows = append(rows, groupRow(span{"all", bold}, c.Total, resources, barWidth))
		}
		if phrase.HasNamedGroups(c) {
			rows = append(append(rows, nil), groupRows(c.ByNoun, phrase.First(c.Groups, most), resources, barWidth)...)
		}
		return rows
	})
	p.more(2, len(c.Pools)-most, "pool")
	p.more(2, len(c.Groups)-most, c.ByNoun)
	if len(c.LostNodes) > 0 {
		p.hint(2, "These figures leave out the "+count(len(c.LostNodes), "lost node")+".")
	}
}

func groupRows(noun string, groups []api.NodeGroup, resources []string, barWidth int) [][]cell {
	header := []cell{left(title(strings.ToUpper(noun))), right(title("NODES"))}
	for _, r := range resources {
		header = append(header, left(title(strings.ToUpper(r))))
	}
	rows := [][]cell{header}
	for _, g := range groups {
		rows = append(rows, groupRow(plain(cmp.Or(g.Name, "no "+noun)), g, resources, barWidth))
	}
	return rows
}

func groupRow(name span, g api.NodeGroup, resources []string, barWidth int) []cell {
	row := []cell{left(name), right(plain(number(g.Nodes)))}
	for _, r := range resources {
		row = append(row, fillCell(r, phrase.Amount(r, g.Requested.Get(r)), phrase.Amount(r, g.Allocatable.Get(r)), barWidth))
	}
	if g.Closed > 0 {
		row = append(row, left(span{number(g.Closed) + " closed", yellow}))
	}
	return row
}

func partOfWhole(resource string, part, whole api.Quantity) span {
	return plain(phrase.RoundedQuantity(resource, part) + " of " + phrase.RoundedQuantity(resource, whole))
}

func (p *page) limits(c *api.Capacity) {
	var rows [][]cell
	for _, total := range c.Limits {
		share := phrase.Share(total.Resource, total.Limits, total.Allocatable)
		percent := plain(phrase.Percent(share))
		if share > 1 {
			percent = percent.in(yellow)
		}
		rows = append(rows, []cell{
			left(plain(total.Resource)), right(percent), left(partOfWhole(total.Resource, total.Limits, total.Allocatable).in(faint)),
			left(plain(phrase.LimitRemarks(total))),
		})
	}
	if rows != nil {
		p.heading("Limits, as a share of what the nodes have")
		p.table(2, rows)
	}
}

func (p *page) quotas(c *api.Capacity) {
	var rows [][]cell
	for _, q := range phrase.First(c.Quotas, p.most(mostListed)) {
		rows = append(rows, []cell{
			left(plain(q.Namespace + "/" + q.Name)), left(plain(q.Resource)), left(fillBar(phrase.Share(q.Measures, q.Used, q.Hard), 10)...),
			left(partOfWhole(q.Measures, q.Used, q.Hard)), left(span{q.Source, faint}),
		})
	}
	if rows != nil {
		p.heading("Quotas")
		p.table(2, rows)
		p.more(2, len(c.Quotas)-p.most(mostListed), "limit")
	}
}

func (p *page) skews(c *api.Capacity) {
	uneven := phrase.Uneven(c)
	if len(uneven) == 0 {
		return
	}
	p.heading("Unevenly spread")
	var rows [][]cell
	for _, s := range phrase.First(uneven, p.most(mostListed)) {
		spread, excess := phrase.Skew(s, p.words)
		story := []span{plain(spread)}
		if excess != "" {
			story = append(story, span{"; " + excess, yellow})
		}
		rows = append(rows, []cell{left(plain(s.Path())), left(story...)})
	}
	p.table(2, rows)
	p.more(2, len(uneven)-len(rows), p.words.Workload)
}

func (p *page) waiting(c *api.Capacity) {
	if len(c.Waiting) == 0 {
		return
	}
	if len(c.Sweeps) > 0 {
		p.heading("Not placed even before any failure")
	} else {
		p.heading("Not placed")
	}
	p.shortages(2, c.Waiting, p.most(mostListed))
}

func (p *page) otherProblems(c *api.Capacity) {
	others := phrase.OtherProblems(c)
	if len(others) > 0 {
		p.heading("Not running as it should")
	}
	for _, w := range phrase.First(others, p.most(mostListed)) {
		p.problem(w, c.Plan.Summary.Trials)
	}
	p.more(2, len(others)-p.most(mostListed), p.words.Workload)
}

func (p *page) shortages(margin int, shortages []api.Shortage, most int) {
	for _, s := range phrase.First(shortages, most) {
		p.line(indent(margin), plain(s.Path()+"  "+phrase.Shortage(s)))
		for _, cause := range phrase.ShortageCauses(s) {
			p.quote(indent(margin+4), span{cause, faint})
		}
	}
	p.more(margin, len(shortages)-most, p.words.Workload)
}

func (p *page) surge(c *api.Capacity) {
	s := c.Surge
	if s == nil {
		return
	}
	p.heading("Surge")
	p.line(indent(2), plain(phrase.Surge(s, p.words)))
	if len(s.Waiting) > 0 {
		p.line(bullet(phrase.Bad), plain("There is no room for the rest:"))
		p.shortages(6, s.Waiting, p.most(mostListed))
	}
}

func (p *page) headroom(c *api.Capacity) {
	f := c.Fit
	if f == nil {
		return
	}
	p.heading("Room for " + f.Path())
	room, next := phrase.Headroom(f, p.words)
	p.line(indent(2), plain(room))
	if f.Unbounded {
		return
	}
	if f.Rejection != "" {
		p.quote(indent(2), plain(next))
		return
	}
	p.line(indent(2), plain(next))
	p.quote(indent(2), span{f.Message, faint})
}
