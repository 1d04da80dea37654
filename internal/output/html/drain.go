package html

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

type drainView struct {
	Blocks            []phrase.Block
	Stranded, Waiting []shortage
	Fixes             []fixView
	FixNote           string
	Cautions          []string
	Workloads         []disruptionRow
}

type disruptionRow struct {
	subject
	Moves       int
	FewestReady string
	Down        bool
}

// Drain writes what blocks a drain and its fixes, and then its steps, which play on a map of the cluster.
func Drain(w io.Writer, d *api.Drain) error {
	view := Invocation{}.newPlanPage("drain", d.Plan, func(*api.Workload) bool { return false })
	view.frame = newFrame("drain", &d.Answer, phrase.DrainHeadline(d))
	view.Context = strings.Join(append(phrase.UpgradeLines(d), "Replayed in "+count(d.Trials, "trial")+"; this is the worst."), " ")
	view.Figures = []figure{{number(len(d.Steps)), "steps", phrase.Neutral}, {number(phrase.Moves(d.Steps)), "moves", phrase.Neutral}}
	if stranded := phrase.Lacking(d.Stranded); stranded > 0 {
		view.Figures = append(view.Figures, figure{number(stranded), "stranded", phrase.Bad})
	}
	view.Drain = &drainView{Blocks: firstRows(view, phrase.Blocks(d.Blockers), "more blocker"), Cautions: phrase.DrainCautions(d, 20)}
	for _, s := range firstRows(view, d.Stranded, "more stranded "+view.Words.Workload) {
		view.Drain.Stranded = append(view.Drain.Stranded, shortageOf(s))
	}
	for _, s := range firstRows(view, d.Waiting, "more waiting "+view.Words.Workload) {
		view.Drain.Waiting = append(view.Drain.Waiting, shortageOf(s))
	}
	view.addDrainFixes(d)
	list := view.addDrainSteps(d)
	for _, hit := range firstRows(view, d.Workloads, "more disrupted "+view.Words.Workload) {
		about := view.subjectOf(d.Plan.Cluster.Workloads[list.workloadAt[hit.Object]])
		view.Drain.Workloads = append(view.Drain.Workloads, disruptionRow{about, hit.Moves, phrase.FewestReady(hit), hit.GoesDown()})
	}
	return view.write(w)
}

func (view *planPage) addDrainFixes(d *api.Drain) {
	for _, fix := range d.Fixes {
		shown := view.newFix(fix.Fix, "their", nil)
		shown.Effect = phrase.DrainEffect(d, fix)
		for i := range shown.Suggestions {
			// A page shows a command as one line.
			shown.Suggestions[i].Command = strings.ReplaceAll(shown.Suggestions[i].Command, "\n", " ")
		}
		view.Drain.Fixes = append(view.Drain.Fixes, shown)
	}
	if d.FixesCutShort {
		view.Drain.FixNote = phrase.FixesCutShort
	}
}

func (view *planPage) addDrainSteps(d *api.Drain) *stepList {
	var fresh []api.FreshNode
	if d.Upgrade != nil {
		fresh = d.Upgrade.Fresh
	}
	list := view.newStepList(fresh)
	for _, s := range d.Steps {
		outcome := phrase.StepOutcome(s)
		step := mapStep{
			Title: printable.Line(s.Node), Tone: outcome.Tone, Summary: printable.Line(outcome.Text),
			Node: list.node(s.Node), State: string(s.State),
		}
		list.node(s.Replacement)
		switch {
		case d.Upgrade == nil || s.State == api.Blocked && !s.Forced:
		case s.Replacement != "" || s.Extra:
			step.State, step.Removes = "removed", true
		default:
			step.State = "re-imaged"
		}
		list.add(step, s.Moves)
	}
	return list
}
