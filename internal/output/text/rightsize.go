package text

import (
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Rightsize writes the table, the notes, and what the new values would do.
func (t Terminal) Rightsize(r *api.Rightsize) error {
	p := t.newPage(api.Words{})
	p.sizeTable(r)
	p.line(span{phrase.RightsizeBasis(r), faint})
	p.sizeNotes(r.Workloads)
	if consequences := phrase.Consequences(r); consequences != nil {
		p.heading("With the new values")
		for _, c := range consequences {
			p.line(bullet(c.Tone), plain(c.Text))
			p.lines("      ", c.Details)
		}
	}
	p.notModelled(&r.Answer)
	if !phrase.Harms(r) {
		p.resizeCommands(r.Workloads)
	}
	p.verdict(phrase.RightsizeHeadline(r))
	return t.write(p)
}

func (p *page) sizeTable(r *api.Rightsize) {
	var header []cell
	for _, name := range []string{"  WORKLOAD", "CONTAINER", "", "OVER " + english.Duration(r.Window.Length), "USED", "REQUEST", "LIMIT"} {
		header = append(header, left(title(name)))
	}
	rows := [][]cell{header}
	for _, w := range r.Workloads {
		name := w.Path()
		for _, c := range phrase.Those(w.Containers, func(c *api.Recommendation) bool { return !c.Init }) {
			cpu := append(sizeRow(c, phrase.CPU), cell{})
			cpu[0] = left(sign(phrase.ToneOf(c.Level)), plain(name))
			cpu[1] = left(plain(c.Container))
			if c.Recommended == nil {
				cpu[len(cpu)-1] = left(span{"no recommendation", faint})
			}
			rows = append(rows, cpu, sizeRow(c, phrase.Memory))
			name = ""
		}
	}
	p.table("", rows)
}

// sizeRow leaves the first two cells empty, for the names.
func sizeRow(c *api.Recommendation, resource string) []cell {
	change := func(from, to api.CPUAndMemory) cell {
		was, becomes := phrase.SizeChange(resource, from, to)
		if becomes == "" {
			return left(plain(was))
		}
		return left(plain(was+" → "), span{becomes, bold})
	}
	return []cell{
		{}, {}, left(span{resource, faint}), left(plain(sparkline(phrase.SeriesOf(c, resource)))), left(plain(phrase.Used(c, resource))),
		change(c.Current.Requests, c.Final().Requests), change(c.Current.Limits, c.Final().Limits),
	}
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

func (p *page) sizeNotes(workloads []api.SizedWorkload) {
	started := false
	for _, w := range workloads {
		var lines []string
		for _, c := range w.Containers {
			for _, note := range c.OwnNotes {
				if len(w.Containers) > 1 {
					note = c.Container + ": " + note
				}
				lines = append(lines, note)
			}
		}
		lines = append(lines, w.Notes...)
		if lines == nil {
			continue
		}
		if !started {
			p.heading("Notes")
			started = true
		}
		p.line(plain("  "), span{w.Path(), bold})
		p.lines("    ", lines)
	}
	byName := phrase.Those(workloads, func(w api.SizedWorkload) bool { return w.MatchedByName != "" })
	if byName == nil {
		return
	}
	var paths []string
	for _, w := range byName {
		paths = append(paths, w.Path())
	}
	p.gap()
	p.line(sign(phrase.Doubt), plainf("For %s, %s.", english.Abridge(paths, 4), byName[0].MatchedByName))
}

// resizeCommands are for the workloads that are in no file.
func (p *page) resizeCommands(workloads []api.SizedWorkload) {
	const most = 4
	var all []string
	for _, w := range workloads {
		all = append(all, phrase.NonEmpty(w.Command)...)
	}
	if all == nil {
		return
	}
	p.heading("To apply them")
	p.lines("  ", phrase.First(all, most))
	p.more("  ", len(all)-most, "command")
}
