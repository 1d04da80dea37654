package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/explain"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Past these sizes the page says how much it left out.
const (
	mostLeads     = 5
	mostCards     = 100
	mostTableRows = 200
)

// subject is the workload that a card or a row is about. At is its position in the map.
type subject struct {
	At         int
	Name, Kind string
	Tone       tone
}

// card is the explanation of one workload.
type card struct {
	subject
	Status, Source string
	Troubled       bool
	// Messages are the scheduler's and the API server's own words.
	Messages       []string
	Story          []string
	Diagnosis      *explain.Diagnosis
	Fixes          []explain.Fix
	Candidates     []explain.Candidate
	MoreCandidates int
	// Nodes is where the funnel starts. FixNote says why there are no more fixes.
	Nodes   int
	FixNote string
}

type rolloutRow struct {
	subject
	State tone
	Lines []string
}

type displacedRow struct {
	subject
	Who, Fate string
	Severity  tone
}

type healthRow struct {
	subject
	explain.Ailment
	Extent string
}

func (e *entry) tone() tone {
	switch {
	case e.Fit != plan.Sometimes && e.Troubled():
		return bad
	case e.Troubled() || e.unhealthy():
		return doubt
	}
	return good
}

// WritePlanHTML writes the plan as one page that needs nothing else.
func (r *Report) WritePlanHTML(w io.Writer) error {
	return r.htmlPage("plan", (*entry).Troubled).write(w, r.clusterMap())
}

// WriteWhyHTML writes the same page, with a card for every workload that was explained.
func (r *Report) WriteWhyHTML(w io.Writer) error {
	view := r.htmlPage("why", func(e *entry) bool { return e.diagnosis != nil })
	switch {
	case len(r.entries) == 1:
		view.Verdict = r.entries[0].Workload.String() + ": " + r.entries[0].status(r.summary.Trials)
		if r.entries[0].unhealthy() {
			view.Verdict += ", but unhealthy"
		}
	case len(r.entries) > 1 && len(r.entries) < len(r.result.Outcomes):
		view.Context += " Only the " + count(len(r.entries), "workload") + " with something wrong are counted."
	case len(r.entries) == 0 && !r.BadNews():
		view.Verdict, view.Figures = "Nothing waits and nothing is refused", nil
	}
	return view.write(w, r.clusterMap())
}

func (r *Report) htmlPage(command string, hasCard func(*entry) bool) *htmlPage {
	view := &htmlPage{Command: command, NotModelled: r.result.NotModelled, Warnings: r.result.Warnings}
	if r.result.Sampled {
		view.NotModelled = append([]string{sampledNote}, view.NotModelled...)
	}
	if lines := linesOf(r.scaleUps); lines != nil {
		view.ScaleUps = lines[1:]
	}
	positions := r.workloadPositions()
	for i := range r.entries {
		e := &r.entries[i]
		at, listed := positions[e.Workload]
		if !listed {
			at = len(positions)
		}
		about := subject{at, e.name(), e.Workload.Kind, e.tone()}
		if hasCard(e) && len(view.Cards) == mostCards {
			view.MoreCards++
		} else if hasCard(e) {
			view.Cards = append(view.Cards, r.card(e, about))
		}
		if e.Rollout != nil {
			row := rolloutRow{about, good, linesOf(func(p *page) { e.describeRollout(p, "") })}
			if e.Rollout.Stuck {
				row.State = bad
			}
			view.Rollouts = append(view.Rollouts, row)
		}
		view.Displaced = append(view.Displaced, displacedRows(about, e.Displaced)...)
		for _, a := range explain.Health(e.Workload) {
			view.Health = append(view.Health, healthRow{about, a, extent(a)})
		}
	}
	// The order of the tones' names is that of their gravity.
	slices.SortStableFunc(view.Rollouts, func(a, b rolloutRow) int { return cmp.Compare(a.State, b.State) })
	slices.SortStableFunc(view.Displaced, func(a, b displacedRow) int { return cmp.Compare(a.Severity, b.Severity) })
	view.Rollouts = firstRows(view, view.Rollouts, "more rollout")
	view.Displaced = firstRows(view, view.Displaced, "more displacement")
	view.Health = firstRows(view, view.Health, "more health finding")
	// What waits or is refused can be acted on, so it comes before what is only lost.
	slices.SortStableFunc(view.Cards, func(a, b card) int { return min(len(b.Messages), 1) - min(len(a.Messages), 1) })
	view.addLeads()
	r.headline(view)
	return view
}

func (view *htmlPage) addLeads() {
	for _, c := range view.Cards {
		if c.Troubled || view.Health == nil {
			view.Leads = append(view.Leads, lead{c.subject, c.cause(), "workload-" + strconv.Itoa(c.At)})
		}
	}
	for _, row := range view.Health {
		view.Leads = append(view.Leads, lead{row.subject, strings.TrimSpace(row.Summary + " " + row.Change), "health"})
	}
	view.Leads = view.Leads[:min(len(view.Leads), mostLeads)]
}

func firstRows[Row any](view *htmlPage, rows []Row, noun string) []Row {
	if len(rows) <= mostTableRows {
		return rows
	}
	view.Omitted = append(view.Omitted, count(len(rows)-mostTableRows, noun))
	return rows[:mostTableRows]
}

func (r *Report) headline(view *htmlPage) {
	s, unhealthy := r.summary, 0
	for i := range r.entries {
		if r.entries[i].unhealthy() {
			unhealthy++
		}
	}
	total := s.Placed + s.Pending + s.Rejected + s.Held + s.Lost
	view.Tone, view.Verdict = good, "Everything fits: "+count(s.Placed, "replica")+" placed"
	view.Context = "Planned in " + count(s.Trials, "trial") + "."
	switch {
	case r.result.QuorumLost:
		view.Tone, view.Verdict = bad, "The swarm does not survive: it loses its quorum of managers"
	case r.BadNews():
		parts := append([]string{number(s.Placed) + " of " + count(total, "replica") + " placed"}, shortfalls(s.Pending, s.Rejected, s.Held, s.Lost)...)
		if stuck := r.stuckRollouts(); stuck > 0 {
			parts = append(parts, count(stuck, "rollout")+" stuck")
		}
		view.Tone, view.Verdict = bad, strings.Join(parts, ", ")
		if s.Trials > 1 {
			view.Context = "The worst of " + count(s.Trials, "trial") + "."
		}
	case len(r.entries) == 0:
		view.Verdict = "The inputs hold no workloads"
	case unhealthy > 0:
		view.Tone, view.Verdict = doubt, "Everything is placed, with "+count(unhealthy, "workload")+" unhealthy"
	}
	if lost := r.result.LostNodes; lost != nil {
		view.Context = "After losing " + model.Abridge(lost, 4) + ". " + view.Context
	}
	view.Figures = []figure{{number(s.Placed), "placed", neutral}}
	for _, f := range []struct {
		value int
		label string
		tone  tone
	}{
		{s.Pending, "waiting", bad}, {s.Held, "held back", bad}, {s.Rejected, "refused", bad}, {s.Lost, "lost", bad},
		{unhealthy, "unhealthy", doubt},
	} {
		if f.value > 0 {
			view.Figures = append(view.Figures, figure{number(f.value), f.label, f.tone})
		}
	}
	nodes, noun, _ := strings.Cut(count(len(r.result.Cluster.Nodes()), "node"), " ")
	view.Figures = append(view.Figures, figure{nodes, noun, neutral})
}

func (r *Report) card(e *entry, about subject) card {
	c := card{
		subject: about, Status: e.status(r.summary.Trials), Source: e.Workload.Source.String(), Diagnosis: e.diagnosis, Fixes: e.fixes,
		Messages: slices.DeleteFunc([]string{e.message, e.Rejection}, func(s string) bool { return s == "" }),
	}
	c.Nodes, c.Troubled = len(r.result.Cluster.Nodes()), e.Troubled()
	if e.fixesCutShort {
		c.FixNote = "The inputs are too big to try every idea; asking why about this workload alone may find more."
	} else if len(e.fixes) == 0 && (e.Pending > 0 || e.Rejection != "") {
		c.FixNote = "None of the changes that berth tries places any more of it."
	}
	if deadlock := e.deadlock(); deadlock != "" {
		c.Story = append(c.Story, deadlock)
	}
	for _, row := range displacedRows(about, e.Displaced) {
		if row.Severity == bad {
			c.Story = append(c.Story, row.Who+": "+row.Fate+".")
		}
	}
	if e.Range != nil {
		c.Story = append(c.Story, "Over the trials: "+describeRange(e.Range), e.RangeCause)
	}
	for _, alteration := range e.template().Alterations {
		if !routine(alteration) {
			c.Story = append(c.Story, "Changed on admission: "+alteration)
		}
	}
	if e.Pending > 0 || !e.Troubled() {
		c.Candidates = e.candidates[:min(len(e.candidates), mostCandidateRows)]
		c.MoreCandidates = len(e.candidates) - len(c.Candidates)
	}
	return c
}

func (c *card) cause() string {
	if c.Diagnosis != nil && c.Diagnosis.Cause != "" {
		return c.Diagnosis.Cause
	}
	return slices.Concat(c.Messages, c.Story, []string{c.Status})[0]
}

// displacedRows has a row for the replicas that met the same end.
func displacedRows(about subject, displacements []plan.Displacement) (rows []displacedRow) {
	var alike [][]plan.Displacement
	at := map[plan.Displacement]int{}
	for _, d := range displacements {
		key := d
		key.Name, key.Node = "", ""
		i := position(at, &alike, key, nil)
		alike[i] = append(alike[i], d)
	}
	for _, group := range alike {
		d := group[0]
		row := displacedRow{about, whoAndWhere(group), fates[d.Fate].text, good}
		if d.By != nil {
			row.Fate, row.Severity = "preempted by "+d.By.String()+"; "+row.Fate, doubt
		}
		if d.BreaksBudget {
			row.Fate += "; this breaks its disruption budget"
		}
		if d.VolumeStranded {
			row.Fate += "; no live node can reach its volume"
		}
		if d.Fate != plan.Replaced || d.VolumeStranded {
			row.Severity = bad
		}
		rows = append(rows, row)
	}
	return rows
}
