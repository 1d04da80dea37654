package text

import "slices"

// cell is one entry of a table.
type cell struct {
	spans []span
	right bool
}

func left(spans ...span) cell  { return cell{spans: spans} }
func right(spans ...span) cell { return cell{spans: spans, right: true} }

func title(name string) span { return span{name, faint} }

func (c cell) columns() int { return columns(word(c.spans).text()) }

// gutter is the room between two columns of a table.
const gutter = 2

func columnWidths(rows [][]cell) (widths []int) {
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.columns())
		}
	}
	return widths
}

func totalWidth(widths []int) (total int) {
	for _, w := range widths {
		if w > 0 {
			total += w + gutter
		}
	}
	return total - gutter
}

// fits reports whether a table needs no wrapping.
func (p *page) fits(margin int, rows [][]cell) bool {
	return margin+totalWidth(columnWidths(rows)) <= p.Width
}

// table lays rows out in columns. The last column wraps in the room that is left, or goes beneath its row if there is little.
func (p *page) table(margin int, rows [][]cell) {
	const leastRoom = 30
	widths, fits := columnWidths(rows), p.fits(margin, rows)
	for _, row := range rows {
		spans := []span{span(indent(margin))}
		if fits || len(row) < len(widths) {
			p.unwrapped(append(spans, padded(row, widths)...)...)
			continue
		}
		last := len(row) - 1
		spans = append(spans, padded(row[:last], widths)...)
		used := columns(word(spans).text())
		words := joinClauses(splitWords(row[last].spans), p.Width-used)
		tooWide := func(w word) bool { return used+w.columns() > p.Width }
		switch {
		case used+row[last].columns() <= p.Width:
			p.unwrapped(append(spans, row[last].spans...)...)
		case used+leastRoom <= p.Width && !slices.ContainsFunc(words, tooWide):
			for _, line := range wrap(words, p.Width-used) {
				p.unwrapped(append(spans, line...)...)
				spans = []span{span(indent(used))}
			}
		default:
			p.line(indent(margin), padded(row[:last], widths)...)
			if row[last].columns() > 0 {
				p.quote(indent(margin+4), row[last].spans...)
			}
		}
	}
}

func padded(row []cell, widths []int) (spans []span) {
	for i, c := range row {
		padding := span(indent(widths[i] - c.columns()))
		switch {
		case widths[i] == 0:
			continue
		case c.right:
			spans = append(append(spans, padding), c.spans...)
		default:
			spans = append(append(spans, c.spans...), padding)
		}
		spans = append(spans, span(indent(gutter)))
	}
	return spans
}
