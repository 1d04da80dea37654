package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Plan writes the verdict, then what is wrong, then what changes. It sums up the rest.
func (t Terminal) Plan(plan *api.Plan) error {
	p := t.newPage(plan.Cluster.Words)
	p.verdict(planHeadline(plan))
	p.peak(&plan.Answer)
	p.situation(plan)
	p.problems(plan)
	p.refusedObjects(plan.Refused)
	p.scaleUp(plan)
	p.gaps(&plan.Answer)
	p.unhealthy(plan.Workloads)
	p.workloadTable(plan)
	p.scalings(plan.Workloads)
	p.rollouts(plan.Workloads)
	p.displacements(plan)
	p.variations(plan.Workloads)
	p.alterations(plan.Workloads)
	p.nodeTable(&plan.Cluster)
	p.overcommits(plan.Overcommit)
	p.assumptions(&plan.Answer, len(plan.Notes))
	return p.write()
}

func planHeadline(plan *api.Plan) phrase.Toned {
	headline := phrase.PlanHeadline(plan)
	anyProblem := phrase.AnyProblem(plan)
	anyUnplaced := slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return w.Unplaced })
	switch trials := count(plan.Summary.Trials, "trial"); {
	case plan.QuorumLost || len(plan.Workloads) == 0 || anyProblem && !anyUnplaced:
		// Trials have no bearing on what is wrong.
	case plan.Summary.Trials > 1 && anyProblem:
		headline.Text += ", in the worst of " + trials
	case plan.Summary.Trials > 1:
		headline.Text += ", in each of " + trials
	case !anyProblem:
		headline.Text += ", in " + trials
	}
	return headline
}

// situation says, under the verdict, which zones and nodes are down or short of something.
func (p *page) situation(plan *api.Plan) {
	p.lines(2, slices.Concat(phrase.Outage(&plan.Cluster), phrase.NodeConditions(plan.NodeConditions)))
}

func toneOf(w *api.Workload) phrase.Tone {
	if w.Fit == api.Sometimes {
		return phrase.Undecided
	}
	return phrase.ToneOf(w.Level)
}

// interest ranks workloads for a list that cannot show them all.
func interest(w *api.Workload) int {
	switch {
	case w.HasProblem && w.Shortfall().Total() > 0:
		return 3
	case w.HasProblem:
		return 2
	case w.Intended || w.Changes || phrase.Unhealthy(w):
		return 1
	}
	return 0
}

func byInterest(workloads []*api.Workload) []*api.Workload {
	return slices.SortedStableFunc(slices.Values(workloads), func(a, b *api.Workload) int { return interest(b) - interest(a) })
}

// workloadTable has those that are in the files, change or are in trouble.
func (p *page) workloadTable(plan *api.Plan) {
	shown := phrase.Those(plan.Workloads, func(w *api.Workload) bool { return p.Verbose || interest(w) > 0 })
	unchanged := len(plan.Workloads) - len(shown)
	most := p.most(mostWorkloadRows)
	if phrase.AnyProblem(plan) {
		most = p.most(mostListed)
	}
	hidden := len(shown) - most
	if hidden > 0 {
		shown = byInterest(shown)[:most]
	}
	if len(plan.Workloads) > 0 {
		p.gap()
	}
	if len(shown) > 0 {
		p.table(0, p.workloadRows(&plan.Cluster, shown))
	}
	p.more(2, hidden, p.words.Workload)
	switch {
	case unchanged == 0:
	case len(shown) == 0:
		p.hint(2, "Nothing changes for the "+count(unchanged, p.words.Workload)+" in the cluster; -v lists them.")
	default:
		p.hint(2, "Nothing changes for "+count(unchanged, "other "+p.words.Workload)+"; -v lists all.")
	}
}

// workloadRows has a column for each zone if there is room, and names the nodes if there is room for that too.
func (p *page) workloadRows(cluster *api.Cluster, workloads []*api.Workload) [][]cell {
	const mostZoneColumns = 6
	zoneOf := make(map[string]string, len(cluster.Nodes))
	for _, node := range cluster.Nodes {
		zoneOf[node.Name] = node.Zone
	}
	rowsWith := func(zones []string) [][]cell {
		header := []cell{left(title("  " + strings.ToUpper(p.words.Workload))), left(title("KIND")), right(title("PLACED"))}
		for _, zone := range zones {
			header = append(header, right(title(cmp.Or(zone, "no zone"))))
		}
		rows := [][]cell{header}
		for _, w := range workloads {
			rows = append(rows, workloadRow(w, zones, zoneOf))
		}
		return rows
	}
	roomFor := func(rows [][]cell) int { return p.Width - totalWidth(columnWidths(rows)) - gutter }
	rows := rowsWith(cluster.Zones)
	if len(cluster.Zones) < 2 || len(cluster.Zones) > mostZoneColumns || roomFor(rows) < len("1,000 nodes") {
		rows = rowsWith(nil)
	}
	const mostRoom = 44
	room := min(roomFor(rows), mostRoom)
	rows[0] = append(rows[0], left(title("NODES")))
	for i, w := range workloads {
		rows[i+1] = append(rows[i+1], left(plain(whereabouts(w, room))))
	}
	return rows
}

func workloadRow(w *api.Workload, zones []string, zoneOf map[string]string) []cell {
	row := []cell{left(sign(toneOf(w)), plain(w.Path())), left(plain(w.Kind)), right(plain(number(w.Placed) + "/" + number(w.Desired)))}
	byZone := map[string]int{}
	for _, node := range w.Nodes {
		if zone, known := zoneOf[node.Name]; known {
			byZone[zone] += node.Value
		}
	}
	for _, zone := range zones {
		if byZone[zone] == 0 {
			row = append(row, right(span{"·", faint}))
		} else {
			row = append(row, right(plain(number(byZone[zone]))))
		}
	}
	return row
}

func whereabouts(w *api.Workload, room int) string {
	names := w.Nodes.Names()
	for i, node := range w.Nodes {
		if node.Value > 1 {
			names[i] += "×" + number(node.Value)
		}
	}
	where := strings.Join(names, " ")
	if len(names) > 0 && columns(where) > room {
		where = count(len(names), "node")
	}
	if w.Halted != "" {
		where = strings.TrimSpace(where + " (" + w.Halted + ")")
	}
	return where
}

func (p *page) overcommits(all []api.Overcommit) {
	if len(all) == 0 {
		return
	}
	p.heading("Overcommitted, since the Policy makes capacity advisory")
	var rows [][]cell
	for _, o := range phrase.First(all, p.most(mostListed)) {
		amounts := plainf("%s %s of %s", phrase.Readable(o.Resource, o.Requested), p.words.Requested, phrase.Readable(o.Resource, o.Allocatable))
		rows = append(rows, []cell{left(sign(phrase.Doubt), plain(o.Node)), left(plain(o.Resource)), left(amounts)})
	}
	p.table(2, rows)
	p.more(2, len(all)-len(rows), "shortfall")
}

// unhealthy gives each unhealthy workload one line.
func (p *page) unhealthy(workloads []*api.Workload) {
	unhealthy := phrase.Those(workloads, phrase.Unhealthy)
	if len(unhealthy) == 0 {
		return
	}
	p.heading("Unhealthy")
	for _, w := range phrase.First(unhealthy, p.most(mostListed)) {
		p.line(bullet(phrase.Doubt), span{w.Path(), bold}, plain("  "+phrase.HealthLabel(w)))
	}
	p.more(2, len(unhealthy)-p.most(mostListed), p.words.Workload)
}

// problems lists the causes, the widest first.
func (p *page) problems(plan *api.Plan) {
	causes := phrase.Those(plan.Causes, func(c api.Cause) bool { return c.Workloads[0].HasProblem })
	if len(causes) == 0 {
		return
	}
	if slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return w.HasProblem && !w.Unplaced }) {
		p.heading("Not running as it should")
	} else {
		p.heading("Not placed")
	}
	for _, cause := range phrase.First(causes, p.most(mostListed)) {
		if len(cause.Workloads) == 1 {
			p.problem(cause.Workloads[0], plan.Summary.Trials)
			continue
		}
		p.line(bullet(phrase.ToneOf(cause.Level)), span{cause.Summary, bold})
		p.affected(6, cause)
		p.quotes(6, phrase.NotScaledForAll(cause))
	}
	p.more(2, len(causes)-p.most(mostListed), "cause")
	if slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return w.Unplaced }) {
		p.hint(2, "For the causes and their fixes, run the same command with why in place of plan.")
	}
}

// problem gives one workload's state, and what the cluster would say of it.
func (p *page) problem(w *api.Workload, trials int) {
	p.line(bullet(toneOf(w)), span{w.Path(), bold}, plainf("  %s  ", phrase.Status(w, trials)), span{w.Source, faint})
	p.quotes(6, phrase.Causes(w))
	p.command(6, w.StallCommand)
}

func (p *page) refusedObjects(objects []api.RefusedObject) {
	if len(objects) == 0 {
		return
	}
	p.heading("Refused objects")
	for _, o := range phrase.First(objects, p.most(mostListed)) {
		p.quote(bullet(phrase.Bad), plain(phrase.Refused(o)))
	}
	p.more(2, len(objects)-p.most(mostListed), "object")
}

func (p *page) scaleUp(plan *api.Plan) {
	if lines := phrase.ScaleUp(plan); lines != nil {
		p.heading("With autoscaling")
		p.lines(2, phrase.NonEmpty(append(lines, phrase.Awaiting(plan))...))
	}
}
