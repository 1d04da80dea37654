// Package text writes answers for a terminal.
package text

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// Terminal describes where the text goes.
type Terminal struct {
	Out    io.Writer
	Colour bool
}

// Past these sizes a list is cut short or summed up.
const (
	mostWorkloadRows = 40
	mostNodeRows     = 24
	mostListed       = 12
)

// The reports count something on nearly every line.
var number, count = english.Number, english.Count

// style is an ANSI select-graphic-rendition code.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

var toneStyles = map[phrase.Tone]style{phrase.Good: green, phrase.Doubt: yellow, phrase.Bad: red, phrase.Undecided: yellow}

// span is text in one style. Only page turns styles into escape codes, after it
// has made the text safe, so nothing in a user's files can reach the terminal as one.
type span struct {
	text  string
	style style
}

func plain(text string) span { return span{text: text} }

func plainf(format string, args ...any) span { return plain(fmt.Sprintf(format, args...)) }

func (s span) in(style style) span { return span{s.text, style} }

// sign is a tone's sign at the start of a line.
func sign(tone phrase.Tone) span { return span{cmp.Or(tone.Sign(), " ") + " ", toneStyles[tone]} }

// bullet is a tone's sign at the start of a line under a heading.
func bullet(tone phrase.Tone) span { return span{"  " + sign(tone).text, toneStyles[tone]} }

// page collects the lines of a report.
type page struct {
	out    strings.Builder
	colour bool
	words  api.Words
}

func (t Terminal) newPage(words api.Words) *page { return &page{colour: t.Colour, words: words} }

func (t Terminal) write(p *page) error {
	_, err := io.WriteString(t.Out, p.out.String())
	return err
}

func (p *page) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if p.colour && s.style != "" && s.text != "" {
			line.WriteString("\x1b[" + string(s.style) + "m" + printable.Line(s.text) + "\x1b[0m")
		} else {
			line.WriteString(printable.Line(s.text))
		}
	}
	p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

func (p *page) lines(indent string, lines []string) {
	for _, line := range lines {
		p.line(plain(indent + line))
	}
}

// gap leaves one empty line, except at the top.
func (p *page) gap() {
	if p.out.Len() > 0 {
		p.out.WriteByte('\n')
	}
}

func (p *page) heading(title string) {
	p.gap()
	p.line(span{title, bold})
}

// more says how many entries a list left out, if any.
func (p *page) more(indent string, hidden int, noun string) {
	if hidden > 0 {
		p.line(plainf("%s… and %s; -o json lists all", indent, count(hidden, "more "+noun)).in(faint))
	}
}

// verdict ends a report. It adds the full stop, which the same sentence lacks as a page's headline.
func (p *page) verdict(headline phrase.Toned) {
	p.gap()
	p.line(sign(headline.Tone), span{headline.Text + ".", bold})
}

func (p *page) notModelled(answer *api.Answer) {
	gaps, assumptions := phrase.Gaps(answer), answer.NotesWith(api.Assumption)
	if len(gaps)+len(assumptions) == 0 {
		return
	}
	p.heading("Not modelled")
	for _, group := range gaps {
		for _, line := range group.Lines {
			p.line(bullet(phrase.Undecided), plain(line))
		}
		if group.Acceptance != "" {
			p.line(span{"    " + group.Acceptance, faint})
		}
	}
	for _, assumption := range assumptions {
		p.line(bullet(phrase.Doubt), plain(assumption.Message))
	}
}

// cell is one entry of a table.
type cell struct {
	spans []span
	right bool
}

func left(spans ...span) cell  { return cell{spans: spans} }
func right(spans ...span) cell { return cell{spans: spans, right: true} }

func title(name string) span { return span{name, faint} }

func (c cell) width() (width int) {
	for _, s := range c.spans {
		width += utf8.RuneCountInString(printable.Line(s.text))
	}
	return width
}

// table lays rows out in columns, two spaces apart.
func (p *page) table(indent string, rows [][]cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, row := range rows {
		spans := []span{plain(indent)}
		for i, c := range row {
			padding := plain(strings.Repeat(" ", widths[i]-c.width()))
			if c.right {
				spans = append(append(spans, padding), c.spans...)
			} else {
				spans = append(append(spans, c.spans...), padding)
			}
			spans = append(spans, plain("  "))
		}
		p.line(spans...)
	}
}
