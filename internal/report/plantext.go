package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Past these sizes a list is cut short or summed up.
const (
	mostWorkloadRows = 40
	mostZoneColumns  = 6
	mostNodeRows     = 24
	mostNotes        = 12
)

// WritePlan writes where everything lands, and what does not.
func (r *Report) WritePlan(w io.Writer, colour bool) error {
	p := &page{colour: colour}
	r.workloadTable(p)
	r.nodeTable(p)
	r.overcommits(p)
	r.rescales(p)
	r.rollouts(p)
	r.displacements(p)
	r.variations(p)
	r.alterations(p)
	p.nodeConditions(r.result.Scenario().Nodes)
	p.notModelled(r.judgement)
	r.healthLines(p)
	r.troubles(p)
	p.refusedObjects(r.refused)
	r.scaleUps(p)
	r.verdict(p)
	return p.writeTo(w)
}

// zones returns the nodes' zones in order, with "" last if some nodes have none.
func (r *Report) zones() []string {
	seen := map[string]bool{}
	for _, node := range r.result.Cluster.Nodes() {
		seen[node.Labels[r.result.Scenario().Keys.Zone]] = true
	}
	zones := slices.SortedFunc(maps.Keys(seen), model.CompareNames)
	if len(zones) > 0 && zones[0] == "" {
		zones = append(zones[1:], "")
	}
	return zones
}

func (r *Report) workloadTable(p *page) {
	if len(r.entries) == 0 {
		return
	}
	shown := r.entries
	if len(shown) > mostWorkloadRows {
		shown = slices.SortedStableFunc(slices.Values(shown), func(a, b entry) int { return cmp.Compare(b.interest(), a.interest()) })
		shown = shown[:mostWorkloadRows]
		if first := slices.IndexFunc(shown, func(e entry) bool { return e.interest() == 0 }); first > 0 {
			shown = shown[:first]
		}
	}
	zones := r.zones()
	if len(zones) < 2 || len(zones) > mostZoneColumns {
		zones = nil
	}
	header := []cell{left(title("  " + strings.ToUpper(r.words().Workload()))), left(title("KIND")), right(title("PLACED"))}
	for _, zone := range zones {
		header = append(header, right(title(cmp.Or(zone, "no zone"))))
	}
	rows := [][]cell{append(header, left(title("NODES")))}
	for i := range shown {
		rows = append(rows, r.row(&shown[i], zones))
	}
	p.table("", rows)
	p.more("  ", len(r.entries)-len(shown), "workload")
}

func (r *Report) row(e *entry, zones []string) []cell {
	row := []cell{
		left(e.mark(), text("%s", e.name())), left(text("%s", e.Workload.Kind)),
		right(text("%s/%s", number(e.Placed), number(e.Desired))),
	}
	byZone := map[string]int{}
	var names []string
	for _, n := range e.nodes {
		if n.Node != nil {
			byZone[n.Node.Labels[r.result.Scenario().Keys.Zone]] += n.Replicas
		}
		names = append(names, n.Name)
		if n.Replicas > 1 {
			names[len(names)-1] += "×" + number(n.Replicas)
		}
	}
	for _, zone := range zones {
		if byZone[zone] == 0 {
			row = append(row, right(span{"·", faint}))
		} else {
			row = append(row, right(text("%s", number(byZone[zone]))))
		}
	}
	const mostWidth = 44
	where := strings.Join(names, " ")
	if len(names) > 1 && len(where) > mostWidth {
		where = count(len(names), "node")
	}
	if e.halted() != "" {
		where = strings.TrimSpace(where + " (" + e.halted() + ")")
	}
	return append(row, left(text("%s", where)))
}

// alterations lists what admission changes in the replicas that are yet to be created.
func (r *Report) alterations(p *page) {
	var rows [][]cell
	for i := range r.entries {
		e := &r.entries[i]
		if !e.Changes() {
			continue
		}
		name := e.name()
		for _, alteration := range e.alterations() {
			rows = append(rows, []cell{left(text("%s", name)), left(text("%s", alteration))})
			name = ""
		}
	}
	if len(rows) > 0 {
		p.heading("Changed on admission")
		p.table("  ", rows[:min(len(rows), mostNotes)])
		p.more("  ", len(rows)-mostNotes, "change")
	}
}

func (r *Report) troubles(p *page) {
	troubled := r.entriesThat((*entry).HasProblem)
	if len(troubled) == 0 {
		return
	}
	if slices.ContainsFunc(troubled, func(e entry) bool { return !e.Unplaced() }) {
		p.heading("Not running as it should")
	} else {
		p.heading("Not placed")
	}
	slices.SortStableFunc(troubled, func(a, b entry) int { return model.FalseFirst(a.CuredByNodeDeletion(), b.CuredByNodeDeletion()) })
	for _, e := range troubled[:min(len(troubled), mostNotes)] {
		p.line(text("  "), e.mark(), span{e.name(), bold}, text("  %s  ", e.status(r.summary.Trials)), span{e.Workload.Source.String(), faint})
		p.lines("      ", e.causes())
	}
	p.more("  ", len(troubled)-mostNotes, "workload")
}

func (r *Report) scaleUps(p *page) {
	ups := r.result.ScaleUps
	if len(ups) == 0 {
		return
	}
	var parts []string
	for _, up := range ups {
		parts = append(parts, count(up.Add, "node")+" to pool "+up.Pool)
	}
	effect := "would clear what waits"
	if left := ups[0].Left; left > 0 {
		effect = fmt.Sprintf("would place %s more; no growth within maxCount helps the other %s", number(r.result.Shortfall()-left), number(left))
	}
	p.heading("With autoscaling")
	p.line(text("  Adding %s %s.", strings.Join(parts, " and "), effect))
}

func (r *Report) verdict(p *page) {
	news, sentence := r.outcome()
	switch trials := count(r.summary.Trials, "trial"); {
	case r.result.QuorumLost || len(r.entries) == 0:
		p.verdict(news, sentence)
		return
	case len(r.entriesThat((*entry).Unplaced)) == 0 && r.anyTrouble():
		// Trials have no bearing on what is wrong.
		p.verdict(news, sentence)
		return
	case r.summary.Trials > 1 && r.anyTrouble():
		sentence += ", in the worst of " + trials
	case r.summary.Trials > 1:
		sentence += ", in each of " + trials
	case !r.anyTrouble():
		sentence += ", in " + trials
	}
	p.verdict(news, sentence)
	if r.summary.Pending > 0 || len(r.entriesThat(func(e *entry) bool { return e.Fit == sim.Sometimes })) > 0 {
		p.line(span{"  For each node's reasons, run the same command with why in place of plan.", faint})
	}
}
