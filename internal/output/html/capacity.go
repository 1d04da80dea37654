package html

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/output/text"
)

type capacityView struct {
	Resources []string
	Tables    []groupTable
	Sweeps    []sweepView
	// Answers come before the map, and Details after it.
	Answers, Details []text.Section
}

type groupTable struct {
	Noun string
	Rows []groupRow
}

type groupRow struct {
	Name          string
	Nodes, Closed int
	Fills         []groupFill
}

// groupFill is how much of one resource is requested. Size is empty if the group has none.
type groupFill struct {
	Percent, Size string
	Share         float64
	Tone          phrase.Tone
}

type sweepView struct {
	Noun     string
	Failures []failureRow
	Notes    []string
}

type failureRow struct {
	*api.Failure
	Tone            phrase.Tone
	Outcome, Advice string
	Shortages       []shortageRow
	MoreShortages   int
}

type shortageRow struct{ Name, Status, Cause string }

// Capacity writes capacity's answers, over a map of the plan that they start from.
func Capacity(w io.Writer, c *api.Capacity) error {
	view := newPlanPage("capacity", c.Plan, func(*api.Workload) bool { return false })
	view.Headline = phrase.CapacityHeadline(c)
	view.Capacity = &capacityView{Resources: phrase.GroupResources(c)}
	view.Capacity.Answers, view.Capacity.Details = text.CapacitySections(c)
	view.addGroups("pool", c.Pools)
	if phrase.HasNamedGroups(c) {
		view.addGroups(c.ByNoun, c.Groups)
	}
	for _, sweep := range c.Sweeps {
		notes := text.SweepNotes(sweep, c.Plan.Cluster.Words)
		view.Capacity.Sweeps = append(view.Capacity.Sweeps, sweepView{sweep.Noun, view.failureRows(sweep), notes})
	}
	return view.write(w)
}

func (view *planPage) addGroups(noun string, groups []api.NodeGroup) {
	table := groupTable{Noun: noun}
	for _, g := range firstRows(view, groups, "emptier "+noun) {
		row := groupRow{Name: cmp.Or(g.Name, "no "+noun), Nodes: g.Nodes, Closed: g.Closed}
		for _, resource := range view.Capacity.Resources {
			row.Fills = append(row.Fills, groupFillOf(g, resource))
		}
		table.Rows = append(table.Rows, row)
	}
	view.Capacity.Tables = append(view.Capacity.Tables, table)
}

func groupFillOf(g api.NodeGroup, resource string) groupFill {
	size := g.Allocatable.Get(resource)
	if size.Float() == 0 {
		return groupFill{}
	}
	share := phrase.GroupShare(g, resource)
	return groupFill{Percent: phrase.Percent(share), Size: phrase.RoundedQuantity(resource, size), Share: share, Tone: phrase.ToneOfFill(share)}
}

// failureRows has the worst first, and then those that are survived.
func (view *planPage) failureRows(sweep api.Sweep) (rows []failureRow) {
	ordered := slices.Concat(sweep.Worst, phrase.Those(sweep.Failures, func(f *api.Failure) bool { return f.Survives }))
	for _, f := range firstRows(view, ordered, "milder failure") {
		row := failureRow{Failure: f}
		row.Tone, row.Outcome = outcomeOf(f)
		for _, s := range phrase.First(f.Stranded, phrase.MostStranded) {
			causes := phrase.NonEmpty(cmp.Or(s.Message, s.Rejection, phrase.ShortageFate(s)), phrase.VolumesLeft(s))
			row.Shortages = append(row.Shortages, shortageRow{s.Path(), phrase.Shortfall(s.Shortfall), strings.Join(causes, "; ")})
		}
		row.MoreShortages = len(f.Stranded) - len(row.Shortages)
		if f.Waits {
			row.Advice = phrase.Remedy(f)
		}
		rows = append(rows, row)
	}
	return rows
}

func outcomeOf(f *api.Failure) (phrase.Tone, string) {
	switch {
	case f.Survives:
		return phrase.Good, "survived"
	case f.QuorumLost:
		return phrase.Bad, "quorum lost"
	case f.SurvivedTrials > 0:
		return phrase.Doubt, fmt.Sprintf("survived in only %d of %s", f.SurvivedTrials, count(f.Trials, "trial"))
	}
	return phrase.Bad, number(phrase.Lacking(f.Stranded)) + " stranded"
}
