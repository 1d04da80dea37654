// Package text writes answers for a terminal.
package text

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// Terminal describes where the text goes.
type Terminal struct {
	Out    io.Writer
	Colour bool
	// Width is in columns. It is DefaultWidth if it is 0.
	Width int
	// Verbose adds the details behind an answer, and cuts fewer lists short.
	Verbose bool
}

// DefaultWidth is for a pipe or a file.
const DefaultWidth = 100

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

// marker starts a line with a sign or a number, which the rest of the line hangs from.
type marker span

func plain(text string) span { return span{text: text} }

func plainf(format string, args ...any) span { return plain(fmt.Sprintf(format, args...)) }

func (s span) in(style style) span { return span{s.text, style} }

// sign is a tone's sign, with a space after it.
func sign(tone phrase.Tone) span { return span{cmp.Or(tone.Sign(), " ") + " ", toneStyles[tone]} }

// bullet is a tone's sign at the start of a line under a heading.
func bullet(tone phrase.Tone) marker { return marker{"  " + sign(tone).text, toneStyles[tone]} }

func indent(columns int) marker { return marker{text: strings.Repeat(" ", columns)} }

// page collects the lines of a report.
type page struct {
	Terminal
	words api.Words
	out   []string
}

func (t Terminal) newPage(words api.Words) *page {
	const narrowest = 40
	t.Width = max(cmp.Or(t.Width, DefaultWidth), narrowest)
	return &page{Terminal: t, words: words}
}

func (p *page) write() error {
	_, err := io.WriteString(p.Out, strings.Join(p.out, "\n")+"\n")
	return err
}

// most returns how many entries a list may show.
func (p *page) most(usually int) int {
	if p.Verbose {
		return 50 * usually
	}
	return usually
}

// unwrapped writes one line, however long. It is for rows of a table, and for commands to copy.
func (p *page) unwrapped(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if p.Colour && s.style != "" && s.text != "" {
			line.WriteString("\x1b[" + string(s.style) + "m" + printable.Line(s.text) + "\x1b[0m")
		} else {
			line.WriteString(printable.Line(s.text))
		}
	}
	p.out = append(p.out, strings.TrimRight(line.String(), " "))
}

// line writes a paragraph, wrapped between words.
func (p *page) line(start marker, spans ...span) { p.paragraph(start, splitWords(spans)) }

// quote writes the cluster's own words. People search for those, so it wraps between clauses wherever it can.
func (p *page) quote(start marker, spans ...span) {
	p.paragraph(start, joinClauses(splitWords(spans), p.Width-columns(start.text)))
}

func (p *page) paragraph(start marker, words []word) {
	for _, line := range wrap(words, p.Width-columns(start.text)) {
		p.unwrapped(append([]span{span(start)}, line...)...)
		start = indent(columns(start.text))
	}
}

func (p *page) lines(columns int, lines []string) {
	for _, line := range lines {
		p.line(indent(columns), plain(line))
	}
}

func (p *page) quotes(columns int, lines []string) {
	for _, line := range lines {
		p.quote(indent(columns), plain(line))
	}
}

func (p *page) command(columns int, command string) {
	if command != "" {
		p.unwrapped(span(indent(columns)), plain(command))
	}
}

// hint says what to do next, or what was left out.
func (p *page) hint(columns int, text string) { p.line(indent(columns), span{text, faint}) }

// gap leaves one empty line, except at the top.
func (p *page) gap() {
	if len(p.out) > 0 && p.out[len(p.out)-1] != "" {
		p.out = append(p.out, "")
	}
}

func (p *page) heading(title string) {
	p.gap()
	p.line(indent(0), span{title, bold})
}

// more says how many entries a list left out, if any.
func (p *page) more(columns, hidden int, noun string) {
	if hidden <= 0 {
		return
	}
	how := "-v shows more"
	if p.Verbose {
		how = "-o json lists all"
	}
	p.hint(columns, "… and "+count(hidden, "more "+noun)+"; "+how)
}

// verdict opens a report. It adds the full stop, which the same sentence lacks as a page's headline.
func (p *page) verdict(headline phrase.Toned) {
	p.line(marker(sign(headline.Tone)), span{headline.Text + ".", bold})
}

// peak follows the verdict, if that is about peak load.
func (p *page) peak(answer *api.Answer) {
	p.lines(2, phrase.Peak(answer.Peak, p.most(phrase.MostRaised)))
}

// gaps lists what keeps the verdict from being ok, or could add to bad news.
func (p *page) gaps(answer *api.Answer) {
	groups := phrase.Gaps(answer)
	if len(groups) > 0 {
		p.heading("Not modelled, and could change the answer")
	}
	for _, group := range groups {
		for _, line := range group.Lines {
			p.quote(bullet(phrase.Undecided), plain(line))
		}
		if group.Acceptance != "" {
			p.hint(4, group.Acceptance)
		}
	}
}

// assumptions lists at most so many.
func (p *page) assumptions(answer *api.Answer, most int) {
	assumptions := answer.NotesWith(api.Assumption)
	if len(assumptions) > 0 {
		p.heading("Assumed")
	}
	for _, assumption := range phrase.First(assumptions, most) {
		p.line(bullet(phrase.Doubt), plain(assumption.Message))
	}
	p.more(2, len(assumptions)-most, "assumption")
}
