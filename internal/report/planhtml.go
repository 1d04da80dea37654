package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/text/english"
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
	explain.FailureSummary
	Extent string
}

// WritePlanHTML writes the plan as one page that needs nothing else.
func (r *Report) WritePlanHTML(w io.Writer) error {
	return r.htmlPage("plan", (*entry).HasProblem).write(w, r.clusterMap())
}

// WriteWhyHTML writes the same page, with a card for every workload that was explained.
func (r *Report) WriteWhyHTML(w io.Writer) error {
	view := r.htmlPage("why", func(e *entry) bool { return e.diagnosis != nil })
	view.Tone, view.Verdict = r.whyOutcome()
	switch {
	case len(r.entries) > 1 && len(r.entries) < len(r.result.Outcomes):
		view.Context += " Only the " + count(len(r.entries), "workload") + " with something wrong are counted."
	case len(r.entries) == 0:
		view.Figures = nil
	}
	return view.write(w, r.clusterMap())
}

func (r *Report) htmlPage(command string, hasCard func(*entry) bool) *htmlPage {
	view := &htmlPage{frame: frame{Command: command}}
	view.setNotes(r.judgement)
	view.Alerts = slices.Concat(firstRows(view, convertEach(r.refused, describeRefused), "more refused object"), describeNodeConditions(r.result.Scenario().Nodes))
	view.Overcommits = firstRows(view, r.result.Overcommits(), "more shortfall")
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
		view.Displaced = append(view.Displaced, r.displacedRows(about, e.Displaced)...)
		for _, a := range explain.SummariseFailures(e.Workload) {
			view.Health = append(view.Health, healthRow{about, a, extent(a)})
		}
	}
	slices.SortStableFunc(view.Rollouts, func(a, b rolloutRow) int { return cmp.Compare(a.State, b.State) })
	slices.SortStableFunc(view.Displaced, func(a, b displacedRow) int { return cmp.Compare(a.Severity, b.Severity) })
	view.Rollouts = firstRows(view, view.Rollouts, "more rollout")
	view.Displaced = firstRows(view, view.Displaced, "more displacement")
	view.Health = firstRows(view, view.Health, "more health finding")
	// What waits or is refused can be acted on, so it comes before what is only lost.
	slices.SortStableFunc(view.Cards, func(a, b card) int { return min(len(b.Messages), 1) - min(len(a.Messages), 1) })
	view.addLeads()
	for _, group := range view.Gaps {
		view.Alerts = append(view.Alerts, group.Lines[0])
	}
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
	s, unhealthy := r.summary, len(r.entriesThat((*entry).unhealthy))
	view.Tone, view.Verdict = r.outcome()
	view.Context = "Planned in " + count(s.Trials, "trial") + "."
	if r.anyTrouble() && s.Trials > 1 {
		view.Context = "The worst of " + count(s.Trials, "trial") + "."
	}
	if lost := r.result.LostNodes; lost != nil {
		view.Context = "After losing " + english.Abridge(lost, 4) + ". " + view.Context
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
