package html

import (
	"cmp"
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

type capacityView struct {
	Sweeps    []sweepView
	Total     *phrase.Total
	Headroom  *headroomView
	Surge     *surgeView
	Resources []string
	Tables    []groupTable
	Devices   []deviceRow
	Limits    []limitRow
	Quotas    []quotaRow
	Skews     []skewRow
}

type headroomView struct{ Name, Room, Next, Message string }

type surgeView struct {
	Summary string
	Waiting []shortage
}

type limitRow struct {
	Resource, Remarks string
	Fill              fill
}

type deviceRow struct {
	api.DeviceUse
	ClassName, PoolName, Remarks string
}

type quotaRow struct {
	api.QuotaUse
	Fill fill
}

type skewRow struct{ Name, Spread, Excess string }

type groupTable struct {
	Noun string
	Rows []groupRow
}

type groupRow struct {
	Name          string
	Nodes, Closed int
	Fills         []fill
}

// fill is how much of one resource is taken. Amounts is empty if there is none to take.
type fill struct {
	Resource, Percent, Amounts string
	Share                      float64
	Tone                       phrase.Tone
}

// Capacity writes capacity's answers, over a map of the plan that they start from.
func (in Invocation) Capacity(w io.Writer, c *api.Capacity) error {
	view := in.newPlanPage("capacity", c.Plan, phrase.HasProblem)
	view.Headline = phrase.CapacityHeadline(c)
	view.Capacity = &capacityView{Resources: phrase.GroupResources(c), Total: phrase.TotalOf(c, mostOfAFailure)}
	if len(c.Sweeps) > 0 {
		view.CardsTitle = "Not running even before any failure"
	}
	if f := c.Fit; f != nil {
		room, next := phrase.Headroom(f, view.Words)
		view.Capacity.Headroom = &headroomView{f.Path(), room, next, f.Message}
	}
	if s := c.Surge; s != nil {
		view.Capacity.Surge = &surgeView{Summary: phrase.Surge(s, view.Words)}
		for _, short := range firstRows(view, s.Waiting, "more surge shortfall") {
			view.Capacity.Surge.Waiting = append(view.Capacity.Surge.Waiting, shortageOf(short))
		}
	}
	view.addSweeps(c.Sweeps)
	view.addGroups("pool", c.Pools)
	if phrase.HasNamedGroups(c) {
		view.addGroups(c.ByNoun, c.Groups)
	}
	view.addDetails(c)
	return view.write(w)
}

func (view *planPage) addGroups(noun string, groups []api.NodeGroup) {
	table := groupTable{Noun: noun}
	for _, g := range firstRows(view, groups, "more "+noun) {
		row := groupRow{Name: cmp.Or(g.Name, "no "+noun), Nodes: g.Nodes, Closed: g.Closed}
		for _, resource := range view.Capacity.Resources {
			row.Fills = append(row.Fills, fillOf(resource, g.Requested.Get(resource), g.Allocatable.Get(resource)))
		}
		table.Rows = append(table.Rows, row)
	}
	view.Capacity.Tables = append(view.Capacity.Tables, table)
}

func (view *planPage) addDetails(c *api.Capacity) {
	details := view.Capacity
	for _, use := range firstRows(view, c.Devices, "more device row") {
		class, pool := phrase.DeviceNames(use)
		details.Devices = append(details.Devices, deviceRow{use, class, pool, phrase.DeviceRemarks(use)})
	}
	for _, total := range c.Limits {
		row := limitRow{total.Resource, phrase.LimitRemarks(total), fillOf(total.Resource, total.Limits, total.Allocatable)}
		// Unlike requests, limits may add up to more than there is.
		row.Fill.Tone = phrase.Neutral
		if row.Fill.Share > 1 {
			row.Fill.Tone = phrase.Doubt
		}
		details.Limits = append(details.Limits, row)
	}
	for _, q := range firstRows(view, c.Quotas, "more quota limit") {
		details.Quotas = append(details.Quotas, quotaRow{q, fillOf(q.Measures, q.Used, q.Hard)})
	}
	for _, s := range firstRows(view, phrase.Uneven(c), "more uneven spread") {
		spread, excess := phrase.Skew(s, view.Words)
		details.Skews = append(details.Skews, skewRow{s.Path(), spread, excess})
	}
}

func fillOf(resource string, part, whole api.Quantity) fill {
	if whole.Float() == 0 {
		return fill{Resource: resource}
	}
	share := phrase.Share(resource, part, whole)
	return fill{
		Resource: resource, Percent: phrase.Percent(share), Share: share, Tone: phrase.ToneOfFill(share),
		Amounts: phrase.RoundedQuantity(resource, part) + " of " + phrase.RoundedQuantity(resource, whole),
	}
}
