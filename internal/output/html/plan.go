package html

import (
	"cmp"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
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
	// Words are the orchestrator's own nouns.
	Words api.Words
	// Outage says which zones and nodes are down.
	Outage    []string
	Alerts    []string
	Leads     []lead
	MoreLeads int

	Live        *liveView
	Capacity    *capacityView
	Drain       *drainView
	Rebalance   *rebalanceView
	Cost        *costView
	Steps       []stepRow
	Diff        *diffView
	CardsTitle  string
	Cards       []card
	MoreCards   int
	ScaleUp     []string
	Overcommits []api.Overcommit
	Rollouts    []rolloutRow
	Displaced   []displacedRow
	Health      []healthRow
	// Omitted names the rows that the tables above had no room for.
	Omitted []string

	Map        template.JS
	plan       *api.Plan
	invocation Invocation
	positions  map[*api.Workload]int
	drawn      *clusterMap
}

// subject is the workload that a card or a row is about. At is its position in the map.
type subject struct {
	At         int
	Name, Kind string
	Tone       phrase.Tone
	// Key stays the same from one update of a live page to the next.
	Key string
}

// lead is one line at the top of the page, which links to the whole story.
type lead struct {
	Tone               phrase.Tone
	Name, Text, Anchor string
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

// Plan writes a plan's page, with a card for each cause of a problem.
func (in Invocation) Plan(w io.Writer, plan *api.Plan) error {
	return in.newPlanPage("plan", plan, phrase.HasProblem).write(w)
}

// Why writes the same page, with a card for all that was explained.
func (in Invocation) Why(w io.Writer, plan *api.Plan) error {
	view := in.newPlanPage("why", plan, func(w *api.Workload) bool { return w.Explained || w.HasProblem })
	view.Headline = phrase.WhyHeadline(plan)
	switch shown := len(plan.Workloads); {
	case shown > 1 && shown < len(plan.Cluster.Workloads):
		view.Context += " The figures count only the " + count(shown, view.Words.Workload) + " with something wrong."
	case shown == 0:
		view.Figures = nil
	}
	return view.write(w)
}

func (in Invocation) newPlanPage(command string, plan *api.Plan, hasCard func(*api.Workload) bool) *planPage {
	view := &planPage{
		frame: newFrame(command, &plan.Answer, phrase.PlanHeadline(plan)), Words: plan.Cluster.Words,
		Outage: phrase.Outage(&plan.Cluster), ScaleUp: phrase.NonEmpty(append(phrase.ScaleUp(plan), phrase.Awaiting(plan))...),
		plan: plan, invocation: in, positions: workloadPositions(plan),
	}
	view.drawn = newClusterMap(plan, view.positions)
	for _, refused := range firstRows(view, plan.Refused, "more refused object") {
		view.Alerts = append(view.Alerts, phrase.Refused(refused))
	}
	view.Alerts = append(view.Alerts, phrase.NodeConditions(plan.NodeConditions)...)
	view.Overcommits = firstRows(view, plan.Overcommit, "more shortfall")
	for _, w := range plan.Workloads {
		view.addRows(w)
	}
	view.addCards(hasCard)
	// The tones' names happen to sort the worst first.
	slices.SortStableFunc(view.Rollouts, func(a, b rolloutRow) int { return cmp.Compare(a.State, b.State) })
	slices.SortStableFunc(view.Displaced, func(a, b displacedRow) int { return cmp.Compare(a.Severity, b.Severity) })
	view.Rollouts = firstRows(view, view.Rollouts, "more rollout")
	view.Displaced = firstRows(view, view.Displaced, "more displacement")
	view.Health = firstRows(view, view.Health, "more health finding")
	view.addLeads()
	for _, group := range view.Gaps {
		view.Alerts = append(view.Alerts, group.Lines[0])
	}
	view.addFigures()
	return view
}

func (view *planPage) subjectOf(w *api.Workload) subject {
	return subject{At: view.positions[w], Name: w.Path(), Kind: w.Kind, Tone: phrase.ToneOf(w.Level), Key: anchor(w.Kind, w.Namespace, w.Name)}
}

func (view *planPage) addRows(w *api.Workload) {
	about, words := view.subjectOf(w), view.Words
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

// addLeads lists what is wrong under the verdict. A lone card follows at once, and needs no line.
func (view *planPage) addLeads() {
	for _, c := range view.Cards {
		if len(view.Cards) > 1 {
			view.Leads = append(view.Leads, lead{c.Tone, c.Title, c.brief(), c.ID})
		}
	}
	for _, row := range view.Health {
		view.Leads = append(view.Leads, lead{row.Tone, row.Name, strings.TrimSpace(row.Problem.Summary + " " + row.Problem.Change), "health"})
	}
	view.MoreLeads = max(0, len(view.Leads)-mostLeads) + view.MoreCards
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
		view.Context = "This is the worst of " + count(s.Trials, "trial") + "."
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
	data, err := json.Marshal(view.drawn, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	view.Map = template.JS(data)
	scripts := []string{
		"elements.js", "address.js", "sections.js", "cluster.js", "search.js", "map.js", "panel.js", "failure.js", "steps.js", "page.js",
	}
	if view.Refreshes {
		view.inline = inlined(styleSheet, append(scripts, "live.js")...)
		view.Policy += "; connect-src 'self'"
	} else {
		view.inline = inlined(styleSheet, scripts...)
	}
	return templates().Execute(w, view)
}
