package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Plan writes where everything lands, and what does not.
func (t Terminal) Plan(plan *api.Plan) error {
	p := t.newPage(plan.Cluster.Words)
	p.workloadTable(plan)
	p.nodeTable(&plan.Cluster)
	p.overcommits(plan.Overcommit)
	p.scalings(plan.Workloads)
	p.rollouts(plan.Workloads)
	p.displacements(plan)
	p.variations(plan.Workloads)
	p.alterations(plan.Workloads)
	p.nodeConditions(plan.NodeConditions)
	p.notModelled(&plan.Answer)
	p.unhealthy(plan.Workloads)
	p.problems(plan.Workloads, plan.Summary.Trials)
	p.refusedObjects(plan.Refused)
	p.scaleUp(plan)
	p.planVerdict(plan)
	return t.write(p)
}

func signOf(w *api.Workload) span {
	if w.Fit == api.Sometimes {
		return sign(phrase.Undecided)
	}
	return sign(phrase.ToneOf(w.Level))
}

// interest ranks workloads for a list that cannot show them all.
func interest(w *api.Workload) int {
	switch {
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

func (p *page) workloadTable(plan *api.Plan) {
	const mostZoneColumns = 6
	shown := plan.Workloads
	if len(shown) == 0 {
		return
	}
	if len(shown) > mostWorkloadRows {
		shown = byInterest(shown)[:mostWorkloadRows]
		if first := slices.IndexFunc(shown, func(w *api.Workload) bool { return interest(w) == 0 }); first > 0 {
			shown = shown[:first]
		}
	}
	zones := plan.Cluster.Zones
	if len(zones) < 2 || len(zones) > mostZoneColumns {
		zones = nil
	}
	zoneOf := make(map[string]string, len(plan.Cluster.Nodes))
	for _, node := range plan.Cluster.Nodes {
		zoneOf[node.Name] = node.Zone
	}
	header := []cell{left(title("  " + strings.ToUpper(p.words.Workload))), left(title("KIND")), right(title("PLACED"))}
	for _, zone := range zones {
		header = append(header, right(title(cmp.Or(zone, "no zone"))))
	}
	rows := [][]cell{append(header, left(title("NODES")))}
	for _, w := range shown {
		rows = append(rows, workloadRow(w, zones, zoneOf))
	}
	p.table("", rows)
	p.more("  ", len(plan.Workloads)-len(shown), "workload")
}

func workloadRow(w *api.Workload, zones []string, zoneOf map[string]string) []cell {
	row := []cell{left(signOf(w), plain(w.Path())), left(plain(w.Kind)), right(plain(number(w.Placed) + "/" + number(w.Desired)))}
	byZone := map[string]int{}
	var names []string
	for _, node := range w.Nodes {
		if zone, known := zoneOf[node.Name]; known {
			byZone[zone] += node.Value
		}
		names = append(names, node.Name)
		if node.Value > 1 {
			names[len(names)-1] += "×" + number(node.Value)
		}
	}
	for _, zone := range zones {
		if byZone[zone] == 0 {
			row = append(row, right(span{"·", faint}))
		} else {
			row = append(row, right(plain(number(byZone[zone]))))
		}
	}
	const mostWidth = 44
	where := strings.Join(names, " ")
	if len(names) > 1 && len(where) > mostWidth {
		where = count(len(names), "node")
	}
	if w.Halted != "" {
		where = strings.TrimSpace(where + " (" + w.Halted + ")")
	}
	return append(row, left(plain(where)))
}

func (p *page) overcommits(all []api.Overcommit) {
	if len(all) == 0 {
		return
	}
	p.heading("Overcommitted, since capacity is advisory")
	var rows [][]cell
	for _, o := range phrase.First(all, mostListed) {
		amounts := plainf("%s %s of %s", phrase.Readable(o.Resource, o.Requested), p.words.Requested, phrase.Readable(o.Resource, o.Allocatable))
		rows = append(rows, []cell{left(sign(phrase.Doubt), plain(o.Node)), left(plain(o.Resource)), left(amounts)})
	}
	p.table("  ", rows)
	p.more("  ", len(all)-mostListed, "shortfall")
}

func (p *page) scalings(workloads []*api.Workload) {
	scaled := phrase.Those(workloads, func(w *api.Workload) bool { return w.Scaled != nil })
	if len(scaled) > 0 {
		p.heading("Scaled")
	}
	for _, w := range scaled {
		p.line(plain("    "), span{w.Path(), bold}, plain("  "+phrase.Scaling(w.Scaled)))
		if w.Scaled.Cause != "" {
			p.line(span{"      " + w.Scaled.Cause, yellow})
		}
	}
}

func (p *page) rollouts(workloads []*api.Workload) {
	rolling := byInterest(phrase.Those(workloads, func(w *api.Workload) bool { return w.Rollout != nil }))
	if len(rolling) == 0 {
		return
	}
	p.heading("Rollouts")
	for _, w := range phrase.First(rolling, mostListed) {
		p.line(plain("  "), signOf(w), span{w.Path(), bold})
		p.rollout("      ", w)
	}
	p.more("  ", len(rolling)-mostListed, "rollout")
}

func (p *page) rollout(indent string, w *api.Workload) {
	outcome, figures := phrase.Rollout(w, p.words)
	p.line(plain(indent + outcome))
	for _, line := range figures {
		p.line(span{indent + line, faint})
	}
}

func (p *page) displacements(plan *api.Plan) {
	var all []api.Displacement
	for _, w := range plan.Workloads {
		all = append(all, w.Displaced...)
	}
	switch {
	case plan.LostNodes != nil:
		p.heading("After losing " + english.Abridge(plan.LostNodes, 4))
		if len(all) == 0 {
			p.line(plainf("  No %s has to move.", p.words.Replica))
		}
	case slices.ContainsFunc(all, func(d api.Displacement) bool { return d.By.Name == "" }):
		p.heading("Displaced")
	case len(all) > 0:
		p.heading("Preempted")
	}
	p.displacementTable(all)
}

// displacementTable has the worst first.
func (p *page) displacementTable(displacements []api.Displacement) {
	groups := phrase.Displacements(displacements, p.words)
	slices.SortStableFunc(groups, func(a, b phrase.Displaced) int { return cmp.Compare(b.Level, a.Level) })
	var rows [][]cell
	for _, group := range phrase.First(groups, mostListed) {
		var fate []span
		for _, part := range group.Fate {
			fate = append(fate, span{part.Text, toneStyles[part.Tone]})
		}
		rows = append(rows, []cell{left(plain(group.Workload.Path())), left(plain(group.Who)), left(fate...)})
	}
	p.table("  ", rows)
	p.more("  ", len(groups)-mostListed, "workload")
}

// variations lists the services that land differently from one trial to the next, by cause.
func (p *page) variations(workloads []*api.Workload) {
	varying := phrase.Those(workloads, func(w *api.Workload) bool { return w.Range != nil })
	if len(varying) == 0 {
		return
	}
	p.heading("Varies between trials")
	for _, alike := range phrase.GroupBy(phrase.First(varying, mostListed), func(w *api.Workload) string { return w.RangeCause }) {
		var rows [][]cell
		for _, w := range alike {
			rows = append(rows, []cell{left(plain(w.Path())), left(plain(phrase.Range(w.Range)))})
		}
		p.table("  ", rows)
		p.line(span{"    " + alike[0].RangeCause, faint})
	}
	p.more("  ", len(varying)-mostListed, "service")
}

// alterations lists what admission changes in the replicas that are yet to be created.
func (p *page) alterations(workloads []*api.Workload) {
	var rows [][]cell
	for _, w := range phrase.Those(workloads, func(w *api.Workload) bool { return w.Changes }) {
		name := w.Path()
		for _, alteration := range w.NotableAlterations {
			rows = append(rows, []cell{left(plain(name)), left(plain(alteration))})
			name = ""
		}
	}
	if len(rows) > 0 {
		p.heading("Changed on admission")
		p.table("  ", phrase.First(rows, mostListed))
		p.more("  ", len(rows)-mostListed, "change")
	}
}

func (p *page) nodeConditions(nodes []api.NodeCondition) {
	if len(nodes) > 0 {
		p.heading("Node conditions")
	}
	for _, line := range phrase.NodeConditions(nodes) {
		p.line(bullet(phrase.Doubt), plain(line))
	}
}

// unhealthy gives each unhealthy workload one line.
func (p *page) unhealthy(workloads []*api.Workload) {
	unhealthy := phrase.Those(workloads, phrase.Unhealthy)
	if len(unhealthy) == 0 {
		return
	}
	p.heading("Unhealthy")
	for _, w := range phrase.First(unhealthy, mostListed) {
		p.line(bullet(phrase.Doubt), span{w.Path(), bold}, plain("  "+phrase.HealthLabel(w)))
	}
	p.more("  ", len(unhealthy)-mostListed, "workload")
}

func (p *page) problems(workloads []*api.Workload, trials int) {
	// What ends once a dead Node is deleted comes last.
	troubled := slices.Concat(
		phrase.Those(workloads, func(w *api.Workload) bool { return w.HasProblem && !w.CuredByNodeDeletion }),
		phrase.Those(workloads, func(w *api.Workload) bool { return w.HasProblem && w.CuredByNodeDeletion }))
	if len(troubled) == 0 {
		return
	}
	if slices.ContainsFunc(troubled, func(w *api.Workload) bool { return !w.Unplaced }) {
		p.heading("Not running as it should")
	} else {
		p.heading("Not placed")
	}
	for _, w := range phrase.First(troubled, mostListed) {
		p.line(plain("  "), signOf(w), span{w.Path(), bold}, plainf("  %s  ", phrase.Status(w, trials)), span{w.Source, faint})
		p.lines("      ", phrase.Causes(w))
	}
	p.more("  ", len(troubled)-mostListed, "workload")
}

func (p *page) refusedObjects(objects []api.RefusedObject) {
	if len(objects) == 0 {
		return
	}
	p.heading("Refused objects")
	for _, o := range phrase.First(objects, mostListed) {
		p.line(bullet(phrase.Bad), plain(phrase.Refused(o)))
	}
	p.more("  ", len(objects)-mostListed, "object")
}

func (p *page) scaleUp(plan *api.Plan) {
	if sentence := phrase.ScaleUp(plan); sentence != "" {
		p.heading("With autoscaling")
		p.line(plain("  " + sentence))
	}
}

func (p *page) planVerdict(plan *api.Plan) {
	headline := phrase.PlanHeadline(plan)
	anyProblem := phrase.AnyProblem(plan)
	anyUnplaced := slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return w.Unplaced })
	switch trials := count(plan.Summary.Trials, "trial"); {
	case plan.QuorumLost || len(plan.Workloads) == 0 || anyProblem && !anyUnplaced:
		// Trials have no bearing on what is wrong.
		p.verdict(headline)
		return
	case plan.Summary.Trials > 1 && anyProblem:
		headline.Text += ", in the worst of " + trials
	case plan.Summary.Trials > 1:
		headline.Text += ", in each of " + trials
	case !anyProblem:
		headline.Text += ", in " + trials
	}
	p.verdict(headline)
	if plan.Summary.Pending > 0 || slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return w.Fit == api.Sometimes }) {
		p.line(span{"  For each node's reasons, run the same command with why in place of plan.", faint})
	}
}
