package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Capacity is the report of how full a cluster is, and of what it survives.
type Capacity struct {
	result    *capacity.Result
	planned   *sim.Result
	wording   model.Wording
	judgement verdict.Judgement
}

// NewCapacity reports on a result, and on the plan that it starts from.
func NewCapacity(result *capacity.Result, planned *sim.Result, wording model.Wording, judgement verdict.Judgement) *Capacity {
	return &Capacity{result, planned, wording, judgement}
}

// plan reports on some workloads of the plan that the answers start from.
func (c *Capacity) plan(outcomes []*sim.Outcome) *Report {
	return New(c.planned, outcomes, c.wording).Judged(c.judgement, c.planned.Scenario().Refused)
}

// otherTrouble reports on the workloads that have all their replicas, and are in trouble all the same.
func (c *Capacity) otherTrouble() *Report {
	return c.plan(slices.DeleteFunc(slices.Clone(c.planned.Outcomes), func(o *sim.Outcome) bool {
		return !o.HasProblem() || o.Shortfall() > 0 || o.Rejection != ""
	}))
}

func (c *Capacity) outcome() (tone, string) {
	found := capacityPage{Result: c.result, words: c.planned.Scenario().Behaviour.Words}.found()
	if other := c.otherTrouble(); len(other.entries) > 0 {
		found += "; " + count(len(other.entries), "workload") + " not running as wanted"
	}
	refused := len(c.planned.Scenario().Refused)
	for _, s := range c.result.Waiting {
		if s.Replicas() == 0 {
			refused++
		}
	}
	if refused > 0 {
		found += "; " + count(refused, "object") + " refused"
	}
	return headline(c.judgement, found)
}

// capacityPage is a capacity report being written.
type capacityPage struct {
	*page
	*capacity.Result
	words model.Vocabulary
}

// WriteText writes how full the cluster is, and then the answers that were asked for.
func (c *Capacity) WriteText(w io.Writer, colour bool) error {
	p := capacityPage{&page{colour: colour}, c.result, c.planned.Scenario().Behaviour.Words}
	p.fillTable()
	p.limits()
	p.quotas()
	p.skews()
	p.notModelled(c.judgement)
	p.waiting()
	c.otherTrouble().troubles(p.page)
	p.refusedObjects(c.planned.Scenario().Refused)
	p.surge()
	p.fit()
	for i := range p.Sweeps {
		p.sweep(&p.Sweeps[i])
	}
	p.verdict(c.outcome())
	return p.writeTo(w)
}

// labelName is what a reader calls a node label.
func (p capacityPage) labelName(key string) string {
	switch key {
	case p.ZoneKey:
		return "zone"
	case model.HostnameLabel:
		return "node"
	}
	return key[strings.LastIndex(key, "/")+1:]
}

// columns leaves out ephemeral storage where no pod requests it, as few do.
func (p capacityPage) columns() []model.Resource {
	return slices.DeleteFunc(slices.Clone(p.Resources), func(r model.Resource) bool {
		return r == model.EphemeralStorage && p.Total.Requested.Of(r) == 0
	})
}

// fillTable is one table for pools, groups and the total, so that their bars line up.
func (p capacityPage) fillTable() {
	resources := p.columns()
	var rows [][]cell
	row := func(name span, g *capacity.Group) {
		cells := []cell{left(name), right(text("%s", number(g.Nodes)))}
		for _, r := range resources {
			cells = append(cells, fillCells(r, float64(g.Requested.Of(r)), float64(g.Allocatable.Of(r)))...)
		}
		if g.Closed > 0 {
			cells = append(cells, left(text("%s closed", number(g.Closed)).in(yellow)))
		}
		rows = append(rows, cells)
	}
	var hidden []string
	section := func(noun string, groups []capacity.Group) {
		header := []cell{left(title(strings.ToUpper(noun))), right(title("NODES"))}
		for _, r := range resources {
			header = append(header, left(title(strings.ToUpper(r.Name()))), cell{})
		}
		rows = append(rows, header)
		for i := range groups[:min(len(groups), mostNodeRows)] {
			row(text("%s", cmp.Or(groups[i].Name, "no "+noun)), &groups[i])
		}
		if len(groups) > mostNodeRows {
			hidden = append(hidden, count(len(groups)-mostNodeRows, "emptier "+noun))
		}
	}
	section("pool", p.Pools)
	if len(p.Pools) > 1 {
		row(span{"all", bold}, &p.Total)
	}
	if slices.ContainsFunc(p.Groups, func(g capacity.Group) bool { return g.Name != "" }) {
		rows = append(rows, nil)
		section(p.labelName(p.By), p.Groups)
	}
	p.table("  ", rows)
	if hidden != nil {
		p.line(text("  … and %s; -o json lists all", strings.Join(hidden, " and ")).in(faint))
	}
	if len(p.LostNodes) > 0 {
		p.line(text("  Lost, and left out: %s", english.Abridge(p.LostNodes, 4)).in(yellow))
	}
}

func (p capacityPage) limits() {
	var rows [][]cell
	for _, o := range p.Limits {
		var notes []string
		if o.NodesOver > 0 {
			notes = append(notes, count(o.NodesOver, "node")+" overcommitted")
		}
		if o.Unlimited > 0 {
			notes = append(notes, fmt.Sprintf("no limit on %s of %s", number(o.Unlimited), count(o.Containers, "container")))
		}
		percent := text("%.0f%%", 100*o.Share())
		if o.Share() > 1 {
			percent = percent.in(yellow)
		}
		rows = append(rows, []cell{
			left(text("%s", o.Resource.Name())), right(percent),
			left(text("%s of %s", rounded(o.Resource, float64(o.Limits)), rounded(o.Resource, float64(o.Allocatable))).in(faint)),
			left(text("%s", strings.Join(notes, "; "))),
		})
	}
	if rows != nil {
		p.heading("Limits against allocatable")
		p.table("  ", rows)
	}
}

func (p capacityPage) quotas() {
	var rows [][]cell
	for _, q := range p.Quotas[:min(len(p.Quotas), mostNotes)] {
		rows = append(rows, []cell{
			left(text("%s/%s", q.Namespace, q.Quota)), left(text("%s", q.Name)), left(fillBar(q.Share())...),
			left(text("%s of %s", rounded(q.Resource, float64(q.Used)), rounded(q.Resource, float64(q.Hard)))), left(span{q.Source.String(), faint}),
		})
	}
	if rows != nil {
		p.heading("Quotas")
		p.table("  ", rows)
		p.more("  ", len(p.Quotas)-mostNotes, "limit")
	}
}

func (p capacityPage) skews() {
	if len(p.Skews) == 0 {
		return
	}
	p.heading("Spread")
	uneven := slices.DeleteFunc(slices.Clone(p.Skews), func(s capacity.Skew) bool { return !s.Uneven() })
	var rows [][]cell
	for _, s := range uneven[:min(len(uneven), mostNotes)] {
		noun := p.labelName(s.Key)
		story := []span{text("%s in %s, %s in the emptiest of %s", number(s.Most), s.Fullest, number(s.Fewest), count(s.Domains, noun))}
		if s.MaxSkew > 0 && s.Skew() > s.MaxSkew {
			story = append(story, text("; above its maxSkew of %d", s.MaxSkew).in(yellow))
		}
		rows = append(rows, []cell{left(text("%s", workloadName(s.Workload))), left(text("skew %s", number(s.Skew()))), left(story...)})
	}
	p.table("  ", rows)
	p.more("  ", len(uneven)-mostNotes, "skew")
	if len(uneven) == 0 {
		p.line(text("  No workload's skew is above 1."))
	} else if len(uneven) < len(p.Skews) {
		p.line(span{"  No other skew is above 1.", faint})
	}
}

func (p capacityPage) waiting() {
	if len(p.Waiting) == 0 {
		return
	}
	if len(p.Sweeps) > 0 {
		p.heading("Not placed even before any failure")
	} else {
		p.heading("Not placed")
	}
	p.shortages("  ", p.Waiting, mostNotes)
}

func (p capacityPage) shortages(indent string, shortages []capacity.Shortage, most int) {
	var rows [][]cell
	for _, s := range shortages[:min(len(shortages), most)] {
		name, status := text("%s", workloadName(s.Workload)), text("%s", shortageStatus(s))
		causes := nonEmpty(shortageFate(s), s.Message, s.Rejection, volumesLeft(s))
		if len(causes) == 0 {
			causes = []string{""}
		}
		for _, cause := range causes {
			rows = append(rows, []cell{left(name), left(status), left(span{cause, faint})})
			name, status = span{}, span{}
		}
	}
	p.table(indent, rows)
	p.more(indent, len(shortages)-most, "workload")
}

// shortageFate says why nothing replaces the lost replicas, and whether deleting their Node would bring them back.
func shortageFate(s capacity.Shortage) string {
	switch {
	case s.Fate != sim.AwaitsNode:
		return fates[s.Fate].text
	case s.Replaceable >= s.Lost:
		return fates[s.Fate].text + "; there is then a node for each"
	}
	return fates[s.Fate].text + "; even then there is no node for " + number(s.Lost-s.Replaceable)
}

func shortageStatus(s capacity.Shortage) string {
	return strings.Join(shortfalls(s.Pending, s.Rejected, s.Held, s.Lost), ", ")
}

func (p capacityPage) surge() {
	s := p.Surge
	if s == nil {
		return
	}
	p.heading("Surge")
	if s.Workloads == 0 {
		p.line(text("  No workload starts new replicas before it stops old ones."))
		return
	}
	p.line(text("  Every answer here counts %s, from %s.", count(s.Placed, "surge "+p.words.Replica()), count(s.Workloads, "rolling workload")))
	if len(s.Short) > 0 {
		p.line(bad.item(), text("There is no room for the rest:"))
		p.shortages("      ", s.Short, mostNotes)
	}
}

func (p capacityPage) fit() {
	f := p.Fit
	if f == nil {
		return
	}
	p.heading("Room for " + workloadName(f.Workload))
	if f.Unbounded {
		p.line(text("  Nothing that the scheduler counts runs out, up to berth's limit of %s.", count(model.MaxReplicas, p.words.Replica())))
		return
	}
	p.line(text("  %s, on top of the %s placed.", moreReplicas(f.More), number(f.Placed)))
	switch {
	case f.Rejection != "":
		p.line(text("  The next is refused: %s", f.Rejection))
		return
	case len(f.RunsOut) == 0:
		p.line(text("  Its rules allow it no node."))
	default:
		p.line(text("  The next is stopped by %s.", strings.Join(convertEach(f.RunsOut, func(o capacity.Obstacle) string {
			return o.What + " on " + count(o.Nodes, "node")
		}), ", ")))
	}
	p.line(text("  %s", f.Message).in(faint))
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

// found sums the answers up, in a sentence with no full stop.
func (p capacityPage) found() string {
	var parts []string
	if p.QuorumLost {
		parts = append(parts, "the swarm has lost its quorum of managers")
	}
	for i := range p.Sweeps {
		parts = append(parts, p.sweepVerdict(&p.Sweeps[i]))
	}
	if f := p.Fit; f != nil && f.Unbounded {
		parts = append(parts, "any number of "+workloadName(f.Workload)+" fit")
	} else if f != nil {
		parts = append(parts, "room for "+number(f.More)+" more of "+workloadName(f.Workload))
	}
	if parts == nil && len(p.Pools) > 0 {
		resource, share := p.Pools[0].Tightest()
		parts = append(parts, fmt.Sprintf("the fullest pool is %s, with %.0f%% of its %s %s", p.Pools[0].Name, 100*share, resource.Name(), p.words.Requested()))
	}
	if p.Surge != nil && len(p.Surge.Short) > 0 {
		parts = append(parts, "the surge is "+count(capacity.Shortfall(p.Surge.Short), p.words.Replica())+" short")
	}
	if short := capacity.Shortfall(p.Waiting); short > 0 {
		parts = append(parts, count(short, p.words.Replica())+" not placed")
		if p.Sweeps != nil || p.Fit != nil || p.Surge != nil {
			parts[len(parts)-1] += " to begin with"
		}
	}
	sentence := cmp.Or(strings.Join(parts, "; "), "no node is left")
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}
