package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// The plot's edges in the chart's own units. The template's viewBox leaves room to its right for labels.
const (
	plotRight, plotTop, plotBottom = 400.0, 10.0, 130.0
	labelHeight                    = 13.0
)

// usageChart is use over time, with a level line for each request and limit.
type usageChart struct {
	Area   string
	Levels []chartLevel
	Ticks  []chartTick
}

type chartLevel struct {
	Label, Class string
	Y, LabelY    float64
	// Beyond is set for a level so far above the use that it is named but not drawn.
	Beyond bool
	amount float64
}

type chartTick struct {
	X             float64
	Label, Anchor string
}

func newUsageChart(r *api.Recommendation, resource string, window api.Window) *usageChart {
	series, unit := phrase.SeriesOf(r, resource), 1.0
	if resource == phrase.CPU {
		unit = 1000
	}
	chart := &usageChart{Levels: levelsOf(resource, r.Current, "now", "")}
	if r.Recommended != nil {
		chart.Levels = append(chart.Levels, levelsOf(resource, *r.Recommended, "new", "new ")...)
	}
	slices.SortStableFunc(chart.Levels, func(a, b chartLevel) int { return cmp.Compare(b.amount, a.amount) })
	// Use that filled less of the height than this would show no shape.
	const leastShare = 8
	peak := max(series.Peak()*unit, phrase.SizeAmount(resource, cmp.Or(r.Recommended, &api.Size{}).Requests), 1)
	top := peak
	for i, level := range chart.Levels {
		chart.Levels[i].Beyond = level.amount > leastShare*peak
		if !chart.Levels[i].Beyond {
			top = max(top, level.amount)
		}
	}
	if len(chart.Levels) > 0 && chart.Levels[0].Beyond {
		top *= 1.3
	}
	y := func(amount float64) float64 {
		return math.Round((plotBottom-min(amount/top, 1)*(plotBottom-plotTop))*10) / 10
	}
	// Labels move down, and then back up, until none overlaps.
	for i, free := 0, plotTop; i < len(chart.Levels); i++ {
		level := &chart.Levels[i]
		level.Y = y(level.amount)
		level.LabelY = max(level.Y, free)
		free = level.LabelY + labelHeight
	}
	for i, free := len(chart.Levels)-1, plotBottom; i >= 0; i-- {
		chart.Levels[i].LabelY = min(chart.Levels[i].LabelY, free)
		free = chart.Levels[i].LabelY - labelHeight
	}
	var area strings.Builder
	fmt.Fprintf(&area, "M0 %g", plotBottom)
	for i, value := range series {
		fmt.Fprintf(&area, "V%gH%.1f", y(max(value, 0)*unit), plotRight*float64(i+1)/float64(len(series)))
	}
	chart.Area = area.String() + fmt.Sprintf("V%gZ", plotBottom)
	chart.Ticks = ticksOf(window)
	return chart
}

func levelsOf(resource string, values api.Size, class, prefix string) (levels []chartLevel) {
	add := func(name, kind string, of api.CPUAndMemory) {
		if amount := phrase.SizeAmount(resource, of); amount > 0 {
			levels = append(levels, chartLevel{Label: prefix + name + " " + of.Of(resource), Class: class + " " + kind, amount: amount})
		}
	}
	if phrase.SizeAmount(resource, values.Requests) == phrase.SizeAmount(resource, values.Limits) {
		add("request = limit", "limit", values.Limits)
	} else {
		add("limit", "limit", values.Limits)
		add("request", "request", values.Requests)
	}
	return levels
}

func ticksOf(window api.Window) (ticks []chartTick) {
	layout := "Jan 2 15:04"
	if window.Length < time.Hour {
		layout = time.TimeOnly
	}
	for i, anchor := range []string{"start", "middle", "end"} {
		at := window.Until.Add(-window.Length / 2 * time.Duration(2-i))
		ticks = append(ticks, chartTick{plotRight * float64(i) / 2, at.UTC().Format(layout), anchor})
	}
	return ticks
}
