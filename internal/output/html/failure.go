package html

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// mostOfAFailure is how many displaced, and how many stranded, workloads the map lists for one failure.
const mostOfAFailure = 50

type sweepView struct {
	Noun     string
	Failures []failureRow
	// Notes say what the table does not show.
	Notes []string
}

type failureRow struct {
	*api.Failure
	Tone                       phrase.Tone
	Outcome, Workloads, Advice string
}

// shortage is what one workload lacks, and why.
type shortage struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Causes []string `json:"causes"`
	// At is the workload's position in the map.
	At int `json:"at"`
}

// mapFailure is what the map shows when a failure's row is opened.
type mapFailure struct {
	Lose    string      `json:"lose"`
	Title   string      `json:"title"`
	Tone    phrase.Tone `json:"tone"`
	Summary string      `json:"summary"`
	// Nodes are positions in the map. Displaced is pairs of a workload's position and a count.
	Nodes         []int      `json:"nodes"`
	Displaced     [][2]int   `json:"displaced"`
	MoreDisplaced int        `json:"moreDisplaced"`
	Stranded      []shortage `json:"stranded"`
	// MoreStranded has the positions of those that are not listed, which the map must not show as fine.
	MoreStranded []int  `json:"moreStranded"`
	Outages      string `json:"outages"`
	Remedy       string `json:"remedy"`
	// Command, if there is one, explains the failure in full.
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

// addSweeps gives each sweep a table, with the worst failures first, and puts each of its rows on the map.
func (view *planPage) addSweeps(sweeps []api.Sweep) {
	positions := map[api.Object]int{}
	for at, w := range view.plan.Cluster.Workloads {
		positions[w.Object] = at
	}
	for _, sweep := range sweeps {
		table := sweepView{Noun: sweep.Noun, Notes: sweepNotes(sweep, view.Words)}
		ordered := slices.Concat(sweep.Worst, phrase.Those(sweep.Failures, func(f *api.Failure) bool { return f.Survives }))
		for _, f := range phrase.First(ordered, mostTableRows) {
			row := newFailureRow(f)
			table.Failures = append(table.Failures, row)
			view.drawn.Failures = append(view.drawn.Failures, view.newMapFailure(row, sweep.Noun, positions))
		}
		view.Capacity.Sweeps = append(view.Capacity.Sweeps, table)
	}
}

func newFailureRow(f *api.Failure) failureRow {
	row := failureRow{Failure: f}
	row.Tone, row.Outcome = outcomeOf(f)
	var names []string
	for _, s := range f.Stranded {
		names = append(names, s.Path())
	}
	row.Workloads = english.Abridge(names, phrase.MostStranded)
	if f.Waits {
		row.Advice = phrase.Remedy(f)
	}
	return row
}

func outcomeOf(f *api.Failure) (phrase.Tone, string) {
	stranded := number(phrase.Lacking(f.Stranded)) + " stranded"
	switch {
	case f.Survives:
		return phrase.Good, "survived"
	case f.QuorumLost:
		return phrase.Bad, "quorum lost"
	case f.CuredByNodeDeletion:
		return phrase.Doubt, stranded + " until the dead Node is deleted"
	case f.SurvivedTrials > 0:
		return phrase.Doubt, fmt.Sprintf("up to %s, in %d of %s", stranded, f.Trials-f.SurvivedTrials, count(f.Trials, "trial"))
	}
	return phrase.Bad, stranded
}

func sweepNotes(s api.Sweep, words api.Words) (notes []string) {
	if hidden := len(s.Failures) - mostTableRows; hidden > 0 {
		notes = append(notes, fmt.Sprintf("This table leaves out %s, of which %s not survived. -o json lists all.",
			count(hidden, "more failure"), howManyAre(max(0, len(s.Worst)-mostTableRows))))
	}
	if s.Unlabelled > 0 {
		notes = append(notes, phrase.Unlabelled(s))
	}
	var together, singles []string
	for _, f := range s.Failures {
		for _, outage := range f.Outages {
			if outage.Single {
				singles = append(singles, outage.Path())
			} else {
				together = append(together, outage.Path()+" ("+f.Name+")")
			}
		}
	}
	slices.Sort(singles)
	const most = 12
	ending := " has an outage when its " + s.Noun + " fails, even if it then comes back: "
	if together != nil {
		notes = append(notes, "A "+words.Workload+" whose ready "+words.Replica+"s share one "+s.Noun+ending+english.Abridge(together, most)+".")
	}
	if singles != nil {
		notes = append(notes, "A "+words.Workload+" with one "+words.Replica+ending+english.Abridge(singles, most)+".")
	}
	return notes
}

func howManyAre(n int) string {
	if n == 1 {
		return "1 is"
	}
	return number(n) + " are"
}

func (view *planPage) newMapFailure(row failureRow, noun string, positions map[api.Object]int) mapFailure {
	f := row.Failure
	drawn := mapFailure{
		Lose: printable.Line(f.Lose), Title: printable.Line("If " + noun + " " + f.Name + " is lost"), Tone: row.Tone, Nodes: f.LostNodes,
		Summary: fmt.Sprintf("%s down, %s displaced, %s", count(f.Nodes, "node"), count(f.Displaced, view.Words.Replica), row.Outcome),
		Remedy:  printable.Line(row.Advice),
	}
	if f.QuorumLost {
		drawn.Remedy = strings.TrimSpace("The swarm loses its quorum of managers, and replaces no task until that is restored. " + drawn.Remedy)
	}
	for _, d := range phrase.First(f.DisplacedByWorkload, mostOfAFailure) {
		drawn.Displaced = append(drawn.Displaced, [2]int{positions[d.Object], d.Replicas})
	}
	drawn.MoreDisplaced = len(f.DisplacedByWorkload) - len(drawn.Displaced)
	for _, s := range phrase.First(f.Stranded, mostOfAFailure) {
		short := shortageOf(s)
		short.At = positions[s.Object]
		drawn.Stranded = append(drawn.Stranded, short)
	}
	for _, s := range f.Stranded[len(drawn.Stranded):] {
		drawn.MoreStranded = append(drawn.MoreStranded, positions[s.Object])
	}
	var outages []string
	for _, outage := range f.Outages {
		outages = append(outages, outage.Path())
	}
	drawn.Outages = printable.Line(english.Abridge(outages, phrase.MostStranded))
	purpose := "To plan this failure in full, with each cause and its proved fixes"
	if view.Capacity.Surge != nil {
		purpose += ", but with no surge"
	}
	if why := view.invocation.why(purpose, nil, "--lose", f.Lose); why != nil && !f.Survives {
		drawn.Purpose = why[0].Purpose
		drawn.Command = printable.Line(why[0].Command)
	}
	return drawn
}

func shortageOf(s api.Shortage) shortage {
	short := shortage{Name: printable.Line(s.Path()), Status: phrase.Shortage(s)}
	causes := phrase.NonEmpty(phrase.Capital(phrase.ShortageFate(s)), s.Message, s.Rejection, s.VolumeCause, phrase.Capital(phrase.VolumesLeft(s)))
	for _, cause := range causes {
		short.Causes = append(short.Causes, printable.Line(cause))
	}
	return short
}
