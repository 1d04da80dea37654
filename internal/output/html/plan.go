package html

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var (
	//go:embed assets/cluster.js
	clusterScript string
	//go:embed assets/map.js
	mapScript string
	//go:embed assets/panel.js
	panelScript string
	//go:embed assets/page.js
	pageScript string
)

// Past these sizes the page says how much it left out.
const (
	mostLeads     = 5
	mostCards     = 100
	mostTableRows = 200
)

// planPage is all that a plan's page shows. A section with nothing in it is left out.
type planPage struct {
	frame
	Leads  []lead
	Alerts []string

	Live        *liveView
	Capacity    *capacityView
	Cards       []card
	MoreCards   int
	ScaleUp     string
	Overcommits []api.Overcommit
	Rollouts    []rolloutRow
	Displaced   []displacedRow
	Health      []healthRow
	// Omitted names the rows that the tables above had no room for.
	Omitted []string

	Map  template.JS
	plan *api.Plan
}

// subject is the workload that a card or a row is about. At is its position in the map.
type subject struct {
	At         int
	Name, Kind string
	Tone       phrase.Tone
}

// lead is one line at the top of the page, which links to the whole story.
type lead struct {
	subject
	Text, Anchor string
}

type rolloutRow struct {
	subject
	State phrase.Tone
	Lines []string
}

type displacedRow struct {
	subject
	Who, Fate string
	Severity  phrase.Tone
}

type healthRow struct {
	subject
	Problem api.HealthProblem
	Extent  string
}

// Plan writes a plan's page, with a card for each workload that has a problem.
func Plan(w io.Writer, plan *api.Plan) error {
	return newPlanPage("plan", plan, phrase.HasProblem).write(w)
}

// Why writes the same page, with a card for every workload that was explained.
func Why(w io.Writer, plan *api.Plan) error {
	view := newPlanPage("why", plan, func(w *api.Workload) bool { return w.Explained })
	view.Headline = phrase.WhyHeadline(plan)
	switch shown := len(plan.Workloads); {
	case shown > 1 && shown < len(plan.Cluster.Workloads):
		view.Context += " Only the " + count(shown, "workload") + " with something wrong are counted."
	case shown == 0:
		view.Figures = nil
	}
	return view.write(w)
}

func newPlanPage(command string, plan *api.Plan, hasCard func(*api.Workload) bool) *planPage {
	view := &planPage{frame: newFrame(command, &plan.Answer, phrase.PlanHeadline(plan)), ScaleUp: phrase.ScaleUp(plan), plan: plan}
	for _, refused := range firstRows(view, plan.Refused, "more refused object") {
		view.Alerts = append(view.Alerts, phrase.Refused(refused))
	}
	view.Alerts = append(view.Alerts, phrase.NodeConditions(plan.NodeConditions)...)
	view.Overcommits = firstRows(view, plan.Overcommit, "more shortfall")
	positions := workloadPositions(plan)
	for _, w := range plan.Workloads {
		view.add(w, subject{positions[w], w.Path(), w.Kind, phrase.ToneOf(w.Level)}, hasCard(w))
	}
	// The tones' names happen to sort the worst first.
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
	view.addFigures()
	return view
}

func (view *planPage) add(w *api.Workload, about subject, hasCard bool) {
	words := view.plan.Cluster.Words
	if hasCard && len(view.Cards) == mostCards {
		view.MoreCards++
	} else if hasCard {
		view.Cards = append(view.Cards, newCard(view.plan, w, about))
	}
	if w.Rollout != nil {
		outcome, figures := phrase.Rollout(w, words)
		row := rolloutRow{about, phrase.Good, append([]string{outcome}, figures...)}
		if w.Stuck() {
			row.State = phrase.Bad
		}
		view.Rollouts = append(view.Rollouts, row)
	}
	for _, group := range phrase.Displacements(w.Displaced, words) {
		view.Displaced = append(view.Displaced, displacedRow{about, group.Who, phrase.Join(group.Fate), phrase.ToneOf(group.Level)})
	}
	for _, problem := range w.Health {
		view.Health = append(view.Health, healthRow{about, problem, phrase.HealthExtent(problem)})
	}
}

func (view *planPage) addLeads() {
	for _, c := range view.Cards {
		if c.Workload.HasProblem || view.Health == nil {
			view.Leads = append(view.Leads, lead{c.subject, c.cause(), "workload-" + strconv.Itoa(c.At)})
		}
	}
	for _, row := range view.Health {
		view.Leads = append(view.Leads, lead{row.subject, strings.TrimSpace(row.Problem.Summary + " " + row.Problem.Change), "health"})
	}
	view.Leads = phrase.First(view.Leads, mostLeads)
}

func firstRows[Row any](view *planPage, rows []Row, noun string) []Row {
	if len(rows) > mostTableRows {
		view.Omitted = append(view.Omitted, count(len(rows)-mostTableRows, noun))
	}
	return phrase.First(rows, mostTableRows)
}

func (view *planPage) addFigures() {
	plan, s := view.plan, view.plan.Summary
	view.Context = "Planned in " + count(s.Trials, "trial") + "."
	if phrase.AnyProblem(plan) && s.Trials > 1 {
		view.Context = "The worst of " + count(s.Trials, "trial") + "."
	}
	if plan.LostNodes != nil {
		view.Context = "After losing " + english.Abridge(plan.LostNodes, 4) + ". " + view.Context
	}
	view.Figures = []figure{{number(s.Placed), "placed", phrase.Neutral}}
	add := func(value int, label string, tone phrase.Tone) {
		if value > 0 {
			view.Figures = append(view.Figures, figure{number(value), label, tone})
		}
	}
	add(s.Pending, "waiting", phrase.Bad)
	add(s.Held, "held back", phrase.Bad)
	add(s.Rejected, "refused", phrase.Bad)
	add(s.Lost, "lost", phrase.Bad)
	add(len(phrase.Those(plan.Workloads, phrase.Unhealthy)), "unhealthy", phrase.Doubt)
	nodes := figure{number(len(plan.Cluster.Nodes)), "nodes", phrase.Neutral}
	if len(plan.Cluster.Nodes) == 1 {
		nodes.Label = "node"
	}
	view.Figures = append(view.Figures, nodes)
}

func (view *planPage) write(w io.Writer) error {
	// With < escaped, nothing in a name can end the element that holds the data.
	data, err := json.Marshal(newClusterMap(view.plan), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	view.Map = template.JS(data)
	view.inline = inlined(styleSheet, strings.Join([]string{`"use strict";`, clusterScript, mapScript, panelScript, pageScript}, "\n"))
	return templates().Execute(w, view)
}
