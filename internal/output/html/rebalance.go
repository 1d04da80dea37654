package html

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

type rebalanceView struct {
	Left   []leftRow
	Script []string
}

type leftRow struct {
	Name string
	phrase.Toned
}

// Rebalance writes the moves, which play on a map of the cluster, and then the commands.
func Rebalance(w io.Writer, r *api.Rebalance) error {
	view := Invocation{}.newPlanPage("rebalance", r.Plan, func(*api.Workload) bool { return false })
	view.frame = newFrame("rebalance", &r.Answer, phrase.RebalanceHeadline(r))
	view.Context = strings.Join(phrase.RebalanceLines(r), " ")
	view.Figures = []figure{{number(len(r.Moves)), "to move", phrase.Neutral}, {number(len(r.Left)), "left", phrase.Neutral}}
	view.Rebalance = &rebalanceView{Script: phrase.Script(r.Commands)}
	for _, imbalance := range firstRows(view, r.Left, "more imbalance") {
		view.Rebalance.Left = append(view.Rebalance.Left, leftRow{imbalance.Path(), phrase.LeftOver(imbalance)})
	}
	list := view.newStepList(nil)
	for _, s := range r.Steps {
		from := list.node(s.Moves[0].From)
		list.add(mapStep{
			Title: printable.Line(phrase.StepTitle(s) + ": " + phrase.Route(s)), Tone: phrase.Good,
			Summary: printable.Line("Mends this: " + phrase.StepReason(s, view.Words)), Node: from, State: view.drawn.Nodes[from].State,
		}, s.Moves)
	}
	return view.write(w)
}
