package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// WriteText writes the table, the notes, and what the new values would do.
func (r *Rightsizing) WriteText(w io.Writer, colour bool) error {
	p := &page{colour: colour}
	r.table(p)
	p.line(span{r.basis(), faint})
	r.notes(p)
	if findings := r.findings(); findings != nil {
		p.heading("With the new values")
		for _, f := range findings {
			p.line(f.Tone.item(), text("%s", f.Text))
			p.lines("      ", f.Details)
		}
	}
	p.notModelled(r.judgement)
	r.commands(p)
	p.verdict(r.outcome())
	return p.writeTo(w)
}

func (r *Rightsizing) table(p *page) {
	rows := [][]cell{{
		left(title("  WORKLOAD")), left(title("CONTAINER")), {}, left(title("OVER " + english.Duration(r.Window.Length))), left(title("USED")), left(title("REQUEST")), left(title("LIMIT")),
	}}
	for _, w := range r.Workloads {
		name := workloadName(w.Workload)
		for _, a := range w.Advice {
			if a.Init {
				continue
			}
			container, mark, withheld := a.Container, r.toneOf(w, a).lead(), ""
			if a.Recommended == nil {
				withheld = "no recommendation"
			}
			for _, resource := range sizedResources {
				rows = append(rows, []cell{
					left(mark, text("%s", name)), left(text("%s", container)), left(span{string(resource), faint}),
					left(text("%s", sparkline(seriesOf(a, resource)))), left(text("%s", usedOf(a, resource))),
					left(changeOf(resource, a.Current.Requests, a.Final().Requests)...), left(changeOf(resource, a.Current.Limits, a.Final().Limits)...),
					left(span{withheld, faint}),
				})
				name, container, mark, withheld = "", "", neutral.lead(), ""
			}
		}
	}
	p.table("", rows)
}

func seriesOf(a *rightsize.ContainerAdvice, resource model.Resource) api.Series {
	if resource == model.CPU {
		return a.CPU
	}
	return a.Memory
}

func usedOf(a *rightsize.ContainerAdvice, resource model.Resource) string {
	switch {
	case len(seriesOf(a, resource)) == 0:
		return "no data"
	case resource == model.Memory:
		return "peak " + measured(resource, a.Usage.MemoryPeak)
	}
	return fmt.Sprintf("p90 %s, p95 %s", measured(resource, sizing.Millicores(a.Usage.CPUP90)), measured(resource, sizing.Millicores(a.Usage.CPUP95)))
}

func changeOf(resource model.Resource, from, to api.CPUAndMemory) []span {
	was := text("%s", cmp.Or(from.Of(resource.Name()), "none"))
	if sizing.AmountIn(from, resource) == sizing.AmountIn(to, resource) {
		return []span{was}
	}
	return []span{was, text(" → "), {cmp.Or(to.Of(resource.Name()), "none"), bold}}
}

// sparkline is scaled from zero to the highest value, and blank where there is none.
func sparkline(series api.Series) string {
	const width = 21
	bars, peak := []rune("▁▂▃▄▅▆▇█"), series.Peak()
	var line strings.Builder
	for _, value := range series.Reduced(width) {
		switch value {
		case api.NoData:
			line.WriteByte(' ')
		case 0:
			line.WriteRune(bars[0])
		default:
			line.WriteRune(bars[int(value/peak*float64(len(bars)-1)+0.5)])
		}
	}
	return line.String()
}

func (r *Rightsizing) notes(p *page) {
	var byName []string
	started := false
	for _, w := range r.Workloads {
		var lines []string
		for _, a := range w.Advice {
			for _, note := range a.Notes {
				if len(w.Advice) > 1 {
					note = a.Container + ": " + note
				}
				lines = append(lines, note)
			}
		}
		if w.MatchedByName {
			byName = append(byName, workloadName(w.Workload))
		}
		lines = append(lines, w.Notes...)
		if lines == nil {
			continue
		}
		if !started {
			p.heading("Notes")
			started = true
		}
		p.line(text("  "), span{workloadName(w.Workload), bold})
		p.lines("    ", lines)
	}
	if byName != nil {
		p.gap()
		p.line(doubt.lead(), text("For %s, %s.", english.Abridge(byName, 4), byNameNote))
	}
}

// commands are for the workloads that are in no file.
func (r *Rightsizing) commands(p *page) {
	const most = 4
	var all []string
	for _, w := range r.Workloads {
		if w.Command != "" && !r.harms() {
			all = append(all, w.Command)
		}
	}
	if all == nil {
		return
	}
	p.heading("To apply them")
	p.lines("  ", all[:min(len(all), most)])
	p.more("  ", len(all)-most, "command")
}
