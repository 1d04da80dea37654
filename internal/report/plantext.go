package report

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/policy"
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
	r.rollouts(p)
	r.displacements(p)
	r.variations(p)
	r.alterations(p)
	r.caveats(p)
	r.healthLines(p)
	r.troubles(p)
	r.scaleUps(p)
	r.verdict(p)
	return p.writeTo(w)
}

// zones returns the nodes' zones in order, with "" last if some nodes have none.
func (r *Report) zones() []string {
	seen := map[string]bool{}
	for _, node := range r.result.Cluster.Nodes() {
		seen[node.Labels[r.result.ZoneKey]] = true
	}
	zones := slices.SortedFunc(maps.Keys(seen), model.CompareNames)
	if len(zones) > 0 && zones[0] == "" {
		zones = append(zones[1:], "")
	}
	return zones
}

func (e *entry) name() string { return workloadName(e.Workload) }

func workloadName(w *model.Workload) string {
	if w.Namespace == "" {
		return w.Name
	}
	return w.Namespace + "/" + w.Name
}

func (e *entry) mark() span {
	switch {
	case e.Fit == plan.Sometimes:
		return span{"? ", yellow}
	case e.Troubled():
		return span{"✗ ", red}
	case e.unhealthy():
		return span{"! ", yellow}
	}
	return span{"✓ ", green}
}

// interest ranks workloads for a table that cannot show them all.
func (e *entry) interest() int {
	switch {
	case e.Troubled():
		return 2
	case e.Workload.Intended || e.Changes() || e.unhealthy():
		return 1
	}
	return 0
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
	header := []cell{left(title("  WORKLOAD")), left(title("KIND")), right(title("PLACED"))}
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
			byZone[n.Node.Labels[r.result.ZoneKey]] += n.Replicas
		}
		if names = append(names, n.Name); n.Replicas > 1 {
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
	return append(row, left(text("%s", where)))
}

// routine alterations happen to nearly every pod or were asked for, and are left to the JSON.
func routine(alteration string) bool {
	return strings.HasPrefix(alteration, admit.DefaultTolerationsNote) || strings.HasPrefix(alteration, policy.AdditionNote)
}

// alterations lists what admission changes in the replicas that are yet to be created.
func (r *Report) alterations(p *page) {
	var rows [][]cell
	for i := range r.entries {
		e := &r.entries[i]
		name := e.name()
		for _, alteration := range e.template().Alterations {
			if e.Changes() && !routine(alteration) {
				rows = append(rows, []cell{left(text("%s", name)), left(text("%s", alteration))})
				name = ""
			}
		}
	}
	if len(rows) > 0 {
		p.heading("Changed on admission")
		p.table("  ", rows[:min(len(rows), mostNotes)])
		p.more("  ", len(rows)-mostNotes, "change")
	}
}

func (r *Report) caveats(p *page) {
	notes := r.result.NotModelled
	if r.result.Sampled {
		notes = append([]string{sampledNote}, notes...)
	}
	p.notModelled(notes)
}

func (p *page) notModelled(notes []string) {
	if len(notes) == 0 {
		return
	}
	p.heading("Not modelled")
	for _, note := range notes[:min(len(notes), mostNotes)] {
		p.line(span{"  ! ", yellow}, text("%s", note))
	}
	p.more("  ", len(notes)-mostNotes, "note")
}

func (r *Report) troubles(p *page) {
	troubled := slices.DeleteFunc(slices.Clone(r.entries), func(e entry) bool { return !e.Troubled() })
	if len(troubled) == 0 {
		return
	}
	p.heading("Not placed")
	for _, e := range troubled[:min(len(troubled), mostNotes)] {
		p.line(text("  "), e.mark(), span{e.name(), bold}, text("  %s  ", e.status(r.summary.Trials)), span{e.Workload.Source.String(), faint})
		e.causes(p, "      ")
	}
	p.more("  ", len(troubled)-mostNotes, "workload")
}

// status sums a workload up in a few words.
func (e *entry) status(trials int) string {
	parts := []string{number(e.Placed) + " of " + number(e.Desired) + " placed"}
	parts = append(parts, shortfalls(e.Pending, e.Rejected, e.Held, e.Lost)...)
	status := strings.Join(parts, ", ")
	if e.Fit == plan.Sometimes {
		status += "; all fit in only " + number(e.FittedTrials) + " of " + count(trials, "trial")
	}
	return status
}

func shortfalls(pending, rejected, held, lost int) (parts []string) {
	if pending > 0 {
		parts = append(parts, number(pending)+" waiting")
	}
	if held > 0 {
		parts = append(parts, number(held)+" held back")
	}
	if rejected > 0 {
		parts = append(parts, number(rejected)+" refused")
	}
	if lost > 0 {
		parts = append(parts, number(lost)+" lost")
	}
	return parts
}

func (e *entry) causes(p *page, indent string) {
	for _, cause := range []string{e.message, e.Rejection, e.deadlock()} {
		if cause != "" {
			p.line(text("%s%s", indent, cause))
		}
	}
}

func (r *Report) verdict(p *page) {
	s := r.summary
	p.gap()
	switch {
	case len(r.entries) == 0:
		p.line(text("The inputs hold no workloads."))
	case r.result.QuorumLost:
		p.line(span{"✗ ", red}, span{"The swarm does not survive: it loses its quorum of managers.", bold})
	case r.BadNews():
		total := s.Placed + s.Pending + s.Rejected + s.Held + s.Lost
		parts := append([]string{number(s.Placed) + " of " + count(total, "replica") + " placed"}, shortfalls(s.Pending, s.Rejected, s.Held, s.Lost)...)
		if stuck := r.stuckRollouts(); stuck > 0 {
			parts = append(parts, count(stuck, "rollout")+" stuck")
		}
		worst := ""
		if s.Trials > 1 {
			worst = ", in the worst of " + count(s.Trials, "trial")
		}
		p.line(span{"✗ ", red}, text("%s%s.", strings.Join(parts, ", "), worst).in(bold))
		p.line(span{"  For each node's reasons, run the same command with why in place of plan.", faint})
	case s.Trials > 1:
		p.line(span{"✓ ", green}, text("Everything fits: %s placed, in each of %s.", count(s.Placed, "replica"), count(s.Trials, "trial")).in(bold))
	default:
		p.line(span{"✓ ", green}, text("Everything fits: %s placed, in 1 trial.", count(s.Placed, "replica")).in(bold))
	}
}
