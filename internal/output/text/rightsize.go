package text

import (
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Rightsize writes the verdict, what the new values would do, the values themselves, and the notes.
func (t Terminal) Rightsize(r *api.Rightsize) error {
	p := t.newPage(api.Words{})
	p.verdict(phrase.RightsizeHeadline(r))
	p.hint(2, phrase.RightsizeBasis(r))
	p.gaps(&r.Answer)
	p.sizeTable(r)
	if consequences := phrase.Consequences(r); consequences != nil {
		p.heading("With the new values")
		for _, c := range consequences {
			p.line(bullet(c.Tone), plain(c.Text))
			p.quotes(6, c.Details)
		}
	}
	p.sizeNotes(r.Workloads)
	p.assumptions(&r.Answer, len(r.Notes))
	if !phrase.Harms(r) {
		p.resizeCommands(r.Workloads)
	}
	return p.write()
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
	if !p.fits(0, rows) {
		// The chart is the least needed.
		const chart = 3
		for _, row := range rows {
			row[chart] = cell{}
		}
	}
	p.gap()
	p.table(0, rows)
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
		p.line(indent(2), span{w.Path(), bold})
		p.lines(4, lines)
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
	p.line(marker(sign(phrase.Doubt)), plainf("For %s, %s.", english.Abridge(paths, 4), byName[0].MatchedByName))
}

// resizeCommands are for the workloads that are in no file.
func (p *page) resizeCommands(workloads []api.SizedWorkload) {
	var commands []string
	for _, w := range workloads {
		commands = append(commands, phrase.NonEmpty(w.Command)...)
	}
	if commands == nil {
		return
	}
	p.heading("To apply them")
	shown := phrase.First(commands, p.most(4))
	for _, command := range shown {
		p.command(2, command)
	}
	p.more(2, len(commands)-len(shown), "command")
}
