package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Capacity writes how full the cluster is, and then the answers that were asked for.
func (t Terminal) Capacity(c *api.Capacity) error {
	p := t.newPage(c.Plan.Cluster.Words)
	p.fillTable(c)
	p.limits(c)
	p.quotas(c)
	p.skews(c)
	p.notModelled(&c.Answer)
	p.waiting(c)
	p.otherProblems(c)
	p.refusedObjects(c.Refused)
	p.surge(c)
	p.headroom(c)
	for _, sweep := range c.Sweeps {
		p.sweep(sweep)
	}
	p.verdict(phrase.CapacityHeadline(c))
	return t.write(p)
}

// Section is a part of the text, for a page that shows it with its columns as they are.
type Section struct{ Title, Body string }

// CapacitySections returns the answers that were asked for, and the details that are always given.
func CapacitySections(c *api.Capacity) (answers, details []Section) {
	sections := func(writers ...func(*page, *api.Capacity)) (all []Section) {
		for _, write := range writers {
			p := &page{words: c.Plan.Cluster.Words}
			write(p, c)
			if title, body, written := strings.Cut(p.out.String(), "\n"); written {
				all = append(all, Section{title, body})
			}
		}
		return all
	}
	answers = sections((*page).headroom, (*page).surge, (*page).waiting, (*page).otherProblems)
	return answers, sections((*page).limits, (*page).quotas, (*page).skews)
}

// fillTable is one table for pools, groups and the total, so that their bars line up.
func (p *page) fillTable(c *api.Capacity) {
	resources := phrase.GroupResources(c)
	var rows [][]cell
	row := func(name span, g api.NodeGroup) {
		cells := []cell{left(name), right(plain(number(g.Nodes)))}
		for _, r := range resources {
			cells = append(cells, fillCells(r, phrase.Amount(r, g.Requested.Get(r)), phrase.Amount(r, g.Allocatable.Get(r)))...)
		}
		if g.Closed > 0 {
			cells = append(cells, left(span{number(g.Closed) + " closed", yellow}))
		}
		rows = append(rows, cells)
	}
	var hidden []string
	section := func(noun string, groups []api.NodeGroup) {
		header := []cell{left(title(strings.ToUpper(noun))), right(title("NODES"))}
		for _, r := range resources {
			header = append(header, left(title(strings.ToUpper(r))), cell{})
		}
		rows = append(rows, header)
		for _, g := range phrase.First(groups, mostNodeRows) {
			row(plain(cmp.Or(g.Name, "no "+noun)), g)
		}
		if len(groups) > mostNodeRows {
			hidden = append(hidden, count(len(groups)-mostNodeRows, "emptier "+noun))
		}
	}
	section("pool", c.Pools)
	if len(c.Pools) > 1 {
		row(span{"all", bold}, c.Total)
	}
	if phrase.HasNamedGroups(c) {
		rows = append(rows, nil)
		section(c.ByNoun, c.Groups)
	}
	p.table("  ", rows)
	if hidden != nil {
		p.line(plainf("  … and %s; -o json lists all", strings.Join(hidden, " and ")).in(faint))
	}
	if len(c.LostNodes) > 0 {
		p.line(span{"  Lost, and left out: " + english.Abridge(c.LostNodes, 4), yellow})
	}
}

func partOfWhole(resource string, part, whole api.Quantity) span {
	return plain(phrase.RoundedQuantity(resource, part) + " of " + phrase.RoundedQuantity(resource, whole))
}

func (p *page) limits(c *api.Capacity) {
	var rows [][]cell
	for _, total := range c.Limits {
		var notes []string
		if total.NodesOver > 0 {
			notes = append(notes, count(total.NodesOver, "node")+" overcommitted")
		}
		if total.Unlimited > 0 {
			notes = append(notes, fmt.Sprintf("no limit on %s of %s", number(total.Unlimited), count(total.Containers, "container")))
		}
		share := phrase.Share(total.Resource, total.Limits, total.Allocatable)
		percent := plain(phrase.Percent(share))
		if share > 1 {
			percent = percent.in(yellow)
		}
		rows = append(rows, []cell{
			left(plain(total.Resource)), right(percent), left(partOfWhole(total.Resource, total.Limits, total.Allocatable).in(faint)),
			left(plain(strings.Join(notes, "; "))),
		})
	}
	if rows != nil {
		p.heading("Limits against allocatable")
		p.table("  ", rows)
	}
}

func (p *page) quotas(c *api.Capacity) {
	var rows [][]cell
	for _, q := range phrase.First(c.Quotas, mostListed) {
		rows = append(rows, []cell{
			left(plain(q.Namespace + "/" + q.Name)), left(plain(q.Resource)), left(fillBar(phrase.Share(q.Measures, q.Used, q.Hard))...),
			left(partOfWhole(q.Measures, q.Used, q.Hard)), left(span{q.Source, faint}),
		})
	}
	if rows != nil {
		p.heading("Quotas")
		p.table("  ", rows)
		p.more("  ", len(c.Quotas)-mostListed, "limit")
	}
}

func (p *page) skews(c *api.Capacity) {
	if len(c.Skews) == 0 {
		return
	}
	p.heading("Spread")
	uneven := phrase.Those(c.Skews, func(s api.Skew) bool { return s.Skew > 1 })
	var rows [][]cell
	for _, s := range phrase.First(uneven, mostListed) {
		story := []span{plainf("%s in %s, %s in the emptiest of %s", number(s.Most), s.Fullest, number(s.Most-s.Skew), count(s.Domains, s.Noun))}
		if s.MaxSkew > 0 && s.Skew > s.MaxSkew {
			story = append(story, plainf("; above its maxSkew of %d", s.MaxSkew).in(yellow))
		}
		rows = append(rows, []cell{left(plain(s.Path())), left(plain("skew " + number(s.Skew))), left(story...)})
	}
	p.table("  ", rows)
	p.more("  ", len(uneven)-mostListed, "skew")
	if len(uneven) == 0 {
		p.line(plain("  No workload's skew is above 1."))
	} else if len(uneven) < len(c.Skews) {
		p.line(span{"  No other skew is above 1.", faint})
	}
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
	p.shortages("  ", c.Waiting, mostListed)
}

func (p *page) otherProblems(c *api.Capacity) {
	p.problems(phrase.OtherProblems(c), c.Plan.Summary.Trials)
}

func (p *page) shortages(indent string, shortages []api.Shortage, most int) {
	var rows [][]cell
	for _, s := range phrase.First(shortages, most) {
		rows = append(rows, []cell{left(plain(s.Path())), left(plain(phrase.Shortfall(s.Shortfall))), {}})
		for i, cause := range phrase.NonEmpty(phrase.ShortageFate(s), s.Message, s.Rejection, phrase.VolumesLeft(s)) {
			if i > 0 {
				rows = append(rows, make([]cell, 3))
			}
			rows[len(rows)-1][2] = left(span{cause, faint})
		}
	}
	p.table(indent, rows)
	p.more(indent, len(shortages)-most, "workload")
}

func (p *page) surge(c *api.Capacity) {
	s := c.Surge
	if s == nil {
		return
	}
	p.heading("Surge")
	if s.Workloads == 0 {
		p.line(plain("  No workload starts new replicas before it stops old ones."))
		return
	}
	p.line(plainf("  Every answer here counts %s, from %s.", count(s.Placed, "surge "+p.words.Replica), count(s.Workloads, "rolling workload")))
	if len(s.Waiting) > 0 {
		p.line(bullet(phrase.Bad), plain("There is no room for the rest:"))
		p.shortages("      ", s.Waiting, mostListed)
	}
}

func (p *page) headroom(c *api.Capacity) {
	f := c.Fit
	if f == nil {
		return
	}
	p.heading("Room for " + f.Path())
	if f.Unbounded {
		p.line(plainf("  Nothing that the scheduler counts runs out, up to berth's limit of %s.", count(f.Limit, p.words.Replica)))
		return
	}
	p.line(plainf("  %s, on top of the %s placed.", moreReplicas(f.More), number(f.Placed)))
	switch {
	case f.Rejection != "":
		p.line(plain("  The next is refused: " + f.Rejection))
		return
	case len(f.RunsOut) == 0:
		p.line(plain("  Its rules allow it no node."))
	default:
		var parts []string
		for _, exhausted := range f.RunsOut {
			parts = append(parts, exhausted.What+" on "+count(exhausted.Nodes, "node"))
		}
		p.line(plainf("  The next is stopped by %s.", strings.Join(parts, ", ")))
	}
	p.line(span{"  " + f.Message, faint})
}

func moreReplicas(n int) string {
	switch n {
	case 0:
		return "No more replicas fit"
	case 1:
		return "1 more replica fits"
	}
	return number(n) + " more replicas fit"
}
