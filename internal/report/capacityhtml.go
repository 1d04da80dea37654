package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

type capacityView struct {
	Resources []string
	Tables    []groupTable
	Sweeps    []sweepView
	// Answers come before the map, and Details after it.
	Answers, Details []passage
}

type groupTable struct {
	Noun string
	Rows []groupRow
}

type groupRow struct {
	Name          string
	Nodes, Closed int
	Fills         []groupFill
}

// groupFill is how much of one resource is requested. Size is empty if the group has none.
type groupFill struct {
	Percent, Size string
	Share         float64
	Tone          tone
}

type sweepView struct {
	Noun     string
	Failures []failureRow
	Notes    []string
}

type failureRow struct {
	*capacity.Failure
	Tone            tone
	Outcome, Advice string
	Shortages       []shortageRow
	MoreShortages   int
}

type shortageRow struct{ Name, Status, Cause string }

// passage is a section of the text report, with its columns as they are.
type passage struct{ Title, Body string }

// WriteHTML writes capacity's answers, over a map of the plan that they start from.
func (c *Capacity) WriteHTML(w io.Writer) error {
	r, result := c.plan(c.planned.Outcomes), c.result
	view := r.htmlPage("capacity", func(*entry) bool { return false })
	said := func(write func(capacityPage)) func(*page) {
		return func(p *page) { write(capacityPage{p, result, c.planned.Scenario().Behaviour.Words}) }
	}
	p := capacityPage{Result: result, words: c.planned.Scenario().Behaviour.Words}
	view.Tone, view.Verdict = c.outcome()
	view.Capacity = &capacityView{
		Answers: passages(said(capacityPage.fit), said(capacityPage.surge), said(capacityPage.waiting), c.otherTrouble().troubles),
		Details: passages(said(capacityPage.limits), said(capacityPage.quotas), said(capacityPage.skews)),
	}
	p.addGroups(view)
	for i := range result.Sweeps {
		sweep := &result.Sweeps[i]
		noun := p.domainName(sweep)
		notes := linesOf(said(func(p capacityPage) { p.sweepNotes(sweep) }))
		view.Capacity.Sweeps = append(view.Capacity.Sweeps, sweepView{noun, failureRows(view, sweep), notes})
	}
	return view.write(w, r.clusterMap())
}

func passages(writers ...func(*page)) (all []passage) {
	for _, write := range writers {
		p := &page{}
		write(p)
		if title, body, written := strings.Cut(p.out.String(), "\n"); written {
			all = append(all, passage{title, body})
		}
	}
	return all
}

func (p capacityPage) addGroups(view *htmlPage) {
	resources := p.columns()
	for _, r := range resources {
		view.Capacity.Resources = append(view.Capacity.Resources, r.Name())
	}
	add := func(noun string, groups []capacity.Group) {
		table := groupTable{Noun: noun}
		for _, g := range firstRows(view, groups, "emptier "+noun) {
			row := groupRow{Name: cmp.Or(g.Name, "no "+noun), Nodes: g.Nodes, Closed: g.Closed}
			for _, r := range resources {
				row.Fills = append(row.Fills, groupFillOf(&g, r))
			}
			table.Rows = append(table.Rows, row)
		}
		view.Capacity.Tables = append(view.Capacity.Tables, table)
	}
	add("pool", p.Pools)
	if slices.ContainsFunc(p.Groups, func(g capacity.Group) bool { return g.Name != "" }) {
		add(p.labelName(p.By), p.Groups)
	}
}

func groupFillOf(g *capacity.Group, r model.Resource) groupFill {
	size := g.Allocatable.Of(r)
	if size == 0 {
		return groupFill{}
	}
	share := g.Share(r)
	return groupFill{Percent: sizing.Percent(share), Size: rounded(r, float64(size)), Share: share, Tone: toneOfFill(share)}
}

// failureRows has the worst first, and then those that are survived.
func failureRows(view *htmlPage, sweep *capacity.Sweep) (rows []failureRow) {
	ordered := slices.Clone(sweep.Worst())
	for i := range sweep.Failures {
		if f := &sweep.Failures[i]; f.Survives() {
			ordered = append(ordered, f)
		}
	}
	for _, f := range firstRows(view, ordered, "milder failure") {
		row := failureRow{Failure: f, Tone: bad, Outcome: number(capacity.Shortfall(f.Stranded)) + " stranded"}
		switch {
		case f.Survives():
			row.Tone, row.Outcome = good, "survived"
		case f.QuorumLost:
			row.Outcome = "quorum lost"
		case f.SurvivedTrials > 0:
			row.Tone = doubt
			row.Outcome = fmt.Sprintf("survived in only %d of %s", f.SurvivedTrials, count(sweep.Trials, "trial"))
		}
		for _, s := range f.Stranded[:min(len(f.Stranded), mostStranded)] {
			causes := nonEmpty(cmp.Or(s.Message, s.Rejection, shortageFate(s)), volumesLeft(s))
			row.Shortages = append(row.Shortages, shortageRow{workloadName(s.Workload), shortageStatus(s), strings.Join(causes, "; ")})
		}
		row.MoreShortages = len(f.Stranded) - len(row.Shortages)
		if f.Waits() {
			row.Advice = remedyText(f)
		}
		rows = append(rows, row)
	}
	return rows
}
