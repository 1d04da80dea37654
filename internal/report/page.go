package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/internal/text/english"
)

// style is an ANSI select-graphic-rendition code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// span is text in one style. Only page turns styles into escape codes, after it
// has made the text safe, so nothing in a user's files can reach the terminal as one.
type span struct {
	text  string
	style style
}

func text(format string, args ...any) span { return span{text: fmt.Sprintf(format, args...)} }

func (s span) in(style style) span { return span{s.text, style} }

func unstyled(spans []span) (all string) {
	for _, s := range spans {
		all += s.text
	}
	return all
}

// page collects lines of a text report.
type page struct {
	out    strings.Builder
	colour bool
}

func (p *page) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if p.colour && s.style != plain && s.text != "" {
			line.WriteString("\x1b[" + string(s.style) + "m" + Printable(s.text) + "\x1b[0m")
		} else {
			line.WriteString(Printable(s.text))
		}
	}
	p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

func (p *page) lines(indent string, lines []string) {
	for _, line := range lines {
		p.line(span{text: indent + line})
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

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.out.String())
	return err
}

// cell is one entry of a table.
type cell struct {
	spans []span
	right bool
}

func left(spans ...span) cell  { return cell{spans: spans} }
func right(spans ...span) cell { return cell{spans: spans, right: true} }

func (c cell) width() (width int) {
	for _, s := range c.spans {
		width += utf8.RuneCountInString(Printable(s.text))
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
		spans := []span{{text: indent}}
		for i, c := range row {
			padding := span{text: strings.Repeat(" ", widths[i]-c.width())}
			if c.right {
				spans = append(append(spans, padding), c.spans...)
			} else {
				spans = append(append(spans, c.spans...), padding)
			}
			spans = append(spans, span{text: "  "})
		}
		p.line(spans...)
	}
}

// The reports count something on nearly every line.
var number, count = english.Number, english.Count

func title(name string) span { return span{name, faint} }

// more says how many entries a list left out, if any.
func (p *page) more(indent string, hidden int, noun string) {
	if hidden > 0 {
		p.line(text("%s… and %s; -o json lists all", indent, count(hidden, "more "+noun)).in(faint))
	}
}

// verdict ends a report. It adds the full stop, which the same sentence lacks as a page's headline.
func (p *page) verdict(news tone, sentence string) {
	p.gap()
	p.line(news.lead(), span{sentence + ".", bold})
}
