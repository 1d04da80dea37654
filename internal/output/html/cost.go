package html

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

type costView struct {
	UnhelpedTitle  string
	Unhelped, Kept []namedRow
	Today, Mix     *figuresTable
	MixLines       []string
	Documents      []string
	Removal        string
	Cautions       []string
	Commands       []string
}

type namedRow struct{ Name, Text string }

// figuresTable is a table in which all the columns but the first and the last are figures.
type figuresTable struct {
	Title  string
	Header figuresRow
	Rows   []figuresRow
}

type figuresRow struct {
	Name, Last string
	Figures    []namedRow
}

func (view *planPage) newFiguresTable(title string, header []string, rows [][]string) *figuresTable {
	rowOf := func(texts []string) figuresRow {
		row := figuresRow{Name: texts[0], Last: texts[len(texts)-1]}
		for i := 1; i < len(texts)-1; i++ {
			row.Figures = append(row.Figures, namedRow{header[i], texts[i]})
		}
		return row
	}
	table := &figuresTable{Title: title, Header: rowOf(header)}
	for _, texts := range firstRows(view, rows, "more pool") {
		table.Rows = append(table.Rows, rowOf(texts))
	}
	return table
}

// Cost writes today's pools, the cheapest mix and why nodes stay. The drains of the others play on a map of the cluster.
func Cost(w io.Writer, c *api.Cost) error {
	view := Invocation{}.newPlanPage("cost", c.Plan, func(*api.Workload) bool { return false })
	view.frame = newFrame("cost", &c.Answer, phrase.CostHeadline(c))
	view.Figures = []figure{{phrase.CostFigure(c, c.Current.Price), "today", phrase.Neutral}}
	view.Context = "The figures are " + strings.ToLower(phrase.CostColumn(c)) + "."
	cost := &costView{
		UnhelpedTitle: phrase.UnhelpedTitle(c), Removal: phrase.Removal(c), Cautions: phrase.RemovalCautions(c, 20), Commands: c.Commands,
	}
	view.Cost = cost
	header, rows := phrase.TodayTable(c)
	cost.Today = view.newFiguresTable(phrase.Today(c), header, rows)
	if c.Cheapest != nil {
		header, rows = phrase.MixTable(c)
		cost.Mix, cost.MixLines = view.newFiguresTable(phrase.MixTitle(c), header, rows), phrase.MixLines(c)
		cost.Documents = strings.Split(strings.TrimSpace(c.Cheapest.Documents), "\n")
		view.Figures = append(view.Figures,
			figure{phrase.CostFigure(c, c.Cheapest.Price), "cheapest", phrase.Neutral},
			figure{phrase.CostFigure(c, c.LowerBound), "lower bound", phrase.Neutral})
	}
	for _, u := range firstRows(view, c.BeyondHelp, "more short "+view.Words.Workload) {
		who, why := phrase.Unhelped(u, view.Words)
		cost.Unhelped = append(cost.Unhelped, namedRow{who, why})
	}
	for _, group := range firstRows(view, phrase.KeptGroups(c), "more reason") {
		cost.Kept = append(cost.Kept, namedRow{english.Abridge(group.Nodes, 20), group.Reason})
	}
	view.addRemovalSteps(c)
	return view.write(w)
}

func (view *planPage) addRemovalSteps(c *api.Cost) {
	movesFrom := map[string][]api.Move{}
	for _, move := range c.Moves {
		movesFrom[move.From] = append(movesFrom[move.From], move)
	}
	list := view.newStepList(nil)
	for _, node := range c.Removable {
		outcome := phrase.StepOutcome(api.Step{Moves: movesFrom[node]})
		list.add(mapStep{
			Title: printable.Line(node), Tone: outcome.Tone, Summary: outcome.Text, Node: list.node(node), State: "removed", Removes: true,
		}, movesFrom[node])
	}
}
